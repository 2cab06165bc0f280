//! Whether a kernel fits the array that it was read with.

use crate::base::diagnostic::Diagnostic;
use crate::model::array::Array;
use crate::model::kernel::Kernel;

/// What is wrong with the kernel before any rule runs.
pub fn input_faults(kernel: &Kernel, array: &Array) -> Vec<Diagnostic> {
    [kernel.diagnostics.clone(), tiles_outside(kernel, array)].concat()
}

/// An error for each operation that is placed on a tile that the array lacks.
fn tiles_outside(kernel: &Kernel, array: &Array) -> Vec<Diagnostic> {
    let outside = kernel.placed().filter(|(_, placed)| !array.has_tile(placed.tile));
    outside
        .map(|(op, placed)| {
            let span = super::mlir::field_span(&kernel.source, placed.span, "x");
            kernel
                .error_at(span, format!("tile {} is not in the array", placed.tile))
                .label(format!("{} is placed there", kernel.describe(op)))
                .help(array.mismatch_help())
        })
        .collect()
}
