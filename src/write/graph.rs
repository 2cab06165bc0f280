//! Prints a program's def-use graph, as `tmp-generated-dfg.yaml` and `.dot`.

use std::io;

use super::Out;
use crate::analysis::reaching_defs::ReachingDefs;
use crate::base::grid::{Cycle, Tile};
use crate::model::program::{Instruction, Program};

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
    pub fn of(program: &'a Program, reaching_defs: &ReachingDefs) -> Self {
        let mut edges = Vec::with_capacity(program.instructions.len());
        for (index, reader) in program.instructions.iter().enumerate() {
            let writes = reaching_defs.supplies(index).flatten().flat_map(|(group, _)| group);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::machine::Machine;

    #[test]
    fn each_colour_of_a_queue_has_its_own_edge() {
        let mov = |id: i64, time: i64, colour: &str, [from, to]: [&str; 2]| {
            format!(
                "{{index_per_ii: {time}, operations: [{{opcode: DATA_MOV, id: {id}, time_step: {time},
                  invalid_iterations: 0, src_operands: [{{operand: {from}, color: {colour}}}],
                  dst_operands: [{{operand: {to}, color: {colour}}}]}}]}}"
            )
        };
        let core = |x: i64, [first, second]: [String; 2]| {
            format!("{{column: {x}, row: 0, entries: [{{instructions: [{first}, {second}]}}]}}")
        };
        let (sends, takes) = (["$0", "EAST"], ["WEST", "$0"]);
        let sender = core(0, [mov(1, 0, "BLUE", sends), mov(2, 1, "RED", sends)]);
        let reader = core(1, [mov(3, 2, "BLUE", takes), mov(4, 2, "RED", takes)]);
        let yaml = format!(
            "{{array_config: {{columns: 2, rows: 1, compiled_ii: 4, cores: [{sender}, {reader}]}}}}"
        );
        let elastic = Machine { is_elastic: true, ..Machine::default() };
        let program = Program::parse("p.yaml", &yaml).unwrap().for_machine(elastic.into());

        assert_eq!(Graph::of(&program, &ReachingDefs::of(&program)).edges, [(1, 3), (2, 4)]);
    }
}
