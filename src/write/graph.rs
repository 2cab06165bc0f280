//! `tmp-generated-dfg.yaml` and `.dot`: an edge from each instruction to each that reads what it wrote.

use std::io;

use super::Out;
use crate::base::grid::{Cycle, Tile};
use crate::model::program::{Instruction, Program};
use crate::model::wiring::Wiring;

pub struct Graph<'a> {
    /// By id.
    nodes: Vec<Node<'a>>,
    edges: Vec<(i64, i64)>,
}

/// A copy, because visiting the instructions themselves in order of id misses the cache.
struct Node<'a> {
    id: i64,
    opcode: &'a str,
    tile: Tile,
    time: Cycle,
    is_move: bool,
}

impl<'a> Graph<'a> {
    pub fn of(program: &'a Program) -> Self {
        let wiring = Wiring::of(program);
        let mut edges = Vec::with_capacity(program.instructions.len());
        for reader in &program.instructions {
            let reaching = |place| wiring.reaching(reader.tile, place, reader.time).next();
            let writes = reader.reads().filter_map(reaching).flat_map(|(group, _)| group);
            edges.extend(
                writes.map(|write| (program.instructions[write.instruction].id, reader.id)),
            );
        }
        edges.sort_unstable();
        edges.dedup();
        let node = |it: &'a Instruction| Node {
            id: it.id,
            opcode: &it.opcode,
            tile: it.tile,
            time: it.time,
            is_move: it.is_move(),
        };
        let mut nodes: Vec<_> = program.instructions.iter().map(node).collect();
        nodes.sort_unstable_by_key(|node| node.id);
        Self { nodes, edges }
    }

    pub(super) fn print_yaml(&self, out: &mut Out) -> io::Result<()> {
        out.text("nodes:\n");
        for node in &self.nodes {
            out.text("  - id: ").number(node.id).text("\n    opcode: \"").escaped(node.opcode);
            out.text("\"\n    tile_x: ")
                .number(node.tile.x)
                .text("\n    tile_y: ")
                .number(node.tile.y);
            out.text("\n    time_step: ").number(node.time).text("\n").end_record()?;
        }
        out.text("edges:\n");
        for &(from, to) in &self.edges {
            out.text("  - from: ")
                .number(from)
                .text("\n    to: ")
                .number(to)
                .text("\n")
                .end_record()?;
        }
        Ok(())
    }

    pub(super) fn print_dot(&self, out: &mut Out) -> io::Result<()> {
        out.text("digraph DFG {\n  node [shape=box];\n");
        for node in &self.nodes {
            out.text("  n").number(node.id).text(" [label=\"").escaped(node.opcode);
            out.text("\\nid ").number(node.id);
            out.text("\\n(").number(node.tile.x).text(",").number(node.tile.y);
            out.text(") t=").number(node.time);
            out.text(if node.is_move { "\", color=gray];\n" } else { "\"];\n" }).end_record()?;
        }
        for &(from, to) in &self.edges {
            out.text("  n").number(from).text(" -> n").number(to).text(";\n").end_record()?;
        }
        out.text("}\n");
        Ok(())
    }
}
