//! A random array, with its links numbered as the mapper numbers them.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{Shape, Topology};

pub type Tile = (i32, i32);

pub const REGISTERS: usize = 32;
const OFFSETS: [Tile; 8] = [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1)];

pub struct Fabric {
    pub tiles: Vec<Tile>,
    /// Each tile's outgoing links: the id, and where it leads.
    pub links: BTreeMap<Tile, Vec<(usize, Tile)>>,
    pub yaml: String,
}

impl Fabric {
    pub fn random(shape: &Shape, rng: &mut Rng) -> Self {
        let &Shape { columns, rows, topology, .. } = shape;
        let name = ["mesh", "king_mesh", "ring"][topology as usize];
        let mut yaml = format!(
            "per_cgra_defaults:\n  rows: {rows}\n  columns: {columns}\n  base_topology: {name}\n\
             tile_defaults:\n  num_registers: {REGISTERS}\ntile_overrides:\n"
        );
        let mut tiles: Vec<Tile> =
            (0..rows).flat_map(|y| (0..columns).map(move |x| (x, y))).collect();
        for _ in 0..shape.removed_tiles.min(tiles.len() - 1) {
            let (x, y) = tiles.remove(rng.usize(..tiles.len()));
            yaml += &format!("  - {{tile_x: {x}, tile_y: {y}, existence: false}}\n");
        }
        let links = tiles.iter().map(|&tile| (tile, Vec::new())).collect();
        let mut fabric = Self { tiles, links, yaml: yaml + "link_overrides:\n" };
        let mut next_id = fabric.connect(shape);
        for _ in 0..shape.link_overrides {
            fabric.override_link(&mut next_id, rng);
        }
        fabric
    }

    fn connect(&mut self, &Shape { columns, rows, topology, .. }: &Shape) -> usize {
        let mut count = 0;
        for &(x, y) in &self.tiles {
            let on_ring = x == 0 || x == rows - 1 || y == 0 || y == columns - 1;
            let directions = match topology {
                Topology::KingMesh => 8,
                Topology::Ring if !on_ring => 0,
                _ => 4,
            };
            for to in OFFSETS[..directions].iter().map(|(east, north)| (x + east, y + north)) {
                if self.links.contains_key(&to) {
                    self.links.entry((x, y)).or_default().push((count, to));
                    count += 1;
                }
            }
        }
        count
    }

    fn override_link(&mut self, next_id: &mut usize, rng: &mut Rng) {
        let (x, y) = self.tiles[rng.usize(..self.tiles.len())];
        let (east, north) = OFFSETS[rng.usize(..8)];
        let (to, exists) = ((x + east, y + north), rng.bool());
        self.yaml += &format!(
            "  - {{src_tile_x: {x}, src_tile_y: {y}, dst_tile_x: {}, dst_tile_y: {}, existence: {exists}}}\n",
            to.0, to.1
        );
        let has_target = self.links.contains_key(&to);
        let outgoing = self.links.entry((x, y)).or_default();
        if !exists {
            outgoing.retain(|link| link.1 != to);
        } else if has_target && outgoing.iter().all(|link| link.1 != to) {
            outgoing.push((*next_id, to));
            *next_id += 2;
        }
    }
}
