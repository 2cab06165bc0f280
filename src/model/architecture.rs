//! The array as its architecture file describes it.

use std::sync::Arc;

use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Tile};

/// What an architecture file says of the array. The default is a plain mesh.
#[derive(Clone, Debug)]
pub struct Architecture {
    /// The file's name, if there is one.
    pub(crate) name: Option<String>,
    pub(crate) topology: Topology,
    pub(crate) columns: u16,
    pub(crate) rows: u16,
    /// The columns and rows of all the file's CGRAs together, where it states them.
    pub(crate) stated_size: (Option<i64>, Option<i64>),
    pub(crate) control_memory: i64,
    pub(crate) registers: i64,
    pub(crate) units: Option<Units>,
    pub(crate) link_latency: Cycle,
    pub(crate) tile_overrides: Vec<TileOverride>,
    pub(crate) link_overrides: Vec<LinkOverride>,
    pub(crate) hardware: Hardware,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// The sizes that the file gives the consumers. The mapper may have read others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hardware {
    pub columns: Option<i64>,
    pub rows: Option<i64>,
    pub control_memory: Option<i64>,
    pub registers: Option<i64>,
    /// The words of each tile's own memory.
    pub local_memory: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Mesh,
    KingMesh,
    Ring,
}

/// The `fu_types` of a tile: the kinds of operation that it can run.
pub type Units = Arc<[String]>;

#[derive(Clone, Debug)]
pub struct TileOverride {
    pub tile: Tile,
    pub exists: bool,
    pub registers: Option<i64>,
    pub units: Option<Units>,
}

#[derive(Clone, Copy, Debug)]
pub struct LinkOverride {
    pub from: Tile,
    pub to: Tile,
    pub exists: bool,
    pub latency: Option<Cycle>,
}

impl Default for Architecture {
    fn default() -> Self {
        Self {
            name: None,
            topology: Topology::Mesh,
            columns: 4,
            rows: 4,
            stated_size: (None, None),
            control_memory: 20,
            registers: 64,
            units: None,
            link_latency: 1,
            tile_overrides: Vec::new(),
            link_overrides: Vec::new(),
            hardware: Hardware::default(),
            warnings: Vec::new(),
        }
    }
}
