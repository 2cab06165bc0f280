//! Dependence analysis: which accesses must keep their order, and how many iterations apart.
//!
//! The kernel's meaning is sequential, so two accesses that may touch one word, one of them a store,
//! must take effect in textual order, iteration by iteration. Each pair starts at the most cautious
//! distance, and four tests move it further off, or rule the pair out:
//!
//! 1. Different arrays do not overlap, unless their names are bound to one address.
//! 2. Affine addresses give a distance, or the GCD test shows that they never meet.
//! 3. Accesses that are never valid together do not meet within an iteration.
//! 4. Where the whole loop can be unrolled, or addresses come from queues, they are compared one by one.
//!
//! Invariant: if `first` in iteration i and `second` in iteration j touch one word, in that order,
//! there is a dependence whose distance is at most j − i.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::addresses::{Access, accesses_in};
use super::dataflow::{self, Dataflow, Node};
use super::induction::Meeting;
use super::interval::{Interval, join};
use super::ranges::{self, Trace};
use super::validity::Validity;
use crate::model::bindings::{Binding, Bindings};
use crate::model::configured;
use crate::model::kernel::{Kernel, OpId};
use crate::model::meaning::Meaning;
use crate::model::word::Scalar;

/// A longer distance counts as this one, which bounds the work of proving an order.
const LONGEST_DISTANCE: i64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A store, then a load.
    Flow,
    /// A load, then a store.
    Anti,
    /// Two stores.
    Output,
    /// A store, then a return.
    Return,
}

/// `second`, in the iteration `distance` later, must take effect after `first`.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryDependence {
    pub first: OpId,
    pub second: OpId,
    pub distance: i64,
    pub kind: Kind,
    /// The array in which they may meet, if one is known.
    pub array: Option<String>,
    /// Their addresses are known to meet, and not just unknown.
    pub is_exact: bool,
}

impl MemoryDependence {
    /// Why the two need their order.
    pub fn in_words(&self) -> String {
        let word = self.array.as_ref().map_or("one word".into(), |it| format!("one word of {it}"));
        let apart = match self.distance {
            0 => "in one iteration".into(),
            1 => "in successive iterations".into(),
            LONGEST_DISTANCE => format!("{LONGEST_DISTANCE} or more iterations apart"),
            count => format!("{count} iterations apart"),
        };
        match (self.kind, self.is_exact) {
            (Kind::Return, _) => "every store must land before the return".into(),
            (_, true) => format!("they touch {word} {apart}"),
            (_, false) => {
                format!("their addresses are not known, so they may touch {word} {apart}")
            }
        }
    }
}

/// Those between two accesses, and from each store to each return.
pub fn dependences(kernel: &Kernel, bindings: &Bindings) -> Vec<MemoryDependence> {
    let mut found = of_own_operations(kernel, bindings);
    // Counters tell more of the addresses than their expansion does, but that may add the return.
    if let Some(original) = &kernel.expanded_from {
        found.retain(|it| it.kind == Kind::Return);
        let stated = of_own_operations(original, bindings).into_iter();
        found.splice(0..0, stated.filter(|it| it.kind != Kind::Return));
    }
    found
}

fn of_own_operations(kernel: &Kernel, bindings: &Bindings) -> Vec<MemoryDependence> {
    let graph = Dataflow::of(kernel);
    let mut accesses = accesses_in(&graph);
    // A stationary value is read before the launch.
    accesses.retain(|access| graph.nodes[access.node].is_access());
    accesses.extend(opaque_accesses(kernel, &graph));
    if !accesses.iter().any(|access| access.is_store) {
        return Vec::new();
    }

    let validity = LazyCell::new(|| Validity::of(&graph));
    let traces = LazyCell::new(|| traces(&graph, bindings, &accesses));
    // The least distance that the text and the control flow allow.
    let nearest = |first: usize, second: usize| {
        if first < second && validity.may_overlap(&[first, second]) {
            return Some(0);
        }
        (validity.known(second).later != Some(false)).then_some(1)
    };

    let mut found = Vec::new();
    for (one, first) in accesses.iter().enumerate() {
        for (other, second) in accesses.iter().enumerate() {
            let kind = match (first.is_store, second.is_store) {
                (true, true) => Kind::Output,
                (true, false) => Kind::Flow,
                (false, true) => Kind::Anti,
                (false, false) => continue,
            };
            if first.op == second.op || !first.may_share(second, bindings) {
                continue;
            }
            let meeting = nearest(first.node, second.node)
                .filter(|&least| least == 0 || !have_own_words(&graph, first, second))
                .and_then(|least| first.address.meeting(&second.address, least))
                .and_then(|meeting| match (&traces[one], &traces[other]) {
                    (Some(first), Some(second)) => {
                        let traced = meeting_of(first, second, meeting.distance)?;
                        let is_the_same = meeting.is_exact && traced.distance == meeting.distance;
                        Some(if is_the_same { meeting } else { traced })
                    }
                    _ => Some(meeting),
                });
            let shared = first.names.iter().find(|name| second.may_touch(name, bindings));
            found.extend(meeting.map(|Meeting { distance, is_exact }| MemoryDependence {
                first: first.op,
                second: second.op,
                distance: distance.min(LONGEST_DISTANCE),
                kind,
                array: shared.or(second.names.first()).map(|&name| name.into()),
                is_exact,
            }));
        }
    }

    let nodes = graph.nodes.iter().enumerate();
    for (index, node) in nodes.filter(|(_, node)| node.meaning().is_some_and(Meaning::is_return)) {
        for store in accesses.iter().filter(|access| access.is_store && access.op != node.op.id) {
            found.push(MemoryDependence {
                first: store.op,
                second: node.op.id,
                distance: (!validity.may_overlap(&[store.node, index])).into(),
                kind: Kind::Return,
                array: None,
                is_exact: true,
            });
        }
    }
    found
}

/// Whether both index one array by the same values, among them every counter of the nest. Each
/// iteration then has a word of its own.
fn have_own_words(graph: &Dataflow, first: &Access, second: &Access) -> bool {
    let indexing = |access: &Access| {
        let node = &graph.nodes[access.node];
        let is_indexed = matches!(node.meaning()?, Meaning::LoadIndexed | Meaning::StoreIndexed);
        let indices = node.signature()?.address.as_ref()?.indices.iter();
        let indices = Vec::from_iter(indices.map(|index| node.sources[index.source]));
        Some((graph.nodes[node.base()?].name().filter(|_| is_indexed)?, indices))
    };
    let Some((_, indices)) = indexing(first).filter(|own| indexing(second).as_ref() == Some(own))
    else {
        return false;
    };
    let mut counters =
        (0..graph.nodes.len()).filter(|&node| graph.nodes[node].is_counter()).peekable();
    graph.unused_loops.is_empty()
        && counters.peek().is_some()
        && counters.all(|counter| indices.contains(&counter))
}

/// An access that has no signature, such as one of vectors, may touch anything.
fn opaque_accesses<'a>(kernel: &Kernel, graph: &Dataflow<'a>) -> impl Iterator<Item = Access<'a>> {
    let nodes = graph.nodes.iter().enumerate();
    let unknown = nodes.filter(|(_, node)| node.signature().is_none() && node.span == node.op.span);
    unknown.filter_map(|(index, node)| {
        let meaning = Meaning::from_name(&node.op.opcode)?;
        let in_body =
            |name| meaning == Meaning::Fused && kernel.source.slice(node.extent).contains(name);
        let is_store = meaning.is_store() || in_body("neura.store");
        (is_store || meaning.is_load() || in_body("neura.load"))
            .then(|| Access::anywhere(node, index, is_store))
    })
}

/// The addresses of each access, where they are known for the whole loop.
fn traces(graph: &Dataflow, bindings: &Bindings, accesses: &[Access]) -> Vec<Option<Trace>> {
    // An array that is not bound gets an address far from every other.
    const SPACING: i64 = 1 << 40;
    let is_array = |node: &&Node| {
        matches!(node.kind, dataflow::Kind::Literal(_, Some(Scalar::Pointer)))
            || node.configured().is_some()
    };
    let names: BTreeSet<_> = graph.nodes.iter().filter(is_array).filter_map(Node::name).collect();
    let unbound = names.iter().filter(|name| !bindings.values.contains_key(**name));
    let spread = |(&name, number): (&&str, i64)| Binding {
        name: name.into(),
        value: (number * SPACING).into(),
    };
    let bindings = bindings.clone().with(&Vec::from_iter(unbound.zip(1..).map(spread)));
    let queue = |access: &Access| {
        let node = &graph.nodes[access.node];
        let queue = graph.nodes[node.base()?]
            .configured()
            .filter(|_| node.sources.len() <= 1 + usize::from(access.is_store))?;
        let start = match queue.access {
            configured::Access::Address => bindings.address_of(&queue.name)?,
            configured::Access::AbsoluteAddress => 0,
            configured::Access::Value => return None,
        };
        let address = |&offset: &i64| i128::from(start) + i128::from(offset);
        let addresses = queue.offsets.iter().map(address).map(|it| Some(Interval::new(it, it)));
        Some(addresses.chain([None]).collect())
    };
    let nodes: Vec<_> = accesses.iter().map(|access| access.node).collect();
    let unrolled = ranges::address_traces(graph, &bindings, &nodes).into_iter();
    accesses.iter().zip(unrolled).map(|(access, trace)| queue(access).or(trace)).collect()
}

/// The first distance from `least` on at which an address of `first` may be one of `second`.
fn meeting_of(first: &Trace, second: &Trace, least: i64) -> Option<Meeting> {
    let at = |trace: &Trace, iteration: usize| trace[iteration.min(trace.len() - 1)];
    let overlap = |one: Option<Interval>, other: Option<Interval>| {
        one.zip(other).filter(|(one, other)| one.low <= other.high && other.low <= one.high)
    };
    let iterations = first.len().max(second.len());
    for distance in least..LONGEST_DISTANCE {
        let mut pairs =
            (0..iterations).map(|it| (at(first, it), at(second, it + distance as usize)));
        if let Some((one, other)) = pairs.find_map(|(one, other)| overlap(one, other)) {
            return Some(Meeting { distance, is_exact: one.join(other).constant().is_some() });
        }
    }

    // Further apart, it matters only whether they meet at all.
    let (mut earlier, mut hull) = (FxHashSet::default(), None);
    let distance = least.max(LONGEST_DISTANCE);
    for iteration in 0..iterations {
        match at(first, iteration) {
            Some(address) if address.constant().is_some() => _ = earlier.insert(address.low),
            range => hull = join([hull, range]),
        }
        let Some(address) = at(second, iteration + distance as usize) else { continue };
        let is_exact = address.constant().is_some_and(|word| earlier.contains(&word));
        let may_meet = overlap(hull, Some(address)).is_some()
            || address.constant().is_none() && !earlier.is_empty();
        if is_exact || may_meet {
            return Some(Meeting { distance, is_exact });
        }
    }
    None
}
