//! What a finished program needs of a test bench: which tiles use which arrays, and how much room.

use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::{Access, accesses_in};
use super::dataflow::Dataflow;
use super::dependence::dependences;
use super::order;
use super::posted;
use crate::base::grid::{Cycle, Place, Tile};
use crate::model::bindings::{Bindings, BoundArray};
use crate::model::kernel::{Kernel, OpId};
use crate::model::meaning::Meaning;
use crate::model::program::Program;
use crate::model::word::Scalar;

pub struct Layout<'a> {
    /// Some access must follow a store of another tile to the same word.
    pub needs_shared_memory: bool,
    /// In the order of the bindings.
    pub arrays: Vec<Placed<'a>>,
    /// Of memory, from word 0 to the end of the last array.
    pub words: i64,
    /// From `$0` to the highest that any tile uses.
    pub registers: u32,
    pub returned: Option<Scalar>,
    /// The cycles until every store that came before the return has landed.
    pub wait_after_return: Cycle,
}

pub struct Placed<'a> {
    pub array: &'a BoundArray,
    pub address: i64,
    /// MLIR's integers have no sign, so this is what the kernel's extensions and the bound numbers suggest.
    pub is_unsigned: bool,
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
        let graph = Dataflow::of(kernel);
        let placed = accesses_in(&graph).into_iter().filter_map(|access| {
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
        let zero_extended = graph.nodes.iter().filter(|node| node.meaning() == Some(Meaning::Zext));
        let zero_extended: FxHashSet<_> = zero_extended.map(|node| node.sources[0]).collect();
        let is_unsigned = |array: &BoundArray| {
            let mut own = loads.iter().filter(|(_, load)| load.may_touch(&array.name, bindings));
            own.any(|(_, load)| zero_extended.contains(&load.node))
                || array
                    .elements()
                    .any(|(number, scalar)| number.whole() >= Some(1 << (scalar.width() - 1)))
        };
        let place = |array: &'a BoundArray| Placed {
            array,
            is_unsigned: is_unsigned(array),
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
        let places = program.instructions.iter().flat_map(|it| it.reads().chain(it.writes()));
        let mut signatures = graph.nodes.iter().filter_map(|node| node.signature());
        Self {
            needs_shared_memory,
            arrays: bindings.arrays.iter().map(place).collect(),
            words: bindings.end(),
            registers: places
                .filter_map(Place::register)
                .max()
                .map_or(0, |last| last.saturating_add(1)),
            returned: signatures
                .find(|it| it.meaning == Meaning::ReturnValue)
                .map(|it| it.results[0]),
            wait_after_return: posted::draining_time(program),
        }
    }
}
