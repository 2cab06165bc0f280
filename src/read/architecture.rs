//! The architecture file, read as Neura reads it: the mapping was made for that reading.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Tile;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::architecture::{Architecture, LinkOverride, TileOverride, Topology, Units};
use crate::read::yaml::{self, Loose, Number, Section, WithLoose};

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
        let WithLoose::<File> { strict: file, loose } = yaml::read(source, "an architecture")?;
        let mut reader = Reader { source, warnings: Vec::new() };
        if file.cgra_defaults.is_some() {
            let message = "`cgra_defaults` is ignored, as Neura ignores it";
            reader.warn("cgra_defaults", "", message, "name the section `per_cgra_defaults`");
        }
        let plain = Self::default();
        let defaults = file.per_cgra_defaults.unwrap_or_default();
        let tile = file.tile_defaults.unwrap_or_default();
        let tiles = file.tile_overrides.into_iter().flatten().flatten();
        let links = file.link_overrides.into_iter().flatten().flatten();
        let integer = |section, key| loose.get(section)?.integer(key);
        let whole = |key, side: Option<Number>| {
            Some(side?.0.saturating_mul(integer("multi_cgra_defaults", key).unwrap_or(1).max(1)))
        };
        Ok(Self {
            name: Some(source.name.clone()),
            topology: reader.topology(defaults.base_topology.as_deref()),
            columns: reader.side("columns", defaults.columns)?.unwrap_or(plain.columns),
            rows: reader.side("rows", defaults.rows)?.unwrap_or(plain.rows),
            stated_size: (whole("columns", defaults.columns), whole("rows", defaults.rows)),
            control_memory: defaults.ctrl_mem_items.map_or(plain.control_memory, |items| items.0),
            registers: tile.strict.num_registers.map_or(plain.registers, |count| count.0),
            local_memory: tile.loose.integer("local_memory_words").filter(|&words| words > 0),
            units: units(&tile.loose),
            link_latency: integer("link_defaults", "latency").unwrap_or(plain.link_latency),
            tile_overrides: tiles.filter_map(|entry| reader.tile_override(entry)).collect(),
            link_overrides: links.filter_map(|entry| reader.link_override(entry)).collect(),
            warnings: reader.warnings,
        })
    }
}

/// Neura takes the scalars of a list, and passes over anything else.
fn units(tile: &Loose) -> Option<Units> {
    let names = tile.get("fu_types")?.items()?.iter().filter_map(Loose::scalar);
    Some(names.filter(|name| !name.is_empty()).map(String::from).collect())
}

#[derive(Default, Deserialize)]
struct File {
    per_cgra_defaults: Option<ArrayEntry>,
    cgra_defaults: Option<IgnoredAny>,
    tile_defaults: Option<WithLoose<TileEntry>>,
    tile_overrides: Option<Vec<Option<WithLoose<TileEntry>>>>,
    link_overrides: Option<Vec<Option<WithLoose<LinkEntry>>>>,
}

impl Section for File {
    const EXPECTING: &str = "sections such as `per_cgra_defaults`";
    const LOOSE_KEYS: &[&str] = &["link_defaults", "multi_cgra_defaults"];
}

#[derive(Default, Deserialize)]
#[serde(expecting = "keys such as `rows`")]
struct ArrayEntry {
    base_topology: Option<String>,
    rows: Option<Number>,
    columns: Option<Number>,
    ctrl_mem_items: Option<Number>,
}

#[derive(Default, Deserialize)]
struct TileEntry {
    tile_x: Option<Number>,
    tile_y: Option<Number>,
    num_registers: Option<Number>,
    /// Text, not a boolean: Neura compares the spelling.
    existence: Option<String>,
}

impl Section for TileEntry {
    const EXPECTING: &str = "keys such as `num_registers`";
    const LOOSE_KEYS: &[&str] = &["fu_types", "local_memory_words"];
}

#[derive(Deserialize)]
struct LinkEntry {
    src_tile_x: Option<Number>,
    src_tile_y: Option<Number>,
    dst_tile_x: Option<Number>,
    dst_tile_y: Option<Number>,
    existence: Option<String>,
}

impl Section for LinkEntry {
    const EXPECTING: &str = "keys such as `src_tile_x`";
    const LOOSE_KEYS: &[&str] = &["latency"];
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

    fn tile_override(&mut self, entry: WithLoose<TileEntry>) -> Option<TileOverride> {
        let WithLoose { strict: entry, loose } = entry;
        let exists = self.existence(entry.existence.as_deref(), "tile");
        let tile = self.tile(entry.tile_x, entry.tile_y, "tile_overrides")?;
        // An empty list overrides nothing, as in Neura.
        let units = units(&loose).filter(|units| !units.is_empty());
        Some(TileOverride {
            tile,
            exists,
            registers: entry.num_registers.map(|count| count.0),
            units,
        })
    }

    fn link_override(&mut self, entry: WithLoose<LinkEntry>) -> Option<LinkOverride> {
        let WithLoose { strict: entry, loose } = entry;
        Some(LinkOverride {
            exists: self.existence(entry.existence.as_deref(), "link"),
            // In Neura an override without a latency sets it to 1, and one below 1 keeps it.
            latency: Some(loose.integer("latency").unwrap_or(1)).filter(|&latency| latency > 0),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::array::Array;

    /// The units of tiles (0,0) and (1,0), with `-` for none stated.
    fn check(yaml: &str, expected: [&str; 2]) {
        let mlir = "func.func @f() attributes {mapping_info = {compiled_ii = 1}} {\n}";
        let kernels = crate::read::mlir::read(&Source::new("k.mlir", mlir)).unwrap();
        let array = Array::new(&Architecture::parse("a.yaml", yaml).unwrap(), &kernels[0]);
        let units = |x| array.units(Tile { x, y: 0 }).map_or("-".into(), |units| units.join(" "));
        assert_eq!([0, 1].map(units), expected, "{yaml}");
    }

    #[test]
    fn units_are_read_as_neura_reads_them() {
        let file = |default: &str, own: &str| {
            format!(
                "tile_defaults: {{fu_types: {default}}}\n\
                 tile_overrides: [~, {{tile_x: 1, tile_y: 0, fu_types: {own}}}]"
            )
        };
        check("", ["-", "-"]);
        check(&file("[add, \"mul\"]", "[mem]"), ["add mul", "mem"]);
        check(&file("[add]", "[]"), ["add", "add"]);
        check(&file("[]", "mem"), ["", ""]);
        check(&file("add", "[[a], {b: c}, mem, 7]"), ["-", "mem 7"]);
        check(&file("&all [add], fu_types: [mul]", "*all"), ["mul", "add"]);
        check(&file("!units [add]", "[!unit mem, 1.0, true]"), ["add", "mem 1.0 true"]);
    }
}
