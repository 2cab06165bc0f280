//! The verifier: translation validation of a finished program against its kernel.
//!
//! The method is symbolic, as in regalloc2's checker. Reaching definitions, modulo II, connect each
//! source to a write. Following those back through moves gives the source a symbolic value: one
//! result of one instruction, from one iteration. That is compared with what the kernel's use-def
//! chains name, first in the steady state ([`trace`]) and then in the prologue ([`start_up`]).
//!
//! Invariant: in an accepted program, every source of every placed operation holds, in every
//! iteration, the literal or the result that the MLIR names for it. Where an operation is
//! rewritten, its instructions get those, and compute the same on every value that is tried. Memory
//! is accessed in the kernel's order wherever that can matter ([`order`]). Where counters are spelt
//! out, the kernel that has their parts is tested against the one that Neura wrote ([`expansion`]).
//!
//! It sees the kernel's operations, the array, the machine's stated facts and the program. It
//! reads no route, link id, edit or derived row: borrowing those would hide their mistakes. An
//! instruction's `origin` only tells a finding where to point. Each violation is a [`CheckError`].

mod capacity;
mod conflicts;
mod encoding;
mod error;
mod expansion;
mod explain;
mod form;
mod input;
mod inventory;
mod latency;
mod links;
mod matching;
mod operands;
mod order;
mod queues;
mod rewrites;
mod sources;
mod start_up;
#[cfg(test)]
mod tests;
mod trace;

use rustc_hash::FxHashSet;

pub use capacity::capacity_warnings;

pub use input::CheckInput;
pub use latency::latency_hazards;

use crate::analysis::dependence::MemoryDependence;
use crate::analysis::reaching_defs::ReachingDefs;
use crate::analysis::use_def::ExpectedValue;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::model::array::Array;
use crate::model::bindings::Bindings;

use crate::model::kernel::{OpId, Operation};
use crate::model::program::{Instruction, Program};
use error::CheckError;
use start_up::StartUp;
use trace::{Read, Symbolic, Trace, Tracer};

/// What the user gives beside the kernel.
pub struct Given<'a> {
    /// The kernel's dependences through memory, under the user's bindings.
    pub dependences: &'a [MemoryDependence],
    pub bindings: &'a Bindings,
    /// The program is from elsewhere, and not from the back end.
    pub is_foreign: bool,
}

pub struct Verdict {
    /// Root causes come first, and what follows from one of them is left out.
    pub findings: Vec<Diagnostic>,
    /// How many operations are rewritten, and so were tested on values instead of proved.
    pub tested: usize,
    /// For the writers to reuse. `None` after any finding, as the stated latencies may be wrong.
    pub reaching_defs: Option<ReachingDefs>,
}

impl CheckInput<'_> {
    pub fn verdict(&self, given: &Given) -> Verdict {
        let verdict = self.prove(given);
        if verdict.findings.iter().any(|it| it.is_error() && it.details.limit.is_none())
            && given.is_foreign
            && let Some(held) = self.held_to_the_mapping()
        {
            return held.prove(given);
        }
        verdict
    }

    fn prove(&self, given: &Given) -> Verdict {
        if let Some(mismatch) = inventory::wrong_ii(self) {
            return Verdict { findings: vec![mismatch], tested: 0, reaching_defs: None };
        }
        let (mut findings, mut tested) = (Vec::new(), 0);
        let faulty = inventory::check(self, &mut findings);
        let tracer = Tracer::new(self.program, Some(self), self.reaching_defs());
        let proof = Proof::new(self.array, self.program, Some(self), &tracer, faulty);
        let mut findings = proof.conclude(findings, |conflicted, findings| {
            tested = operands::check(&proof, self, given, conflicted, findings);
            inventory::check_fields(&proof, findings);
        });
        findings.extend(expansion::check(self.kernel, given.bindings));
        order::check(&proof, self, given, &mut findings);
        findings.sort_by_key(|finding| finding.severity);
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
    input: Option<&'a CheckInput<'a>>,
    tracer: &'a Tracer<'a>,
    start_up: StartUp<'a>,
    /// Placed operations already found missing or misplaced.
    faulty: FxHashSet<OpId>,
}

impl<'a> Proof<'a> {
    fn new(
        array: &'a Array,
        program: &'a Program,
        input: Option<&'a CheckInput<'a>>,
        tracer: &'a Tracer<'a>,
        faulty: FxHashSet<OpId>,
    ) -> Self {
        Self { array, program, input, tracer, start_up: StartUp::new(tracer), faulty }
    }

    fn conclude(
        &self,
        mut findings: Vec<Diagnostic>,
        check_operands: impl FnOnce(&conflicts::Conflicts, &mut Vec<Diagnostic>),
    ) -> Vec<Diagnostic> {
        form::check(self, &mut findings);
        links::check_links_exist(self, &mut findings);
        let conflicted = conflicts::check(self, &mut findings);
        // A queue that is out of step gives each of its readers a wrong value.
        match queues::check(self) {
            faults if faults.is_empty() => check_operands(&conflicted, &mut findings),
            faults => findings.extend(faults),
        }
        if !findings.iter().any(Diagnostic::is_error) {
            links::check_endpoints(self, &mut findings);
        }
        findings.extend(capacity::exceeded(self.array, self.program, self.input));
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
        self.input?.operations[index]
    }

    /// Whether ids and stated cycles mean nothing: there is no kernel, and the machine ignores
    /// them.
    fn runs_as_listed(&self) -> bool {
        self.input.is_none() && self.program.machine.runs_as_listed
    }

    /// Whether a host may be at the far end of `place`. The target's limits judge that.
    fn is_host_port(&self, tile: Tile, place: Place) -> bool {
        self.runs_as_listed()
            && place.port().is_some_and(|port| {
                !self.program.across(tile, port).is_some_and(|far| self.array.has_tile(far))
            })
    }

    /// Whether the inventory has already reported the instruction.
    fn is_faulty(&self, index: usize) -> bool {
        self.operation(index).is_some_and(|op| self.faulty.contains(&op.id))
    }

    /// Whether `value` is what the first firing of `expected`'s producer makes.
    fn is_first_of(&self, value: Symbolic, expected: ExpectedValue) -> bool {
        matches!(value, Symbolic::Result { instruction, result, fired }
            if self.operation(instruction).is_some_and(|op| op.id == expected.producer.id)
                && (result, fired) == (expected.result, self.instruction(instruction).time))
    }

    /// Whether a source, of which `read` is the first read, gets `expected` in every iteration.
    fn delivers(&self, read: Read, expected: ExpectedValue) -> bool {
        let read = read.later(expected.distance * self.program.ii);
        let Trace { value, settles_in } = self.tracer.steady(read);
        self.is_first_of(value, expected)
            && (settles_in <= 0 || self.start_up.first_miss(read, value).is_none())
    }

    /// Whether `value` comes from an instruction that has already been reported.
    fn comes_from_fault(&self, value: Symbolic) -> bool {
        matches!(value, Symbolic::Result { instruction, .. }
            if self.is_faulty(instruction) || form::malformation(self, instruction).is_some())
    }

    fn report(&self, index: usize, error: CheckError) -> Diagnostic {
        error::locate(self.input, self.program, index, error.describe())
    }
}
