//! Compares a program with the sizes of the array.

use super::CheckInput;
use super::error::{CheckError, locate, locate_unit};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Place;
use crate::model::array::Array;
use crate::model::program::Program;

/// Only warnings: the hardware may well be larger than its file says.
pub fn capacity_warnings(input: &CheckInput) -> Vec<Diagnostic> {
    exceeded(input.array, input.program, Some(input))
}

pub fn exceeded(array: &Array, program: &Program, input: Option<&CheckInput>) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if program.ii > array.control_memory {
        let error = CheckError::IiTooLarge { ii: program.ii, control_memory: array.control_memory };
        warnings.push(locate_unit(input, error.describe()));
    }
    let mut beyond = program.instructions.iter().enumerate().filter_map(|(index, instruction)| {
        let highest =
            instruction.reads().chain(instruction.writes()).filter_map(Place::register).max()?;
        let count = array.registers(instruction.tile);
        (i64::from(highest) >= count).then_some((index, highest, count))
    });
    if let Some((index, register, count)) = beyond.next() {
        let error = CheckError::NoSuchRegister { register, count };
        let warning = locate(input, program, index, error.describe());
        let others = beyond.map(|(index, ..)| program.instructions[index].inst_ref());
        warnings.push(warning.and_more(others));
    }
    warnings
}
