//! The file that tells a test bench what to put into which tile's memory.

use serde_json::json;

use crate::analysis::layout::{Layout, Placed};
use crate::base::grid::Tile;
use crate::base::wording::joined;

pub const FILE_NAME: &str = "tmp-generated-memory.json";

/// One array a line.
pub fn render(layout: &Layout) -> String {
    let tiles = |tiles: &[Tile]| json!(tiles.iter().map(Tile::to_string).collect::<Vec<_>>());
    let line = |placed: &Placed| {
        let words = placed.array.elements().map(|(number, scalar)| number.word(scalar));
        format!(
            r#"  {{"name": {}, "address": {}, "words": {}, "loads": {}, "stores": {}}}"#,
            json!(placed.array.name),
            placed.address,
            serde_json::to_string(&words.collect::<Vec<_>>()).unwrap_or_default(),
            tiles(&placed.loads),
            tiles(&placed.stores),
        )
    };
    let (shared, arrays) =
        (layout.needs_shared_memory, joined(layout.arrays.iter().map(line), ",\n"));
    format!("{{\"needs_shared_memory\": {shared}, \"arrays\": [\n{arrays}\n]}}\n")
}
