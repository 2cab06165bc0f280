//! Words what went wrong in a run.

use super::engine::{Ending, Engine, Wait};
use super::memory::Actor;
use super::step::{Loaded, Step};
use super::values::{Contents, Typed};
use super::watcher::Firing;
use super::{Job, Outcome};
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::{counted, joined};
use crate::model::bindings::{BoundArray, Expected, Number};
use crate::model::kernel::Kernel;
use crate::model::program::{Colour, Operand};

pub const SEE_CHECK: &str =
    "`check` tells where each operand comes from, and `--trace` lists every firing";
pub const MEMORY_ORDER: &str = "the mapper ignores dependences through memory: carry the value in a variable, or map with a larger II";

/// An error at the operation that an instruction stands for, or else at the unit.
pub fn about(kernel: &Kernel, step: &Step, message: String) -> Diagnostic {
    let op = step.op.or_else(|| kernel.operation(step.instruction.origin?));
    let mut finding = kernel.error_at(op.map_or(kernel.span, |op| op.span), message);
    finding.details.instruction = Some(step.instruction.culprit());
    finding
}

/// `ADD 12 on tile (1,2)`.
fn name(step: &Step) -> String {
    format!("{} {} on tile {}", step.instruction.opcode, step.instruction.id, step.instruction.tile)
}

/// `$0 = 4, #1 -> EAST = 5`.
pub fn describe_values(firing: &Firing) -> String {
    let instruction = firing.step.instruction;
    let source = |(operand, value): (&Operand, &Typed)| match operand.place() {
        Some(_) => format!("{operand} = {value}"),
        None => operand.to_string(),
    };
    let sources = joined(instruction.sources.iter().zip(firing.sources).map(source), ", ");
    let result =
        |operand: &Operand| format!("{operand} = {}", firing.results[operand.result as usize]);
    match joined(instruction.destinations.iter().map(result), ", ") {
        results if results.is_empty() => sources,
        results => format!("{sources} -> {results}"),
    }
}

pub fn describe_firing(firing: &Firing) -> String {
    format!("{}: {}", name(firing.step), describe_values(firing))
}

/// What kept a program from returning in good order.
pub fn of_ending(job: &Job, engine: &Engine, ending: &Ending) -> Vec<Diagnostic> {
    let fault = |Actor { index, iteration }, predicate: &str, address: Option<i64>| {
        let step = &engine.loaded.steps[index];
        let finding = about(
            job.kernel,
            step,
            format!("in iteration {iteration}, {} {predicate}", name(step)),
        );
        let nearest = address.and_then(|address| engine.ram.nearest(address));
        nearest.into_iter().fold(finding, Diagnostic::note).help(SEE_CHECK)
    };
    let stray = engine.ram.stray.map(|(actor, address)| {
        fault(actor, &format!("touches word {address}, outside every array"), Some(address))
    });
    let last = match ending {
        Ending::Returned | Ending::Interrupted => None,
        Ending::Crashed(actor, predicate, address) => {
            Some(fault(*actor, predicate, *address).label(format!("at cycle {}", engine.cycle)))
        }
        Ending::Deadlocked(waits) => Some(deadlock(job.kernel, engine, waits)),
        Ending::OutOfCycles => Some(out_of_cycles(job, "program")),
    };
    stray.into_iter().chain(last).collect()
}

pub fn out_of_cycles(job: &Job, what: &str) -> Diagnostic {
    let message =
        format!("the {what} does not return within the limit of {} cycles", job.max_cycles);
    let help = "see that the data lets the loop end, or raise `--max-cycles`";
    job.kernel.error_at(job.kernel.span, message).help(help)
}

fn deadlock(kernel: &Kernel, engine: &Engine, waits: &[Wait]) -> Diagnostic {
    let Loaded { steps, links, .. } = engine.loaded;
    let describe = |wait: &Wait| {
        let link = &links[wait.link];
        let colour = if link.colour == Colour::Red {
            String::new()
        } else {
            format!(" ({})", link.colour.name())
        };
        let what = match (wait.is_for_room, wait.peer) {
            (true, Some(peer)) => {
                format!("room on {}{colour}, which tile {peer} must make", link.port.opposite())
            }
            (true, None) => format!(
                "room on {}{colour}, which tile {} never reads",
                link.port.opposite(),
                link.to
            ),
            (false, Some(peer)) => format!("a word on {}{colour} from tile {peer}", link.port),
            (false, None) => format!("a word on {}{colour}, which no tile sends", link.port),
        };
        format!(
            "{}, in iteration {}, waits for {what}",
            name(&steps[wait.step]),
            engine.fired[wait.step]
        )
    };
    let Some(last) = waits.last() else {
        return kernel.error_at(kernel.span, "deadlock: the program has no instructions");
    };
    // The tiles before a circle only wait for it.
    let is_awaited = |wait: &Wait| Some(steps[wait.step].instruction.tile) == last.peer;
    let root = waits.iter().position(is_awaited).unwrap_or(waits.len() - 1);
    let finding =
        about(kernel, &steps[waits[root].step], format!("deadlock: {}", describe(&waits[root])));
    let behind = waits[..root].iter().rev().map(|wait| format!("so {}", describe(wait)));
    waits[root + 1..]
        .iter()
        .map(describe)
        .chain(behind)
        .fold(finding, Diagnostic::note)
        .help(SEE_CHECK)
}

fn show(returned: Option<Typed>) -> String {
    returned.map_or("nothing".into(), |value| value.to_string())
}

/// How the program's results differ from the kernel's, and the first word that does, with its address.
pub fn differences(
    job: &Job,
    ours: &Outcome,
    returned: Option<Typed>,
    theirs: &Contents,
) -> (Vec<String>, Option<(usize, i64)>) {
    let mut notes = Vec::new();
    let agrees = match (ours.returned, returned) {
        (Some(ours), Some(theirs)) => ours.agrees_with(theirs),
        (ours, theirs) => ours.is_none() && theirs.is_none(),
    };
    if !agrees {
        notes.push(format!(
            "the program returns {}, and the kernel {}",
            show(ours.returned),
            show(returned)
        ));
    }
    let mut first_word = None;
    for (((array, ours), (_, wanted)), (_, start)) in
        ours.contents.arrays().zip(theirs.arrays()).zip(theirs.starts())
    {
        let mut wrong =
            ours.zip(wanted).enumerate().filter(|(_, (ours, theirs))| !ours.agrees_with(*theirs));
        let Some((element, (ours, theirs))) = wrong.next() else { continue };
        first_word
            .get_or_insert((start + element, job.bindings.extent(array).start + element as i64));
        notes.push(format!(
            "{}[{element}] ends as {ours}, and in the kernel as {theirs}{}",
            array.name,
            more(wrong.count())
        ));
    }
    (notes, first_word)
}

fn more(elements: usize) -> String {
    if elements == 0 {
        String::new()
    } else {
        format!("; so with {}", counted(elements, "more element"))
    }
}

/// How a run's results differ from those in a file. One that was cut short has none.
pub fn unexpected(outcome: &Outcome, expected: &Expected) -> Vec<Diagnostic> {
    if !outcome.has_returned {
        return Vec::new();
    }
    let error = |span, message| Diagnostic::error(message).at(&expected.file, span);
    let returned = expected.returned.and_then(|(wanted, span)| {
        let agrees = match (outcome.returned, wanted) {
            (Some(actual), Some(wanted)) => actual.is(wanted),
            (actual, wanted) => actual.is_none() && wanted.is_none(),
        };
        let wanted = wanted.as_ref().map_or("nothing".into(), Number::to_string);
        (!agrees).then(|| {
            error(
                span,
                format!("the program returns {}, but {wanted} is expected", show(outcome.returned)),
            )
        })
    });
    let arrays = expected.arrays.iter().filter_map(|wanted| {
        let BoundArray { name, span, length, .. } = wanted;
        let Some((array, elements)) =
            outcome.contents.arrays().find(|(array, _)| array.name == *name)
        else {
            return Some(error(
                *span,
                format!("`{name}` is expected, but no array is bound to it"),
            ));
        };
        if array.length != *length {
            let own = counted(array.length, "element");
            return Some(error(
                *span,
                format!("`{name}` has {own}, but the expected number is {length}"),
            ));
        }
        let mut wrong =
            elements.enumerate().filter(|&(element, actual)| !actual.is(wanted.number(element)));
        let (element, actual) = wrong.next()?;
        let message = format!(
            "{name}[{element}] ends as {actual}, but {} is expected{}",
            wanted.number(element),
            more(wrong.count())
        );
        Some(error(wanted.numbers.get(element).map_or(*span, |&(_, span)| span), message))
    });
    returned.into_iter().chain(arrays).collect()
}
