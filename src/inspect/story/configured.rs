//! Tells where a configured operand comes from.

use crate::base::grid::Tile;
use crate::base::wording::counted;
use crate::model::configured::{Access, Configured};
use crate::model::kernel::Kernel;

/// A paragraph on a source of the operation on `tile`.
pub fn in_words(kernel: &Kernel, source: &Configured, tile: Tile) -> String {
    let iterations = counted(source.offsets.len(), "iteration");
    let meaning = match source.access {
        Access::Address => format!("an offset into {} for each of {iterations}", source.name),
        Access::AbsoluteAddress => format!("an address for each of {iterations}"),
        Access::Value => stationary(kernel, tile).unwrap_or_default(),
    };
    format!("\n{source} is set before launch: {meaning}.\n")
}

fn stationary(kernel: &Kernel, tile: Tile) -> Option<String> {
    let stationary = kernel.stationary.as_ref()?;
    let (element, map) = (stationary.describe(tile)?, kernel.source.cite(stationary.span));
    Some(format!("the stationary value of tile {tile}.\nThe map at {map} makes it {element}"))
}
