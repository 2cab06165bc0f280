//! The array that one kernel was mapped onto: its tiles, their links and their sizes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::architecture::{Architecture, Hardware, LinkOverride, Topology, Units};
use crate::base::grid::{Cycle, Direction, Tile};
use crate::model::kernel::{Kernel, LinkId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub id: LinkId,
    pub from: Tile,
    pub to: Tile,
}

/// Stores only what differs from the regular grid, so its size does not depend on the grid's.
pub struct Array {
    pub columns: u16,
    pub rows: u16,
    /// The largest II that a tile's control memory holds.
    pub control_memory: i64,
    /// The architecture file, if there is one.
    pub file: Option<String>,
    /// The columns and rows that the file states, which the kernel's override.
    pub stated_size: (Option<i64>, Option<i64>),
    pub hardware: Hardware,
    topology: Topology,
    default_registers: i64,
    registers: FxHashMap<Tile, i64>,
    default_units: Option<Units>,
    units: FxHashMap<Tile, Units>,
    default_latency: Cycle,
    latencies: FxHashMap<(Tile, Tile), Cycle>,
    removed_tiles: FxHashSet<Tile>,
    /// Links of the topology that an override removed.
    removed_links: FxHashSet<(Tile, Tile)>,
    /// Links that an override added, each with the number of additions before entry.
    added_links: FxHashMap<(Tile, Tile), u32>,
}

impl Array {
    /// The kernel's own grid size wins: it may be mapped onto a part of the file's array.
    pub fn new(architecture: &Architecture, kernel: &Kernel) -> Self {
        let tiles = architecture.tile_overrides.iter();
        let mut array = Self {
            columns: kernel.columns.unwrap_or(architecture.columns),
            rows: kernel.rows.unwrap_or(architecture.rows),
            control_memory: architecture.control_memory,
            file: architecture.name.clone(),
            stated_size: architecture.stated_size,
            hardware: architecture.hardware,
            topology: architecture.topology,
            default_registers: architecture.registers,
            registers: tiles
                .clone()
                .filter_map(|entry| Some((entry.tile, entry.registers?)))
                .collect(),
            default_units: architecture.units.clone(),
            units: tiles
                .clone()
                .filter_map(|entry| Some((entry.tile, entry.units.clone()?)))
                .collect(),
            default_latency: architecture.link_latency,
            latencies: FxHashMap::default(),
            removed_tiles: tiles.filter(|entry| !entry.exists).map(|entry| entry.tile).collect(),
            removed_links: FxHashSet::default(),
            added_links: FxHashMap::default(),
        };
        let mut additions = 0;
        let own = kernel.added_links.iter();
        let own = own.map(|&(from, to)| LinkOverride { from, to, exists: true, latency: None });
        let overrides = architecture.link_overrides.iter().copied().chain(own);
        for LinkOverride { from, to, exists, latency } in overrides {
            array.latencies.extend(latency.map(|latency| ((from, to), latency)));
            if !exists {
                array.added_links.remove(&(from, to));
                array.removed_links.insert((from, to));
            } else if array.has_tile(from) && array.has_tile(to) && !array.connects(from, to) {
                array.added_links.insert((from, to), additions);
                additions += 1;
            }
        }
        array
    }

    pub fn has_tile(&self, tile: Tile) -> bool {
        tile.x < self.columns && tile.y < self.rows && !self.removed_tiles.contains(&tile)
    }

    /// Row by row.
    pub fn tiles(&self) -> impl Iterator<Item = Tile> {
        let positions = (0..self.rows).flat_map(|y| (0..self.columns).map(move |x| Tile { x, y }));
        positions.filter(|&tile| self.has_tile(tile))
    }

    /// Its columns and its rows.
    pub fn size(&self) -> [i64; 2] {
        [self.columns, self.rows].map(i64::from)
    }

    fn neighbour(&self, tile: Tile, direction: Direction) -> Option<Tile> {
        tile.towards(direction).filter(|&other| self.has_tile(other))
    }

    pub fn connects(&self, from: Tile, to: Tile) -> bool {
        let is_regular = self.has_tile(from) && self.regular_targets(from).any(|tile| tile == to);
        is_regular && !self.removed_links.contains(&(from, to))
            || self.added_links.contains_key(&(from, to))
    }

    pub fn registers(&self, tile: Tile) -> i64 {
        self.registers.get(&tile).copied().unwrap_or(self.default_registers)
    }

    /// The tile's `fu_types`, if the file gives any.
    pub fn units(&self, tile: Tile) -> Option<&[String]> {
        self.units.get(&tile).or(self.default_units.as_ref()).map(|units| &**units)
    }

    /// The `latency` that the file gives a link. The mapper allows one cycle whatever it is.
    pub fn stated_latency(&self, link: Link) -> Cycle {
        self.latencies.get(&(link.from, link.to)).copied().unwrap_or(self.default_latency)
    }

    pub fn has_slow_links(&self) -> bool {
        self.latencies.values().chain([&self.default_latency]).any(|&latency| latency > 1)
    }

    /// Visits every link by ascending id, numbered as Neura numbers them.
    pub fn for_each_link(&self, mut visit: impl FnMut(Link)) {
        let mut count = 0;
        for from in self.tiles() {
            for to in self.regular_targets(from) {
                if !self.removed_links.contains(&(from, to)) {
                    visit(Link { id: LinkId(count), from, to });
                }
                count += 1;
            }
        }
        let mut added: Vec<_> = self.added_links.iter().collect();
        added.sort_by_key(|&(_, earlier)| earlier);
        for (&(from, to), earlier) in added {
            // Neura advances its counter twice for each link that it adds.
            visit(Link { id: LinkId(count + 2 * earlier), from, to });
        }
    }

    /// Where the topology alone links `from` to.
    fn regular_targets(&self, from: Tile) -> impl Iterator<Item = Tile> {
        // Rows and columns are swapped here because Neura swaps them.
        let on_ring =
            [0, self.rows - 1].contains(&from.x) || [0, self.columns - 1].contains(&from.y);
        let directions = match self.topology {
            Topology::KingMesh => &Direction::ALL[..],
            Topology::Ring if !on_ring => &[],
            Topology::Mesh | Topology::Ring => &Direction::ALL[..4],
        };
        directions.iter().filter_map(move |&direction| self.neighbour(from, direction))
    }

    /// `4x4 mesh (architecture.yaml)`.
    pub fn describe(&self) -> String {
        let topology = match self.topology {
            Topology::Mesh => "mesh",
            Topology::KingMesh => "king mesh",
            Topology::Ring => "ring",
        };
        let file = self.file.as_deref().unwrap_or("no architecture file");
        format!("{}x{} {topology} ({file})", self.columns, self.rows)
    }

    /// What to try when a mapping does not fit the array.
    pub fn mismatch_help(&self) -> String {
        let used = self.describe();
        format!("the array is a {used}; pass the kernel's own with `--architecture-spec`")
    }
}
