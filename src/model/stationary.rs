//! Which element of a kernel input each tile of a systolic array holds.

use super::affine::AffineMap;
use super::configured::{Access, Configured};
use crate::base::grid::Tile;
use crate::base::source::Span;
use crate::base::wording::{joined, shortened};

/// The map takes a tile's x and y, and has one result for each size of the shape.
#[derive(Clone, Debug)]
pub struct Stationary {
    pub input: usize,
    pub shape: Box<[i64]>,
    pub map: AffineMap,
    /// The map's text.
    pub span: Span,
}

impl Stationary {
    /// The source that gives `tile` its element. An error completes "the map …".
    pub fn operand(&self, tile: Tile) -> Result<Configured, String> {
        let sized = self.element(tile)?.into_iter().zip(&self.shape);
        let offset = sized.fold(0, |offset, (index, size)| offset * size + index);
        Ok(Configured::of_input(Access::Value, self.input, [offset].into()))
    }

    /// `element [2, 0] of arg1`.
    pub fn describe(&self, tile: Tile) -> Option<String> {
        Some(self.in_words(&self.element(tile).ok()?))
    }

    fn element(&self, tile: Tile) -> Result<Vec<i64>, String> {
        let indices = self.map.evaluate(&[tile.x.into(), tile.y.into()])?;
        if indices.iter().zip(&self.shape).all(|(index, &size)| (0..size).contains(index)) {
            return Ok(indices);
        }
        let shape = shortened(&joined(&self.shape, "x"));
        Err(format!("gives {}, whose shape is {shape}", self.in_words(&indices)))
    }

    fn in_words(&self, indices: &[i64]) -> String {
        format!("element [{}] of arg{}", shortened(&joined(indices, ", ")), self.input)
    }
}
