//! Proves that a program computes what its kernel says.
//!
//! Invariant: in an accepted program, every source of every placed operation holds, in every
//! iteration, the literal or the result that the MLIR names for it.
//!
//! It shares only the `Kernel`'s operations and the array's tiles and links with the rules. It
//! looks at no route, link id or derived row: borrowing those would hide their mistakes.

mod blame;
mod capacity;
mod inventory;
mod operands;
mod trace;
mod wanted;
mod wires;

use rustc_hash::FxHashSet;

pub use capacity::capacity_warnings;
pub use trace::Tracer;
pub use wanted::{UseDef, Wanted};

use crate::base::diagnostic::Diagnostic;
use crate::base::parallel;
use crate::model::array::Array;
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::literal::Literal;
use crate::model::program::{Instruction, Program};
use crate::model::wiring::Wiring;

const REGENERATE: &str =
    "correct the instruction, or write the program again with `tilerules generate`";

/// What a literal of the kernel is to be written as, where that is something else.
pub type Rewrite<'a> = &'a (dyn Fn(&Literal) -> Option<Literal> + Sync);

/// A program beside the kernel that it claims to compute.
pub struct Subject<'a> {
    pub kernel: &'a Kernel,
    pub array: &'a Array,
    pub program: &'a Program,
    pub use_def: UseDef<'a>,
    /// For each instruction, the placed operation that it stands for.
    pub operations: Vec<Option<&'a Operation>>,
}

impl<'a> Subject<'a> {
    pub fn new(kernel: &'a Kernel, array: &'a Array, program: &'a Program) -> Self {
        let operations = inventory::match_operations(kernel, program);
        Self { kernel, array, program, use_def: UseDef::of(kernel), operations }
    }

    /// The findings, root causes first. What follows from one of them is left out.
    pub fn prove(&self, rewrite: Rewrite) -> Vec<Diagnostic> {
        if let Some(mismatch) = inventory::wrong_ii(self) {
            return vec![mismatch];
        }
        let mut proof = Proof { subject: self, findings: Vec::new(), faulty: FxHashSet::default() };
        let size = self.operations.len();
        let (wiring, ()) = parallel::join(size, || self.wiring(), || inventory::check(&mut proof));
        let tracer = Tracer::new(self, &wiring);
        let (unread, contested) = parallel::join(
            size,
            || wires::unread_words(self, &wiring),
            || {
                wires::check_links_exist(&mut proof);
                wires::check_contention(&mut proof, &tracer)
            },
        );
        proof.findings.extend(operands::check(&proof, &tracer, rewrite, &contested, &unread));
        if !proof.findings.iter().any(Diagnostic::is_error) {
            wires::check_loose_ends(&mut proof, &wiring, &unread);
        }
        proof.findings.extend(capacity_warnings(self));
        proof.findings.sort_by_key(|finding| finding.severity);
        proof.findings
    }

    /// The kernel's latency, whatever the program states.
    pub fn latency(&self, index: usize) -> i64 {
        self.operations[index].and_then(Operation::placement).map_or(1, |placed| placed.latency)
    }

    /// With each instruction writing in the last cycle of the kernel's latency.
    pub fn wiring(&self) -> Wiring {
        Wiring::new(self.program, |index, _, _| self.latency(index) - 1)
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
        self.finding_in_words(index, format!("{} {predicate}", self.instruction(index).culprit()))
    }

    pub fn finding_in_words(&self, index: usize, message: String) -> Diagnostic {
        let span = self.likely_operation(index).map_or(self.kernel.span, |op| op.span);
        let mut finding = self.kernel.error_at(span, message);
        finding.details.instruction = Some(self.instruction(index).culprit());
        finding
    }

    /// The operation to point at. A foreign move is known only by the convention for its id.
    pub fn likely_operation(&self, index: usize) -> Option<&'a Operation> {
        let instruction = self.instruction(index);
        let by_id = [instruction.id, instruction.id / 10_000].map(OpId).into_iter();
        let mut moves =
            instruction.origin.into_iter().chain(by_id).filter_map(|id| self.kernel.operation(id));
        self.operations[index]
            .or_else(|| moves.find(|op| op.route().is_some() && instruction.is_move()))
    }
}

struct Proof<'a> {
    subject: &'a Subject<'a>,
    findings: Vec<Diagnostic>,
    /// Placed operations already found missing or misplaced.
    faulty: FxHashSet<OpId>,
}
