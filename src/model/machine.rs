//! What a target and the user's rule files state about the hardware, as plain facts.
//!
//! No rule derives any of this, so the proof and `run` may rely on it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::literal::Literal;
use super::meaning::Meaning;
use super::opcode::Opcode;
use crate::base::grid::{Cycle, Direction, Place, Tile};

pub const MOVES: [&str; 3] = ["DATA_MOV", "CTRL_MOV", "MOV"];

/// The shared limits that the verifier judges: conflicting accesses are ordered, a load comes late
/// enough for its own tile's posted store, and stores come before the return.
pub const ORDER: &str = "ORDER";
pub const POSTED: &str = "POSTED";
pub const RETURN: &str = "RETURN";

/// The default is Neura's own array: lock step, and every operation at its own width.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// Under a target, words are 32 bits and only the offered opcodes exist.
    pub is_target: bool,
    /// Links are queues, and a tile waits for its words and for room.
    pub is_elastic: bool,
    /// A tile runs its slots in their listed order, whatever their cycles and their ids.
    pub runs_as_listed: bool,
    /// How many words a link of an elastic machine holds, if that is limited.
    pub link_depth: Option<i64>,
    /// The words of each tile's own memory. Without it, one memory serves all tiles.
    pub local_memory: Option<i64>,
    /// The cycles that an access to one memory for all tiles takes, while its tile waits.
    pub shared_memory_latency: Option<Cycle>,
    /// A store waits in a queue of this many on its tile, and memory takes one store a cycle from
    /// the tiles in turn.
    pub store_queue: Option<i64>,
    /// A store may land this many cycles after it fires.
    pub store_delay: Option<Cycle>,
    /// A float literal is written as its binary32 bits.
    pub reads_float_bits: bool,
    pub opcodes: BTreeMap<String, Opcode>,
    /// Opcodes that are moves, beside Neura's.
    pub move_opcodes: BTreeSet<String>,
    /// Without a target, the machine has every opcode of Neura's but these.
    pub lacking: BTreeSet<String>,
    /// Each opcode and position that may be a literal. If there are none, any may.
    pub literal_positions: BTreeSet<(String, usize)>,
    pub most_literals: Option<i64>,
    pub register_count: Option<i64>,
    pub bank_size: Option<i64>,
    /// The codes that a target gives to shared limits.
    pub limit_codes: BTreeMap<String, String>,
    /// The declared ports and places.
    pub places: Vec<Place>,
    /// The links that take more than a cycle, by the tile that they leave; `None` is every tile.
    pub slow_links: FxHashMap<(Option<Tile>, Direction), Cycle>,
    /// The ports whose links lead from one edge of the array to the other.
    pub wrapping_ports: BTreeSet<Direction>,
    /// The places that several tiles share, each with the columns and the rows of a block of such tiles.
    pub shared_places: BTreeMap<Place, [u16; 2]>,
    /// The places that are queues, with how many values each holds.
    pub queues: BTreeMap<Place, i64>,
}

impl Machine {
    pub fn is_move(&self, opcode: &str) -> bool {
        MOVES.contains(&opcode) || self.move_opcodes.contains(opcode)
    }

    /// What `opcode` computes, if that is known.
    pub fn meaning(&self, opcode: &str) -> Option<Meaning> {
        Meaning::from_name(self.opcodes.get(opcode).map_or(opcode, |offered| &offered.meaning))
    }

    /// The code under which the verifier reports one of its limits.
    pub fn code_of<'a>(&'a self, limit: &'a str) -> &'a str {
        match self.limit_codes.get(limit) {
            Some(own) => own,
            None if limit == POSTED => self.code_of(ORDER),
            None => limit,
        }
    }

    /// The opcodes that compute `name`, a meaning, first the one that is called so. An opcode that
    /// is named after no meaning stands for itself.
    pub fn opcodes_for<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        use Meaning::*;
        let (own, has_it) = match (Meaning::from_name(name), self.opcodes.get(name)) {
            (Some(Copy), None) => (MOVES[0], true),
            (Some(_), Some(offered)) => (name, offered.meaning == name),
            (None, offered) => (name, offered.is_some() || self.is_move(name)),
            // Neura has no opcode for these.
            (Some(Udiv | Urem | Lrs | Ars), None) => (name, false),
            (Some(_), None) => (name, !self.is_target),
        };
        let others = self.opcodes.iter().filter(move |(_, opcode)| opcode.meaning == name);
        let all =
            has_it.then_some(own).into_iter().chain(others.map(|(opcode, _)| opcode.as_str()));
        all.filter(|&opcode| !self.lacking.contains(opcode))
    }

    /// Whether `opcode` takes no word from a port for that source at its first firing.
    pub fn skips_first_word(&self, opcode: &str, position: usize) -> bool {
        let meaning = self.opcodes.get(opcode).map_or(opcode, |offered| &offered.meaning);
        self.is_elastic && position == 1 && meaning == "PHI_START"
    }

    pub fn takes_literal(&self, opcode: &str, position: usize) -> bool {
        self.literal_positions.is_empty()
            || self.literal_positions.contains(&(opcode.into(), position))
    }

    /// What `literal` is written as, where that is something else. `bound` is a name's value.
    pub fn spelling(&self, bound: Option<&Literal>, literal: &Literal) -> Option<Literal> {
        match bound.unwrap_or(literal) {
            Literal::Float(float) if self.reads_float_bits => {
                Some(i64::from(float.binary32_bits()).into())
            }
            _ => bound.cloned(),
        }
    }

    /// The cycles from a write of `port` on `tile` until the far end can read the word.
    pub fn link_latency(&self, tile: Tile, port: Direction) -> Cycle {
        let stated = |tile| self.slow_links.get(&(tile, port)).copied();
        stated(Some(tile)).or_else(|| stated(None)).unwrap_or(1)
    }

    /// The position that `port` of `tile` leads to, on a grid of `size` columns and rows. It may be
    /// off the grid.
    pub fn across(&self, tile: Tile, port: Direction, size: [i64; 2]) -> Option<Tile> {
        if !self.wrapping_ports.contains(&port) {
            return tile.towards(port);
        }
        let (east, north) = port.offset();
        let moved =
            |from: u16, by: i16, side| (i64::from(from) + i64::from(by)).checked_rem_euclid(side);
        Tile::new(moved(tile.x, east, size[0])?, moved(tile.y, north, size[1])?)
    }

    /// The port by which a link leaves `from` for `to`. On a ring of two, that is the one that need not wrap.
    pub fn port_between(&self, from: Tile, to: Tile, size: [i64; 2]) -> Option<Direction> {
        let wraps_there = |port: &Direction| self.across(from, *port, size) == Some(to);
        let direct = self.ports().find(|&port| from.towards(port) == Some(to));
        direct.or_else(|| self.wrapping_ports.iter().copied().find(wraps_there))
    }

    /// The first of the tiles that have the same `place` as `tile`.
    pub fn home(&self, tile: Tile, place: Place) -> Tile {
        let block = self.shared_places.get(&place);
        block.map_or(tile, |[columns, rows]| Tile {
            x: tile.x - tile.x % columns,
            y: tile.y - tile.y % rows,
        })
    }

    /// The compass, then the declared ports.
    pub fn ports(&self) -> impl Iterator<Item = Direction> {
        Direction::ALL.into_iter().chain(self.places.iter().filter_map(|place| place.port()))
    }
}
