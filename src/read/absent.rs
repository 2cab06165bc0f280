//! Stands in for the kernel where only a program is given.

use std::sync::Arc;

use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::model::kernel::Kernel;
use crate::model::program::Program;

/// A kernel without operations, with the program's II and grid. `text` is the program's.
pub fn absent_kernel(text: &Arc<Source>, program: &Program) -> Result<Kernel, Diagnostic> {
    let side = |stated: i64| {
        let side = u16::try_from(stated).ok().filter(|side| (1..=bounds::GRID_SIDE).contains(side));
        side.map(Some).ok_or_else(|| {
            let limit = bounds::GRID_SIDE;
            Diagnostic::error(format!(
                "{} has a side of {stated} tiles, outside the limit of 1 to {limit}",
                text.name
            ))
            .help("correct its `columns` and `rows`")
        })
    };
    let (columns, rows) = (side(program.columns)?, side(program.rows)?);
    Ok(Kernel {
        name: "program".into(),
        ii: program.ii,
        columns,
        rows,
        ..super::mlir::empty_unit(text)
    })
}
