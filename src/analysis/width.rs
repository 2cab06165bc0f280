//! Finds the operations that 32-bit words do not compute as the kernel does.
//!
//! A word keeps the low 32 bits of a wider integer. Sums, products, bitwise logic and addresses
//! get their low bits from low bits alone, so they need nothing. Any other operation demands its
//! whole sources, whose ranges must then fit a word.

use super::dataflow::{Dataflow, Kind, Node};
use super::interval::{Interval, Ranges};
use super::ranges::ranges;
use crate::model::bindings::Bindings;
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::word::Scalar;

/// A source that an operation needs whole, and that a word may not hold.
#[derive(Debug, PartialEq)]
pub struct Overflow {
    pub node: usize,
    pub position: usize,
    pub range: Interval,
}

pub fn overflows(graph: &Dataflow, bindings: &Bindings) -> Vec<Overflow> {
    let nodes = graph.nodes.iter().enumerate();
    let demanding: Vec<_> =
        nodes.filter_map(|(index, node)| Some((index, demand(node)?))).collect();
    if demanding.is_empty() {
        return Vec::new();
    }
    let ranges = ranges(graph, bindings);
    let unmet = |(index, demand): (usize, Demand)| {
        let (position, range) = demand.unmet(&graph.nodes[index], &ranges)?;
        Some(Overflow { node: index, position, range })
    };
    demanding.into_iter().filter_map(unmet).collect()
}

/// The type of a float that binary32 does not hold, if the node computes, stores or returns one.
pub fn other_float(node: &Node) -> Option<Scalar> {
    if let Kind::Literal(Literal::Float(float), _) = node.kind {
        let is_exact = f64::from(float.value() as f32) == float.value() || float.value().is_nan();
        return (!is_exact).then_some(Scalar::F64);
    }
    let signature = node.signature()?;
    if !node.copied().is_empty() || signature.meaning.is_load() {
        return None;
    }
    let mut scalars = signature.sources.iter().chain(&signature.results).copied();
    scalars.find(|&scalar| scalar.is_float() && scalar != Scalar::F32)
}

/// The first `sources` of an operation must all lie within one of `windows`.
struct Demand {
    sources: usize,
    windows: &'static [Interval],
}

fn demand(node: &Node) -> Option<Demand> {
    use Meaning::*;
    const SIGNED: &[Interval] = &[Interval::SIGNED_WORD];
    const UNSIGNED: &[Interval] = &[Interval::UNSIGNED_WORD];
    // Extending both sides, with their signs or with zeros, keeps their unsigned order.
    const EITHER: &[Interval] = &[Interval::SIGNED_WORD, Interval::UNSIGNED_WORD];
    const COUNTABLE: &[Interval] = &[Interval::new(-(1 << 30), (1 << 30) - 1)];
    let signature = node.signature()?;
    let is_wide = |scalar| matches!(scalar, Scalar::Int(33..));
    let operand = *signature.sources.first()?;
    let (sources, windows) = match signature.meaning {
        // A count passes its bound by some steps, and must not wrap round before that is seen.
        Counter => (3, COUNTABLE),
        // An address below 0 is the largest of all, though the source has it just before an array.
        IcmpUlt | IcmpUle | IcmpUgt | IcmpUge if operand == Scalar::Pointer => (2, UNSIGNED),
        // The result stands for the source here: no float is known to convert to a word.
        Fptosi | Fptoui if is_wide(signature.results[0]) => (1, &[][..]),
        _ if !is_wide(operand) => return None,
        Div | Rem | IcmpSlt | IcmpSle | IcmpSgt | IcmpSge => (2, SIGNED),
        Udiv | Urem => (2, UNSIGNED),
        IcmpEq | IcmpNe | IcmpUlt | IcmpUle | IcmpUgt | IcmpUge => (2, EITHER),
        Ars | Sitofp | Store | StoreIndexed | ReturnValue => (1, SIGNED),
        Lrs | Uitofp => (1, UNSIGNED),
        Not => (1, EITHER),
        _ => return None,
    };
    Some(Demand { sources, windows })
}

impl Demand {
    /// The position and the range of the source that is furthest out. An operation that never
    /// has all its sources valid demands nothing.
    fn unmet(&self, node: &Node, ranges: &Ranges) -> Option<(usize, Interval)> {
        let demanded = node.sources[..self.sources].iter().map(|&source| ranges[source]);
        let demanded: Vec<Interval> = demanded.collect::<Option<_>>()?;
        let holds = |&window: &Interval| demanded.iter().all(|range| range.is_within(window));
        if self.windows.iter().any(holds) {
            return None;
        }
        let window = self.windows.first().copied().unwrap_or(Interval::SIGNED_WORD);
        let excess = |range: &Interval| (window.low - range.low).max(range.high - window.high);
        demanded.into_iter().enumerate().max_by_key(|(_, range)| excess(range))
    }
}
