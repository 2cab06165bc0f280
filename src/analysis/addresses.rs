//! Which names' memory each load and store may touch.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::dataflow::{Dataflow, Kind, Node};
use super::induction::{Sum, Sums};
use crate::base::source::Span;
use crate::model::bindings::Bindings;
use crate::model::kernel::{Kernel, OpId};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::word::Scalar;

/// A load, a store, or the reading of a stationary value. A fused operation may hold several.
#[derive(Debug)]
pub struct Access<'a> {
    pub op: OpId,
    pub span: Span,
    pub is_store: bool,
    pub scalar: Scalar,
    /// The names that its address may stem from.
    pub names: Vec<&'a str>,
    /// Its address may also stem from something else, and so be anywhere.
    pub may_be_anywhere: bool,
    pub address: Sum<'a>,
    /// Its place in the textual order.
    pub node: usize,
}

impl Access<'_> {
    /// The node at `index`, of whose address nothing is known.
    pub fn anywhere(node: &Node, index: usize, is_store: bool) -> Self {
        Self {
            op: node.op.id,
            span: node.span,
            is_store,
            scalar: Scalar::I32,
            names: Vec::new(),
            may_be_anywhere: true,
            address: Sum::unknown(index),
            node: index,
        }
    }

    /// Whether it may touch the memory that `name` points into.
    pub fn may_touch(&self, name: &str, bindings: &Bindings) -> bool {
        self.may_be_anywhere || self.names.iter().any(|own| bindings.may_alias(own, name))
    }

    /// Whether the two may touch one array.
    pub fn may_share(&self, other: &Self, bindings: &Bindings) -> bool {
        other.may_be_anywhere || other.names.iter().any(|name| self.may_touch(name, bindings))
    }
}

/// In textual order.
pub fn accesses(kernel: &Kernel) -> Vec<Access<'_>> {
    accesses_in(&Dataflow::of(kernel))
}

pub fn accesses_in<'a>(graph: &Dataflow<'a>) -> Vec<Access<'a>> {
    let sums = Sums::of(graph);
    let readers = graph.readers(|node| pointer_sources(graph, node));
    // `None` stands for every address that stems from no name.
    let mut roots: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        if pointer_sources(graph, node).is_empty() {
            roots.entry(node.name()).or_default().push(index);
        }
    }
    let mut stems = vec![SmallVec::<[Option<&str>; 1]>::new(); graph.nodes.len()];
    for (name, mut pending) in roots {
        let mut seen: FxHashSet<usize> = pending.iter().copied().collect();
        while let Some(node) = pending.pop() {
            stems[node].push(name);
            pending.extend(readers[node].iter().filter(|&&reader| seen.insert(reader)));
        }
    }
    let accesses = graph.nodes.iter().enumerate().filter_map(|(index, node)| {
        let is_configured = |&source: &usize| graph.nodes[source].configured().is_some();
        let base = node.base().filter(|_| node.is_access());
        let base = base.or_else(|| node.sources.iter().copied().find(is_configured))?;
        let (signature, stems) = (node.signature()?, &stems[base]);
        Some(Access {
            op: node.op.id,
            span: node.span,
            is_store: signature.meaning.is_store(),
            scalar: if node.is_access() { signature.results[0] } else { Scalar::I32 },
            names: stems.iter().copied().flatten().collect(),
            may_be_anywhere: stems.is_empty() || stems.contains(&None),
            address: sums.address(index),
            node: index,
        })
    });
    accesses.collect()
}

/// The sources whose array a node's result points into, if it is an address at all.
pub fn pointer_sources(graph: &Dataflow, node: &Node) -> SmallVec<[usize; 2]> {
    let is_offset =
        |source: usize| matches!(graph.nodes[source].kind, Kind::Literal(Literal::Integer(_), _));
    match node.meaning() {
        Some(Meaning::Gep | Meaning::Sub) => node.sources[..1].into(),
        Some(Meaning::Add) => node.sources.iter().copied().filter(|&at| !is_offset(at)).collect(),
        _ => node.copied().into(),
    }
}
