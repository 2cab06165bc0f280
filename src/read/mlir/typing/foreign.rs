//! Finds the types that do not fit a word: vectors, and numbers of more than 64 bits.
//!
//! An operation on those has no signature, so its text is searched.

use crate::base::source::Source;
use crate::model::kernel::{Kernel, Operation};
use crate::read::mlir::alias;
use crate::read::mlir::pieces::{inside, pieces};

/// The name of such a type in the text of `op`, such as `vector` or `i128`.
pub fn foreign_type<'k>(kernel: &'k Kernel, op: &Operation) -> Option<&'k str> {
    let source = &*kernel.source;
    let mut pending = vec![source.slice(op.extent)];
    while let Some(text) = pending.pop() {
        if let Some(name) = outermost(source, text, &mut pending) {
            return Some(name);
        }
    }
    None
}

/// Looks at the outermost level of `text`, and leaves its groups and type aliases in `pending`.
fn outermost<'a>(source: &'a Source, text: &'a str, pending: &mut Vec<&'a str>) -> Option<&'a str> {
    let pieces: Vec<_> = pieces(text).collect();
    for (index, &piece) in pieces.iter().enumerate() {
        // In `dense<[0, 1]> : vector<2xi32>` it is an attribute's type, and no value's.
        if matches!(pieces[..index], [.., "dense", _, ":"]) {
            continue;
        }
        let has_parameters = pieces.get(index + 1).is_some_and(|next| next.starts_with('<'));
        if has_parameters && matches!(piece, "vector" | "!llvm.vec") {
            return Some("vector");
        }
        let width = piece.trim_start_matches(['s', 'u']).strip_prefix(['i', 'f']);
        if width.and_then(|width| width.parse::<u32>().ok()).is_some_and(|width| width > 64) {
            return Some(piece);
        }
        if piece.starts_with('!') {
            pending.extend(Some(alias::expand(source, piece)).filter(|&value| value != piece));
        }
        pending.extend(['(', '{', '<'].into_iter().find_map(|bracket| inside(piece, bracket)));
    }
    None
}
