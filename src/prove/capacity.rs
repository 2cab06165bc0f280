//! Compares a kernel and its program with the sizes of the array.

use super::Subject;
use crate::base::diagnostic::Diagnostic;

/// Only warnings: the hardware may well be larger than its file says.
pub fn capacity_warnings(subject: &Subject) -> Vec<Diagnostic> {
    let Subject { kernel, array, .. } = subject;
    let mut warnings = Vec::new();
    if kernel.ii > array.control_memory {
        let message =
            format!("II {} is above `ctrl_mem_items`, {}", kernel.ii, array.control_memory);
        let help = "raise `ctrl_mem_items` if the hardware has the room, or map with a smaller II";
        warnings.push(kernel.error_at(kernel.span, message).help(help).into_warning());
    }
    let mut beyond = subject.instructions().filter_map(|(index, instruction)| {
        let highest =
            instruction.reads().chain(instruction.writes()).filter_map(|it| it.register()).max()?;
        let count = array.registers(instruction.tile);
        (i64::from(highest) >= count).then_some((index, highest, count))
    });
    if let Some((index, register, count)) = beyond.next() {
        let predicate = format!("uses register ${register}, beyond the tile's {count} registers");
        let help = "raise `num_registers` if the hardware has them, or map the kernel again";
        let warning = subject.finding(index, &predicate).help(help).into_warning();
        warnings.push(warning.and_more(beyond.count()));
    }
    warnings
}
