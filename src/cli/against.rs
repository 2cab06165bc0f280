//! `tilerules check --against`.

use std::path::Path;

use serde_json::{Value, json};

use super::args::{Check, ReportFormat};
use super::verdict::{self, Verdict};
use super::{Failure, console, report, setup};
use crate::api::reading;
use crate::base::diagnostic::InstRef;
use crate::base::wording::{counted, printable};
use crate::inspect::difference::{self, Difference};
use crate::model::program::Program;
use crate::read::mlir;

/// Beyond these, the text only counts them.
const MOST_LISTED: usize = 200;

/// The verdicts on the first program, and its differences from the second if there is a first.
type Compared = (Vec<Verdict>, Option<Vec<Difference>>);

pub fn run(arguments: &Check, against: &Path) -> Result<(), Failure> {
    let (verdicts, differences) = match compare(arguments, against) {
        Ok(compared) => compared,
        Err(failure) => return verdict::conclude(Err(failure), arguments.format, |_, _| Ok(())),
    };
    let is_same = differences.as_ref().is_some_and(Vec::is_empty);
    let is_ok = is_same && verdicts.iter().all(|verdict| verdict.errors() == 0);
    if arguments.format == ReportFormat::Json {
        let mut document = verdict::as_json(is_ok, &verdicts);
        document["differences"] =
            differences.map(|all| Value::from_iter(all.iter().map(as_json))).into();
        console::print(&format!("{document:#}\n"))?;
    } else {
        for verdict in &verdicts {
            console::report(&verdict.findings);
            verdict.unit.as_ref().map_or(Ok(()), |_| verdict.summarise(true))?;
        }
        let first = arguments.program.as_deref().unwrap_or(Path::new("the generated program"));
        let names = [first, against].map(|path| path.display().to_string());
        differences.map_or(Ok(()), |differences| console::print(&as_text(&differences, &names)))?;
    }
    if is_ok { Ok(()) } else { Err(Failure::Reported) }
}

/// With a kernel, the first program is also checked.
fn compare(Check { input, program, .. }: &Check, against: &Path) -> Result<Compared, Failure> {
    let compiler = setup::compiler(&input.loading)?;
    let input = setup::open(&compiler, input, program.as_deref(), mlir::read)?;
    let unit = input.only()?;
    let machine = || compiler.driver.rules.machine.clone();
    let second = Program::read(&reading::read(against)?)?;
    let second = second.for_machine(machine());
    if let Some(first) = unit.parts.given.filter(|_| unit.parts.kernel.is_absent()) {
        let first = first.for_machine(machine());
        return Ok((Vec::new(), Some(difference::between(&first, &second, unit.parts.bindings))));
    }
    let mut outcome = unit.compile();
    let differences = (outcome.program.as_ref())
        .map(|first| difference::between(first, &second, &outcome.bindings));
    Ok((vec![Verdict::of_input(&input.remarks), Verdict::of(unit, &mut outcome)], differences))
}

fn as_json(Difference { aspect, position, instructions, values }: &Difference) -> Value {
    let side = |side: usize| json!({ "instruction": instructions[side].as_ref().map(report::instruction), "value": values[side] });
    json!({ "kind": aspect, "source": position, "program": side(0), "against": side(1) })
}

fn as_text(differences: &[Difference], [first, second]: &[String; 2]) -> String {
    let line = |Difference { aspect, position, instructions, values }: &Difference| {
        let [ours, theirs] = values;
        let aspect = match (*aspect, position) {
            ("ii", _) => "II".into(),
            (_, Some(position)) => format!("source {position}"),
            (aspect, None) => aspect.into(),
        };
        let alone = |inst_ref: &InstRef, what: &str, file| match *inst_ref.opcode == *what {
            true => format!("{inst_ref}: only in {file}"),
            false => format!("{inst_ref}: {what}, only in {file}"),
        };
        let line = match instructions {
            [Some(inst_ref), None] => alone(inst_ref, ours, first),
            [None, Some(inst_ref)] => alone(inst_ref, theirs, second),
            [Some(inst_ref), _] => format!("{inst_ref}: {aspect} is {ours}, against {theirs}"),
            [None, None] => format!("{aspect} is {ours}, against {theirs}"),
        };
        format!("{}\n", printable(&line, &[]))
    };
    let mut text: String = differences.iter().take(MOST_LISTED).map(line).collect();
    if differences.len() > MOST_LISTED {
        text += &format!("{} more; `--format json` lists all\n", differences.len() - MOST_LISTED);
    }
    text + &match differences.len() {
        0 => format!("{first} and {second} mean the same\n"),
        count => format!("{first} against {second}: {}\n", counted(count, "difference")),
    }
}
