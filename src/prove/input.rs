//! A program beside the kernel that it claims to compute, with its instructions matched.

use super::error::{CheckError, locate};
use super::expected::UseDef;
use super::matching::match_operations;
use crate::analysis::reaching_defs::ReachingDefs;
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
}

impl<'a> CheckInput<'a> {
    pub fn new(kernel: &'a Kernel, array: &'a Array, program: &'a Program) -> Self {
        let (operations, use_def) = (match_operations(kernel, program), UseDef::of(kernel));
        Self { kernel, array, program, use_def, operations }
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
