//! A program beside the kernel that it claims to compute, with its instructions matched.

use super::error::{CheckError, locate};
use super::matching::match_operations;
use crate::analysis::reaching_defs::ReachingDefs;
use crate::analysis::use_def::UseDef;
use crate::base::diagnostic::Diagnostic;
use crate::model::array::Array;
use crate::model::kernel::{Kernel, Operation};
use crate::model::program::{Instruction, Program};

pub struct CheckInput<'a> {
    pub kernel: &'a Kernel,
    pub array: &'a Array,
    pub program: &'a Program,
    pub use_def: UseDef<'a>,
    /// For each instruction, the placed operation whose result it writes.
    pub operations: Vec<Option<&'a Operation>>,
    /// Operations may be on other tiles and cycles than Neura gave them, and at another II.
    pub(super) may_be_remapped: bool,
}

impl<'a> CheckInput<'a> {
    pub fn new(kernel: &'a Kernel, array: &'a Array, program: &'a Program) -> Self {
        Self::matched(kernel, array, program, true)
    }

    fn matched(
        kernel: &'a Kernel,
        array: &'a Array,
        program: &'a Program,
        may_be_remapped: bool,
    ) -> Self {
        let operations = match_operations(kernel, program, may_be_remapped);
        Self { kernel, array, program, use_def: UseDef::of(kernel), operations, may_be_remapped }
    }

    /// A wrong program in lock step that has nearly all its operations where they were mapped is
    /// most likely a damaged copy. Holding it to the mapping then names the damage itself.
    pub(super) fn held_to_the_mapping(&self) -> Option<Self> {
        const MOST_STRAYS: usize = 2;
        let pairs = self
            .instructions()
            .filter_map(|(index, it)| Some((it, self.operations[index]?.placement()?)));
        let strays: Vec<_> =
            pairs.filter(|(it, at)| (it.tile, it.time) != (at.tile, at.start)).collect();
        let is_only_retimed =
            self.program.ii == self.kernel.ii && strays.iter().all(|(it, at)| it.tile == at.tile);
        let is_near = strays.len() <= MOST_STRAYS || is_only_retimed;
        (is_near && !self.program.machine.is_elastic)
            .then(|| Self::matched(self.kernel, self.array, self.program, false))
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

    /// The operation that an instruction performs or, failing that, the one that it was made for.
    pub fn attributed_to(&self, index: usize) -> Option<&'a Operation> {
        self.operations[index].or_else(|| self.kernel.operation(self.instruction(index).origin?))
    }

    pub(super) fn report(&self, index: usize, error: CheckError) -> Diagnostic {
        locate(Some(self), self.program, index, error.describe())
    }
}
