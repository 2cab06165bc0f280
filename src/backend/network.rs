//! The links that a new route may take, and the distances over them.

use std::cell::RefCell;

use pathfinding::prelude::{bfs_reach, dijkstra};
use rustc_hash::FxHashMap;

use crate::base::grid::{Cycle, Direction, Tile};
use crate::engine::{Context, Relations};
use crate::model::array;
use crate::model::kernel::LinkId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Link {
    pub id: LinkId,
    /// The port by which it leaves its tile.
    pub port: Direction,
    pub to: Tile,
    pub latency: Cycle,
}

#[derive(Clone, Default)]
pub struct Network {
    /// Every link, usable or not, with the tile that it leaves.
    by_id: FxHashMap<LinkId, (Tile, Link)>,
    usable: FxHashMap<Tile, Vec<Link>>,
    distances: RefCell<FxHashMap<(Tile, Tile), Option<Cycle>>>,
}

impl Network {
    pub fn new(Context { array, machine, .. }: &Context, relations: &Relations) -> Self {
        let mut network = Self::default();
        for &(id, from, to, port, _) in &relations.link {
            let Some(port) = port.port() else { continue };
            let link = Link { id, port, to, latency: machine.link_latency(from, port) };
            network.by_id.insert(id, (from, link));
            // In lock step, a link that is slower than the machine states would deliver late.
            if machine.is_elastic
                || array.stated_latency(array::Link { id, from, to }) <= link.latency
            {
                network.usable.entry(from).or_default().push(link);
            }
        }
        network.usable.values_mut().for_each(|links| links.sort_by_key(|link| link.id));
        network
    }

    pub fn link(&self, id: LinkId) -> Option<(Tile, Link)> {
        self.by_id.get(&id).copied()
    }

    pub fn leaving(&self, tile: Tile) -> &[Link] {
        self.usable.get(&tile).map_or(&[], Vec::as_slice)
    }

    /// Takes a link out of use.
    pub fn remove(&mut self, tile: Tile, port: Direction) {
        if self.leaving(tile).iter().any(|link| link.port == port) {
            self.usable.entry(tile).or_default().retain(|link| link.port != port);
            self.distances.get_mut().clear();
        }
    }

    /// The cycles of the shortest route, if there is one.
    pub fn distance(&self, from: Tile, to: Tile) -> Option<Cycle> {
        let hops = |tile: &Tile| self.leaving(*tile).iter().map(|link| (link.to, link.latency));
        let search = || dijkstra(&from, hops, |&tile| tile == to).map(|(_, cycles)| cycles);
        *self.distances.borrow_mut().entry((from, to)).or_insert_with(search)
    }

    /// `tile` and the tiles around it, nearest first, whether or not links lead there.
    pub fn around(&self, array: &array::Array, tile: Tile) -> impl Iterator<Item = Tile> {
        let (columns, rows) = (array.columns, array.rows);
        let beside = move |&tile: &Tile| {
            let linked = self.leaving(tile).iter().map(|link| link.to);
            let adjacent = Direction::ALL[..4].iter().filter_map(move |&port| tile.towards(port));
            linked.chain(adjacent).filter(move |tile| tile.x < columns && tile.y < rows)
        };
        bfs_reach(tile, beside).filter(|&tile| array.has_tile(tile))
    }
}
