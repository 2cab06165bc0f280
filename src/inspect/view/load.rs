//! The load of each tile and link, from the rows of `rules/analysis/`.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::board::position;
use crate::base::diagnostic::Diagnostic;
use crate::engine::{Row, rows};
use crate::inspect::DebugSession;

pub fn load(debug: &mut DebugSession) -> Result<Value, Diagnostic> {
    let view = &mut debug.view();
    let pressures = view.rows::<rows::Pressure>()?;
    let registers: FxHashMap<_, _> =
        pressures.iter().map(|row| (row.tile, row.registers)).collect();
    let tile = |row: &Row<rows::TileUse>| {
        let registers = registers.get(&row.tile).unwrap_or(&0);
        json!({ "tile": position(row.tile), "operations": row.operations, "registers": registers })
    };
    let link = |row: &Row<rows::LinkUse>| json!({ "from": position(row.from), "to": position(row.to), "slots": row.slots });
    let tiles: Value = view.rows()?.iter().map(tile).collect();
    let links: Value = view.rows()?.iter().map(link).collect();
    Ok(json!({ "tiles": tiles, "links": links }))
}
