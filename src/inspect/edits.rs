//! Tells what the back end did to an instruction, or what feeds one of a given program.

use rustc_hash::FxHashMap;

use super::DebugSession;
use crate::analysis::reaching_defs::{DefUse, ReachingDefs};
use crate::backend::Repair;
use crate::base::wording::joined;
use crate::model::program::Instruction;

impl DebugSession<'_> {
    /// Instruction `id` of the finished program, where the story of the mapping does not cover it.
    pub(super) fn departures(&self, id: i64) -> Option<String> {
        let repairs = self.repairs.iter().filter(|repair| repair.instruction == id);
        let repairs = joined(repairs.map(with_derivation), "");
        let mapped = self.mapped.instructions.iter().find(|mapped| mapped.id == id);
        let program = if self.is_given { "given" } else { "finished" };
        let Some(index) = self.program.instructions.iter().position(|other| other.id == id) else {
            return mapped
                .map(|_| format!("The {program} program has no instruction {id}.\n{repairs}"));
        };
        let instruction = &self.program.instructions[index];
        if repairs.is_empty() && mapped.is_some_and(|mapped| is_as_mapped(instruction, mapped)) {
            return None;
        }
        let mut text = format!(
            "In the {program} program, {} is {}.\n",
            instruction.inst_ref(),
            instruction.operands()
        );
        let reads = ReachingDefs::of(&self.program).def_uses(&self.program).into_iter();
        for DefUse { writer, place, position, .. } in reads.filter(|read| read.reader == index) {
            let (writer, port) = (&self.program.instructions[writer], place.port());
            let cycles =
                port.map_or(1, |port| self.program.machine.link_latency(writer.tile, port));
            let link = if cycles > 1 {
                format!(", over a link of {cycles} cycles")
            } else {
                String::new()
            };
            text += &format!("  Source {position} is written by {}{link}.\n", writer.inst_ref());
        }
        if let Some(mapped) = mapped.filter(|it| !self.is_given && !is_as_mapped(instruction, it)) {
            text += &format!("{}\n", as_mapped(mapped));
        }
        Some(text + &repairs)
    }

    /// For each instruction that the back end has changed, by its id, a sentence for each change.
    pub(super) fn changes(&self) -> FxHashMap<i64, Vec<String>> {
        let mut changes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for repair in &self.repairs {
            changes.entry(repair.instruction).or_default().push(sentence(repair));
        }
        let mapped: FxHashMap<_, _> =
            self.mapped.instructions.iter().map(|mapped| (mapped.id, mapped)).collect();
        for instruction in self.program.instructions.iter().filter(|_| !self.is_given) {
            if let Some(mapped) = mapped.get(&instruction.id)
                && !is_as_mapped(instruction, mapped)
            {
                changes.entry(instruction.id).or_default().push(as_mapped(mapped));
            }
        }
        changes
    }
}

fn as_mapped(mapped: &Instruction) -> String {
    format!("As mapped, {} is {}.", mapped.inst_ref(), mapped.operands())
}

fn is_as_mapped(instruction: &Instruction, mapped: &Instruction) -> bool {
    (&instruction.opcode, instruction.tile, instruction.time)
        == (&mapped.opcode, mapped.tile, mapped.time)
        && instruction.operands() == mapped.operands()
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
