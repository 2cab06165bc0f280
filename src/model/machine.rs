//! What a target and the user's rule files state about the hardware, as plain facts.
//!
//! No rule derives any of this, so the proof and `run` may rely on it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::opcode::Opcode;
use crate::base::grid::{Cycle, Direction, Place, Tile};

/// The default is Neura's own array: lock step, and every operation at its own width.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// Under a target, words are 32 bits and only the offered opcodes exist.
    pub is_target: bool,
    /// Links are queues, and a tile waits for its words and for room.
    pub is_elastic: bool,
    /// How many words a link of an elastic machine holds, if that is limited.
    pub link_depth: Option<i64>,
    /// The words of each tile's own memory. Without it, one memory serves all tiles.
    pub local_memory: Option<i64>,
    /// A float literal is written as its binary32 bits.
    pub reads_float_bits: bool,
    pub opcodes: BTreeMap<String, Opcode>,
    /// Opcodes that are moves, beside Neura's.
    pub move_opcodes: BTreeSet<String>,
    /// The declared ports and places.
    pub places: Vec<Place>,
    /// The links that take more than a cycle, by the tile that they leave; `None` is every tile.
    pub slow_links: FxHashMap<(Option<Tile>, Direction), Cycle>,
}

impl Machine {
    pub fn is_move(&self, opcode: &str) -> bool {
        matches!(opcode, "DATA_MOV" | "CTRL_MOV" | "MOV") || self.move_opcodes.contains(opcode)
    }

    /// The cycles from a write of `port` on `tile` until the far end can read the word.
    pub fn link_latency(&self, tile: Tile, port: Direction) -> Cycle {
        let stated = |tile| self.slow_links.get(&(tile, port)).copied();
        stated(Some(tile)).or_else(|| stated(None)).unwrap_or(1)
    }

    /// The compass, then the declared ports.
    pub fn ports(&self) -> impl Iterator<Item = Direction> {
        Direction::ALL.into_iter().chain(self.places.iter().filter_map(|place| place.port()))
    }
}
