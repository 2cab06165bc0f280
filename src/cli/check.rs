//! `tilerules check`.

use serde_json::{Value, json};

use super::args::{Check, ReportFormat};
use super::input::{self, Setup};
use super::{Failure, console, generate, report};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::wording::counted;
use crate::driver::Outcome;
use crate::model::array::Array;
use crate::read::mlir;

/// The findings on one unit or, without a name, on the input as a whole.
struct Verdict {
    unit: Option<String>,
    description: String,
    findings: Vec<Diagnostic>,
}

pub fn run(arguments: &Check) -> Result<(), Failure> {
    let verdicts = match verdicts(arguments) {
        // A script that asks for JSON gets it whatever fails.
        Err(failure) if arguments.format == ReportFormat::Json => {
            let findings = failure.diagnostics().to_vec();
            let verdict = Verdict { unit: None, description: String::new(), findings };
            console::print(&format!("{:#}\n", as_json(false, &[verdict])))?;
            return Err(if matches!(failure, Failure::Usage(_)) {
                failure
            } else {
                Failure::Reported
            });
        }
        other => other?,
    };
    let holds = verdicts.iter().all(|verdict| verdict.errors() == 0);
    match arguments.format {
        ReportFormat::Json => console::print(&format!("{:#}\n", as_json(holds, &verdicts)))?,
        ReportFormat::Text => verdicts.iter().try_for_each(Verdict::print)?,
    }
    if holds { Ok(()) } else { Err(Failure::Reported) }
}

fn verdicts(Check { input, program, consumer, .. }: &Check) -> Result<Vec<Verdict>, Failure> {
    let setup = Setup::new(&input.loading)?;
    let kernels = mlir::read(&input::read(&input.path)?)?;
    let (selected, foreign) = setup.select_with_program(&kernels, program.as_deref())?;
    input::refuse_unused_bindings(consumer, input::names_in(&selected))?;
    let architecture = setup.architecture(&input.path)?;
    let pipeline = setup.pipeline(&input.path, consumer)?;
    let warnings = architecture.warnings().to_vec();
    let mut verdicts = vec![Verdict { unit: None, description: String::new(), findings: warnings }];
    for kernel in selected {
        let array = Array::new(&architecture, kernel);
        let describe = |program| generate::describe(kernel, &array, program);
        let (description, findings) = match &foreign {
            Some(program) => (describe(program), pipeline.check(kernel, &array, program)),
            None => match pipeline.generate(kernel, &array) {
                Ok(Outcome { program, diagnostics }) => {
                    (generate::describe(kernel, &array, &program), diagnostics)
                }
                Err(Error(faults)) => {
                    (format!("{}: {}, no program", kernel.name, array.describe()), faults)
                }
            },
        };
        verdicts.push(Verdict { unit: Some(kernel.name.clone()), description, findings });
    }
    Ok(verdicts)
}

impl Verdict {
    fn errors(&self) -> usize {
        self.findings.iter().filter(|finding| finding.is_error()).count()
    }

    fn print(&self) -> Result<(), Failure> {
        console::report(&self.findings);
        let verdict = match (self.errors(), self.findings.len()) {
            _ if self.unit.is_none() => return Ok(()),
            (0, 0) => "the check holds".into(),
            (0, warnings) => format!("the check holds, with {}", counted(warnings, "warning")),
            (errors, _) => format!("the check fails, with {}", counted(errors, "error")),
        };
        console::print(&format!("{}: {verdict}\n", self.description))
    }
}

fn as_json(holds: bool, verdicts: &[Verdict]) -> Value {
    let units = verdicts
        .iter()
        .filter_map(|it| Some(json!({ "unit": it.unit.as_ref()?, "ok": it.errors() == 0 })));
    let findings = verdicts.iter().flat_map(|verdict| {
        verdict.findings.iter().map(|finding| report::finding(verdict.unit.as_deref(), finding))
    });
    json!({ "ok": holds, "units": units.collect::<Value>(), "findings": findings.collect::<Value>() })
}
