//! The back end: it takes Neura's mapping and returns one that the machine can run.
//!
//! ```text
//! import ─▶ legalize ─▶ select ─▶ place ─▶ route ─▶ schedule ─▶ allocate ─▶ emit ─▶ finish
//!                                   ▲                                         │
//!                                   └──── stage, and learn constraints ◀── rules
//! ```
//!
//! [`place`] gives an operation its tile, [`route`] gives a value its links, [`schedule`] gives
//! both their cycles, and [`allocate`] gives a value its register. [`memory`] adds what
//! keeps the accesses in order. [`search`] repeats those until
//! the rules ask for nothing more, at the least II that it can find. The rules always judge a real
//! program: [`emit`] puts the mapping through the same routing rules as Neura's.
//!
//! Invariant: where the rules ask for nothing, the program comes back untouched.
//!
//! It knows no machine, and nothing here is trusted: the verifier and the limits judge the result.

mod allocate;
mod constraints;
mod definitions;
mod emit;
mod expand;
mod finish;
mod import;
mod legalize;
mod mapping;
mod memory;
mod network;
mod place;
mod repair;
mod route;
mod schedule;
mod search;
mod select;
mod stage;
mod unmet;

pub use expand::expansion;
pub use repair::Repair;
pub use unmet::unmet;

use crate::analysis::dependence::Kind;
use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::engine::{Context, Row, Session, rows};
use crate::model::program::Program;
use crate::route::Routed;
use mapping::Mapping;
use network::Network;

pub struct Compiled {
    /// The final mapping, as the routing rules make it into instructions.
    pub routed: Routed,
    /// That program, after the finishing edits.
    pub program: Program,
    pub repairs: Vec<Repair>,
    pub warnings: Vec<Diagnostic>,
}

impl Compiled {
    pub fn untouched(mapped: &Routed) -> Self {
        let (repairs, warnings) = Default::default();
        Self { routed: mapped.clone(), program: mapped.program.clone(), repairs, warnings }
    }
}

/// `mapped` is Neura's mapping. Afterwards, the session has the routes of the final one and, if
/// operations were taken apart, the kernel that has their parts.
pub fn compile(session: &mut Session, mapped: &Routed) -> Result<Compiled, Error> {
    let disorder = disorder(&session.context, &mapped.program);
    if !session.rules.is_custom()
        && disorder.is_none()
        && mapped.relations.live_longer_than_ii.is_empty()
    {
        return Ok(Compiled::untouched(mapped));
    }
    let remapped = remap(session, mapped)?;
    let (routed, mut repairs) = remapped.unwrap_or_else(|| (mapped.clone(), Vec::new()));
    let program = finish::finish(session, routed.program.clone(), &mut repairs)?;
    for row in session.look_at_own(&program).rows::<rows::ReportedAs>()? {
        let mended = repairs.iter_mut().filter(|it| it.limit.as_ref() == Some(&row.shared));
        mended.for_each(|repair| repair.limit = Some(row.code.clone()));
    }
    let warnings = disorder.filter(|_| !program.machine.is_target).map(|warning| {
        let mapped_ii = mapped.program.ii;
        warning.label(format!(
            "so the kernel is scheduled again, at II {} (mapped at {mapped_ii})",
            program.ii
        ))
    });
    Ok(Compiled { routed, program, repairs, warnings: Vec::from_iter(warnings) })
}

/// The warning that Neura's schedule breaks a dependence through memory, if it does.
fn disorder(context: &Context, program: &Program) -> Option<Diagnostic> {
    let (kernel, unproved) = (context.kernel, memory::unproved(context, program));
    let dependence = unproved.iter().map(|it| it.dependence).find(|it| it.kind != Kind::Return)?;
    let (first, second) =
        (kernel.operation(dependence.first)?, kernel.operation(dependence.second)?);
    let message =
        format!("as mapped, {} may overtake {}", kernel.describe(second), kernel.describe(first));
    let warning = kernel.error_at(second.span, message).into_warning().note(dependence.in_words());
    Some(warning.help("if the two never meet, pass `--allow ORDER` to keep the mapping"))
}

/// `None` if Neura's mapping stands.
fn remap(session: &mut Session, mapped: &Routed) -> Result<Option<(Routed, Vec<Repair>)>, Error> {
    // Importing leaves out the second write of a value. Other omissions are finishing edits.
    let mut spare: Vec<Row<rows::Omitted>> = session.look_at_own(&mapped.program).rows()?;
    spare.retain(|row| row.reason.mends().is_some());
    let network = &Network::new(&session.context, &mapped.relations);
    let Some(mut mapping) = import::import(&session.context, network, mapped, &spare) else {
        return Ok(None);
    };

    let is_legalized = legalize::legalize(session, &mapped.program, &mut mapping)?;
    let program = if is_legalized {
        &search::first_fit(session, network, mapping.clone())?
    } else {
        &mapped.program
    };
    let is_rewritten = select::select(&mut session.look_at_own(program), &mut mapping)?;

    memory::add_orders(&session.context, &mut mapping);

    let is_changed = is_legalized || is_rewritten || !spare.is_empty();
    if !is_changed && is_legal(session, &mapped.program, &mapping)? {
        return Ok(None);
    }

    if mapping.orders.len() > bounds::DEPENDENCES {
        let (count, kernel) = (mapping.orders.len(), session.context.kernel);
        let message = format!(
            "{count} pairs of accesses may meet in memory, and at most {} can be ordered",
            bounds::DEPENDENCES
        );
        let help = "split the kernel or, if they never meet, pass `--allow ORDER,RETURN`";
        return Err(kernel.error_at(kernel.span, message).help(help).into());
    }
    let mapping = search::least_ii(session, network, mapping)?;
    let mut repairs = Vec::from_iter(spare.iter().map(finish::omission));
    repairs.extend(repair::of_mapping(&mapping));
    Ok(Some((emit::emit(session, &mapping)?.routed, repairs)))
}

/// Whether `mapping`, which gives `program`, needs none of the passes.
fn is_legal(session: &mut Session, program: &Program, mapping: &Mapping) -> Result<bool, Error> {
    let context = &session.context;
    if !schedule::is_settled(mapping)
        || !allocate::has_its_registers(context, mapping)
        || !memory::unproved(context, program).is_empty()
        || !memory::gatherings(context, mapping)[0].is_met_by(mapping)
    {
        return Ok(false);
    }
    let view = &mut session.look_at_own(program);
    Ok(unmet::all_are_met(view)? && stage::Requests::read(view)?.is_empty())
}
