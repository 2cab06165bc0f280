//! The architecture file, read as Neura reads it: the mapping was made for that reading.

mod hardware;
mod lookup;

use std::sync::Arc;

use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::Tile;
use crate::base::source::Source;
use crate::base::wording::shortened;
use crate::model::architecture::{Architecture, LinkOverride, TileOverride, Topology, Units};
use crate::read::yaml::{Events, Node};
use lookup::{Lookup, Section, Stated};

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
        let mut events = Events::new(source, lookup::WHAT)?;
        let root = Node::read(&mut events)?;
        let mut lookup = Lookup::new(source);
        if events.has_second_document()? {
            let message = "the document after this one is ignored, as in Neura";
            lookup.warn(events.here(), message, "remove the `---`, or what follows it");
        }
        let architecture = lookup.architecture(&root)?;
        match lookup.error {
            Some(error) => Err(error),
            None => Ok(Self { warnings: lookup.warnings, ..architecture }),
        }
    }
}

impl<'a> Lookup<'a> {
    fn architecture(&mut self, root: &'a Node) -> Result<Architecture, Diagnostic> {
        let file = self.root(root);
        let [several, array, tile, link] =
            ["multi_cgra_defaults", "per_cgra_defaults", "tile_defaults", "link_defaults"]
                .map(|key| self.section(&file, key));
        let [tiles, links] =
            ["tile_overrides", "link_overrides"].map(|key| self.sections(&file, key));
        let (columns, rows) = (self.side(&array, "columns")?, self.side(&array, "rows")?);
        let mut whole = |side: Option<u16>, key| {
            let cgras = self.number(&several, key).unwrap_or(1).max(1);
            side.map(|side| i64::from(side) * cgras)
        };
        let plain = Architecture::default();
        let architecture = Architecture {
            stated_size: (whole(columns, "columns"), whole(rows, "rows")),
            name: Some(self.source.name.clone()),
            columns: columns.unwrap_or(plain.columns),
            rows: rows.unwrap_or(plain.rows),
            topology: self.topology(&array),
            control_memory: self.number(&array, "ctrl_mem_items").unwrap_or(plain.control_memory),
            registers: self.number(&tile, "num_registers").unwrap_or(plain.registers),
            units: self.names(&tile, "fu_types").map(Units::from),
            link_latency: self.number(&link, "latency").unwrap_or(plain.link_latency),
            tile_overrides: tiles.iter().filter_map(|entry| self.tile_override(entry)).collect(),
            link_overrides: links.iter().filter_map(|entry| self.link_override(entry)).collect(),
            hardware: hardware::read(root, self),
            warnings: Vec::new(),
        };
        if let Some(span) = file.span_of("cgra_defaults")
            && let Some(key) = unheeded_key(root, &architecture)
        {
            let message =
                format!("`cgra_defaults` is ignored by Neura, which maps with another `{key}`");
            self.warn(span, &message, "state the same in a section `per_cgra_defaults`");
        }
        Ok(architecture)
    }

    fn number(&mut self, section: &Section<'a>, key: &str) -> Option<i64> {
        self.integer(section, key).map(|stated| stated.value)
    }

    fn topology(&mut self, array: &Section<'a>) -> Topology {
        let Some(Stated { value: name, span }) = self.text(array, "base_topology") else {
            return Topology::Mesh;
        };
        topology_named(name).unwrap_or_else(|| {
            let message = format!("topology `{}` is a mesh, as in Neura", shortened(name));
            self.warn(span, &message, "write `mesh`, `king_mesh` or `ring`");
            Topology::Mesh
        })
    }

    fn side(&mut self, array: &Section<'a>, key: &str) -> Result<Option<u16>, Diagnostic> {
        let Some(Stated { value: side, span }) = self.integer(array, key) else { return Ok(None) };
        let limit = bounds::GRID_SIDE;
        let within = u16::try_from(side).ok().filter(|side| (1..=limit).contains(side));
        within.map(Some).ok_or_else(|| {
            Diagnostic::error(format!("`{key}` is {side}, outside the limit of 1 to {limit}"))
                .at(self.source, span)
                .help("state the size of the array that the kernel was mapped for")
        })
    }

    fn tile_override(&mut self, entry: &Section<'a>) -> Option<TileOverride> {
        let tile = self.tile(entry, ["tile_x", "tile_y"], "tile_overrides")?;
        let exists = self.existence(entry, "tile");
        let registers = self.number(entry, "num_registers");
        // Neura's default is 4, which it rounds down to whole banks of eight. The hardware keeps
        // the registers of `tile_defaults`, and so do we.
        if exists && registers.is_none() {
            let message =
                "an override without `num_registers` leaves Neura no registers on its tile";
            self.warn(entry.span, message, "repeat `num_registers` in each override");
        }
        if let Some(span) = entry.span_of("local_memory_words") {
            let message = "`local_memory_words` is ignored in an override";
            self.warn(span, message, "state it in `tile_defaults`: all tiles have the same");
        }
        Some(TileOverride {
            tile,
            exists,
            // A count below 1 and an empty list override nothing, as in Neura.
            registers: registers.filter(|&count| count > 0),
            units: self.names(entry, "fu_types").filter(|it| !it.is_empty()).map(Units::from),
        })
    }

    fn link_override(&mut self, entry: &Section<'a>) -> Option<LinkOverride> {
        Some(LinkOverride {
            from: self.tile(entry, ["src_tile_x", "src_tile_y"], "link_overrides")?,
            to: self.tile(entry, ["dst_tile_x", "dst_tile_y"], "link_overrides")?,
            exists: self.existence(entry, "link"),
            // In Neura an override without a latency sets it to 1, and one below 1 keeps it.
            latency: self.number(entry, "latency").or(Some(1)).filter(|&latency| latency > 0),
        })
    }

    fn tile(&mut self, entry: &Section<'a>, keys: [&str; 2], list: &str) -> Option<Tile> {
        let [Some(x), Some(y)] = keys.map(|key| self.number(entry, key)) else {
            let message = format!("an entry of `{list}` lacks a coordinate, and is ignored");
            self.warn(entry.span, &message, "give each tile both its x and its y");
            return None;
        };
        Tile::new(x, y)
    }

    fn existence(&mut self, entry: &Section<'a>, of: &str) -> bool {
        let Some(Stated { value, span }) = self.text(entry, "existence") else { return true };
        match value {
            "true" | "True" | "1" => true,
            "false" | "False" | "0" => false,
            other => {
                let message =
                    format!("`existence: {}` removes the {of}, as in Neura", shortened(other));
                self.warn(span, &message, "write `true` or `false`");
                false
            }
        }
    }
}

fn topology_named(name: &str) -> Option<Topology> {
    match name {
        "mesh" => Some(Topology::Mesh),
        "king_mesh" | "king mesh" => Some(Topology::KingMesh),
        "ring" => Some(Topology::Ring),
        _ => None,
    }
}

/// A key of `cgra_defaults` that would change the array if it were in `per_cgra_defaults`.
fn unheeded_key(root: &Node, mapped: &Architecture) -> Option<&'static str> {
    let stated = |key| Some(root.get("cgra_defaults")?.get(key)?.scalar()?.text.as_str());
    if stated("base_topology").and_then(topology_named).is_some_and(|it| it != mapped.topology) {
        return Some("base_topology");
    }
    let sizes = [
        ("rows", mapped.rows.into()),
        ("columns", mapped.columns.into()),
        ("ctrl_mem_items", mapped.control_memory),
    ];
    let differs = |&(key, size): &(_, i64)| {
        stated(key).and_then(|text| text.parse::<i64>().ok()).is_some_and(|other| other != size)
    };
    sizes.into_iter().find(differs).map(|(key, _)| key)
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
        check(&file("&all [add], fu_types: [mul]", "*all"), ["mul", "mul"]);
        check(&file("!units [add]", "[!unit mem, 1.0, true]"), ["add", "mem 1.0 true"]);
    }
}
