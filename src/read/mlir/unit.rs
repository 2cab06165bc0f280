//! Builds a [`Kernel`] from the statements of a unit: its ids and SSA names must be consistent.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::attribute::{Attribute, Attributes, dictionary};
use super::enclosure::Enclosure;
use super::inputs::Header;
use super::names::{base_name, resolve_names};
use super::operation::OperationBuilder;
use super::pacing;
use super::statement::Statement;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::kernel::{Kernel, LeastIi, OpId, Operation};

/// `is_outer` knows the arguments and results of the regions around the body, which it may name.
/// A function has no `header`.
pub fn kernel(
    source: &Arc<Source>,
    header: Option<Header>,
    mapping_info: Attribute,
    body: Vec<Statement>,
    is_outer: impl Fn(&str) -> bool,
) -> Result<Kernel, Diagnostic> {
    let info = Attributes { source, entries: &dictionary(source, mapping_info.value)? };
    let side = |name| info.integer(name, 1..=bounds::GRID_SIDE.into());
    // No program depends on these, so one that is no number only goes unreported.
    let bound = |name| info.integer(name, 0..=bounds::NUMBER).ok().flatten();
    let text = |name| info.get(name).and_then(|entry| Some((entry, entry.string(source).ok()?)));
    let (enclosure, bad_metadata) = match header {
        Some(header) => Enclosure::of_kernel(source, &header, &body),
        None => (Enclosure::Function, None),
    };
    let mut kernel = Kernel {
        span: mapping_info.key,
        ii: info.require("compiled_ii", mapping_info.key)?.integer(source, 1..=bounds::II)?,
        least_ii: LeastIi { by_recurrence: bound("rec_mii"), by_resources: bound("res_mii") },
        columns: side("x_tiles")?.map(|side| side as u16),
        rows: side("y_tiles")?.map(|side| side as u16),
        mapping_mode: text("mapping_mode").map(|(_, mode)| mode).unwrap_or_default(),
        ..build(source, body, &enclosure)
    };
    kernel.stationary = enclosure.into_stationary();
    kernel.diagnostics.splice(0..0, bad_metadata);
    let undefined = resolve_names(&mut kernel);
    for name in undefined.into_iter().filter(|&name| !is_outer(base_name(source, name))) {
        let message = format!("`{}` is used but not defined", shortened(source.slice(name)));
        let help = "correct the name, or restore the operation that defines it";
        kernel.diagnostics.push(kernel.error_at(name, message).help(help));
    }
    kernel.diagnostics.extend(pacing::warnings(&kernel));
    if let Some((strategy, _)) = text("mapping_strategy").filter(|(_, name)| name == LATE_STRATEGY)
    {
        // The kernel has to be mapped again, so its other faults are not worth reporting.
        kernel.diagnostics = vec![late_routes(source, strategy)];
    }
    Ok(kernel)
}

const LATE_STRATEGY: &str = "exact-cpsat";

fn late_routes(source: &Arc<Source>, strategy: Attribute) -> Diagnostic {
    Diagnostic::error(format!("the mapping strategy `{LATE_STRATEGY}` is not supported"))
        .at(source, strategy.span())
        .label("it starts each route a cycle after the producer writes")
        .help("map the kernel again with `mapping-strategy=heuristic`")
}

/// A kernel with the body's operations, and nothing yet that `mapping_info` would state.
pub fn build(source: &Arc<Source>, body: Vec<Statement>, enclosure: &Enclosure) -> Kernel {
    let (unnumbered, mut builder) =
        (unnumbered(source, &body), OperationBuilder::new(source, enclosure));
    builder.requires_ids = unnumbered.is_none();
    let operations: Vec<_> = body.into_iter().map(|mut op| builder.operation(&mut op)).collect();
    let mut diagnostics = builder.diagnostics;
    diagnostics.splice(0..0, unnumbered);
    let mut kernel = Kernel {
        source: Arc::clone(source),
        name: String::new(),
        span: Span::default(),
        ii: 1,
        least_ii: LeastIi::default(),
        columns: None,
        rows: None,
        added_links: Vec::new(),
        mapping_mode: String::new(),
        stationary: None,
        positions: FxHashMap::with_capacity_and_hasher(operations.len(), Default::default()),
        operations,
        diagnostics,
        is_excerpt: false,
        types: Default::default(),
        unfused: Default::default(),
        constant_inputs: Vec::new(),
        unused_loops: Vec::new(),
        expanded_from: None,
        expansions: Default::default(),
    };
    index_ids(&mut kernel);
    kernel
}

/// One error for a body in which no operation has an id.
fn unnumbered(source: &Arc<Source>, body: &[Statement]) -> Option<Diagnostic> {
    let first = body.first()?;
    body.iter().all(|op| op.attributes(source).get("dfg_id").is_none()).then(|| {
        Diagnostic::error("`dfg_id` is missing from every operation")
            .at(source, first.head())
            .note("Neura's mapper has printed `dfg_id` only since December 2025")
            .help("map the kernel again with a newer Neura")
    })
}

/// An operation with a missing or repeated id gets a fresh one, so that debugging can go on.
fn index_ids(kernel: &mut Kernel) {
    let mut spare = kernel.operations.iter().map(|op| op.id.0).max().unwrap_or(0);
    for position in 0..kernel.operations.len() {
        let Operation { mut id, span, .. } = kernel.operations[position];
        let first = kernel.operation(id);
        if let Some(first) = first {
            let line = kernel.source.line_number(first.span.start());
            let error = kernel
                .error_at(span, format!("`dfg_id` {id} is repeated"))
                .note(format!("the operation on line {line} has the same id"))
                .help("give each operation of a unit its own `dfg_id`");
            kernel.diagnostics.push(error);
        }
        if kernel.positions.contains_key(&id) || id == OperationBuilder::NO_ID {
            spare += 1;
            id = OpId(spare);
            kernel.operations[position].id = id;
        }
        kernel.positions.insert(id, position);
    }
}
