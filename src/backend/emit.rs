//! Turns a mapping into a program, through the routing rules.
//!
//! The mapping is written out as a kernel in Neura's own form, with one `data_mov` or `ctrl_mov` for
//! each use and one step for each cycle. So there is one way from a route to a move, and a user's
//! routing case applies to the back end's routes too. The instructions that come back then get the
//! mapping's ids and opcodes.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::mapping::{Input, LegRef, Location, Mapping, Node, Op, OpRef, UseRef};
use crate::base::diagnostic::Error;
use crate::base::grid::{Cycle, Place};
use crate::base::source::Span;
use crate::engine::Session;
use crate::model::kernel::{
    self, FoldedLiteral, Kernel, OpId, Operation, Placement, Resource, Role, Step,
};
use crate::model::program::Instruction;
use crate::route::{self, Routed};

pub struct Emitted {
    pub routed: Routed,
    /// The leg behind each register that an instruction writes, by the instruction's id. A token's
    /// first register has no writer, so it goes by its reader.
    pub registers: Vec<((i64, Place), LegRef)>,
}

/// `mapping` must be scheduled and allocated. The session gets its routes.
pub fn emit(session: &mut Session, mapping: &Mapping) -> Result<Emitted, Error> {
    let kernel = session.context.kernel;
    let mut writer = Writer {
        kernel,
        mapping,
        operations: Vec::new(),
        routes: FxHashMap::default(),
        next_id: mapping.next_id,
        taken: FxHashSet::default(),
    };
    mapping.ops().for_each(|op| writer.operation(op));
    let mut operations = std::mem::take(&mut writer.operations);
    // The order of the moves decides that of the listing, so Neura's keep theirs.
    operations.sort_by_key(|op| kernel.positions.get(&op.id).copied().unwrap_or(usize::MAX));

    let remapped = Arc::new(kernel.remapped(mapping.ii, operations));
    let (mut routed, faults) = route::route(session, Some(remapped))?;
    Error::unless_clean(faults)?;
    let registers = writer.identify(&mut routed.program.instructions);
    let is_new = |it: &Instruction| it.id >= mapping.first_new_id;
    routed.program.instructions.sort_by_key(|it| is_new(it).then_some(it.id));
    routed.program.sort();
    Ok(Emitted { routed, registers })
}

struct Writer<'a> {
    kernel: &'a Kernel,
    mapping: &'a Mapping,
    operations: Vec<Operation>,
    /// The last leg of each route.
    routes: FxHashMap<OpId, LegRef>,
    /// For new routes, and for instructions that a user's routing case adds.
    next_id: i64,
    /// The kernel's moves that have been given a route.
    taken: FxHashSet<OpId>,
}

impl Writer<'_> {
    fn operation(&mut self, op: OpRef) {
        let mapping = self.mapping;
        let Op { id, tile, time, latency, ref opcode, ref inputs, .. } = mapping[op];
        let Some(origin) = self.kernel.operation(mapping[op].origin) else { return };
        let span = origin.span;
        let (mut operands, mut literals) = (SmallVec::new(), Vec::new());
        for (position, input) in inputs.iter().enumerate() {
            match input {
                Input::Literal(literal) => {
                    literals.push(FoldedLiteral { position, literal: literal.clone(), span });
                }
                Input::Value(_) => operands.extend(self.route(UseRef { op, position }, span)),
            }
        }

        let own = (!mapping[op].is_inserted()).then_some(origin);
        let annotations = own.and_then(Operation::placement).map(|at| at.annotations.clone());
        let annotations = annotations.unwrap_or_default();
        let placement = Placement { tile, start: time, latency, span, literals, annotations };
        // The routing rules would take an operation that is called `DATA_MOV` for a route.
        let name = if &**opcode == "DATA_MOV" { "COPY" } else { opcode };
        let name = own.map_or(name, |op| &op.opcode);
        let role = Role::Placed(Box::new(placement));
        self.add(OpId(id), name, span, operands, role);
    }

    /// Adds the move for a use, and returns the operand that names it. A token is no operand.
    fn route(&mut self, at: UseRef, span: Span) -> Option<kernel::Use> {
        let (mapping, used) = (self.mapping, self.mapping[at]);
        let value = mapping[used.leg].value;
        if value.is_token() && mapping[used.leg].parent.is_none() {
            return None;
        }
        let mapped = used.mov.filter(|&mov| self.taken.insert(mov));
        let mapped = mapped.and_then(|mov| self.kernel.operation(mov));
        let id = mapped.map_or_else(|| self.new_id(), |mov| mov.id);
        let steps = self.steps(at, mapped, span);
        self.routes.insert(id, used.leg);

        let operand = |op, result| kernel::Use { span, value: Some(kernel::Value { op, result }) };
        if value.is_token() {
            self.add(id, "DATA_MOV", span, smallvec![], Role::DataMove(steps));
            return None;
        }
        let carried = operand(OpId(mapping[value.op].id), value.result);
        if used.distance == 0 {
            self.add(id, "DATA_MOV", span, smallvec![carried], Role::DataMove(steps));
            return Some(operand(id, 0));
        }
        let reserve = mapped.and_then(|mov| mov.operands.get(1)?.value);
        let reserve = reserve.map_or_else(|| self.new_id(), |reserve| reserve.op);
        self.add(reserve, "RESERVE", span, smallvec![], Role::Reserve);
        let operands = smallvec![carried, operand(reserve, 0)];
        self.add(id, "CTRL_MOV", span, operands, Role::ControlMove(steps));
        Some(operand(reserve, 0))
    }

    fn steps(&self, at: UseRef, mapped: Option<&Operation>, span: Span) -> Vec<Step> {
        let (mapping, used) = (self.mapping, self.mapping[at]);
        let is_token = mapping[used.leg].value.is_token();
        let read = mapping[at.op].time + used.distance * mapping.ii;
        // A token needs its first and its last register for one cycle only.
        let mut until = if is_token { mapping[used.leg].time + 1 } else { read };
        let mapped_steps = mapped.and_then(Operation::route).unwrap_or_default();
        let mut steps = Vec::new();
        for leg in mapping.ancestry(used.leg).map(|leg| &mapping[leg]) {
            let from = if is_token && leg.parent.is_none() { until - 1 } else { leg.time };
            for time in (from..until).rev() {
                let resource = match leg.location {
                    Location::Link(link) if time == from => Resource::Link(link.id),
                    Location::Link(link) => Resource::InFlight(link.id),
                    Location::Register(number) => Resource::Register(number.unwrap_or_default()),
                    Location::Foreign(resource) => resource,
                };
                let span = mapped_span(mapped_steps, time, resource);
                steps.push((time, resource, span));
            }
            until = from;
        }
        let span = mapped.map_or(span, |mov| mov.span);
        let step = |(time, resource, own): (_, _, Option<_>)| Step {
            time,
            resource,
            span: own.unwrap_or(span),
        };
        steps.into_iter().rev().map(step).collect()
    }

    /// One that the kernel has keeps its name and its place in the text.
    fn add(
        &mut self,
        id: OpId,
        opcode: &str,
        span: Span,
        operands: SmallVec<[kernel::Use; 2]>,
        role: Role,
    ) {
        let mapped = self.kernel.operation(id);
        let (span, extent) = mapped.map_or((span, span), |op| (op.span, op.extent));
        let results = mapped.map(|op| op.results.clone()).unwrap_or_default();
        let opcode = opcode.into();
        self.operations.push(Operation { id, opcode, span, extent, results, operands, role });
    }

    fn new_id(&mut self) -> OpId {
        self.next_id += 1;
        OpId(self.next_id - 1)
    }

    /// Gives the instructions the mapping's ids and opcodes. Returns [`Emitted::registers`].
    fn identify(&mut self, instructions: &mut [Instruction]) -> Vec<((i64, Place), LegRef)> {
        let mapping = self.mapping;
        let ops: FxHashMap<_, _> = mapping.ops.iter().map(|op| (OpId(op.id), op)).collect();
        let (mut registers, mut written) = (Vec::new(), FxHashSet::default());
        for instruction in instructions {
            if self.kernel.is_self_timed() {
                instruction.invalid_iterations = 0;
            }
            let Some(origin) = instruction.origin else { continue };
            if let Some(op) = ops.get(&origin) {
                (instruction.id, instruction.origin) = (op.id, Some(op.origin));
                instruction.opcode = Arc::clone(&op.opcode);
                continue;
            }
            let mut legs =
                self.routes.get(&origin).into_iter().flat_map(|&it| mapping.ancestry(it));
            let leg = legs.find(|&leg| mapping[leg].time <= instruction.time);
            let own = leg.filter(|&leg| mapping[leg].time == instruction.time);
            let own = own.filter(|&leg| mapping[leg].parent.is_some() && written.insert(leg));
            instruction.id = own.and_then(|leg| mapping[leg].id).unwrap_or_else(|| self.new_id().0);
            if let Some(leg) = leg.filter(|&leg| mapping[leg].is_register()) {
                registers.extend(instruction.writes().map(|place| ((instruction.id, place), leg)));
            }
        }

        for leg in mapping.legs() {
            let root = mapping[leg].parent.unwrap_or(leg);
            let is_token = mapping[leg].value.is_token();
            if mapping[root].parent.is_none() && (leg != root) == is_token {
                let user = if is_token { Node::Leg(leg) } else { mapping.writer(leg) };
                let place = mapping[root].place().filter(|place| place.is_storage());
                registers.extend(mapping.id(user).zip(place).map(|name| (name, root)));
            }
        }
        registers
    }
}

/// The text of the step, if Neura's route has it too.
fn mapped_span(mapped: &[Step], time: Cycle, resource: Resource) -> Option<Span> {
    let step = mapped.get(usize::try_from(time - mapped.first()?.time).ok()?)?;
    (step.resource == resource).then_some(step.span)
}
