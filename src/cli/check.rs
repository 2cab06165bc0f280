//! `tilerules check`.

use super::args::Check;
use super::setup::Setup;
use super::verdict::{self, Verdict};
use super::{Failure, console};
use crate::base::wording::counted;
use crate::read::mlir;

pub fn run(Check { input, program, format }: &Check) -> Result<(), Failure> {
    let verdicts = Setup::new(&input.loading).and_then(|setup| {
        setup.with_units(input, program.as_deref(), mlir::read, |units| {
            let each = units.iter().map(|unit| Verdict::of(unit, &mut setup.driver.run(unit)));
            Ok([Verdict::of_input(units.architecture.warnings())].into_iter().chain(each).collect())
        })
    });
    let subject =
        if input.path.is_some() { "the check" } else { "without a kernel, the check of its form" };
    verdict::conclude(verdicts, *format, |verdict, _| {
        console::print(&format!("{}: {subject} {}\n", verdict.description, in_words(verdict)))
    })
}

fn in_words(verdict: &Verdict) -> String {
    if verdict.errors() > 0 {
        return format!("fails, with {}", counted(verdict.errors(), "error"));
    }
    let tested = (verdict.tested > 0)
        .then(|| format!("{} tested", counted(verdict.tested, "rewritten operation")));
    let warnings =
        (!verdict.findings.is_empty()).then(|| counted(verdict.findings.len(), "warning"));
    match Vec::from_iter(tested.into_iter().chain(warnings)).join(" and ") {
        nothing if nothing.is_empty() => "holds".into(),
        remarks => format!("holds, with {remarks}"),
    }
}
