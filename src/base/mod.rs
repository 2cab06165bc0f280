//! What every stage shares: source text, diagnostics, size bounds and grid geometry.

pub mod bounds;
pub mod declared;
pub mod diagnostic;
pub mod grid;
pub mod parsing;
pub mod source;
pub mod wording;
