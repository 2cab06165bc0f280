//! Turns rows of `finding` into diagnostics. The rules have worded them; this finds what to underline.

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::instructions::Role;
use super::row::{FromRow, Row, rows};
use super::session::View;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::read::mlir::field_span;

/// Which findings to derive.
#[derive(Clone, Copy)]
pub enum Scope {
    /// What is wrong with the routes.
    Routes,
    /// What counts even without the check.
    Firm,
    Program,
}

/// The three scopes' relations have the columns of `finding`.
type Finding = rows::Finding;

impl Finding {
    fn is_warning(&self) -> bool {
        self.severity == "warning"
    }

    /// Its subject is an instruction, and not an operation.
    fn is_of_instruction(&self) -> bool {
        matches!(&*self.site, "instruction" | "sentence")
    }

    /// `Z2` before `Z10`.
    fn code_order(&self) -> (&str, usize, &str) {
        (self.code.trim_end_matches(|c: char| c.is_ascii_digit()), self.code.len(), &self.code)
    }
}

/// The errors of the `allowed` limits become warnings.
pub fn findings(
    view: &mut View,
    scope: Scope,
    allowed: &[String],
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let rows: Vec<Row<Finding>> = view.rows_of(match scope {
        Scope::Routes => rows::RouteFinding::RELATION,
        Scope::Firm => rows::FirmFinding::RELATION,
        Scope::Program => Finding::RELATION,
    })?;
    let kernel = view.session.context.kernel;
    let indices: FxHashMap<_, _> = view.program.ids.iter().copied().zip(0..).collect();
    let mut found: Vec<&Finding> = rows.iter().map(|row| &**row).collect();
    found.sort_by_key(|&finding| {
        let (limit, position) = match finding.is_of_instruction() {
            true => (Some(finding.code_order()), indices.get(&finding.subject)),
            false => (None, kernel.positions.get(&OpId(finding.subject))),
        };
        (finding.is_warning(), limit, position.copied(), finding.subject, &finding.message)
    });
    // An instruction breaks a limit once, and a limit's risks are told together.
    let mut seen = FxHashSet::default();
    found.retain(|&it| {
        it.site != "instruction" || seen.insert((&it.code, it.is_warning(), it.subject))
    });
    let is_same_risk = |one: &&Finding, other: &&Finding| {
        [one, other].iter().all(|it| it.is_warning() && it.site == "instruction")
            && (&one.code, &one.help) == (&other.code, &other.help)
    };
    let diagnostics = found.chunk_by(is_same_risk).map(|alike| {
        let finding = alike[0];
        let mut diagnostic = locate(view, finding, indices.get(&finding.subject).copied());
        let is_limit =
            finding.is_of_instruction() || view.session.rules.limits.contains(&finding.code);
        let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let details = &mut diagnostic.details;
        (details.code, details.help) = (text(&finding.code), text(&finding.help));
        details.limit = details.code.clone().filter(|_| is_limit);
        details.label = text(&finding.label).or(details.label.take());
        let is_allowed =
            is_limit && allowed.iter().any(|code| code.eq_ignore_ascii_case(&finding.code));
        let others = alike[1..].iter().filter_map(|other| indices.get(&other.subject));
        let instructions = &view.program.program.instructions;
        let diagnostic = diagnostic.and_more(others.map(|&index| instructions[index].inst_ref()));
        if finding.is_warning() || is_allowed { diagnostic.into_warning() } else { diagnostic }
    });
    Ok(diagnostics.collect())
}

/// `index` is that of the instruction whose id is the finding's subject.
fn locate(view: &View, finding: &Finding, index: Option<usize>) -> Diagnostic {
    let kernel = view.session.context.kernel;
    let at =
        |span: Option<Span>, message: String| kernel.error_at(span.unwrap_or(kernel.span), message);
    // A step that a finding names is one of the final mapping, which has the back end's routes too.
    let operation = |id| view.session.mapping().operation(id).or_else(|| kernel.operation(id));
    let op = operation(OpId(finding.subject));
    let message = finding.message.clone();
    match (op, index) {
        _ if finding.site == "unit" => at(None, message),
        (_, Some(index)) if finding.is_of_instruction() || op.is_none() => {
            let inst_ref = view.program.program.instructions[index].inst_ref();
            let span = match view.program.roles[index] {
                Role::Performs(op) | Role::Serves(op) => operation(op).map(|op| op.span),
                Role::Unknown => None,
            };
            let mut diagnostic = match &*finding.site {
                "instruction" => at(span, format!("{inst_ref} {message}")),
                "sentence" => at(span, message),
                _ => at(span, message).note(format!("that is about {inst_ref}")),
            };
            diagnostic.details.instruction = Some(inst_ref);
            diagnostic
        }
        (Some(op), _) if finding.code.is_empty() => {
            at(Some(op.span), message).label(kernel.describe(op))
        }
        (Some(op), _) => at(Some(site_span(kernel, op, finding).unwrap_or(op.span)), message),
        (None, _) => Diagnostic::error(message)
            .note(format!("the unit has no operation {}", finding.subject)),
    }
}

fn site_span(kernel: &Kernel, op: &Operation, finding: &Finding) -> Option<Span> {
    let index = usize::try_from(finding.index).ok()?;
    match &*finding.site {
        "operation" | "instruction" => None,
        "operand" => Some(op.operands.get(index)?.span),
        field => Some(field_span(&kernel.source, op.route()?.get(index)?.span, field)),
    }
}
