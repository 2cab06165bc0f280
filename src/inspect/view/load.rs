//! The load of each tile and link, from the rows of `rules/analysis/`.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::board::position;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::engine::Row;
use crate::inspect::DebugSession;

pub fn load(debug: &mut DebugSession) -> Result<Value, Diagnostic> {
    let [tiles, pressures, links] = debug.view().rows(["tile_use", "pressure", "link_use"])?;
    let registers: FxHashMap<Tile, i64> =
        pressures.iter().map(|row| (row.get(0), row.get(1))).collect();
    let tile = |row: &Row| {
        let (tile, operations) = (row.get(0), row.get::<i64>(1));
        let registers = registers.get(&tile).unwrap_or(&0);
        json!({ "tile": position(tile), "operations": operations, "registers": registers })
    };
    let link = |row: &Row| {
        let [from, to] = [1, 2].map(|column| position(row.get(column)));
        json!({ "from": from, "to": to, "slots": row.get::<i64>(3) })
    };
    let (tiles, links): (Value, Value) =
        (tiles.iter().map(tile).collect(), links.iter().map(link).collect());
    Ok(json!({ "tiles": tiles, "links": links }))
}
