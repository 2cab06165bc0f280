//! Proves that a program computes what its kernel says.
//!
//! Invariant: in an accepted program, every source of every placed operation holds, in every
//! iteration, the literal or the result that the MLIR names for it. Where an operation is
//! rewritten, its instructions get those, and compute the same on every value that is tried.
//!
//! It shares only the `Kernel`'s operations, the array's tiles and links, and the machine's
//! declarations with the rules. It looks at no route, link id, edit or derived row: borrowing
//! those would hide their mistakes.

mod capacity;
mod configured;
mod conflicts;
mod encoding;
mod expected;
mod explain;
mod form;
mod input;
mod inventory;
mod latency;
mod links;
mod matching;
mod operands;
mod order;
mod origins;
mod rewrites;
mod sources;
mod start_up;
#[cfg(test)]
mod tests;
mod trace;

use rustc_hash::FxHashSet;

pub use capacity::capacity_warnings;
pub use encoding::Rewrite;
pub use expected::ExpectedValue;
pub use input::CheckInput;
pub use latency::latency_hazards;

use crate::analysis::reaching_defs::ReachingDefs;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::model::array::Array;
use crate::model::bindings::Bindings;
use crate::model::kernel::{OpId, Operation};
use crate::model::program::{Instruction, Program};
use start_up::StartUp;
use trace::Tracer;

const REGENERATE: &str =
    "correct the instruction, or write the program again with `tilerules generate`";

/// What the user gives beside the kernel.
pub struct Given<'a> {
    /// They tell which names point into one array.
    pub bindings: &'a Bindings,
    pub rewrite: Rewrite<'a>,
    /// Makes sure that the kernel has its signatures. A program that is as mapped needs none.
    pub describe: &'a dyn Fn(),
}

pub struct Verdict {
    /// Root causes come first, and what follows from one of them is left out.
    pub findings: Vec<Diagnostic>,
    /// How many operations are rewritten, and so were tested on values instead of proved.
    pub tested: usize,
    /// The program's own, unless a finding may mean that its latencies are not the kernel's.
    pub reaching_defs: Option<ReachingDefs>,
}

impl CheckInput<'_> {
    pub fn verdict(&self, given: &Given) -> Verdict {
        if let Some(mismatch) = inventory::wrong_ii(self) {
            return Verdict { findings: vec![mismatch], tested: 0, reaching_defs: None };
        }
        let (mut findings, mut tested) = (Vec::new(), 0);
        let faulty = inventory::check(self, &mut findings);
        let tracer = Tracer::new(self.program, Some(self), self.reaching_defs());
        let proof = Proof::new(self.array, self.program, Some(self), &tracer, faulty);
        let findings = proof.conclude(findings, |contested, findings| {
            tested = operands::check(&proof, self, given, contested, findings);
            order::check(&proof, self, given, findings);
            inventory::check_fields(&proof, findings);
        });
        Verdict {
            reaching_defs: findings.is_empty().then_some(tracer.reaching_defs),
            findings,
            tested,
        }
    }
}

/// All of the proof that needs no kernel. Each instruction that is no move counts as an operation.
pub fn without_kernel(array: &Array, program: &Program) -> Vec<Diagnostic> {
    let tracer = Tracer::new(program, None, trace::stated_reaching_defs(program));
    let proof = Proof::new(array, program, None, &tracer, FxHashSet::default());
    proof.conclude(Vec::new(), |_, _| {})
}

/// What the checks share.
struct Proof<'a> {
    array: &'a Array,
    program: &'a Program,
    subject: Option<&'a CheckInput<'a>>,
    tracer: &'a Tracer<'a>,
    start_up: StartUp<'a>,
    /// Placed operations already found missing or misplaced.
    faulty: FxHashSet<OpId>,
}

impl<'a> Proof<'a> {
    fn new(
        array: &'a Array,
        program: &'a Program,
        subject: Option<&'a CheckInput<'a>>,
        tracer: &'a Tracer<'a>,
        faulty: FxHashSet<OpId>,
    ) -> Self {
        Self { array, program, subject, tracer, start_up: StartUp::new(tracer), faulty }
    }

    fn conclude(
        &self,
        mut findings: Vec<Diagnostic>,
        check_operands: impl FnOnce(&conflicts::Contested, &mut Vec<Diagnostic>),
    ) -> Vec<Diagnostic> {
        form::check(self, &mut findings);
        links::check_links_exist(self, &mut findings);
        let contested = conflicts::check(self, &mut findings);
        check_operands(&contested, &mut findings);
        if !findings.iter().any(Diagnostic::is_error) {
            links::check_loose_ends(self, &mut findings);
        }
        findings.extend(capacity::exceeded(self.array, self.program, self.subject));
        findings.sort_by_key(|finding| finding.severity);
        findings
    }

    fn instruction(&self, index: usize) -> &'a Instruction {
        &self.program.instructions[index]
    }

    fn instructions(&self) -> impl Iterator<Item = (usize, &'a Instruction)> + use<'a> {
        self.program.instructions.iter().enumerate()
    }

    fn operation(&self, index: usize) -> Option<&'a Operation> {
        self.subject?.operations[index]
    }

    /// Without a kernel, such a machine asks only that words meet their readers.
    fn runs_as_listed(&self) -> bool {
        self.subject.is_none() && self.program.machine.runs_as_listed
    }

    /// Whether a host may be at the far end of `place`. The target's limits judge that.
    fn is_host_port(&self, tile: Tile, place: Place) -> bool {
        self.runs_as_listed()
            && place.port().is_some_and(|port| self.array.neighbour(tile, port).is_none())
    }

    /// Whether the inventory has already reported the instruction.
    fn is_faulty(&self, index: usize) -> bool {
        self.operation(index).is_some_and(|op| self.faulty.contains(&op.id))
    }

    fn finding(&self, index: usize, predicate: &str) -> Diagnostic {
        input::finding(self.subject, self.program, index, predicate)
    }
}
