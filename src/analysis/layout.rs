//! Which tiles of a finished program need which arrays.

use rustc_hash::FxHashMap;

use super::addresses::{Access, accesses};
use super::dependence::dependences;
use super::order;
use crate::base::grid::Tile;
use crate::model::bindings::{Bindings, BoundArray};
use crate::model::kernel::{Kernel, OpId};
use crate::model::program::Program;

pub struct Layout<'a> {
    /// Some access must follow a store of another tile to the same word.
    pub needs_shared_memory: bool,
    /// In the order of the bindings.
    pub arrays: Vec<Placed<'a>>,
}

pub struct Placed<'a> {
    pub array: &'a BoundArray,
    pub address: i64,
    /// The tiles that can touch it, row by row.
    pub loads: Vec<Tile>,
    pub stores: Vec<Tile>,
}

impl<'a> Layout<'a> {
    pub fn of(kernel: &Kernel, bindings: &'a Bindings, program: &Program) -> Self {
        let instructions = program.instructions.iter();
        let tiles: FxHashMap<i64, Tile> =
            instructions.map(|instruction| (instruction.id, instruction.tile)).collect();
        let mapped = |access: &Access| Some(kernel.operation(access.op)?.placement()?.tile);
        let placed = accesses(kernel).into_iter().filter_map(|access| {
            Some((tiles.get(&access.op.0).copied().or_else(|| mapped(&access))?, access))
        });
        let (stores, loads): (Vec<_>, Vec<_>) = placed.partition(|(_, access)| access.is_store);
        let touching = |among: &[(Tile, Access)], name: &str| {
            let touching = among.iter().filter(|(_, access)| access.may_touch(name, bindings));
            let mut tiles: Vec<Tile> = touching.map(|&(tile, _)| tile).collect();
            tiles.sort_by_key(|tile| tile.row_major());
            tiles.dedup();
            tiles
        };
        let place = |array: &'a BoundArray| Placed {
            array,
            address: bindings.extent(array).start,
            loads: touching(&loads, &array.name),
            stores: touching(&stores, &array.name),
        };
        let mut all = stores.iter().chain(&loads);
        let is_spread = all.any(|(tile, access)| {
            stores.iter().any(|(other, store)| tile != other && access.may_share(store, bindings))
        });
        let tile = |op: OpId| tiles.get(&op.0).copied();
        let needs_shared_memory =
            is_spread && order::needs_shared_memory(&dependences(kernel, bindings), tile);
        Self { needs_shared_memory, arrays: bindings.arrays.iter().map(place).collect() }
    }
}
