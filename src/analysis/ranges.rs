//! The range of each integer in a kernel: abstract interpretation over intervals.
//!
//! The kernel is first unrolled, iteration by iteration, with each loaded value unknown and each
//! bound name at its value. Counters then stay exact, so a loop with a fixed trip count ends by
//! itself. If it has not ended within the budget, the back edges are widened to a fixed point.
//!
//! Invariant: a valid value lies within its range. Only widening assumes anything: that a loop
//! counter stays below 2³⁰.

use smallvec::SmallVec;

use super::counters::Recurrences;
use super::dataflow::{Dataflow, Kind, Node};
use super::interval::{self, Interval, Ranges, join};
use super::nest::Count;
use crate::model::bindings::Bindings;
use crate::model::meaning::Meaning;
use crate::model::word::Scalar;

/// How many nodes are evaluated while unrolling.
const UNROLLING_BUDGET: usize = 1 << 17;
/// After so many rounds of widening, a back edge that still grows may hold anything.
const PATIENCE: usize = 32;

pub fn ranges(graph: &Dataflow, bindings: &Bindings) -> Ranges {
    let mut unrolled = Interpreter::new(graph, bindings, None);
    if unrolled.unroll(|_| {}) {
        return unrolled.seen;
    }
    let recurrences = Recurrences::of(graph);
    let mut ranges = Interpreter::new(graph, bindings, Some(&recurrences)).widen(&recurrences);
    // Widening takes a pointer for some address, and would forget one that was seen below 0.
    for (index, node) in graph.nodes.iter().enumerate() {
        if node.signature().is_some_and(|signature| signature.results[0] == Scalar::Pointer) {
            ranges[index] = join([ranges[index], unrolled.seen[index]]);
        }
    }
    ranges
}

/// The addresses of an access, iteration by iteration. `None` where it is not valid. The last entry
/// stands for all later iterations.
pub type Trace = Vec<Option<Interval>>;

/// The trace of each of the nodes `accesses`, if the whole loop can be unrolled. It assumes nothing.
pub fn address_traces(
    graph: &Dataflow,
    bindings: &Bindings,
    accesses: &[usize],
) -> Vec<Option<Trace>> {
    let mut traces = vec![Trace::new(); accesses.len()];
    let mut record = |current: &Ranges| {
        for (trace, &access) in traces.iter_mut().zip(accesses) {
            trace.push(address(&graph.nodes[access], current));
        }
    };
    // What an unknown operation gives is only taken to fit a word.
    let is_known = graph.nodes.iter().all(|node| !matches!(node.kind, Kind::Unknown));
    let mut interpreter = Interpreter::new(graph, bindings, None);
    record(&interpreter.current);
    let is_whole = is_known && interpreter.unroll(record);
    traces.into_iter().map(|trace| is_whole.then_some(trace)).collect()
}

fn address(access: &Node, current: &Ranges) -> Option<Interval> {
    let sources = access.sources.iter().map(|&source| current[source]);
    let sources: SmallVec<[Interval; 3]> = sources.collect::<Option<_>>()?;
    let anywhere = Interval::any(Scalar::I64);
    let Some(formula) = access.signature().and_then(|it| it.address.as_ref()) else {
        return Some(anywhere);
    };
    let exact = |position: usize| sources[position].constant();
    let words = formula
        .indices
        .iter()
        .map(|index| Some(i128::from(index.words(exact(index.source)? as i64))));
    let word =
        words.chain([exact(formula.base), Some(formula.offset.into())]).sum::<Option<i128>>();
    Some(word.map_or(anywhere, |word| Interval::new(word, word)))
}

/// The range of a node that no iteration computes.
fn fixed(node: &Node, bindings: &Bindings) -> Option<Interval> {
    match node.kind {
        Kind::Literal(literal, Some(scalar)) => {
            let bits = scalar.bits_of(bindings.resolved(literal));
            // No target takes a name that is unbound, so its width needs no second finding.
            let unbound = Interval::any(scalar).clamped(Interval::SIGNED_WORD);
            Some(bits.map_or(unbound, |bits| Interval::exactly(bits, scalar)))
        }
        Kind::Literal(_, None) | Kind::Unknown => Some(Interval::SIGNED_WORD),
        Kind::Computed(_) | Kind::Carried => None,
    }
}

struct Interpreter<'a> {
    graph: &'a Dataflow<'a>,
    /// Set while widening, which keeps each counter within its assumed range.
    recurrences: Option<&'a Recurrences<'a>>,
    /// Set while unrolling, which keeps the kernel's own counters exact.
    count: Option<Count>,
    iteration: u64,
    /// In the latest iteration.
    current: Ranges,
    /// In any iteration so far.
    seen: Ranges,
}

impl<'a> Interpreter<'a> {
    /// Has run the first iteration.
    fn new(graph: &'a Dataflow, bindings: &Bindings, recurrences: Option<&'a Recurrences>) -> Self {
        let current: Ranges = graph.nodes.iter().map(|node| fixed(node, bindings)).collect();
        let count = Count::of(graph, bindings).filter(|_| recurrences.is_none());
        let mut interpreter =
            Self { graph, recurrences, count, iteration: 0, seen: current.clone(), current };
        interpreter.iterate(true);
        interpreter
    }

    /// Returns whether the loop has ended, or only repeats itself. `visit` sees each later iteration.
    fn unroll(&mut self, mut visit: impl FnMut(&Ranges)) -> bool {
        (0..UNROLLING_BUDGET / self.graph.nodes.len().max(1)).any(|_| {
            let has_changed = self.carry(|_, _, next| next);
            self.iteration += 1;
            self.iterate(false);
            visit(&self.current);
            !has_changed && self.count.as_ref().is_none_or(|count| self.iteration > count.total)
        })
    }

    fn widen(mut self, recurrences: &Recurrences) -> Ranges {
        for round in 0.. {
            let seen = self.seen.clone();
            let has_changed = self.carry(|node, earlier, next| {
                let joined = join([earlier, next])?;
                Some(match earlier {
                    None => joined,
                    Some(earlier) if earlier == joined => joined,
                    Some(_) if round > PATIENCE => joined.join(Interval::any(Scalar::I64)),
                    Some(earlier) => recurrences.widened(node, earlier, joined, &seen),
                })
            });
            self.iterate(false);
            if !has_changed && seen == self.seen {
                break;
            }
        }
        self.seen
    }

    /// Moves each back edge on, to what `merge` makes of its node, its value and its next value.
    /// Returns whether any changed.
    fn carry(
        &mut self,
        merge: impl Fn(usize, Option<Interval>, Option<Interval>) -> Option<Interval>,
    ) -> bool {
        let nodes = self.graph.nodes.iter().enumerate();
        let carried = nodes.filter(|(_, node)| matches!(node.kind, Kind::Carried));
        let next = carried.map(|(index, node)| {
            let next = join(node.sources.iter().map(|&source| self.current[source]));
            (index, merge(index, self.current[index], next))
        });
        let changes: Vec<_> = next.filter(|&(index, next)| next != self.current[index]).collect();
        changes.iter().for_each(|&(index, next)| self.set(index, next));
        !changes.is_empty()
    }

    fn iterate(&mut self, is_first: bool) {
        for (index, node) in self.graph.nodes.iter().enumerate() {
            if matches!(node.kind, Kind::Computed(_)) {
                let assumed = self.recurrences.and_then(|all| all.assumed_range(index, &self.seen));
                let value = self.evaluate(index, node, is_first);
                self.set(index, value.map(|value| value.clamped(assumed.unwrap_or(value))));
            }
        }
    }

    fn set(&mut self, node: usize, value: Option<Interval>) {
        self.current[node] = value;
        self.seen[node] = join([self.seen[node], value]);
    }

    fn evaluate(&self, index: usize, node: &Node, is_first: bool) -> Option<Interval> {
        use Meaning::*;
        let signature = node.signature()?;
        let source = |position: usize| self.current[node.sources[position]];
        let all = || (0..node.sources.len()).map(source);
        match signature.meaning {
            Phi | PhiStart => join(all()),
            GrantOnce if !is_first => None,
            Copy | Constant | GrantOnce => source(0),
            GrantPredicate if source(1)?.constant() == Some(0) => None,
            GrantPredicate => source(0),
            GrantAlways if matches!(self.graph.nodes[node.sources[0]].kind, Kind::Literal(..)) => {
                source(0)
            }
            Counter if let Some(count) = &self.count => {
                let word = count.word(index, self.iteration);
                word.is_valid.then(|| Interval::exactly(word.bits, signature.results[0]))
            }
            // A bound may be valid in the first iteration alone.
            Counter => join(node.sources[..2].iter().map(|&bound| self.seen[bound])),
            ExtractPredicate
                if self.count.is_some() && self.graph.nodes[node.sources[0]].is_counter() =>
            {
                Some(Interval::exactly(source(0).is_some().into(), Scalar::Int(1)))
            }
            GrantAlways | ExtractPredicate => Some(Interval::any(signature.results[0])),
            Sel => match source(0)?.constant() {
                Some(1) => source(1),
                Some(_) => source(2),
                None => join([source(1), source(2)]),
            },
            _ => Some(interval::result(signature, &all().collect::<Option<SmallVec<[_; 3]>>>()?)),
        }
    }
}
