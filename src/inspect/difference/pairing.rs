//! Finds which node of one program stands for which of another, without looking at ids.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::graph::{Graph, Node};
use crate::base::grid::{Cycle, Tile};

/// What two nodes must share. The parts that are `None` may differ.
type Key<'a> = (Option<Tile>, Option<Cycle>, Option<&'a str>, Option<u64>);

/// The surest likeness first.
const LIKENESSES: [for<'a> fn(&'a Node) -> Key<'a>; 7] = [
    identity,
    |node| (Some(node.instruction.tile), None, Some(node.action()), Some(node.lineage)),
    |node| (None, None, Some(node.action()), Some(node.lineage)),
    |node| (Some(node.instruction.tile), Some(node.instruction.time), Some(node.action()), None),
    |node| (Some(node.instruction.tile), None, Some(node.action()), None),
    |node| (Some(node.instruction.tile), Some(node.instruction.time), None, None),
    |node| (None, None, Some(node.action()), None),
];

fn identity<'a>(node: &'a Node) -> Key<'a> {
    let instruction = node.instruction;
    (Some(instruction.tile), Some(instruction.time), Some(node.action()), Some(node.lineage))
}

/// For each node of `ours`, its counterpart among `theirs`.
pub fn counterparts(ours: &Graph, theirs: &Graph) -> Vec<Option<usize>> {
    let mut counterparts = vec![None; ours.nodes.len()];
    let mut is_taken = vec![false; theirs.nodes.len()];
    for key in LIKENESSES {
        let mut free: FxHashMap<_, VecDeque<usize>> = FxHashMap::default();
        for (index, node) in theirs.nodes.iter().enumerate().filter(|(index, _)| !is_taken[*index])
        {
            free.entry(key(node)).or_default().push_back(index);
        }
        for (node, counterpart) in ours.nodes.iter().zip(&mut counterparts) {
            if counterpart.is_none()
                && let Some(index) = free.get_mut(&key(node)).and_then(VecDeque::pop_front)
            {
                (*counterpart, is_taken[index]) = (Some(index), true);
            }
        }
    }
    counterparts
}

/// For each node, the first that nothing tells from it.
pub fn first_twins(graph: &Graph) -> Vec<usize> {
    let mut first = FxHashMap::default();
    let nodes = graph.nodes.iter().enumerate();
    nodes.map(|(index, node)| *first.entry(identity(node)).or_insert(index)).collect()
}
