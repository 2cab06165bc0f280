//! The facts of `rules/program/types.dl`.

use super::{Loader, Setting, put};
use crate::read::mlir::typing::has_vector_type;

pub const LOADERS: &[Loader<()>] = &[("has_vector_type", |Setting { kernel, .. }, _, sink| {
    for (op, _) in kernel.placed().filter(|(op, _)| has_vector_type(kernel, op)) {
        put!(sink, op.id);
    }
})];
