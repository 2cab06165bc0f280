//! The architecture file, read as Neura reads it: the mapping was made for that reading.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Tile;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::architecture::{Architecture, LinkOverride, TileOverride, Topology};
use crate::read::yaml::{self, Number};

impl Architecture {
    /// Reads the YAML of Neura's `--architecture-spec`. `name` is the file's name in diagnostics.
    ///
    /// # Errors
    /// If the text is not YAML, a value has the wrong type, or the grid is beyond the size limit.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Ok(Self::read(&Source::new(name, text))?)
    }

    /// The places where Neura's reading of the file, which this follows, may surprise.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub(crate) fn read(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let file: File = yaml::read(source, "an architecture")?;
        let mut reader = Reader { source, warnings: Vec::new() };
        if file.cgra_defaults.is_some() {
            let message = "`cgra_defaults` is ignored, as Neura ignores it";
            reader.warn("cgra_defaults", "", message, "name the section `per_cgra_defaults`");
        }
        let plain = Self::default();
        let defaults = file.per_cgra_defaults.unwrap_or_default();
        let registers = file.tile_defaults.and_then(|tile| tile.num_registers);
        let tiles = file.tile_overrides.into_iter().flatten().flatten();
        let links = file.link_overrides.into_iter().flatten().flatten();
        Ok(Self {
            name: Some(source.name.clone()),
            topology: reader.topology(defaults.base_topology.as_deref()),
            columns: reader.side("columns", defaults.columns)?.unwrap_or(plain.columns),
            rows: reader.side("rows", defaults.rows)?.unwrap_or(plain.rows),
            control_memory: defaults.ctrl_mem_items.map_or(plain.control_memory, |items| items.0),
            registers: registers.map_or(plain.registers, |count| count.0),
            tile_overrides: tiles.filter_map(|entry| reader.tile_override(entry)).collect(),
            link_overrides: links.filter_map(|entry| reader.link_override(entry)).collect(),
            warnings: reader.warnings,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(expecting = "sections such as `per_cgra_defaults`")]
struct File {
    per_cgra_defaults: Option<ArrayEntry>,
    cgra_defaults: Option<IgnoredAny>,
    tile_defaults: Option<TileEntry>,
    tile_overrides: Option<Vec<Option<TileEntry>>>,
    link_overrides: Option<Vec<Option<LinkEntry>>>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "keys such as `rows`")]
struct ArrayEntry {
    base_topology: Option<String>,
    rows: Option<Number>,
    columns: Option<Number>,
    ctrl_mem_items: Option<Number>,
}

#[derive(Deserialize)]
#[serde(expecting = "keys such as `num_registers`")]
struct TileEntry {
    tile_x: Option<Number>,
    tile_y: Option<Number>,
    num_registers: Option<Number>,
    /// Text, not a boolean: Neura compares the spelling.
    existence: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "keys such as `src_tile_x`")]
struct LinkEntry {
    src_tile_x: Option<Number>,
    src_tile_y: Option<Number>,
    dst_tile_x: Option<Number>,
    dst_tile_y: Option<Number>,
    existence: Option<String>,
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    warnings: Vec<Diagnostic>,
}

impl Reader<'_> {
    fn topology(&mut self, name: Option<&str>) -> Topology {
        match name {
            None | Some("mesh") => Topology::Mesh,
            Some("king_mesh" | "king mesh") => Topology::KingMesh,
            Some("ring") => Topology::Ring,
            Some(other) => {
                let message = format!("topology `{}` is a mesh, as in Neura", shortened(other));
                self.warn("base_topology", other, &message, "write `mesh`, `king_mesh` or `ring`");
                Topology::Mesh
            }
        }
    }

    fn side(&self, key: &str, side: Option<Number>) -> Result<Option<u16>, Diagnostic> {
        let Some(Number(side)) = side else { return Ok(None) };
        let limit = bounds::GRID_SIDE;
        let within = u16::try_from(side).ok().filter(|side| (1..=limit).contains(side));
        within.map(Some).ok_or_else(|| {
            Diagnostic::error(format!("`{key}` is {side}, outside the limit of 1 to {limit}"))
                .at(self.source, self.locate(key, &side.to_string()))
                .help("state the size of the array that the kernel was mapped for")
        })
    }

    fn tile_override(&mut self, entry: TileEntry) -> Option<TileOverride> {
        let exists = self.existence(entry.existence.as_deref(), "tile");
        let tile = self.tile(entry.tile_x, entry.tile_y, "tile_overrides")?;
        Some(TileOverride { tile, exists, registers: entry.num_registers.map(|count| count.0) })
    }

    fn link_override(&mut self, entry: LinkEntry) -> Option<LinkOverride> {
        Some(LinkOverride {
            exists: self.existence(entry.existence.as_deref(), "link"),
            from: self.tile(entry.src_tile_x, entry.src_tile_y, "link_overrides")?,
            to: self.tile(entry.dst_tile_x, entry.dst_tile_y, "link_overrides")?,
        })
    }

    fn tile(&mut self, x: Option<Number>, y: Option<Number>, section: &str) -> Option<Tile> {
        if x.is_none() || y.is_none() {
            let message = format!("an entry of `{section}` lacks a coordinate, and is ignored");
            self.warn(section, "", &message, "give each tile both its x and its y");
        }
        Tile::new(x?.0, y?.0)
    }

    fn existence(&mut self, spelling: Option<&str>, of: &str) -> bool {
        match spelling {
            None | Some("true" | "True" | "1") => true,
            Some("false" | "False" | "0") => false,
            Some(other) => {
                let message =
                    format!("`existence: {}` removes the {of}, as in Neura", shortened(other));
                self.warn("existence", other, &message, "write `true` or `false`");
                false
            }
        }
    }

    fn warn(&mut self, key: &str, value: &str, message: &str, help: &str) {
        if self.warnings.iter().all(|earlier| earlier.message != message) {
            let span = self.locate(key, value);
            self.warnings.push(Diagnostic::warning(message).at(self.source, span).help(help));
        }
    }

    /// serde_yaml keeps no positions, so find the first `key: value` in the text.
    fn locate(&self, key: &str, value: &str) -> Span {
        let text = &self.source.text;
        let is_entry = |&at: &usize| {
            let stated = text[at + key.len()..].trim_start_matches([' ', ':', '"', '\'']);
            !text[..at].ends_with('_') && stated.starts_with(value)
        };
        let found = text.match_indices(key).map(|(at, _)| at).find(is_entry);
        found.map_or(Span::at(0), |at| Span::new(at, at + key.len()))
    }
}
