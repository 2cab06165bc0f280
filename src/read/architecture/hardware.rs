//! The sizes that the consumers build their hardware with.
//!
//! They load the file with PyYAML and go-yaml, which unlike Neura follow aliases and read integers
//! in any base. Neither takes these sizes from `tile_overrides`.

use super::lookup::Lookup;
use crate::base::source::Span;
use crate::model::architecture::Hardware;
use crate::read::yaml::{Node, Scalar, Style};

pub fn read(root: &Node, lookup: &mut Lookup) -> Hardware {
    let (array, tile) = (root.get("cgra_defaults"), root.get("tile_defaults"));
    // A program is for the first CGRA, which may have a grid of its own.
    let is_first = |cgra: &&Node| {
        ["cgra_x", "cgra_y"].iter().all(|key| cgra.get(key).and_then(integer) == Some(0))
    };
    let overrides = root.get("cgra_overrides").map_or(&[][..], Node::items);
    let grid = overrides.iter().rfind(is_first).or(array);
    let mut size = |section: Option<&Node>, key| {
        let value = section?.get(key)?;
        let size = integer(value).filter(|&size| size >= 0);
        if size.is_none() && !value.scalar().is_some_and(Scalar::is_null) {
            let span = value.scalar().map_or(Span::at(0), |scalar| scalar.span);
            let message = format!("`{key}` is no size that a machine reads, and is ignored");
            lookup.warn(span, &message, "write a positive integer, without quotes");
        }
        // Zero asks for the default.
        size.filter(|&size| size > 0)
    };
    Hardware {
        columns: size(grid, "columns"),
        rows: size(grid, "rows"),
        control_memory: size(array, "configMemSize"),
        local_memory: size(tile, "local_memory_words"),
        // Neura reads this key too, so its faults have been reported.
        registers: tile.and_then(|tile| integer(tile.get("num_registers")?)).filter(|&n| n > 0),
    }
}

/// An integer of YAML 1.1, in which `010` is octal, or a float that is whole.
fn integer(node: &Node) -> Option<i64> {
    let scalar = node.scalar().filter(|scalar| scalar.style == Style::Plain)?;
    let text = scalar.text.replace('_', "").to_ascii_lowercase();
    let digits = text.strip_prefix('+').unwrap_or(&text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)].into_iter();
    let mut readings = prefixed.filter_map(|(prefix, radix)| {
        i64::from_str_radix(digits.strip_prefix(prefix)?, radix).ok()
    });
    let whole = || digits.parse::<f64>().ok().filter(|value| value.fract() == 0.0);
    readings.next().or_else(|| Some(whole()? as i64))
}
