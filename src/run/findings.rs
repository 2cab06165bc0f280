//! Words what went wrong in a run.

use super::Job;
use super::engine::{Ending, Engine, Wait};
use super::hazards::{Hazard, Kind, Request};
use super::memory::Actor;
use super::step::{Loaded, Step};
use super::values::{Contents, Typed};
use super::watcher::Firing;
use crate::base::diagnostic::Diagnostic;
use crate::base::wording::{counted, joined};

use crate::model::kernel::Kernel;
use crate::model::program::{Colour, Operand};

pub const SEE_CHECK: &str =
    "`check` tells where each operand comes from, and `--trace` lists every firing";
pub const MEMORY_ORDER: &str = "the mapper ignores dependences through memory: carry the value in a variable, or map with a larger II";

/// An error at the operation that an instruction stands for, or else at the unit.
pub fn about(kernel: &Kernel, step: &Step, message: String) -> Diagnostic {
    let op = step.op.or_else(|| kernel.operation(step.instruction.origin?));
    let mut finding = kernel.error_at(op.map_or(kernel.span, |op| op.span), message);
    finding.details.instruction = Some(step.instruction.inst_ref());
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
    let hazard = engine.ram.hazard().map(|hazard| memory_hazard(job.kernel, engine, hazard));
    stray.into_iter().chain(hazard).chain(last).collect()
}

fn memory_hazard(kernel: &Kernel, engine: &Engine, hazard: Hazard) -> Diagnostic {
    let Hazard { kind, earlier, later } = hazard;
    let step = |request: Request| &engine.loaded.steps[request.actor.index];
    let verb = |request: Request| if request.is_store { "stores" } else { "loads" };
    let other = format!("{}, in iteration {},", name(step(earlier)), earlier.actor.iteration);
    let (conflict, help) = match kind {
        Kind::SeparateCopies => (
            format!("but {other} has stored it in its own tile's memory"),
            "each tile has its own copy of that word: put both accesses on one tile",
        ),
        Kind::SameCycle => (
            format!("in the same cycle as {other} {} it", verb(earlier)),
            "either may come first: the program must make one wait for the other",
        ),
        Kind::NotLanded { .. } => (
            format!("before {other} is sure to have written it"),
            "the program must leave the store time to land",
        ),
    };
    let message = format!(
        "in iteration {}, {} {} {}, {conflict}",
        later.actor.iteration,
        name(step(later)),
        verb(later),
        engine.ram.describe(later.address)
    );
    let finding = about(kernel, step(later), message).label(format!("at cycle {}", later.cycle));
    match kind {
        Kind::NotLanded { lands } => finding.note(format!(
            "that store fires at cycle {}, and may land as late as cycle {lands}",
            earlier.cycle
        )),
        Kind::SeparateCopies | Kind::SameCycle => finding,
    }
    .help(help)
}

pub fn unknown_opcode(kernel: &Kernel, step: &Step) -> Diagnostic {
    about(kernel, step, format!("{} has an opcode whose meaning is not known", name(step)))
        .help("state what it computes with `offers(OPCODE, MEANING);` in a rule file")
}

pub fn out_of_cycles(job: &Job, what: &str) -> Diagnostic {
    let message =
        format!("the {what} does not return within the limit of {} cycles", job.max_cycles);
    let help = if job.program.instructions.iter().any(|it| it.opcode.starts_with("RETURN"))
        || job.kernel.has_return()
    {
        "see that the data lets the loop end, or raise `--max-cycles`"
    } else {
        "it has no return: give it one, or watch its first cycles with `--trace --max-cycles 20`"
    };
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

pub fn show(returned: Option<Typed>) -> String {
    returned.map_or("nothing".into(), |value| value.to_string())
}

/// What a run of the source, the kernel or the program leaves.
#[derive(Clone, Copy)]
pub struct Results<'a> {
    pub of: &'static str,
    pub returned: Option<Typed>,
    pub contents: &'a Contents<'a>,
}

#[derive(Default)]
pub struct Differences {
    /// Empty if the results agree.
    pub notes: Vec<String>,
    /// The first word that differs: its position among the contents, and its address.
    pub first_word: Option<(usize, i64)>,
}

pub fn differences(ours: Results, theirs: Results, tolerance: f64) -> Differences {
    let (mut found, other) = (Differences::default(), theirs.of);
    let agrees = match (ours.returned, theirs.returned) {
        (Some(ours), Some(theirs)) => ours.is_close_to(theirs, tolerance),
        (ours, theirs) => ours.is_none() && theirs.is_none(),
    };
    if !agrees {
        let [own, wanted] = [ours.returned, theirs.returned].map(show);
        found.notes.push(format!("the {} returns {own}, and the {other} {wanted}", ours.of));
    }
    let arrays = ours.contents.arrays().zip(theirs.contents.arrays()).zip(theirs.contents.starts());
    for (((array, own), (_, wanted)), (_, start)) in arrays {
        let pairs = own.zip(wanted).enumerate();
        let mut wrong = pairs.filter(|(_, (own, wanted))| !own.is_close_to(*wanted, tolerance));
        let Some((element, (own, wanted))) = wrong.next() else { continue };
        let address = ours.contents.bindings.extent(array).start + element as i64;
        found.first_word.get_or_insert((start + element, address));
        found.notes.push(format!(
            "{}[{element}] ends as {own}, and in the {other} as {wanted}{}",
            array.name,
            more(wrong.count())
        ));
    }
    found
}

pub fn more(elements: usize) -> String {
    if elements == 0 {
        String::new()
    } else {
        format!(" (and likewise {})", counted(elements, "more element"))
    }
}
