//! Finds the operations that work on vectors. They have no signature that could tell.

use crate::base::source::Source;
use crate::model::kernel::{Kernel, Operation};
use crate::read::mlir::alias;
use crate::read::mlir::pieces::{inside, pieces};

pub fn has_vector_type(kernel: &Kernel, op: &Operation) -> bool {
    let source = &*kernel.source;
    let mut pending = vec![source.slice(op.extent)];
    while let Some(text) = pending.pop() {
        if names_vector(source, text, &mut pending) {
            return true;
        }
    }
    false
}

/// Looks at the outermost level of `text`, and leaves its groups and type aliases in `pending`.
fn names_vector<'a>(source: &'a Source, text: &'a str, pending: &mut Vec<&'a str>) -> bool {
    let pieces: Vec<_> = pieces(text).collect();
    for (index, &piece) in pieces.iter().enumerate() {
        // In `dense<[0, 1]> : vector<2xi32>` it is an attribute's type, and no value's.
        if matches!(pieces[..index], [.., "dense", _, ":"]) {
            continue;
        }
        let has_parameters = pieces.get(index + 1).is_some_and(|next| next.starts_with('<'));
        if has_parameters && matches!(piece, "vector" | "!llvm.vec") {
            return true;
        }
        if piece.starts_with('!') {
            pending.extend(Some(alias::expand(source, piece)).filter(|&value| value != piece));
        }
        pending.extend(['(', '{', '<'].into_iter().find_map(|bracket| inside(piece, bracket)));
    }
    false
}
