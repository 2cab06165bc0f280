//! A program beside the kernel that it claims to compute, and findings that point into the kernel.

use rustc_hash::FxHashMap;

use super::expected::UseDef;
use super::matching::match_operations;
use crate::analysis::reaching_defs::ReachingDefs;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Tile};
use crate::model::array::Array;
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::program::{Instruction, Program};

pub struct CheckInput<'a> {
    pub kernel: &'a Kernel,
    pub array: &'a Array,
    pub program: &'a Program,
    pub use_def: UseDef<'a>,
    /// For each instruction, the placed operation whose result it writes.
    pub operations: Vec<Option<&'a Operation>>,
    /// By where and when each runs, and so hands its input on.
    macs: FxHashMap<(Tile, Cycle), &'a Operation>,
}

impl<'a> CheckInput<'a> {
    pub fn new(kernel: &'a Kernel, array: &'a Array, program: &'a Program) -> Self {
        let (operations, use_def) = (match_operations(kernel, program), UseDef::of(kernel));
        let macs = kernel.placed().filter(|(op, _)| op.is_mac());
        let macs = macs.map(|(op, placed)| ((placed.tile, placed.start), op)).collect();
        Self { kernel, array, program, use_def, operations, macs }
    }

    /// The kernel's latency, whatever the program states.
    pub fn latency(&self, index: usize) -> i64 {
        self.operations[index].and_then(Operation::placement).map_or(1, |placed| placed.latency)
    }

    /// With each instruction writing in the last cycle of the kernel's latency.
    pub fn reaching_defs(&self) -> ReachingDefs {
        ReachingDefs::new(self.program, |index, _, _| self.latency(index) - 1)
    }

    pub fn instruction(&self, index: usize) -> &'a Instruction {
        &self.program.instructions[index]
    }

    /// Each instruction, with its index.
    pub fn instructions(&self) -> impl Iterator<Item = (usize, &'a Instruction)> + use<'a> {
        self.program.instructions.iter().enumerate()
    }

    /// An error that reads "`<the instruction>` `<predicate>`", at the instruction's MLIR line.
    pub fn finding(&self, index: usize, predicate: &str) -> Diagnostic {
        self.finding_in_words(index, format!("{} {predicate}", self.instruction(index).inst_ref()))
    }

    pub fn finding_in_words(&self, index: usize, message: String) -> Diagnostic {
        let made_for = || self.kernel.operation(self.instruction(index).origin?);
        let op = self.likely_operation(index).or_else(made_for);
        let mut finding = self.kernel.error_at(op.map_or(self.kernel.span, |op| op.span), message);
        finding.details.instruction = Some(self.instruction(index).inst_ref());
        finding
    }

    /// The operation to point at. A foreign move is known only by the convention for its id.
    pub fn likely_operation(&self, index: usize) -> Option<&'a Operation> {
        let instruction = self.instruction(index);
        if self.operations[index].is_some() || !self.program.machine.is_move(&instruction.opcode) {
            return self.operations[index];
        }
        let by_id = [instruction.id, instruction.id / 10_000].map(OpId).into_iter();
        let mut named =
            instruction.origin.into_iter().chain(by_id).filter_map(|id| self.kernel.operation(id));
        let mov = named.find(|op| op.route().is_some());
        // A hand-on may have the id of a move that needs no instruction in that cycle.
        let is_due = |mov: &&Operation| {
            let route = mov.route().unwrap_or_default();
            let cycles =
                route.first().zip(route.last()).map(|(first, last)| first.time + 1..=last.time);
            instruction.origin == Some(mov.id)
                || instruction.origin.is_none()
                    && cycles.is_some_and(|cycles| cycles.contains(&instruction.time))
        };
        let mac = self.macs.get(&(instruction.tile, instruction.time)).copied();
        mov.filter(is_due).or(mac).or(mov)
    }
}

/// [`CheckInput::finding`], or without a kernel the same words with no line to point at.
pub fn finding(
    subject: Option<&CheckInput>,
    program: &Program,
    index: usize,
    predicate: &str,
) -> Diagnostic {
    if let Some(subject) = subject {
        return subject.finding(index, predicate);
    }
    let inst_ref = program.instructions[index].inst_ref();
    let mut finding = Diagnostic::error(format!("{inst_ref} {predicate}"));
    finding.details.instruction = Some(inst_ref);
    finding
}

/// An error about the program as a whole.
pub fn overall_finding(subject: Option<&CheckInput>, message: String) -> Diagnostic {
    match subject {
        Some(CheckInput { kernel, .. }) => kernel.error_at(kernel.span, message),
        None => Diagnostic::error(message),
    }
}
