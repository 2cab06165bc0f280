//! Applies the edits that the rules derive, in a fixed sequence of passes.
//!
//! Each pass asks the rules about the program as the last one left it. The rules say what must
//! change; this module searches for cycles, registers and an orientation. It knows no machine,
//! and nothing here is trusted: the proof and the limits judge the result.

mod allocate;
mod draft;
mod finish;
mod forms;
mod omit;
mod orient;
mod repair;
mod rounds;
mod schedule;
mod select;
mod solver;
mod stage;
#[cfg(test)]
mod tests;
mod unfuse;

pub use repair::Repair;

use crate::analysis::flow::Flow;
use crate::base::diagnostic::Diagnostic;
use crate::engine::{Row, Session};
use crate::model::program::Program;
use draft::Draft;
use finish::Finishing;
use repair::Log;

/// `flow` is what `program` is meant to do. If fused operations are taken apart, the session's
/// kernel becomes the unfused one.
pub fn lower(
    session: &mut Session,
    mut program: Program,
    mut flow: Flow,
) -> Result<(Program, Vec<Repair>), Diagnostic> {
    let mut log = Log::default();
    let [omitted, causes] =
        session.look_at_own(&program, Some(&flow)).rows(["omitted", "unfused"])?;
    omit::omit(&mut program, &mut flow, &omitted, &mut log)?;
    let mut draft = Draft::new(session.context.kernel, program, flow);
    if let Some(cause) = causes.first()
        && let Some(kernel) = session.context.kernel.unfused()
    {
        unfuse::unfuse(&mut draft, &mut log, cause, &session.context, kernel);
        session.replace_kernel(kernel);
    }

    let view = &mut session.look_at_own(&draft.program, Some(&draft.flow));
    for replacement in select::choose(view, &draft)? {
        select::apply(&mut draft, &mut log, replacement)?;
    }

    let (Draft { mut program, .. }, mut log) = rounds::stage_and_allocate(session, draft, log)?;
    program.sort();

    let [renamed] = session.look_at_own(&program, None).rows(["renamed"])?;
    Finishing::new(&mut program, &mut log).rename(&renamed)?;
    let [barred] = listed_edits(session, &program, ["barred"])?;
    orient::orient(&mut program, session.context.array, &barred, &mut log);

    let edits = ["respelt", "coloured", "listed_before", "merged"];
    let [respelt, coloured, listed_before, merged] = listed_edits(session, &program, edits)?;
    let flow = if coloured.is_empty() { Flow::default() } else { Flow::of(&program) };
    let mut finishing = Finishing::new(&mut program, &mut log);
    finishing.colour(&coloured, &flow)?;
    finishing.respell(&respelt)?;
    finishing.reorder(&listed_before)?;
    finishing.merge(&merged)?;
    Ok((program, log.0))
}

/// Edits of a sorted program, in the order of their instructions. The rules may have derived them
/// before it was sorted.
fn listed_edits<const N: usize>(
    session: &mut Session,
    program: &Program,
    names: [&str; N],
) -> Result<[Vec<Row>; N], Diagnostic> {
    let mut edits = session.look_at_own(program, None).rows(names)?;
    let indices = finish::indices(program);
    edits.iter_mut().for_each(|rows| rows.sort_by_key(|row| indices.get(&row.get(0))));
    Ok(edits)
}
