//! A program that is being edited. Its flow says what it is meant to do, while its cycles and
//! registers may not do that yet.

use std::cmp::Ordering;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::flow::{Flow, Outlet, Supply};
use crate::base::grid::{Cycle, Place};
use crate::model::kernel::Kernel;
use crate::model::program::{Instruction, Operand, Program};

/// Stands for a register until one is assigned.
pub const UNASSIGNED: Place = Place::Register(u32::MAX);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It writes the result of a placed operation.
    Operation,
    /// A move of the mapping.
    Routing,
    Inserted,
    /// An inserted `CONSTANT`, whose register holds the same value in every iteration.
    Steady,
    /// An inserted move whose readers wait a whole II.
    Delay,
}

/// How an instruction stands to the mapping.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub kind: Kind,
    /// Its own cycle there, or that of the instruction that it serves.
    pub time: Cycle,
    /// The cycle in which that wrote its results, which orders the words of a link.
    pub sent: Cycle,
}

impl Anchor {
    pub fn is_inserted(self) -> bool {
        !matches!(self.kind, Kind::Operation | Kind::Routing)
    }
}

#[derive(Clone)]
pub struct Draft {
    /// New instructions come last, so an index stays valid.
    pub program: Program,
    pub flow: Flow,
    pub anchors: Vec<Anchor>,
    pub mapped_ii: Cycle,
    pub is_self_timed: bool,
    indices: FxHashMap<i64, usize>,
    next_id: i64,
    /// For each instruction, those that have ever read from it.
    followers: Vec<Vec<usize>>,
}

impl Draft {
    pub fn new(kernel: &Kernel, program: Program, flow: Flow) -> Self {
        let anchor = |instruction: &Instruction| {
            let origin = instruction.origin.and_then(|op| kernel.operation(op));
            let is_placed =
                origin.is_some_and(|op| op.placement().is_some() && op.id.0 == instruction.id);
            Anchor {
                kind: if is_placed { Kind::Operation } else { Kind::Routing },
                time: instruction.time,
                sent: instruction.time + instruction.latency - 1,
            }
        };
        let ids = program.instructions.iter().map(|instruction| instruction.id);
        let largest = ids.clone().chain(kernel.operations.iter().map(|op| op.id.0)).max();
        let mut followers = vec![Vec::new(); program.instructions.len()];
        flow.reads().for_each(|(reader, _, supply)| followers[supply.outlet.writer].push(reader));
        Self {
            followers,
            anchors: program.instructions.iter().map(anchor).collect(),
            indices: ids.zip(0..).collect(),
            next_id: largest.map_or(0, |id| id + 1),
            mapped_ii: program.ii,
            is_self_timed: kernel.is_self_timed(),
            program,
            flow,
        }
    }

    pub fn index_of(&self, id: i64) -> Option<usize> {
        self.indices.get(&id).copied()
    }

    pub fn instruction(&self, index: usize) -> &Instruction {
        &self.program.instructions[index]
    }

    /// Adds an instruction for `served`, on its tile. It writes a register that is yet to be assigned.
    pub fn insert(
        &mut self,
        served: usize,
        kind: Kind,
        opcode: Arc<str>,
        inputs: impl IntoIterator<Item = Input>,
    ) -> Outlet {
        let writer = self.insert_as(self.next_id, served, kind);
        self.next_id += 1;
        self.program.instructions[writer].opcode = opcode;
        self.set_inputs(writer, inputs);
        self.add_destination(writer, UNASSIGNED.into())
    }

    /// Adds an instruction without operands on the tile of `served`, and returns its index.
    pub fn insert_as(&mut self, id: i64, served: usize, kind: Kind) -> usize {
        let (annotations, sources, destinations) = Default::default();
        let instruction = Instruction {
            id,
            latency: 1,
            annotations,
            sources,
            destinations,
            ..self.instruction(served).clone()
        };
        self.indices.insert(id, self.anchors.len());
        self.program.instructions.push(instruction);
        self.flow.0.push(Default::default());
        self.followers.push(Vec::new());
        self.anchors.push(Anchor { kind, ..self.anchors[served] });
        self.anchors.len() - 1
    }

    /// Keeps the ids of these operations from inserted instructions.
    pub fn reserve_ids(&mut self, kernel: &Kernel) {
        self.next_id =
            kernel.operations.iter().fold(self.next_id, |next, op| next.max(op.id.0 + 1));
    }

    pub fn add_destination(&mut self, writer: usize, to: Operand) -> Outlet {
        let destinations = &mut self.program.instructions[writer].destinations;
        destinations.push(to);
        Outlet { writer, destination: destinations.len() - 1 }
    }

    /// The first register to which `writer` writes a result. One is added if there is none.
    pub fn register_outlet(&mut self, writer: usize, result: u32) -> Outlet {
        let is_one =
            |to: &Operand| to.result == result && to.place().and_then(Place::register).is_some();
        match self.instruction(writer).destinations.iter().position(is_one) {
            Some(destination) => Outlet { writer, destination },
            None => self.add_destination(writer, Operand { result, ..UNASSIGNED.into() }),
        }
    }

    /// Removes a destination. Its readers take `replacement`, which is not a later one of its writer.
    pub fn replace_outlet(&mut self, outlet: Outlet, replacement: Outlet) {
        self.program.instructions[outlet.writer].destinations.remove(outlet.destination);
        self.redirect(outlet.writer, |other| match other.cmp(&outlet) {
            Ordering::Less => other,
            Ordering::Equal => replacement,
            Ordering::Greater => Outlet { destination: other.destination - 1, ..other },
        });
    }

    /// Gives each reader of `writer` the outlet that `moved` makes of its own.
    pub fn redirect(&mut self, writer: usize, moved: impl Fn(Outlet) -> Outlet) {
        let mut followers = std::mem::take(&mut self.followers[writer]);
        followers.sort_unstable();
        followers.dedup();
        for reader in followers {
            for position in 0..self.flow.0[reader].len() {
                let Some(mut input) = self.input(reader, position) else { continue };
                let Some(supply) =
                    input.supply.as_mut().filter(|supply| supply.outlet.writer == writer)
                else {
                    continue;
                };
                supply.outlet = moved(supply.outlet);
                let supply = *supply;
                self.set_input(
                    reader,
                    position,
                    if input.is_port() { input } else { self.reading(supply) },
                );
            }
        }
    }

    /// Inserts a move of `input` to a register, and returns that in its place.
    pub fn insert_copy(&mut self, served: usize, kind: Kind, input: Input) -> Input {
        // The move follows the writer, so a back edge stays one for the reader.
        let distance = input.supply.map_or(0, |supply| supply.distance);
        let supply = input.supply.map(|supply| Supply { distance: 0, ..supply });
        let outlet = self.insert(served, kind, "DATA_MOV".into(), [Input { supply, ..input }]);
        self.reading(Supply { outlet, distance })
    }

    pub fn input(&self, index: usize, position: usize) -> Option<Input> {
        let operand = self.instruction(index).sources.get(position)?.clone();
        Some(Input { operand, supply: self.flow.0[index][position] })
    }

    /// A source that reads a register of its own tile.
    pub fn reading(&self, supply: Supply) -> Input {
        let operand = Operand { result: 0, ..supply.outlet.operand(&self.program).clone() };
        Input { operand, supply: Some(supply) }
    }

    pub fn set_input(&mut self, index: usize, position: usize, input: Input) {
        self.program.instructions[index].sources[position] = input.operand;
        self.flow.0[index][position] = input.supply;
        input
            .supply
            .into_iter()
            .for_each(|supply| self.followers[supply.outlet.writer].push(index));
    }

    pub fn set_inputs(&mut self, index: usize, inputs: impl IntoIterator<Item = Input>) {
        (self.program.instructions[index].sources, self.flow.0[index]) =
            inputs.into_iter().map(|input| (input.operand, input.supply)).unzip();
        self.flow.0[index]
            .iter()
            .flatten()
            .for_each(|supply| self.followers[supply.outlet.writer].push(index));
    }

    /// The readers of each write, with the position and the distance at which each takes it.
    pub fn readers(&self) -> FxHashMap<Outlet, Vec<Reader>> {
        let mut readers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, position, Supply { outlet, distance }) in self.flow.reads() {
            readers.entry(outlet).or_default().push(Reader { index, position, distance });
        }
        readers
    }

    /// Every write, with its place.
    pub fn outlets(&self) -> impl Iterator<Item = (Outlet, Place)> {
        self.program.instructions.iter().enumerate().flat_map(|(writer, instruction)| {
            let places = instruction.destinations.iter().enumerate();
            places.filter_map(move |(destination, to)| {
                Some((Outlet { writer, destination }, to.place()?))
            })
        })
    }

    /// The write of instruction `id` to `place`.
    pub fn outlet(&self, id: i64, place: Place) -> Option<Outlet> {
        let writer = self.index_of(id)?;
        let mut destinations = self.instruction(writer).destinations.iter();
        Some(Outlet { writer, destination: destinations.position(|to| to.place() == Some(place))? })
    }
}

/// A source, with what supplies it.
#[derive(Clone)]
pub struct Input {
    pub operand: Operand,
    pub supply: Option<Supply>,
}

impl Input {
    pub fn is_port(&self) -> bool {
        self.operand.place().is_some_and(|place| !place.is_storage())
    }
}

#[derive(Clone, Copy)]
pub struct Reader {
    pub index: usize,
    pub position: usize,
    pub distance: i64,
}

/// A word leaves its link when it is read. So of the steps that replace one instruction, the first
/// that needs it reads the port, and the later ones a copy.
#[derive(Default)]
pub struct PortWords(FxHashMap<Supply, (usize, Option<Input>)>);

impl PortWords {
    /// What step number `step` reads for `input`, a source of `served`.
    pub fn share(&mut self, draft: &mut Draft, served: usize, step: usize, input: Input) -> Input {
        let Some(supply) = input.supply.filter(|_| input.is_port()) else { return input };
        match self.0.entry(supply).or_insert((step, None)) {
            (taker, _) if *taker == step => input,
            (_, copy) => {
                copy.get_or_insert_with(|| draft.insert_copy(served, Kind::Inserted, input)).clone()
            }
        }
    }
}
