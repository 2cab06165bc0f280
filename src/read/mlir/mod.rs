//! Reads textual MLIR into [`Kernel`]s.
//!
//! `statement` and `stream` cut the text up, `regions` finds the units among the pieces,
//! and `unit` gives each unit's operations their meaning. `enclosure` adds the sources that
//! are configured before launch.

mod affine;
mod alias;
mod attribute;
mod constant;
mod enclosure;
mod excerpt;
mod folded;
mod grammar;
mod inputs;
pub mod llvm_function;
mod log;
mod names;
mod operation;
mod pacing;
mod pieces;
mod queues;
mod regions;
mod statement;
mod stationary;
mod step;
mod stream;
mod syntax_error;
mod task;
pub mod typing;
mod unit;
mod unmapped;

use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::{Source, Span};
use crate::model::kernel::Kernel;

pub use step::field_span;

/// A file with this many syntax errors is not MLIR, and reading on would only bury the first.
const TOLERATED_SYNTAX_ERRORS: usize = 20;

/// The mapped units of a file, if it has any. A unit's own faults are in its `diagnostics`.
pub fn find_units(source: &Arc<Source>) -> Result<Vec<Kernel>, Error> {
    // The mapper's log without a module is not MLIR, and its syntax is not what is wrong.
    if !source.text.contains("mapping_locs") && !source.text.contains("mapping_info") {
        return Ok(Vec::new());
    }
    let outline = regions::outline(source, 0);
    outline.errors.into_iter().next().map_or(Ok(outline.units), |error| Err(error.into()))
}

/// The mapped units of a file, which must have one.
pub fn read(source: &Arc<Source>) -> Result<Vec<Kernel>, Error> {
    let units = find_units(source)?;
    if units.is_empty() { Err(no_unit(source).into()) } else { Ok(units) }
}

/// Whatever can be read, for debugging: broken units, or a few pasted operations.
pub fn salvage(source: &Arc<Source>) -> Result<Vec<Kernel>, Error> {
    let mut source = Arc::clone(source);
    let mut outline = regions::outline(&source, TOLERATED_SYNTAX_ERRORS);
    if outline.units.is_empty()
        && let Some(text) = excerpt::without_check_prefixes(&source.text)
    {
        source = Source::new(&source.name, text);
        outline = regions::outline(&source, TOLERATED_SYNTAX_ERRORS);
    }
    if outline.units.is_empty() && !outline.loose.is_empty() {
        outline.units.push(excerpt::kernel(&source, outline.loose));
    }
    // An error belongs to the units that hold it. One that none holds may have harmed any.
    let holds = |extent: &Span, error: &Diagnostic| {
        error.details.location.as_ref().is_some_and(|at| extent.range().contains(&at.span.start()))
    };
    let (inside, outside): (Vec<_>, Vec<_>) = (outline.errors.iter())
        .partition(|error| outline.extents.iter().any(|extent| holds(extent, error)));
    for (index, unit) in outline.units.iter_mut().enumerate() {
        let own = inside.iter().filter(|error| holds(&outline.extents[index], error));
        unit.diagnostics.splice(0..0, own.chain(&outside).copied().cloned());
    }
    if !outline.units.is_empty() {
        return Ok(outline.units);
    }
    match outline.errors.into_iter().next() {
        Some(syntax_error) if source.text.contains("mapping_") => Err(syntax_error.into()),
        _ => Err(no_unit(&source).into()),
    }
}

/// A unit that has no operations and states nothing.
pub fn empty_unit(source: &Arc<Source>) -> Kernel {
    unit::build(source, Vec::new(), &enclosure::Enclosure::Unknown)
}

fn no_unit(source: &Arc<Source>) -> Diagnostic {
    let error = Diagnostic::error(format!("no mapped unit in {}", source.name));
    let first = |word: &str| source.text.find(word).map(|at| Span::new(at, at + word.trim().len()));
    if let Some(span) = first("mapping_locs") {
        return error
            .at(source, span)
            .label("nothing around this operation has `mapping_info`")
            .help("pass the whole module; only `query`, `why` and `view` take an excerpt");
    }
    let error = match first("func ") {
        Some(span) => error.at(source, span).label("this function has no `mapping_info`"),
        None if source.text.trim().is_empty() => error.note("the input is empty"),
        None => error.note("no function or kernel has `mapping_info`"),
    };
    error.help("run `mlir-neura-opt --map-to-accelerator` first, and see that it found a mapping")
}
