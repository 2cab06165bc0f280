//! What `generate` and `check` say of each unit, in words or as JSON.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::args::ReportFormat;
use super::{Failure, console, report};
use crate::Unit;
use crate::backend::Repair;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::wording::counted;
use crate::pipeline::Outcome;

/// The findings on one unit or, without a name, on the input as a whole.
#[derive(Default)]
pub struct Verdict {
    pub unit: Option<String>,
    /// `dot: 4x4 mesh (architecture.yaml), II 5, 9 tiles, 24 instructions`.
    pub description: String,
    pub findings: Vec<Diagnostic>,
    pub ii: Option<i64>,
    pub mapped_ii: Option<i64>,
    pub repairs: Vec<Repair>,
    pub tested: usize,
    pub is_right_on_data: Option<bool>,
    pub needs_shared_memory: bool,
}

impl Verdict {
    pub fn of_input(findings: &[Diagnostic]) -> Self {
        Self { findings: findings.to_vec(), ..Self::default() }
    }

    pub fn of(unit: Unit, outcome: &mut Outcome) -> Self {
        let (kernel, array) = (unit.parts.kernel, unit.parts.array);
        let (repaired, needs_shared_memory) =
            (repaired(&outcome.repairs), outcome.needs_shared_memory());
        let sizes = outcome.program.as_ref().map_or("no program".into(), |program| {
            let was = if program.ii == kernel.ii || kernel.is_absent() {
                String::new()
            } else {
                format!(" (mapped at {})", kernel.ii)
            };
            let repaired =
                if repaired == 0 { String::new() } else { format!(", {repaired} repaired") };
            let [tiles, instructions] = [
                counted(program.tile_count(), "tile"),
                counted(program.instruction_count(), "instruction"),
            ];
            let memory = if needs_shared_memory { ", needs shared memory" } else { "" };
            let data =
                if outcome.is_right_on_data == Some(true) { ", checked on its data" } else { "" };
            format!("II {}{was}, {tiles}, {instructions}{repaired}{memory}{data}", program.ii)
        });
        Self {
            unit: Some(kernel.name.clone()),
            description: format!("{}: {}, {sizes}", kernel.name, array.describe()),
            findings: std::mem::take(&mut outcome.diagnostics),
            ii: outcome.program.as_ref().map(|program| program.ii),
            mapped_ii: (!kernel.is_absent()).then_some(kernel.ii),
            repairs: std::mem::take(&mut outcome.repairs),
            tested: outcome.tested,
            is_right_on_data: outcome.is_right_on_data,
            needs_shared_memory,
        }
    }

    pub fn data(&self) -> Option<&'static str> {
        self.is_right_on_data.map(|is_right| if is_right { "right" } else { "wrong" })
    }

    pub fn errors(&self) -> usize {
        self.findings.iter().filter(|finding| finding.is_error()).count()
    }

    /// Prints the line that `check` has for a unit.
    pub fn summarise(&self, has_kernel: bool) -> Result<(), Failure> {
        let subject =
            if has_kernel { "the check" } else { "without a kernel, the check of its form" };
        console::print(&format!("{}: {subject} {}\n", self.description, self.in_words()))
    }

    fn in_words(&self) -> String {
        if self.errors() > 0 {
            return format!("fails, with {}", counted(self.errors(), "error"));
        }
        let tested = (self.tested > 0)
            .then(|| format!("{} tested", counted(self.tested, "rewritten operation")));
        let warnings = self.findings.iter().filter(|it| it.severity == Severity::Warning).count();
        let warnings = (warnings > 0).then(|| counted(warnings, "warning"));
        match Vec::from_iter(tested.into_iter().chain(warnings)).join(" and ") {
            nothing if nothing.is_empty() => "holds".into(),
            remarks => format!("holds, with {remarks}"),
        }
    }

    pub fn repairs_as_json(&self) -> Value {
        let entry = |repair: &Repair| json!({ "instruction": repair.instruction, "limit": repair.limit, "action": repair.action, "rules": repair.rules });
        self.repairs.iter().map(entry).collect()
    }
}

/// How many instructions have a repair.
pub fn repaired(repairs: &[Repair]) -> usize {
    BTreeSet::from_iter(repairs.iter().map(|repair| repair.instruction)).len()
}

/// Prints the verdicts, with `summary` for each unit's line, and fails if any has an error.
pub fn conclude(
    verdicts: Result<Vec<Verdict>, Failure>,
    format: ReportFormat,
    mut summary: impl FnMut(&Verdict, bool) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (verdicts, failure) = match verdicts {
        Ok(verdicts) => (verdicts, Failure::Reported),
        // A script that asks for JSON gets it whatever fails.
        Err(failure) if format == ReportFormat::Json => {
            let verdicts = vec![Verdict::of_input(failure.diagnostics())];
            (
                verdicts,
                if matches!(failure, Failure::Usage(_)) { failure } else { Failure::Reported },
            )
        }
        Err(failure) => return Err(failure),
    };
    let holds = verdicts.iter().all(|verdict| verdict.errors() == 0);
    if format == ReportFormat::Json {
        console::print(&format!("{:#}\n", as_json(holds, &verdicts)))?;
    } else {
        for verdict in &verdicts {
            console::report(&verdict.findings);
            verdict.unit.as_ref().map_or(Ok(()), |_| summary(verdict, holds))?;
        }
    }
    if holds { Ok(()) } else { Err(failure) }
}

pub fn as_json(holds: bool, verdicts: &[Verdict]) -> Value {
    let units = verdicts.iter().filter_map(|verdict| {
        Some(json!({
            "unit": verdict.unit.as_ref()?,
            "ok": verdict.errors() == 0,
            "ii": verdict.ii,
            "mapped_ii": verdict.mapped_ii,
            "tested": verdict.tested,
            "data": verdict.data(),
            "needs_shared_memory": verdict.needs_shared_memory,
            "repairs": verdict.repairs_as_json(),
        }))
    });
    let findings = verdicts.iter().flat_map(|verdict| {
        verdict.findings.iter().map(|finding| report::finding(verdict.unit.as_deref(), finding))
    });
    json!({ "ok": holds, "units": units.collect::<Value>(), "findings": findings.collect::<Value>() })
}
