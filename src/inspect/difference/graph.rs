//! What a program computes, where and when, without its ids, its order, its registers and its moves.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::analysis::reaching_defs::ReachingDefs;
use crate::base::grid::{Direction, Place, Tile};
use crate::model::program::{Colour, Instruction, OperandKind, Program};

/// Colliding writes give a source several origins, and in a ring of moves, ever more.
const MOST_ORIGINS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A result of the node `node`, from `distance` iterations before.
    Result { node: usize, result: u32, distance: i64 },
    /// A source of an instruction that is a literal, or text that means nothing.
    Written { instruction: usize, position: usize },
    /// A word that enters the array by a port of a tile.
    Outside { x: u16, y: u16, port: Direction, colour: Colour },
    /// A word that never arrives, since its link's ends disagree.
    Miscoloured { sent: Colour, read: Colour },
}

/// An operation, or a word that leaves the array.
pub struct Node<'a> {
    pub instruction: &'a Instruction,
    /// The port by which the word leaves.
    pub exit: Option<Direction>,
    /// A source that nothing supplies has no origin.
    pub sources: Vec<BTreeSet<Origin>>,
    /// A hash of all that it is computed from, wherever and whenever that happens.
    pub lineage: u64,
}

impl Node<'_> {
    /// The colour in which the word leaves the array.
    pub fn exit_colour(&self) -> Option<Colour> {
        let exit = Place::Port(self.exit?);
        self.instruction.destinations.iter().find(|to| to.place() == Some(exit)).map(|to| to.colour)
    }

    pub fn action(&self) -> &str {
        self.exit.map_or(&self.instruction.opcode, |port| port.name())
    }
}

pub struct Graph<'a> {
    pub program: &'a Program,
    /// In order of time.
    pub nodes: Vec<Node<'a>>,
}

impl<'a> Graph<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut by_time: Vec<_> = program.instructions.iter().enumerate().collect();
        by_time.sort_by_key(|(_, instruction)| instruction.time);
        let mut parts = Vec::new();
        let mut node_of = FxHashMap::default();
        for (index, instruction) in by_time {
            if !program.machine.is_move(&instruction.opcode) {
                node_of.insert(index, parts.len());
                parts.push((index, None));
            }
            for to in &instruction.destinations {
                let exit = to.place().and_then(|place| outward(program, instruction.tile, place));
                parts.extend(exit.map(|port| (index, Some((port, to.result)))));
            }
        }
        let origins = origins(program, &node_of);
        let node = |(index, exit): (usize, Option<(Direction, u32)>)| Node {
            instruction: &program.instructions[index],
            exit: exit.map(|(port, _)| port),
            sources: match (exit, node_of.get(&index)) {
                (Some((_, result)), Some(&node)) => {
                    vec![[Origin::Result { node, result, distance: 0 }].into()]
                }
                _ => origins[index].clone(),
            },
            lineage: 0,
        };
        let mut graph = Self { program, nodes: parts.into_iter().map(node).collect() };
        // The second round takes in what the back edges bring.
        (0..2).for_each(|_| graph.hash_lineages());
        graph
    }

    fn hash_lineages(&mut self) {
        let earlier: Vec<_> = self.nodes.iter().map(|node| node.lineage).collect();
        for index in 0..self.nodes.len() {
            let hash = |origin: &Origin| match *origin {
                Origin::Result { node, result, distance } => {
                    let lineage =
                        if distance == 0 { self.nodes[node].lineage } else { earlier[node] };
                    FxBuildHasher.hash_one((lineage, result, distance))
                }
                Origin::Written { instruction, position } => FxBuildHasher
                    .hash_one(self.program.instructions[instruction].sources[position].to_string()),
                Origin::Outside { x, y, port, .. } => FxBuildHasher.hash_one((x, y, port)),
                Origin::Miscoloured { .. } => 0,
            };
            let node = &self.nodes[index];
            let of_source =
                |origins: &BTreeSet<Origin>| origins.iter().map(hash).fold(0, u64::wrapping_add);
            let sources: Vec<_> = node.sources.iter().map(of_source).collect();
            self.nodes[index].lineage = FxBuildHasher.hash_one((node.action(), sources));
        }
    }
}

/// The port that `place` is, if it leads off the grid.
pub fn outward(program: &Program, tile: Tile, place: Place) -> Option<Direction> {
    let is_inside =
        |far: Tile| i64::from(far.x) < program.columns && i64::from(far.y) < program.rows;
    place.port().filter(|&port| !program.across(tile, port).is_some_and(is_inside))
}

/// By instruction, then by source. Each origin is passed on from move to move.
fn origins(program: &Program, node_of: &FxHashMap<usize, usize>) -> Vec<Vec<BTreeSet<Origin>>> {
    let reaching_defs = ReachingDefs::of(program);
    let mut readers = vec![Vec::new(); program.instructions.len()];
    let mut waiting = Vec::new();
    for (instruction, reader) in program.instructions.iter().enumerate() {
        for (position, source) in reader.sources.iter().enumerate() {
            let OperandKind::Place(place) = source.kind else {
                waiting.push((instruction, position, Origin::Written { instruction, position }));
                continue;
            };
            if let Some(port) = outward(program, reader.tile, place) {
                let Tile { x, y } = reader.tile;
                waiting.push((
                    instruction,
                    position,
                    Origin::Outside { x, y, port, colour: source.colour },
                ));
            }
            let Some((writes, age)) = reaching_defs.supply(instruction, position) else { continue };
            for write in writes.iter().take(MOST_ORIGINS) {
                if !place.is_storage() && write.colour != source.colour {
                    let origin = Origin::Miscoloured { sent: write.colour, read: source.colour };
                    waiting.push((instruction, position, origin));
                    continue;
                }
                let (result, distance) =
                    (write.result, (write.time + age - reader.time) / program.ii);
                match node_of.get(&write.instruction) {
                    Some(&node) => waiting.push((
                        instruction,
                        position,
                        Origin::Result { node, result, distance },
                    )),
                    None => readers[write.instruction].push((instruction, position, distance)),
                }
            }
        }
    }
    let none = |instruction: &Instruction| vec![BTreeSet::new(); instruction.sources.len()];
    let mut origins: Vec<_> = program.instructions.iter().map(none).collect();
    while let Some((instruction, position, origin)) = waiting.pop() {
        let known = &mut origins[instruction][position];
        if known.len() < MOST_ORIGINS && known.insert(origin) && position == 0 {
            for &(reader, position, later) in &readers[instruction] {
                let mut origin = origin;
                if let Origin::Result { distance, .. } = &mut origin {
                    *distance = distance.saturating_add(later);
                }
                waiting.push((reader, position, origin));
            }
        }
    }
    origins
}
