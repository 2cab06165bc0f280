//! Words the rows of `rules/route/faults.dl` and `rules/route/coverage.dl` as diagnostics.
//!
//! One fault on a route makes the rest of it look wrong too, so only the first is reported.

use std::collections::BTreeMap;

use super::{Derived, Relations};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::base::wording::shortened;
use crate::model::array::Array;
use crate::model::kernel::{Kernel, OpId, Resource, Step};
use crate::read::mlir::field_span;

const REMAP: &str = "map the kernel again; if the file was edited, restore the route";
/// Sorts a fault of a whole move before, or after, those of its steps.
const BEFORE_ROUTE: i64 = -1;
const AFTER_ROUTE: i64 = i64::MAX;

pub fn report(kernel: &Kernel, array: &Array, derived: &Derived) -> Vec<Diagnostic> {
    let mut faults = Faults { kernel, array, first: BTreeMap::new() };
    faults.of_whole_moves(&derived.relations);
    faults.of_links(&derived.relations);
    faults.of_timing(&derived.relations);
    faults.of_coverage(&derived.relations);
    faults.of_operands(&derived.relations);
    let mut found: Vec<_> = faults.first.into_values().map(|(_, fault)| fault).collect();
    found.sort_by_key(|fault| fault.details.location.as_ref().map(|it| it.span.start()));
    found.extend(stated_by_rules(kernel, derived));
    found
}

/// The `error` and `warning` rows.
pub fn stated_by_rules(kernel: &Kernel, Derived { relations, texts }: &Derived) -> Vec<Diagnostic> {
    let errors = relations.error.iter().map(|row| (false, row));
    let warnings = relations.warning.iter().map(|row| (true, row));
    let mut rows: Vec<_> = errors
        .chain(warnings)
        .map(|(is_warning, (op, text))| {
            (is_warning, kernel.positions.get(op), *op, texts.resolve(text))
        })
        .collect();
    rows.sort_unstable();
    let diagnostic = |(is_warning, _, op, message)| {
        let diagnostic = match kernel.operation(op) {
            Some(op) => kernel.error_at(op.span, message).label(kernel.describe(op)),
            None => Diagnostic::error(message).note(format!("the unit has no operation {op}")),
        };
        if is_warning { diagnostic.into_warning() } else { diagnostic }
    };
    rows.into_iter().map(diagnostic).collect()
}

/// A user's rule may add rows of its own here, so no id or step is assumed to exist.
struct Faults<'a> {
    kernel: &'a Kernel,
    array: &'a Array,
    /// For each operation, its earliest fault and the step at which that is.
    first: BTreeMap<OpId, (i64, Diagnostic)>,
}

impl Faults<'_> {
    /// At one step, the fault that was added first wins.
    fn add(&mut self, op: OpId, step: i64, fault: impl FnOnce(&Self) -> Diagnostic) {
        if self.first.get(&op).is_none_or(|(earliest, _)| step < *earliest) {
            let fault = fault(self);
            self.first.insert(op, (step, fault));
        }
    }

    fn name(&self, op: OpId) -> String {
        self.kernel.operation(op).map_or(op.to_string(), |op| self.kernel.describe(op))
    }

    fn step(&self, mov: OpId, step: i64) -> Option<&Step> {
        let route = self.kernel.operation(mov)?.route()?;
        if step == AFTER_ROUTE { route.last() } else { route.get(usize::try_from(step).ok()?) }
    }

    fn describe_step(&self, mov: OpId, index: i64) -> String {
        let Some(step) = self.step(mov, index) else { return format!("step {index}") };
        let resource = match step.resource {
            Resource::Link(link) => format!("link {link}"),
            Resource::Register(number) => format!("register ${number}"),
            Resource::Tile(tile) => format!("tile {tile}"),
            Resource::Other(name) => format!("\"{}\"", shortened(self.kernel.source.slice(name))),
        };
        format!("step {index} ({resource} at cycle {})", step.time)
    }

    fn at_operation(&self, op: OpId, message: String) -> Diagnostic {
        self.kernel.error_at(self.span_of(op), message)
    }

    fn span_of(&self, op: OpId) -> Span {
        self.kernel.operation(op).map_or(self.kernel.span, |op| op.span)
    }

    fn at_field(&self, mov: OpId, step: i64, field: &str, message: String) -> Diagnostic {
        let span =
            self.step(mov, step).map(|step| field_span(&self.kernel.source, step.span, field));
        self.kernel.error_at(span.unwrap_or(self.span_of(mov)), message)
    }

    fn at_operand(&self, op: OpId, operand: i64, message: String) -> Diagnostic {
        let operand = self.kernel.operation(op).and_then(|op| op.operands.get(operand as usize));
        self.kernel.error_at(operand.map_or(self.span_of(op), |operand| operand.span), message)
    }

    fn of_whole_moves(&mut self, rows: &Relations) {
        for &(mov,) in &rows.unrouted {
            self.add(mov, BEFORE_ROUTE, |it| {
                it.at_operation(mov, format!("{} has no route", it.name(mov)))
                    .label("the mapper left this move without `mapping_locs`")
                    .help("map the kernel again; the mapper does this after fused operations, so fuse less")
            });
        }
        for &(mov,) in &rows.sourceless {
            self.add(mov, BEFORE_ROUTE, |it| {
                it.at_operand(mov, 0, format!("{} carries no result of a placed operation", it.name(mov)))
                    .help("a route starts on its producer's tile; promote an argument to a constant first")
            });
        }
        for &(mov,) in &rows.misaimed {
            self.add(mov, BEFORE_ROUTE, |it| {
                it.at_operand(mov, 1, format!("the target of {} is not a `reserve`", it.name(mov)))
                    .help("a back edge reads `ctrl_mov %value -> %reserved`")
            });
        }
    }

    fn of_links(&mut self, rows: &Relations) {
        for &(mov, step, link) in &rows.unknown_link {
            self.add(mov, step, |it| {
                it.at_field(
                    mov,
                    step,
                    "id",
                    format!("unknown link: link {link} is not part of this array"),
                )
                .label(format!("on the route of {}", it.name(mov)))
                .help(it.array.mismatch_help())
            });
        }
        for &(mov, step, from, to) in &rows.portless {
            self.add(mov, step, |it| {
                let message =
                    format!("a link joins tiles {from} and {to}, which are not neighbours");
                it.at_field(mov, step, "id", message)
                    .label(format!("{} uses it, and it has no port name", it.name(mov)))
                    .help("remove the link from `link_overrides` and map the kernel again")
            });
        }
        for &(mov, step, tile, from) in &rows.astray {
            self.add(mov, step, |it| {
                let message =
                    format!("a link of {} does not start where the value is", it.name(mov));
                it.at_field(mov, step, "id", message)
                    .label(format!("it leaves tile {from}, but the value is on {tile}"))
                    .help(it.array.mismatch_help())
            });
        }
    }

    fn of_timing(&mut self, rows: &Relations) {
        for &(mov, step, due) in &rows.mistimed {
            self.add(mov, step, |it| {
                let after =
                    if step == 0 { "its producer's cycle" } else { "one after the step before" };
                it.at_field(
                    mov,
                    step,
                    "time_step",
                    format!("the route of {} has a gap in time", it.name(mov)),
                )
                .label(format!("expected cycle {due}, {after}"))
                .help(REMAP)
            });
        }
        let mut ends = rows.misdelivered.clone();
        ends.sort_unstable_by_key(|&(mov, op, ..)| (mov, op));
        for (mov, op, tile, time, due) in ends {
            self.add(mov, AFTER_ROUTE, |it| {
                let home = it
                    .kernel
                    .operation(op)
                    .and_then(|op| op.placement())
                    .map_or(tile, |at| at.tile);
                let (what, field, help) = match home == tile {
                    true => ("at another cycle", "time_step", REMAP.into()),
                    false => ("on another tile", "id", it.array.mismatch_help()),
                };
                let message =
                    format!("the route of {} ends {what} than its consumer's", it.name(mov));
                it.at_field(mov, AFTER_ROUTE, field, message)
                    .label(format!("the value is on tile {tile} for cycle {time}"))
                    .note(format!("{} reads it on tile {home} at cycle {due}", it.name(op)))
                    .help(help)
            });
        }
    }

    fn of_coverage(&mut self, rows: &Relations) {
        let help = "add a rule for this case with `--rules`";
        for &(mov, step) in &rows.uncovered {
            self.add(mov, step, |it| {
                let earlier = it.describe_step(mov, step.saturating_sub(1));
                let later = it.describe_step(mov, step);
                let message =
                    format!("no rule covers {earlier} followed by {later} of {}", it.name(mov));
                it.at_field(mov, step, "resource", message).help(help)
            });
        }
        for &(mov, step, op) in &rows.uncovered_end {
            self.add(mov, step, |it| {
                let (step_name, mov_name) = (it.describe_step(mov, step), it.name(mov));
                let message =
                    format!("no rule covers {step_name} of {mov_name}, read by {}", it.name(op));
                it.at_field(mov, step, "resource", message).help(help)
            });
        }
    }

    fn of_operands(&mut self, rows: &Relations) {
        for &(op, operand) in &rows.undelivered {
            self.add(op, operand, |it| {
                it.at_operand(op, operand, format!("no route delivers operand {operand} of {}", it.name(op)))
                    .help("an operand needs a `data_mov`, or a `ctrl_mov` to its `reserve`; map the kernel again")
            });
        }
        let mut twice = rows.delivered_twice.clone();
        twice.sort_unstable();
        for (op, operand, first, second) in twice {
            self.add(op, operand, |it| {
                it.at_operand(
                    op,
                    operand,
                    format!("two routes deliver operand {operand} of {}", it.name(op)),
                )
                .label(format!("from {} and from {}", it.name(first), it.name(second)))
                .help("keep one `ctrl_mov` for each `reserve`")
            });
        }
        for &(mov, op, operand) in &rows.unread {
            self.add(mov, AFTER_ROUTE, |it| {
                let message = format!(
                    "the rules leave operand {operand} of {} without a source",
                    it.name(op)
                );
                it.at_operand(op, operand, message)
                    .help("derive a `reads` row for each `dropped_read` row")
            });
        }
        for &(op, operand, first, second) in &rows.ambiguous_source {
            self.add(op, operand, |it| {
                let message =
                    format!("the rules give operand {operand} of {} two sources", it.name(op));
                it.at_operand(op, operand, message)
                    .label(format!("{first} and {second}"))
                    .help("derive a `dropped_read` row for the one that is replaced")
            });
        }
    }
}
