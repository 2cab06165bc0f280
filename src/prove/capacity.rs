//! Compares a program with the sizes of the array.

use super::input::{CheckInput, finding, overall_finding};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Place;
use crate::model::array::Array;
use crate::model::program::Program;

/// Only warnings: the hardware may well be larger than its file says.
pub fn capacity_warnings(subject: &CheckInput) -> Vec<Diagnostic> {
    exceeded(subject.array, subject.program, Some(subject))
}

pub fn exceeded(array: &Array, program: &Program, subject: Option<&CheckInput>) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if program.ii > array.control_memory {
        let message =
            format!("II {} is above `ctrl_mem_items`, {}", program.ii, array.control_memory);
        let help = "raise `ctrl_mem_items` if the hardware has the room, or map with a smaller II";
        warnings.push(overall_finding(subject, message).help(help).into_warning());
    }
    let mut beyond = program.instructions.iter().enumerate().filter_map(|(index, instruction)| {
        let highest =
            instruction.reads().chain(instruction.writes()).filter_map(Place::register).max()?;
        let count = array.registers(instruction.tile);
        (i64::from(highest) >= count).then_some((index, highest, count))
    });
    if let Some((index, register, count)) = beyond.next() {
        let predicate = format!("uses register ${register}, beyond the tile's {count} registers");
        let help = "raise `num_registers` if the hardware has them, or map the kernel again";
        let warning = finding(subject, program, index, &predicate).help(help).into_warning();
        warnings.push(warning.and_more(beyond.count()));
    }
    warnings
}
