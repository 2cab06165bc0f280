//! Makes a kernel of a few pasted operations, and says what it had to assume.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::attribute::{Attributes, dictionary};
use super::enclosure::Enclosure;
use super::statement::Statement;
use super::{names, unit};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;
use crate::base::source::Source;
use crate::model::kernel::{Kernel, OpId, Operation, ResultGroup, Role, Step};

pub fn kernel(source: &Arc<Source>, body: Vec<Statement>) -> Kernel {
    let steps = body.iter().filter_map(|op| op.steps.as_ref()?.as_ref().ok()).flatten();
    let (ii, reason) = infer_ii(source, steps);
    let span = body.first().map(Statement::head).unwrap_or_default();
    let name = "excerpt".into();
    let mut kernel = Kernel {
        name,
        span,
        ii,
        is_excerpt: true,
        ..unit::build(source, body, &Enclosure::Unknown)
    };
    supply_reserves(&mut kernel);
    names::resolve_names(&mut kernel);
    let assumption = format!("the input is an excerpt: assuming II = {ii}, {reason}");
    kernel.diagnostics.insert(0, Diagnostic::warning(assumption));
    kernel
}

/// A step's cycle is `invalid_iterations × II + index_per_ii`.
fn infer_ii<'a>(
    source: &Arc<Source>,
    steps: impl Iterator<Item = &'a Step> + Clone,
) -> (Cycle, &'static str) {
    let implied = |step: &Step| {
        let fields = Attributes { source, entries: &dictionary(source, step.span).ok()? };
        let slot = fields.integer("index_per_ii", 0..=bounds::II).ok()??;
        let stage = fields.integer("invalid_iterations", 1..=bounds::NUMBER).ok()??;
        let ii = (step.time - slot) / stage;
        (ii > slot && ii <= bounds::II && ii * stage + slot == step.time).then_some(ii)
    };
    let mut stated = steps.clone().filter_map(implied);
    match stated.next() {
        Some(ii) if stated.all(|other| other == ii) => {
            (ii, "from the steps' `index_per_ii` and `invalid_iterations`")
        }
        Some(ii) => (ii, "from the first step that implies one; later steps disagree"),
        None => {
            let last = steps.map(|step| step.time).max().unwrap_or(0);
            ((last + 1).min(bounds::II), "the least that fits, as no step is past the first II")
        }
    }
}

/// A back edge finds its consumer through a `reserve`, which is rarely pasted with them.
fn supply_reserves(kernel: &mut Kernel) {
    let source = Arc::clone(&kernel.source);
    let results = kernel.operations.iter().flat_map(|op| &op.results);
    let mut defined: FxHashSet<&str> = results.map(|group| source.slice(group.name)).collect();
    let back_edges = kernel.operations.iter().filter(|op| matches!(op.role, Role::ControlMove(_)));
    let targets = back_edges.filter_map(|op| Some(op.operands.get(1)?.span));
    let missing: Vec<_> = targets.filter(|&name| defined.insert(source.slice(name))).collect();
    let spare = kernel.operations.iter().map(|op| op.id.0 + 1).max().unwrap_or(0);
    for (name, id) in missing.into_iter().zip(spare..) {
        kernel.positions.insert(OpId(id), kernel.operations.len());
        kernel.operations.push(Operation {
            id: OpId(id),
            opcode: "RESERVE".into(),
            span: name,
            extent: name,
            results: smallvec![ResultGroup { name, count: 1 }],
            operands: SmallVec::new(),
            role: Role::Reserve,
        });
    }
}

/// Blanks out FileCheck's `// MAPPING-NEXT:` on the lines that expect mapped MLIR, so that
/// lines and columns stay put. The lines of other prefixes stay comments.
pub fn without_check_prefixes(text: &str) -> Option<String> {
    let mapped = text.lines().filter(|line| line.contains("mapping_locs"));
    let (family, _) = mapped.filter_map(check_prefix).next()?;
    let blanked = text.split_inclusive('\n').map(|line| match check_prefix(line) {
        Some((other, length)) if other == family => " ".repeat(length) + &line[length..],
        _ => line.into(),
    });
    Some(blanked.collect())
}

/// `MAPPING` of `// MAPPING-NEXT:`, and the length of all that precedes the operation.
fn check_prefix(line: &str) -> Option<(&str, usize)> {
    let (directive, rest) =
        line.trim_start().trim_start_matches('/').trim_start().split_once(':')?;
    let is_directive = directive.starts_with(|c: char| c.is_ascii_uppercase())
        && directive.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let family =
        ["-NEXT", "-SAME", "-DAG", "-LABEL"].iter().find_map(|s| directive.strip_suffix(s));
    is_directive.then(|| (family.unwrap_or(directive), line.len() - rest.len()))
}
