//! Reads sketches: mapped kernels in a short notation, with what their tests expect.
//!
//! A sketch gives the same [`Kernel`] as MLIR would. It names ports, so the link ids come from the
//! array, and it leaves out the tiles and cycles that follow from its routes.

mod expectation;
mod operations;
mod routes;
mod syntax;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use expectation::{Claim, Expectation, FindingPattern, InstructionPattern};

use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::kernel::Kernel;
use crate::model::machine::Machine;
use routes::Network;
use syntax::{Rule, Token, error, numbers, part, parts, span_of};

/// The extension of a file with one kernel or more.
pub const KERNELS: &str = "sketch";
/// The same notation, in a file whose kernels may be wrong on purpose.
pub const TESTS: &str = "test";

pub struct Sketch {
    /// Without operations, if it has an error in its `diagnostics`.
    pub kernel: Kernel,
    pub expectations: Vec<Expectation>,
}

pub fn is_sketch(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    [KERNELS, TESTS].iter().any(|own| extension.eq_ignore_ascii_case(own))
}

/// One for each `test` or, if there is none, one for the whole file. `machine` has the ports.
pub fn read(
    source: &Arc<Source>,
    architecture: &Architecture,
    machine: &Machine,
) -> Result<Vec<Sketch>, Diagnostic> {
    let statements = syntax::statements(source)?;
    let first_test = statements.iter().position(|statement| statement.as_rule() == Rule::test);
    let (shared, tests) = statements.split_at(first_test.unwrap_or(0));
    if let Some(stray) = shared.iter().find(|statement| !is_setting(statement)) {
        let help = "move it below a `test` line; only `ii`, `grid` and `link` can serve every test";
        return Err(error(source, stray, "this line belongs to no test").help(help));
    }
    if tests.is_empty() {
        let error = Diagnostic::error(format!("{} has no route and no test", source.name));
        return Err(error.help("write a route such as `(0,0) EAST $1 NORTH`"));
    }
    let (mut names, mut sketches) = (FxHashSet::default(), Vec::new());
    for own in tests.chunk_by(|_, next| next.as_rule() != Rule::test) {
        let name = part(&own[0], Rule::test_name).map_or(KERNELS, |name| name.as_str());
        // Each unit may get a folder, and some file systems ignore case.
        if !names.insert(name.to_lowercase()) {
            return Err(error(source, &own[0], "an earlier test has this name").help("rename one"));
        }
        let mut kernel =
            Kernel { name: name.into(), span: span_of(&own[0]), ..super::mlir::empty_unit(source) };
        let settings = Vec::from_iter(shared.iter().chain(own).filter(|it| is_setting(it)));
        let expectations = fill(&mut kernel, &settings, own, architecture, machine);
        let expectations = expectations.map_err(|error| kernel.diagnostics.push(error));
        sketches.push(Sketch { kernel, expectations: expectations.unwrap_or_default() });
    }
    Ok(sketches)
}

fn is_setting(statement: &Token) -> bool {
    matches!(statement.as_rule(), Rule::ii | Rule::grid | Rule::link)
}

/// Gives `kernel` its grid and its operations. A later setting overrides an earlier one.
fn fill(
    kernel: &mut Kernel,
    settings: &[&Token],
    own: &[Token],
    architecture: &Architecture,
    machine: &Machine,
) -> Result<Vec<Expectation>, Diagnostic> {
    let source = &Arc::clone(&kernel.source);
    let (mut ii, mut ends) = (None, Vec::new());
    for &setting in settings {
        match setting.as_rule() {
            Rule::ii => ii = numbers(source, setting, 1..=bounds::II)?.pop(),
            Rule::grid => {
                let sides = numbers(source, setting, 1..=bounds::GRID_SIDE.into())?;
                (kernel.columns, kernel.rows) = (Some(sides[0] as u16), Some(sides[1] as u16));
            }
            _ => ends.extend(parts(setting, Rule::tile)),
        }
    }
    for [from, to] in ends.as_chunks().0 {
        kernel.added_links.push((syntax::tile(source, from)?, syntax::tile(source, to)?));
    }
    let array = Array::new(architecture, kernel);
    let network = Network::new(source, &array, machine);
    ends.iter().try_for_each(|end| network.tile(end).map(drop))?;

    let of_kind = |rule| own.iter().filter(move |statement| statement.as_rule() == rule);
    let expectations = of_kind(Rule::expectation).map(|it| expectation::read(source, it));
    let expectations = expectations.collect::<Result<_, _>>()?;
    let definitions = Vec::from_iter(of_kind(Rule::definition));
    if definitions.is_empty() {
        let help = "add a route such as `(0,0) EAST $1 NORTH`";
        return Err(error(source, &own[0], "there is no route and no operation").help(help));
    }
    let built = operations::build(source, network, &definitions)?;
    kernel.ii = ii.unwrap_or(built.implied_ii);
    kernel.positions = built.operations.iter().map(|op| op.id).zip(0..).collect();
    kernel.operations = built.operations;
    Ok(expectations)
}
