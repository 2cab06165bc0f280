//! Tells what lowering did to an instruction, or what feeds one of a given program.

use rustc_hash::FxHashMap;

use super::DebugSession;
use crate::analysis::flow::Flow;
use crate::backend::Repair;
use crate::base::wording::joined;
use crate::model::program::Instruction;

impl DebugSession<'_> {
    /// Instruction `id` of the finished program, where the story of the mapping does not cover it.
    pub(super) fn departures(&self, id: i64) -> Option<String> {
        let repairs = self.repairs.iter().filter(|repair| repair.instruction == id);
        let repairs = joined(repairs.map(with_derivation), "");
        let routed = self.routed.instructions.iter().find(|routed| routed.id == id);
        let program = if self.is_given { "given" } else { "finished" };
        let Some(index) = self.program.instructions.iter().position(|other| other.id == id) else {
            return routed
                .map(|_| format!("The {program} program has no instruction {id}.\n{repairs}"));
        };
        let instruction = &self.program.instructions[index];
        if repairs.is_empty() && routed.is_some_and(|routed| is_as_routed(instruction, routed)) {
            return None;
        }
        let mut text = format!(
            "In the {program} program, {} is {}.\n",
            instruction.inst_ref(),
            instruction.operands()
        );
        for (position, supply) in Flow::of(&self.program).0[index].iter().enumerate() {
            let Some(supply) = supply else { continue };
            let writer = &self.program.instructions[supply.outlet.writer];
            let port = supply.outlet.operand(&self.program).place().and_then(|place| place.port());
            let cycles =
                port.map_or(1, |port| self.program.machine.link_latency(writer.tile, port));
            let link = if cycles > 1 {
                format!(", over a link of {cycles} cycles")
            } else {
                String::new()
            };
            text += &format!("  Source {position} is written by {}{link}.\n", writer.inst_ref());
        }
        Some(text + &repairs)
    }

    /// For each instruction that lowering has changed, by its id, a sentence for each change.
    pub(super) fn changes(&self) -> FxHashMap<i64, Vec<String>> {
        let mut changes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for repair in &self.repairs {
            changes.entry(repair.instruction).or_default().push(sentence(repair));
        }
        let routed: FxHashMap<_, _> =
            self.routed.instructions.iter().map(|routed| (routed.id, routed)).collect();
        for instruction in self.program.instructions.iter().filter(|_| !self.is_given) {
            if let Some(routed) = routed.get(&instruction.id)
                && !is_as_routed(instruction, routed)
            {
                let mapped = format!("As mapped, {} is {}.", routed.inst_ref(), routed.operands());
                changes.entry(instruction.id).or_default().push(mapped);
            }
        }
        changes
    }
}

fn is_as_routed(instruction: &Instruction, routed: &Instruction) -> bool {
    (&instruction.opcode, instruction.tile, instruction.time)
        == (&routed.opcode, routed.tile, routed.time)
        && instruction.operands() == routed.operands()
}

fn sentence(Repair { limit, action, rules, .. }: &Repair) -> String {
    let purpose = limit.as_ref().map(|limit| format!(", to mend {limit}")).unwrap_or_default();
    let cited =
        if rules.is_empty() { String::new() } else { format!(" ({})", joined(rules, ", ")) };
    format!("It {action}{purpose}{cited}.")
}

fn with_derivation(repair: &Repair) -> String {
    format!("\n{}\n{}", sentence(repair), repair.derivation.as_deref().unwrap_or_default())
}
