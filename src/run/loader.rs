//! Resolves a program's opcodes and operands once, so that a firing only follows indices.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::literals::{self, Addresses};
use super::step::{Action, Destination, Link, Loaded, Source, Step};
use super::values::Typed;
use crate::analysis::dataflow::{Dataflow, Kind};
use crate::analysis::nest::Count;
use crate::base::grid::{Place, Tile};
use crate::model::bindings::Bindings;
use crate::model::kernel::{Input, Kernel, OpId, Operation, Value};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::program::{Colour, Instruction, Operand, OperandKind, Program};
use crate::model::signature::{Formula, Index, Signature};
use crate::model::word::Scalar;

struct Loader<'a> {
    kernel: &'a Kernel,
    graph: &'a Dataflow<'a>,
    bindings: &'a Bindings,
    program: &'a Program,
    loaded: Loaded<'a>,
    places: FxHashMap<(Tile, Place, Option<Colour>), Source>,
}

pub fn load<'a>(
    kernel: &'a Kernel,
    graph: &'a Dataflow<'a>,
    bindings: &'a Bindings,
    program: &'a Program,
) -> Loaded<'a> {
    let count = Count::of(graph, bindings);
    let trip_count = literals::trip_count(kernel, count.as_ref());
    let loaded = Loaded {
        steps: Vec::new(),
        cells: Vec::new(),
        links: Vec::new(),
        fifos: Vec::new(),
        count,
        trip_count,
    };
    let mut loader =
        Loader { kernel, graph, bindings, program, loaded, places: FxHashMap::default() };
    let by_position: FxHashMap<_, _> = kernel
        .placed()
        .map(|(op, placed)| ((placed.tile, placed.start, op.plain_opcode()), op))
        .collect();
    for instruction in &program.instructions {
        let by_id = kernel.operation(OpId(instruction.id)).filter(|op| op.placement().is_some());
        let in_its_place = || {
            by_position.get(&(instruction.tile, instruction.time, &*instruction.opcode)).copied()
        };
        // A move may have any id, unless a target's program has it in an operation's stead.
        let is_own = |op: &&Operation| *op.plain_opcode() == *instruction.opcode;
        let may_be_rewritten =
            program.machine.is_target || !program.machine.is_move(&instruction.opcode);
        let op =
            by_id.filter(is_own).or_else(|| in_its_place().filter(|_| !program.machine.is_elastic));
        let step = loader.step(instruction, op.or(by_id.filter(|_| may_be_rewritten)));
        loader.loaded.steps.push(step);
    }
    loader.loaded
}

impl<'a> Loader<'a> {
    fn step(&mut self, instruction: &'a Instruction, op: Option<&'a Operation>) -> Step<'a> {
        let own = op.and_then(|op| self.kernel.signature(op.id));
        let action = self.action(instruction, op);
        let scalar = match (&action, own) {
            (Action::Means(signature), _) => signature.results[0],
            (Action::Counts(_), Some(own)) if !self.program.machine.is_target => own.results[0],
            (_, Some(own)) if own.results.len() == 1 => own.results[0].on_target(),
            (Action::Executes(behaviour), _) if behaviour.meaning.gives_float() => Scalar::F32,
            _ => Scalar::I32,
        };
        let (sources, destinations) = Default::default();
        let latency = op.and_then(Operation::placement).map_or(1, |placed| placed.latency);
        let is_intact = matches!(action, Action::Means(Cow::Borrowed(_)));
        let back_edges = op.filter(|_| is_intact).map(|op| self.back_edges(op)).unwrap_or_default();
        // A self-timed instruction waits for its first words, in registers too, until its cycle.
        let idle_rounds = match self.kernel.is_self_timed() {
            true => instruction.time / self.program.ii,
            false => instruction.invalid_iterations,
        };
        let mut step = Step {
            instruction,
            op,
            action,
            sources,
            destinations,
            scalar,
            idle_rounds,
            latency,
            back_edges,
            queues: Vec::new(),
        };
        if let Err(predicate) = self.connect(&mut step) {
            step.action = Action::Fails(predicate);
        }
        step
    }

    fn back_edges(&self, op: &Operation) -> Vec<(usize, u64)> {
        let nodes = &self.graph.nodes;
        let distance = |(position, input)| {
            let Input::Operand(_, operand) = input else { return None };
            let first = self.graph.values.get(&operand.value?).map(|&node| &nodes[node]);
            let chain = std::iter::successors(first, |node| Some(&nodes[*node.sources.first()?]));
            let reserves =
                chain.take(nodes.len()).take_while(|node| matches!(node.kind, Kind::Carried));
            Some((position, reserves.count() as u64)).filter(|&(_, distance)| distance > 0)
        };
        op.inputs().enumerate().filter_map(distance).collect()
    }

    fn action(&self, instruction: &Instruction, op: Option<&Operation>) -> Action<'a> {
        let (machine, opcode) = (&self.program.machine, &*instruction.opcode);

        if machine.is_move(opcode) {
            Action::Move
        } else if let Some(counter) = op.and_then(|op| self.counter(op, opcode)) {
            Action::Counts(counter)
        } else if machine.is_target {
            match machine.opcodes.get(opcode) {
                Some(offered) => offered.behaviour().map_or(Action::Unknown, Action::Executes),
                None => {
                    Action::Fails("has an opcode that the target lacks, which crashes it".into())
                }
            }
        } else if let Some(own) =
            op.filter(|op| op.plain_opcode() == opcode).and_then(|op| self.kernel.signature(op.id))
        {
            Action::Means(Cow::Borrowed(own))
        } else {
            let offered = machine.opcodes.get(opcode).map_or(opcode, |offered| &offered.meaning);
            let meaning = Meaning::from_name(offered).filter(|&meaning| meaning != Meaning::Fused);
            let owner =
                op.map(|op| op.id).or(instruction.origin).and_then(|id| self.kernel.signature(id));
            let count = instruction.sources.len();
            meaning.map_or(Action::Unknown, |meaning| {
                Action::Means(Cow::Owned(improvised(meaning, count, owner, op.is_some())))
            })
        }
    }

    /// The node of `op`, if that is a counter and the machine runs `opcode` as one.
    fn counter(&self, op: &Operation, opcode: &str) -> Option<usize> {
        let machine = &self.program.machine;
        let is_offered = !machine.is_target || machine.opcodes.contains_key(opcode);
        let counts =
            opcode == op.plain_opcode() || machine.meaning(opcode) == Some(Meaning::Counter);
        let &node = self.graph.values.get(&Value { op: op.id, result: 0 })?;
        (is_offered && counts && self.graph.nodes[node].is_counter()).then_some(node)
    }

    /// An error is the end of a sentence about the instruction.
    fn connect(&mut self, step: &mut Step<'a>) -> Result<(), String> {
        let Instruction { tile, sources, destinations, .. } = step.instruction;
        for (position, source) in sources.iter().enumerate() {
            let queue = source.literal().and_then(|literal| Addresses::of(literal, self.bindings));
            let source = match &source.kind {
                OperandKind::Place(place) => self.place(*tile, *place, source.colour),
                OperandKind::Literal(literal) => {
                    self.literal(literal, literal_type(step, position))?
                }
                OperandKind::Unknown(_) => {
                    return Err(format!("reads {source}, which is no value"));
                }
            };
            step.sources.push(source);
            step.queues.extend(queue.map(|queue| (source.cell, queue)));
        }
        let results = match &step.action {
            Action::Means(signature) => {
                for inner in signature.body.iter().flat_map(|body| &body.literals) {
                    step.sources.push(self.literal(&inner.literal, inner.scalar)?);
                }
                signature.results.len()
            }
            Action::Counts(_) => 2,
            _ => 1,
        };
        for destination in destinations {
            let result = destination.result as usize;
            if result >= results {
                return Err(format!("has no result {result}"));
            }
            let Source { cell, link } = self.destination(*tile, destination)?;
            step.destinations.push(Destination { cell, link, result });
        }
        Ok(())
    }

    fn destination(&mut self, tile: Tile, destination: &Operand) -> Result<Source, String> {
        let place = destination
            .place()
            .ok_or_else(|| format!("writes to {destination}, which is no place"))?;
        let Some(port) = place.port() else {
            return Ok(self.place(tile, place, destination.colour));
        };
        let Program { columns, rows, .. } = *self.program;
        match self
            .program
            .across(tile, port)
            .filter(|far| i64::from(far.x) < columns && i64::from(far.y) < rows)
        {
            Some(far) => Ok(self.place(far, Place::Port(port.opposite()), destination.colour)),
            None => Err(format!("writes to {port}, where there is no tile")),
        }
    }

    fn place(&mut self, tile: Tile, place: Place, colour: Colour) -> Source {
        let (program, Loaded { cells, links, fifos, .. }) = (self.program, &mut self.loaded);
        let (machine, home) = (&program.machine, program.machine.home(tile, place));
        *self.places.entry((home, place, place.port().map(|_| colour))).or_insert_with(|| {
            let cell = cells.len();
            cells.push(Typed::ABSENT);
            fifos.extend(machine.queues.get(&place).map(|&depth| (cell, depth as usize)));
            let link = place.port().map(|port| {
                let from = program.across(tile, port);
                let latency = from.map_or(1, |far| machine.link_latency(far, port.opposite()));
                links.push(Link { from, to: tile, port, colour, latency });
                links.len() - 1
            });
            Source { cell, link }
        })
    }

    fn literal(&mut self, written: &Literal, scalar: Scalar) -> Result<Source, String> {
        let machine = &self.program.machine;
        let bound = self.bindings.value_of(written);
        let bits = match bound.unwrap_or(written) {
            Literal::Configured(_) => literals::bits(written, scalar, self.bindings),
            Literal::Float(_) if machine.reads_float_bits && bound.is_none() => None,
            Literal::Float(float) if machine.is_target => Some(float.binary32_bits().into()),
            integer @ Literal::Integer(_) if machine.reads_float_bits && scalar.is_float() => {
                Scalar::I32.bits_of(integer).map(|bits| Scalar::F32.convert(bits, scalar))
            }
            literal if machine.is_target && !scalar.is_float() => Scalar::I32.bits_of(literal),
            literal => literals::bits(literal, scalar, self.bindings),
        };
        let bits =
            bits.ok_or_else(|| format!("reads {written}, which is no number that it can take"))?;
        self.loaded.cells.push(Typed::valid(bits, scalar));
        Ok(Source { cell: self.loaded.cells.len() - 1, link: None })
    }
}

fn literal_type(step: &Step, position: usize) -> Scalar {
    match &step.action {
        Action::Means(signature) => signature.sources.get(position).copied().unwrap_or(step.scalar),
        Action::Executes(behaviour) => match behaviour.meaning {
            meaning if meaning.reads_floats() => Scalar::F32,
            Meaning::Constant | Meaning::Copy | Meaning::GrantOnce | Meaning::Store
                if position == 0 =>
            {
                step.scalar
            }
            _ => Scalar::I32,
        },
        Action::Move | Action::Counts(_) | Action::Unknown | Action::Fails(_) => step.scalar,
    }
}

/// The signature of an instruction that a rule or a hand has put into a program without a target.
/// It works at the widths of `owner`, the operation that it stands for or helps.
fn improvised(
    meaning: Meaning,
    sources: usize,
    owner: Option<&Signature>,
    is_last: bool,
) -> Signature {
    let of_kind = |among: &[Scalar], is_float: bool| {
        let widest = among
            .iter()
            .filter(|scalar| scalar.is_float() == is_float)
            .max_by_key(|scalar| scalar.width());
        widest.copied().unwrap_or(if is_float { Scalar::F32 } else { Scalar::I32 })
    };
    let types: Vec<Scalar> =
        owner.iter().flat_map(|own| own.sources.iter().chain(&own.results)).copied().collect();
    let operand = of_kind(&types, meaning.reads_floats());
    let own_result = owner.filter(|_| is_last).map(|own| own.results[0]);
    let result = own_result.unwrap_or_else(|| of_kind(&types, meaning.gives_float()));
    let (base, sources) = (usize::from(meaning.is_store()), sources.max(meaning.arity()));
    let indices = (base + 1..sources).map(|source| Index { source, multiplier: 1, divisor: 1 });
    let formula = Formula { base, indices: indices.collect(), ..Formula::default() };
    Signature {
        meaning,
        sources: vec![operand; sources].into(),
        results: [result].into(),
        address: (meaning.is_load() || meaning.is_store()).then_some(formula),
        body: None,
        is_sign_assumed: false,
    }
}
