//! Looks through the aliases of a file, piece by piece.

use crate::base::source::Source;
use crate::read::mlir::alias;
use crate::read::mlir::pieces::pieces;

pub struct Aliases<'a>(pub &'a Source);

impl<'a> Aliases<'a> {
    /// What `spelt` stands for: itself, unless it starts with an alias.
    pub fn expand(&self, spelt: &[&'a str]) -> Vec<&'a str> {
        match spelt.first().map(|&name| (name, alias::expand(self.0, name))) {
            Some((name, value)) if name != value => pieces(value).collect(),
            _ => spelt.to_vec(),
        }
    }
}
