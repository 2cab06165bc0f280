//! The array as its architecture file describes it.

use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;

/// What an architecture file says of the array. The default is a plain mesh.
#[derive(Clone, Debug)]
pub struct Architecture {
    /// The file's name, if there is one.
    pub(crate) name: Option<String>,
    pub(crate) topology: Topology,
    pub(crate) columns: u16,
    pub(crate) rows: u16,
    pub(crate) control_memory: i64,
    pub(crate) registers: i64,
    pub(crate) tile_overrides: Vec<TileOverride>,
    pub(crate) link_overrides: Vec<LinkOverride>,
    pub(crate) warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Mesh,
    KingMesh,
    Ring,
}

#[derive(Clone, Copy, Debug)]
pub struct TileOverride {
    pub tile: Tile,
    pub exists: bool,
    pub registers: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub struct LinkOverride {
    pub from: Tile,
    pub to: Tile,
    pub exists: bool,
}

impl Default for Architecture {
    fn default() -> Self {
        Self {
            name: None,
            topology: Topology::Mesh,
            columns: 4,
            rows: 4,
            control_memory: 20,
            registers: 64,
            tile_overrides: Vec::new(),
            link_overrides: Vec::new(),
            warnings: Vec::new(),
        }
    }
}
