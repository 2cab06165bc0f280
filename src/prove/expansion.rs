//! Differential testing of a kernel whose counters are spelt out against the one that has them.
//!
//! Both run side by side, on a memory that holds something else at each address and forgets what is
//! stored. So the test needs no data.
//!
//! Invariant: up to the end of the loop or of the budget, each operation that both kernels have gives
//! the same, both access the same words, and the expansion returns when the original ends.

use std::collections::BTreeSet;

use super::error::CheckError;
use super::rewrites::content;
use crate::analysis::dataflow::{Dataflow, Kind, Node};
use crate::analysis::interpreter::Interpreter;
use crate::base::diagnostic::Diagnostic;
use crate::model::bindings::{Binding, Bindings};
use crate::model::kernel::Kernel;
use crate::model::meaning::Undefined;
use crate::model::signature::{Memory, Signature};
use crate::model::word::{Scalar, Word};

/// How many operations one run may evaluate.
const BUDGET: usize = 1 << 20;
/// How many sets of small values are tried for the names that are not bound.
const TRIALS: i64 = 6;

pub fn check(expanded: &Kernel, bindings: &Bindings) -> Option<Diagnostic> {
    let original = expanded.expanded_from.as_deref()?;
    let graphs = [original, expanded].map(Dataflow::of);
    let names: BTreeSet<_> = graphs[0].nodes.iter().filter_map(Node::name).collect();
    let unbound =
        Vec::from_iter(names.into_iter().filter(|&name| !bindings.values.contains_key(name)));
    let trials = if unbound.is_empty() { 1 } else { TRIALS };
    let iteration = (1..=trials).find_map(|trial| {
        let sample = |(&name, number): (&&str, i64)| Binding {
            name: name.into(),
            value: (trial * number % 7 + 1).into(),
        };
        let samples = Vec::from_iter(unbound.iter().zip(1..).map(sample));
        first_difference(&graphs, &bindings.clone().with(&samples))
    })?;
    Some(CheckError::WrongExpansion { iteration }.describe().at(&expanded.source, expanded.span))
}

fn first_difference([original, expanded]: &[Dataflow; 2], bindings: &Bindings) -> Option<u64> {
    let shared = original
        .values
        .iter()
        .filter_map(|(value, &node)| Some((node, *expanded.values.get(value)?)));
    let shared = Vec::from_iter(shared);
    let [mut theirs, mut ours] = [original, expanded].map(|graph| Run::new(graph, bindings));
    let count = theirs.interpreter.count.clone()?;
    let adds_a_return = !theirs.has_return() && ours.has_return();
    let mut iterations = 0..(BUDGET / expanded.nodes.len()) as u64;
    let differs_or_ends = iterations.find_map(|iteration| {
        let (wanted, given) = (theirs.iterate(iteration), ours.iterate(iteration));
        let is_over = !theirs.has_return() && count.is_over(iteration);
        let agrees = |&(one, other): &(usize, usize)| {
            let [one, other] = [theirs.interpreter.words[one], ours.interpreter.words[other]];
            one == other || !one.is_valid && !other.is_valid
        };
        let is_same = wanted.accesses == given.accesses
            && given.returns == (wanted.returns || is_over && adds_a_return)
            && shared.iter().all(agrees);
        (!is_same || wanted.returns || is_over).then_some((!is_same).then_some(iteration))
    });
    differs_or_ends.flatten()
}

struct Run<'a> {
    interpreter: Interpreter<'a>,
    computed: Vec<(usize, &'a Signature)>,
}

/// What an iteration does.
#[derive(Default)]
struct Effects {
    /// Each address, with what is stored there.
    accesses: Vec<(i64, Option<u64>)>,
    returns: bool,
}

impl<'a> Run<'a> {
    fn new(graph: &'a Dataflow<'a>, bindings: &Bindings) -> Self {
        let interpreter = Interpreter::new(graph, bindings, |kind| {
            let Kind::Literal(literal, scalar) = kind else { return None };
            scalar?.bits_of(bindings.resolved(literal))
        });
        Self { computed: interpreter.computed(), interpreter }
    }

    fn has_return(&self) -> bool {
        self.computed.iter().any(|(_, signature)| signature.meaning.is_return())
    }

    fn iterate(&mut self, iteration: u64) -> Effects {
        if iteration > 0 {
            self.interpreter.carry();
        }
        let mut effects = Effects::default();
        for &node in &self.computed {
            // Made-up data may divide by zero, and then does so in both kernels.
            let word =
                self.interpreter.evaluate(node, iteration, &mut effects).unwrap_or(Word::ABSENT);
            effects.returns |= word.is_valid && node.1.meaning.is_return();
        }
        effects
    }
}

impl Memory for Effects {
    fn load(&mut self, address: i64, scalar: Scalar) -> Result<u64, Undefined> {
        self.accesses.push((address, None));
        Ok(content(address, scalar))
    }

    fn store(&mut self, address: i64, _: Scalar, bits: u64) -> Result<(), Undefined> {
        self.accesses.push((address, Some(bits)));
        Ok(())
    }
}
