//! Finds the reads that depend on when, within its latency, an instruction writes a register.
//!
//! Reaching definitions are computed twice: with register writes in the last cycle of the latency,
//! and in the first. This is a property of the program. Whether it is a fault is for rules to say.

use super::CheckInput;
use super::trace::{Symbolic, Tracer, stated_latency};
use crate::analysis::reaching_defs::ReachingDefs;
use crate::model::program::Program;

/// The sources, as an instruction's index and a position, whose value differs between the two.
///
/// The latencies are the kernel's if there is one, and otherwise those that the program states.
pub fn latency_hazards(program: &Program, input: Option<&CheckInput>) -> Vec<(usize, usize)> {
    let delay = |index| match input {
        Some(input) => input.latency(index) - 1,
        None => stated_latency(program, index) - 1,
    };
    let indices = 0..program.instructions.len();
    if indices.clone().all(|index| delay(index) == 0) {
        return Vec::new();
    }
    let [late, early] = [false, true].map(|writes_early| {
        let reaching_defs = ReachingDefs::new(program, |index, _, place| {
            if writes_early && place.is_storage() { 0 } else { delay(index) }
        });
        Tracer::new(program, input, reaching_defs)
    });
    let readers = indices.filter(|&index| late.carried(index).is_none());
    let changed = readers.flat_map(|index| late.reads(index)).filter(|&(_, read)| {
        let value = late.steady(read).value;
        matches!(value, Symbolic::Result { .. }) && early.steady(read).value != value
    });
    changed.map(|(position, read)| (read.instruction, position)).collect()
}
