//! Finds the element types that are loaded or stored through each pointer.
//!
//! Pointers are unified, as in Steensgaard's analysis: one that is copied or computed from another
//! points into the same array.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::analysis::dataflow::{Dataflow, Kind, Node};
use crate::model::meaning::Meaning;
use crate::model::word::Scalar;

/// For each node, the type of each access to the array that it points into, with one such access.
pub struct Elements {
    arrays: UnionFind<usize>,
    /// The same, with the pointers that are compared joined: an end pointer is never accessed.
    compared: UnionFind<usize>,
    by_array: FxHashMap<usize, Vec<(Scalar, usize)>>,
    by_compared: FxHashMap<usize, Vec<(Scalar, usize)>>,
}

impl Elements {
    pub fn of(graph: &Dataflow) -> Self {
        let mut arrays = UnionFind::new(graph.nodes.len());
        let mut names = FxHashMap::default();
        for (index, node) in graph.nodes.iter().enumerate() {
            let base = if node.is_access() { None } else { node.base() };
            let namesake = node.name().map(|name| *names.entry(name).or_insert(index));
            for other in node.copied().iter().copied().chain(base).chain(namesake) {
                // Pointers into different arrays may start from one null.
                let other_node = &graph.nodes[other];
                let is_number =
                    |node: &Node| matches!(node.kind, Kind::Literal(..)) && node.name().is_none();
                if !matches!(*other_node.copied(), [only] if is_number(&graph.nodes[only])) {
                    arrays.union(index, other);
                }
            }
        }
        let mut compared = arrays.clone();
        for node in
            graph.nodes.iter().filter(|node| node.meaning().is_some_and(Meaning::is_comparison))
        {
            compared.union(node.sources[0], node.sources[1]);
        }
        let gather = |classes: &UnionFind<usize>| {
            let mut found: FxHashMap<usize, Vec<(Scalar, usize)>> = FxHashMap::default();
            for (index, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.is_access())
            {
                let (Some(base), Some(signature)) = (node.base(), node.signature()) else {
                    continue;
                };
                let types = found.entry(classes.find(base)).or_default();
                if types.iter().all(|&(scalar, _)| scalar != signature.results[0]) {
                    types.push((signature.results[0], index));
                }
            }
            found
        };
        Self { by_array: gather(&arrays), by_compared: gather(&compared), arrays, compared }
    }

    pub fn behind(&self, pointer: usize) -> &[(Scalar, usize)] {
        let own = self.by_array.get(&self.arrays.find(pointer));
        own.or_else(|| self.by_compared.get(&self.compared.find(pointer)))
            .map_or(&[], |types| types)
    }

    /// For a `GEP` or an indexed access.
    pub fn reached_by(&self, graph: &Dataflow, index: usize) -> &[(Scalar, usize)] {
        let node = &graph.nodes[index];
        self.behind(if node.is_access() { node.base().unwrap_or(index) } else { index })
    }
}
