//! What goes wrong on a machine that writes a register as soon as its instruction fires.

use super::CheckInput;
use super::trace::{Origin, Tracer, stated_latency};
use crate::analysis::reaching_defs::ReachingDefs;
use crate::model::program::Program;

/// The sources, as an instruction's index and a position, that then get another value.
///
/// The latencies are the kernel's if there is one, and otherwise those that the program states.
pub fn latency_hazards(program: &Program, subject: Option<&CheckInput>) -> Vec<(usize, usize)> {
    let delay = |index| match subject {
        Some(subject) => subject.latency(index) - 1,
        None => stated_latency(program, index) - 1,
    };
    let indices = 0..program.instructions.len();
    if indices.clone().all(|index| delay(index) == 0) {
        return Vec::new();
    }
    let [patient, hasty] = [false, true].map(|is_hasty| {
        let reaching_defs = ReachingDefs::new(program, |index, _, place| {
            if is_hasty && place.is_storage() { 0 } else { delay(index) }
        });
        Tracer::new(program, subject, reaching_defs)
    });
    let readers = indices.filter(|&index| patient.carried(index).is_none());
    let changed = readers.flat_map(|index| patient.reads(index)).filter(|&(_, read)| {
        let origin = patient.steady(read).origin;
        matches!(origin, Origin::Result { .. }) && hasty.steady(read).origin != origin
    });
    changed.map(|(position, read)| (read.instruction, position)).collect()
}
