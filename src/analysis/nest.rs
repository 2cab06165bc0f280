//! A kernel's counters, which count the iterations of one loop nest together.
//!
//! Iteration n gives each counter its digit of n, in the mixed radix of the trip counts. From the
//! product of those on, every counter is invalid.

use super::dataflow::{Dataflow, Kind, Node};
use super::validity::Validity;
use crate::model::bindings::Bindings;
use crate::model::kernel::{AnnotationValue, Input};
use crate::model::meaning::Meaning;
use crate::model::word::{Scalar, Word};

pub struct Nest {
    /// The nodes, outermost first. A loop whose index is unused has none.
    pub counters: Vec<usize>,
    /// No access takes effect once they have run out. That does not hold of a `loop_control`, whose
    /// kernel has code after the loop.
    pub ends_kernel: bool,
}

/// One loop of a nest.
pub struct Level {
    /// Its `counter_id`.
    pub depth: Option<i64>,
    pub node: Option<usize>,
    /// The lower bound, the upper bound and the step.
    pub bounds: [Invariant; 3],
}

/// A nest whose bounds are known.
#[derive(Clone)]
pub struct Count {
    loops: Vec<Loop>,
    pub total: u64,
    pub ends_kernel: bool,
}

#[derive(Clone)]
struct Loop {
    node: Option<usize>,
    scalar: Scalar,
    lower: i64,
    step: i64,
    trips: u64,
    /// The iterations for which it keeps each value.
    stride: u64,
}

/// What is known of a value before the loop starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Invariant {
    Known(i64),
    /// It depends only on literals and names, of which one is not bound.
    Unbound,
    Varies,
}

impl Nest {
    pub fn of(graph: &Dataflow) -> Option<Self> {
        let nodes = 0..graph.nodes.len();
        let mut counters: Vec<_> = nodes.filter(|&node| graph.nodes[node].is_counter()).collect();
        counters.sort_by_key(|&node| counter_id(&graph.nodes[node]));
        let ends_kernel = match counters.first() {
            Some(&first) => counter_id(&graph.nodes[first]).is_some(),
            None => graph.unused_loops.first().map(|_| true)?,
        };
        Some(Self { counters, ends_kernel })
    }

    /// Why the counters have no meaning, whatever is bound.
    pub fn fault(&self, graph: &Dataflow) -> Option<&'static str> {
        let counters = || self.counters.iter().map(|&node| &graph.nodes[node]);
        let levels = self.levels(graph, &Bindings::default());
        if let Some(level) = levels.iter().find(|level| level.bounds.contains(&Invariant::Varies)) {
            return Some(match level.node {
                Some(_) => "a bound changes while the loop runs, or comes from memory",
                None => "a loop whose index is unused has a bound that is no constant",
            });
        }
        if let Some(fused) = counters().find(|node| node.part.is_some()) {
            let is_alone = self.counters.len() == 1
                && has_no_parent(graph, fused)
                && Validity::of(graph).loops_around(self.counters[0]).is_some_and(|it| it <= 1);
            return (!is_alone)
                .then_some("it never restarts, so it must be the kernel's only loop");
        }
        let last = levels.len() - 1;
        let is_in_place = |(depth, level): (usize, &Level)| {
            let role = match depth {
                _ if depth == last => "leaf",
                0 => "root",
                _ => "relay",
            };
            let stated = |node: usize| graph.nodes[node].op.annotation("counter_type");
            level.depth == Some(depth as i64)
                && level
                    .node
                    .is_none_or(|node| stated(node) == Some(&AnnotationValue::Text(role.into())))
        };
        (!levels.iter().enumerate().all(is_in_place))
            .then_some("the counters are not one whole nest, numbered from its root to its leaf")
    }

    /// Every loop, outermost first.
    pub fn levels(&self, graph: &Dataflow, bindings: &Bindings) -> Vec<Level> {
        let values = invariants(graph, bindings);
        let counted = self.counters.iter().map(|&node| Level {
            depth: counter_id(&graph.nodes[node]),
            node: Some(node),
            bounds: [0, 1, 2].map(|source| values[graph.nodes[node].sources[source]]),
        });
        let unused = graph.unused_loops.iter().map(|it| Level {
            depth: Some(it.depth),
            node: None,
            bounds: it
                .bounds
                .filter(|[.., step]| *step > 0)
                .map_or([Invariant::Varies; 3], |it| it.map(Invariant::Known)),
        });
        let mut levels = Vec::from_iter(counted.chain(unused));
        levels.sort_by_key(|level| level.depth);
        levels
    }

    /// The first counter that would never reach its upper bound, and its step.
    pub fn stalling(&self, graph: &Dataflow, bindings: &Bindings) -> Option<(usize, i64)> {
        self.levels(graph, bindings).into_iter().find_map(|level| {
            let [_, _, Invariant::Known(step @ ..=0)] = level.bounds else { return None };
            Some((level.node?, step))
        })
    }

    /// Whether every loop is there, stays within its bounds, and ends.
    pub fn can_count(&self, graph: &Dataflow, bindings: &Bindings) -> bool {
        let is_refused =
            |node: &Node| matches!(node.kind, Kind::Unknown) && &*node.op.opcode == "COUNTER";
        let is_whole = !graph.nodes.iter().any(is_refused);
        let levels = self.levels(graph, bindings);
        is_whole
            && self.stalling(graph, bindings).is_none()
            && levels.iter().all(|it| !it.bounds.contains(&Invariant::Varies))
    }

    /// The operations that have no meaning if the nest has none: its counters, or else the accesses that it repeats.
    pub fn dependants(&self, graph: &Dataflow) -> Vec<usize> {
        if self.counters.is_empty() { self.ungated_accesses(graph) } else { self.counters.clone() }
    }

    /// The accesses that would be valid after the last iteration, since they depend on no counter.
    pub fn ungated_accesses(&self, graph: &Dataflow) -> Vec<usize> {
        use Meaning::*;
        let mut is_gated: Vec<bool> = Vec::new();
        for node in &graph.nodes {
            let mut sources = node.sources.iter().map(|&source| is_gated[source]);
            is_gated.push(match node.meaning() {
                Some(Counter) => true,
                Some(GrantAlways | ExtractPredicate) | None => false,
                Some(Phi | PhiStart) => sources.all(|it| it),
                // The access itself is gated if it has to be, and so is what follows from it.
                Some(_) => node.is_access() || sources.any(|it| it),
            });
        }
        let is_ungated = |&index: &usize| {
            let node = &graph.nodes[index];
            node.is_access() && !node.sources.iter().any(|&source| is_gated[source])
        };
        (0..graph.nodes.len()).filter(|_| self.ends_kernel).filter(is_ungated).collect()
    }
}

impl Count {
    /// `None` without counters, or if a bound is not known or a step is not positive.
    pub fn of(graph: &Dataflow, bindings: &Bindings) -> Option<Self> {
        use Invariant::Known;
        let nest = Nest::of(graph)?;
        let (mut loops, mut total) = (Vec::new(), 1_u64);
        for Level { node, bounds, .. } in nest.levels(graph, bindings).into_iter().rev() {
            let [Known(lower), Known(upper), Known(step @ 1..)] = bounds else { return None };
            let trips = upper.max(lower).abs_diff(lower).div_ceil(step as u64);
            let scalar = node
                .and_then(|node| graph.nodes[node].signature())
                .map_or(Scalar::I64, |it| it.results[0]);
            loops.push(Loop { node, scalar, lower, step, trips, stride: total });
            total = total.saturating_mul(trips);
        }
        Some(Self { loops, total, ends_kernel: nest.ends_kernel })
    }

    /// What the counter `node` gives.
    pub fn word(&self, node: usize, iteration: u64) -> Word {
        let own = self.loops.iter().find(|it| it.node == Some(node) && iteration < self.total);
        own.map_or(Word::ABSENT, |own| {
            let digit = (iteration / own.stride % own.trips) as i64;
            Word::valid(
                own.scalar.unsigned(digit.wrapping_mul(own.step).wrapping_add(own.lower) as u64),
            )
        })
    }

    /// Whether `iteration` is too late for an access to take effect.
    pub fn is_over(&self, iteration: u64) -> bool {
        self.ends_kernel && iteration >= self.total
    }
}

fn counter_id(counter: &Node) -> Option<i64> {
    match counter.op.annotation("counter_id")? {
        AnnotationValue::Number(id) => Some(*id),
        AnnotationValue::Text(_) => None,
    }
}

/// Whether the predicate of a `loop_control`'s parent is true in every iteration.
fn has_no_parent(graph: &Dataflow, counter: &Node) -> bool {
    let literal = match counter.op.inputs().next() {
        Some(Input::Literal(folded)) => Some(&folded.literal),
        Some(Input::Operand(_, operand)) => {
            let parent = operand.value.and_then(|value| graph.values.get(&value));
            let chain = std::iter::successors(parent.map(|&node| &graph.nodes[node]), |node| {
                let is_steady = matches!(node.meaning()?, Meaning::GrantAlways | Meaning::Constant);
                is_steady.then(|| &graph.nodes[node.sources[0]])
            });
            chain.last().and_then(|node| match node.kind {
                Kind::Literal(literal, _) => Some(literal),
                _ => None,
            })
        }
        None => None,
    };
    literal.is_some_and(|literal| literal.as_integer() == Some(1))
}

/// What each node has in the first iteration, if that is also what it has whenever it is valid.
fn invariants(graph: &Dataflow, bindings: &Bindings) -> Vec<Invariant> {
    let mut values: Vec<Invariant> = Vec::new();
    for node in &graph.nodes {
        let known = |bits, scalar: Scalar| Invariant::Known(scalar.signed(bits));
        let value = match node.kind {
            Kind::Literal(literal, Some(scalar)) if node.configured().is_none() => {
                let bits = scalar.bits_of(bindings.resolved(literal));
                bits.map_or(Invariant::Unbound, |bits| known(bits, scalar))
            }
            Kind::Computed(signature) if signature.address.is_none() && !node.is_counter() => {
                let sources = node.sources.iter().map(|&source| values[source]);
                let word = |(value, scalar): (Invariant, &Scalar)| match value {
                    Invariant::Known(value) => Some(Word::valid(scalar.unsigned(value as u64))),
                    _ => None,
                };
                let words: Option<Vec<_>> =
                    sources.clone().zip(&signature.sources).map(word).collect();
                match (words, signature.sources.first()) {
                    (Some(words), Some(&operand)) => {
                        let result =
                            signature.meaning.evaluate(operand, signature.results[0], &words, true);
                        let valid = result.ok().filter(|word| word.is_valid);
                        valid.map_or(Invariant::Varies, |word| {
                            known(word.bits, signature.results[0])
                        })
                    }
                    _ if sources.clone().any(|it| it == Invariant::Varies) => Invariant::Varies,
                    _ => Invariant::Unbound,
                }
            }
            _ => Invariant::Varies,
        };
        values.push(value);
    }
    values
}
