//! Tells what lowering did to an instruction, or what feeds one of a given program.

use super::Workbench;
use crate::base::wording::joined;
use crate::lower::Repair;
use crate::model::flow::Flow;

impl Workbench<'_> {
    /// Instruction `index` of the finished program, where the story of the mapping does not cover it.
    pub(super) fn departures(&self, index: usize) -> Option<String> {
        let instruction = &self.program.instructions[index];
        let repairs: Vec<_> =
            self.repairs.iter().filter(|repair| repair.instruction == instruction.id).collect();
        let routed = self.routed.instructions.iter().find(|routed| routed.id == instruction.id);
        let is_as_routed = routed.is_some_and(|routed| {
            routed.culprit().to_string() == instruction.culprit().to_string()
                && routed.operands() == instruction.operands()
        });
        if is_as_routed && repairs.is_empty() {
            return None;
        }
        let program = if self.is_given { "given" } else { "finished" };
        let mut text = format!(
            "In the {program} program, {} is {}.\n",
            instruction.culprit(),
            instruction.operands()
        );
        for (position, supply) in Flow::of(&self.program).0[index].iter().enumerate() {
            if let Some(supply) = supply {
                let writer = self.program.instructions[supply.outlet.writer].culprit();
                text += &format!("  Source {position} is written by {writer}.\n");
            }
        }
        Some(text + &joined(repairs.into_iter().map(in_words), ""))
    }
}

fn in_words(Repair { limit, action, rules, derivation, .. }: &Repair) -> String {
    let purpose = limit.as_ref().map(|limit| format!(", to mend {limit}")).unwrap_or_default();
    let cited =
        if rules.is_empty() { String::new() } else { format!(" ({})", joined(rules, ", ")) };
    format!("\nIt {action}{purpose}{cited}.\n{}", derivation.as_deref().unwrap_or_default())
}
