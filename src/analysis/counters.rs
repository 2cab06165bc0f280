//! Tells loop counters from other recurrences, for loops too long to unroll.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;

use super::dataflow::{Dataflow, Kind, Node};
use super::interval::{Interval, Ranges, join};
use crate::model::meaning::Meaning;
use crate::model::word::Scalar;

/// Half a word's range, so that `i + j` and `2 * i + 1` fit where `i` and `j` are counters.
const ASSUMED: Interval = Interval::new(1 - (1 << 30), (1 << 30) - 1);

/// The cycles of values in a kernel.
pub struct Recurrences<'a> {
    graph: &'a Dataflow<'a>,
    /// By node: it is on a cycle that does more than hand a value on.
    computes: Vec<bool>,
    counters: Vec<Counter>,
    /// By node: its position among the counters.
    counter_of: Vec<Option<usize>>,
}

/// A recurrence that only adds to its value.
///
/// It counts if each step is at most 1, or if it moves one way and a branch tests it. It is then
/// assumed to stay below 2³⁰, unless it is known to start or to end beyond that.
#[derive(Default)]
struct Counter {
    starts: Vec<usize>,
    /// Each with whether it is subtracted.
    steps: Vec<(usize, bool)>,
    /// What the branches compare it with.
    bounds: Vec<usize>,
}

impl<'a> Recurrences<'a> {
    pub fn of(graph: &'a Dataflow<'a>) -> Self {
        let edges = graph.nodes.iter().zip(0..).flat_map(|(node, reader): (_, u32)| {
            let values = if node.copied().is_empty() { &node.sources } else { node.copied() };
            values.iter().map(move |&source| (source as u32, reader))
        });
        let mut computes = vec![false; graph.nodes.len()];
        let (mut counters, mut counter_of) = (Vec::new(), vec![None; graph.nodes.len()]);
        for cycle in kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)) {
            let members: Vec<usize> = cycle.iter().map(|node| node.index()).collect();
            let only_copies = members.iter().all(|&node| !graph.nodes[node].copied().is_empty());
            if members.len() == 1 || only_copies {
                continue;
            }
            members.iter().for_each(|&node| computes[node] = true);
            if let Some(counter) = Counter::of(graph, &members) {
                members.iter().for_each(|&node| counter_of[node] = Some(counters.len()));
                counters.push(counter);
            }
        }
        Self { graph, computes, counters, counter_of }
    }

    /// The range that `node` is assumed to stay in, if it is part of a loop counter.
    pub fn assumed_range(&self, node: usize, seen: &Ranges) -> Option<Interval> {
        self.counters[self.counter_of[node]?].assumed_range(seen)
    }

    /// Where a back edge that has grown from `earlier` to `later` may end.
    pub fn widened(
        &self,
        node: usize,
        earlier: Interval,
        later: Interval,
        seen: &Ranges,
    ) -> Interval {
        if !self.computes[node] {
            return later;
        }
        let outer = self.assumed_range(node, seen).unwrap_or(Interval::any(self.scalar(node)));
        let low = if later.low < earlier.low { outer.low } else { later.low };
        let high = if later.high > earlier.high { outer.high } else { later.high };
        later.join(Interval::new(low, high))
    }

    /// The type of what a back edge carries.
    fn scalar(&self, carried: usize) -> Scalar {
        let sources = self.graph.nodes[carried].sources.iter();
        let mut signatures = sources.filter_map(|&source| self.graph.nodes[source].signature());
        signatures.next().map_or(Scalar::I64, |signature| signature.results[0])
    }
}

impl Counter {
    fn of(graph: &Dataflow, members: &[usize]) -> Option<Self> {
        let inside: FxHashSet<usize> = members.iter().copied().collect();
        let is_inside = |node: &usize| inside.contains(node);
        let (mut counter, mut conditions) = (Self::default(), Vec::new());
        for node in members.iter().map(|&member| &graph.nodes[member]) {
            match (node.meaning(), &*node.sources) {
                _ if node.signature().is_some_and(|own| own.results[0].width() <= 32) => {
                    return None;
                }
                (Some(Meaning::Add), &[_, step] | &[step, _]) if !is_inside(&step) => {
                    counter.steps.push((step, false));
                }
                (Some(Meaning::Sub), &[_, step]) if !is_inside(&step) => {
                    counter.steps.push((step, true));
                }
                (Some(Meaning::GrantPredicate), &[_, condition]) => conditions.push(condition),
                _ if node.copied().is_empty() => return None,
                _ => counter.starts.extend(node.copied().iter().filter(|node| !is_inside(node))),
            }
        }
        for comparison in comparisons_behind(graph, conditions) {
            if let [one, other] = *comparison.sources
                && is_inside(&one) != is_inside(&other)
            {
                counter.bounds.push(if is_inside(&one) { other } else { one });
            }
        }
        Some(counter)
    }

    /// `None` if it does not count.
    fn assumed_range(&self, seen: &Ranges) -> Option<Interval> {
        let step = |&(node, is_subtracted): &(usize, bool)| {
            seen[node].map(|step| if is_subtracted { step.negated() } else { step })
        };
        let step = join(self.steps.iter().map(step).chain([Some(Interval::new(0, 0))]))?;
        let is_tested = !self.bounds.is_empty() && (step.low == 0 || step.high == 0);
        if !is_tested && !step.is_within(Interval::new(-1, 1)) {
            return None;
        }
        let assumed = |nodes: &[usize]| join(nodes.iter().map(|&node| seen[node].map(as_count)));
        let start = assumed(&self.starts)?;
        let end = join([assumed(&self.bounds), Some(start), Some(ASSUMED)])?;
        // A long step can overshoot the end by more than the assumption leaves room for.
        let end =
            if step.is_within(Interval::new(-(1 << 16), 1 << 16)) { end } else { end.plus(step) };
        let low = if step.low < 0 { end.low } else { start.low };
        Some(Interval::new(low, if step.high > 0 { end.high } else { start.high }))
    }
}

/// A 32-bit value that only the data tells is assumed to be a count too.
fn as_count(range: Interval) -> Interval {
    let is_word = range.is_within(Interval::SIGNED_WORD.join(Interval::UNSIGNED_WORD));
    let is_from_data = range.high - range.low > ASSUMED.high;
    if is_word && is_from_data { range.clamped(ASSUMED) } else { range }
}

/// The comparisons from which `conditions` are made by logic and moves.
fn comparisons_behind<'g, 'a>(
    graph: &'g Dataflow<'a>,
    mut pending: Vec<usize>,
) -> Vec<&'g Node<'a>> {
    let (mut visited, mut found) = (FxHashSet::default(), Vec::new());
    while let Some(index) = pending.pop() {
        let node = &graph.nodes[index];
        if !visited.insert(index) || matches!(node.kind, Kind::Carried) {
            continue;
        }
        match node.meaning() {
            Some(meaning) if meaning.is_comparison() => found.push(node),
            Some(Meaning::Not | Meaning::And | Meaning::Or | Meaning::Sel) => {
                pending.extend(&node.sources);
            }
            _ => pending.extend(node.copied()),
        }
    }
    found
}
