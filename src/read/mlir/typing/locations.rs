//! The `loc(…)` that `--mlir-print-debuginfo` leaves on an operation.

use super::aliases::Aliases;
use crate::read::mlir::attribute::{unescape, unquoted};
use crate::read::mlir::pieces::{inside, pieces};

/// Bounds the work on aliases that lead to each other.
const MOST_STEPS: usize = 64;

#[derive(Debug)]
pub struct Location {
    /// Without its folders: no path from the input is ever opened.
    pub file: String,
    pub line: usize,
}

/// The places in an operation's location. A fused location or a call site has several.
pub fn locations<'a>(operation: &'a str, aliases: &Aliases<'a>) -> Vec<Location> {
    let operation: Vec<&str> = pieces(operation).collect();
    let own = operation.array_windows().rfind(|[keyword, _]| *keyword == "loc");
    let mut pending: Vec<&str> = own.map(|&[_, group]| group).into_iter().collect();
    let mut found = Vec::new();
    for _ in 0..MOST_STEPS {
        let Some(piece) = pending.pop() else { break };
        let parts = match inside(piece, '(').or_else(|| inside(piece, '[')) {
            Some(group) => pieces(group).collect(),
            None => aliases.expand(&[piece]),
        };
        for &[file, colon, line] in parts.array_windows() {
            if let (true, ":", Ok(line)) = (file.starts_with('"'), colon, line.parse()) {
                let path = unescape(unquoted(file));
                let file = path.rsplit(['/', '\\']).next().unwrap_or_default().into();
                found.push(Location { file, line });
            }
        }
        let nested = parts.into_iter().rev().filter(|part| part.starts_with(['(', '[', '#']));
        pending.extend(nested.filter(|&part| part != piece));
    }
    found
}
