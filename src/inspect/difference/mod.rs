//! Lists what differs in meaning between two programs: which operation computes what, from which
//! values, where and when. It compares the steady state, in which every instruction fires.

mod graph;
mod links;
mod pairing;

use std::collections::BTreeSet;

use crate::base::diagnostic::InstRef;
use crate::base::grid::Tile;
use crate::base::wording::joined;
use crate::model::bindings::Bindings;
use crate::model::program::{Colour, Instruction, Operand, Program};
use graph::{Graph, Node, Origin};

/// Each pair has the first program's side, then the second's.
pub struct Difference {
    /// `ii`, `array`, `presence`, `opcode`, `tile`, `cycle`, `slot`, `invalid_iterations`,
    /// `latency`, `attributes`, `colour`, `source` or `link`.
    pub aspect: &'static str,
    /// Which source differs.
    pub position: Option<usize>,
    pub instructions: [Option<InstRef>; 2],
    pub values: [String; 2],
}

/// A bound name counts as its value.
pub fn between(ours: &Program, theirs: &Program, bindings: &Bindings) -> Vec<Difference> {
    let [ours, theirs] = [ours, theirs].map(Graph::of);
    let comparison = Comparison {
        counterparts: pairing::counterparts(&ours, &theirs),
        twins: pairing::first_twins(&theirs),
        graphs: [ours, theirs],
        bindings,
    };
    comparison.all()
}

struct Comparison<'a> {
    graphs: [Graph<'a>; 2],
    counterparts: Vec<Option<usize>>,
    twins: Vec<usize>,
    bindings: &'a Bindings,
}

impl Comparison<'_> {
    fn all(&self) -> Vec<Difference> {
        let [ours, theirs] = &self.graphs;
        let programs = [ours.program, theirs.program];
        let of_the_whole = [
            ("ii", programs.map(|program| program.ii.to_string())),
            ("array", programs.map(|program| format!("{}x{}", program.columns, program.rows))),
        ];
        let mut found = Vec::new();
        for (aspect, values) in of_the_whole.into_iter().filter(|(_, [one, other])| one != other) {
            found.push(Difference { aspect, position: None, instructions: [None, None], values });
        }
        for (node, counterpart) in ours.nodes.iter().zip(&self.counterparts) {
            match counterpart {
                Some(other) => found.extend(self.of_pair([node, &theirs.nodes[*other]])),
                None => found.push(unpaired([Some(node), None])),
            }
        }
        let paired: BTreeSet<_> = self.counterparts.iter().flatten().collect();
        let left = theirs.nodes.iter().enumerate().filter(|(index, _)| !paired.contains(index));
        found.extend(left.map(|(_, node)| unpaired([None, Some(node)])));
        // Otherwise the links only repeat what differs.
        if found.is_empty() { links::differences(programs) } else { found }
    }

    fn of_pair(&self, nodes: [&Node; 2]) -> Vec<Difference> {
        let instructions = nodes.map(|node| node.instruction);
        let both = |value: fn(&Instruction) -> String| instructions.map(value);
        let mut aspects = vec![
            ("opcode", nodes.map(action)),
            ("tile", both(|instruction| instruction.tile.to_string())),
            ("cycle", both(|instruction| instruction.time.to_string())),
            ("latency", both(|instruction| instruction.latency.to_string())),
            ("attributes", both(attributes)),
            ("colour", nodes.map(|node| node.exit_colour().map_or("", Colour::in_words).into())),
        ];
        // Otherwise these only repeat that the cycle or II differs.
        let [ours, theirs] = &self.graphs;
        if instructions[0].time == instructions[1].time && ours.program.ii == theirs.program.ii {
            aspects.push(("slot", both(|instruction| instruction.slot.to_string())));
            let skipped = both(|instruction| instruction.invalid_iterations.to_string());
            aspects.push(("invalid_iterations", skipped));
        }
        let difference = |aspect, position, values| Difference {
            aspect,
            position,
            instructions: instructions.map(|instruction| Some(instruction.inst_ref())),
            values,
        };
        let differing = aspects.into_iter().filter(|(_, [one, other])| one != other);
        let mut found: Vec<_> =
            differing.map(|(aspect, values)| difference(aspect, None, values)).collect();
        for position in 0..nodes[0].sources.len().max(nodes[1].sources.len()) {
            let sources = nodes.map(|node| node.sources.get(position));
            if !matches!(sources, [Some(one), Some(other)] if self.is_same_source(one, other)) {
                let values = [0, 1].map(|side| source_in_words(&self.graphs[side], sources[side]));
                found.push(difference("source", Some(position), values));
            }
        }
        found
    }

    fn is_same_source(&self, ours: &BTreeSet<Origin>, theirs: &BTreeSet<Origin>) -> bool {
        ours.iter().all(|&one| theirs.iter().any(|&other| self.is_same(one, other)))
            && theirs.iter().all(|&other| ours.iter().any(|&one| self.is_same(one, other)))
    }

    fn is_same(&self, ours: Origin, theirs: Origin) -> bool {
        match (ours, theirs) {
            (
                Origin::Result { node, result, distance },
                Origin::Result { node: other, result: other_result, distance: other_distance },
            ) => {
                self.counterparts[node].is_some_and(|node| self.twins[node] == self.twins[other])
                    && (result, distance) == (other_result, other_distance)
            }
            (
                Origin::Written { instruction, position },
                Origin::Written { instruction: other, position: other_position },
            ) => self.is_same_text(
                &self.graphs[0].program.instructions[instruction].sources[position],
                &self.graphs[1].program.instructions[other].sources[other_position],
            ),
            _ => ours == theirs,
        }
    }

    fn is_same_text(&self, ours: &Operand, theirs: &Operand) -> bool {
        let (Some(one), Some(other)) = (ours.literal(), theirs.literal()) else {
            return ours.to_string() == theirs.to_string();
        };
        let [one, other] = [one, other].map(|literal| self.bindings.resolved(literal));
        one.is_denoted_by(other) || other.is_denoted_by(one)
    }
}

fn unpaired(nodes: [Option<&Node>; 2]) -> Difference {
    Difference {
        aspect: "presence",
        position: None,
        instructions: nodes.map(|node| Some(node?.instruction.inst_ref())),
        values: nodes.map(|node| node.map_or("nothing".into(), action)),
    }
}

fn action(node: &Node) -> String {
    match node.exit {
        Some(port) => format!("a word that leaves the array by {}", port.name()),
        None => node.action().into(),
    }
}

fn attributes(instruction: &Instruction) -> String {
    let stated = instruction.annotations.iter();
    let sorted: BTreeSet<_> =
        stated.map(|annotation| format!("{} = {}", annotation.key, annotation.value)).collect();
    if sorted.is_empty() { "none".into() } else { joined(sorted, ", ") }
}

fn source_in_words(graph: &Graph, origins: Option<&BTreeSet<Origin>>) -> String {
    let in_words = |origin: &Origin| match *origin {
        Origin::Result { node, result, distance } => {
            let which = if result == 0 { "the result".into() } else { format!("result {result}") };
            let when = match distance {
                0 => String::new(),
                1 => " from the iteration before".into(),
                -1 => " from the next iteration".into(),
                2.. => format!(" from {distance} iterations before"),
                _ => format!(" from {} iterations later", distance.unsigned_abs()),
            };
            let Instruction { opcode, id, tile, .. } = graph.nodes[node].instruction;
            format!("{which} of {opcode} {id} on {tile}{when}")
        }
        Origin::Written { instruction, position } => {
            graph.program.instructions[instruction].sources[position].to_string()
        }
        Origin::Outside { x, y, port, colour } => {
            let colour = if colour == Colour::Red {
                String::new()
            } else {
                format!(" in {}", colour.in_words())
            };
            format!("the word that enters {} by {port}{colour}", Tile { x, y })
        }
        Origin::Miscoloured { sent, read } => {
            format!("a word that is sent in {} and read in {}", sent.in_words(), read.in_words())
        }
    };
    match origins {
        None => "absent".into(),
        Some(origins) if origins.is_empty() => "never written".into(),
        Some(origins) => joined(origins.iter().map(in_words), " or "),
    }
}
