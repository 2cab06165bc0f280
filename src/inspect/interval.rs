//! Tells why II is what it is, from the rows of `rules/analysis/`.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::DebugSession;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Tile};
use crate::base::wording::{counted, joined};
use crate::engine::Row;
use crate::model::kernel::OpId;
use crate::model::program::Instruction;

/// Of a longer chain, only the two ends are listed.
const MOST_STEPS: usize = 40;

impl DebugSession<'_> {
    pub(super) fn why_ii(&mut self) -> Result<String, Diagnostic> {
        let mut view = self.view();
        let [bottlenecks, recurrences, critical, resources] =
            view.rows(["bottleneck", "recurrence_bound", "critical", "resource_bound"])?;
        let [tiles, links, pressures] = view.rows(["tile_use", "link_use", "pressure"])?;
        let ids = view.scene.ids;
        let paragraphs = [
            self.summary(&bottlenecks),
            self.recurrence(&recurrences, &critical, ids),
            self.resources(&resources) + &self.busiest(&tiles, &links, &pressures),
        ];
        Ok(paragraphs.join("\n"))
    }

    fn summary(&self, bottlenecks: &[Row]) -> String {
        let (ii, mapped) = (self.program.ii, self.kernel.ii);
        let mut text = format!("II is {ii}");
        if let Some(first) = bottlenecks.first() {
            let (least, slack) = (first.get::<Cycle>(1), first.get::<Cycle>(2));
            let in_words = |row: &Row| match row.text(0) {
                "recurrence" => "a recurrence",
                _ => "the number of tiles",
            };
            let causes = joined(bottlenecks.iter().map(in_words), " and by ");
            text += &match slack {
                0 => format!(", the least that is possible: it is bounded by {causes}"),
                1.. => format!(", which is {slack} above the bound of {least} set by {causes}"),
                _ => format!(", though it is bounded at {least} by {causes}"),
            };
            if slack > 0 && mapped > least {
                text += ".\nThe mapper found no placement and routes for a smaller II";
            }
        }
        text += ".\n";
        if ii != mapped {
            let cause = if self.is_given { "the given program" } else { "repairing it" };
            text += &format!("The kernel was mapped at II {mapped}, and {cause} made that {ii}.\n");
        }
        let least = self.kernel.least_ii;
        let stated = [("rec_mii", least.by_recurrence), ("res_mii", least.by_resources)];
        let stated = stated.iter().filter_map(|(name, ii)| Some(format!("{name} = {}", (*ii)?)));
        match joined(stated, " and ") {
            nothing if nothing.is_empty() => text,
            stated => format!("{text}The mapper states {stated}.\n"),
        }
    }

    /// `ids` are those by which the rules know the instructions.
    fn recurrence(&self, bounds: &[Row], critical: &[Row], ids: Vec<i64>) -> String {
        let ends = |row: &Row| (row.get::<i64>(0), row.get::<i64>(1));
        let Some(longest) = bounds.iter().min_by_key(|row| (Reverse(row.get::<i64>(2)), ends(row)))
        else {
            return "No operation depends on its own result, so there is no recurrence.\n".into();
        };
        let mut chain: Vec<_> = critical.iter().filter(|row| ends(row) == ends(longest)).collect();
        chain.sort_by_key(|row| row.get::<Cycle>(3));
        let by_id: FxHashMap<_, _> = ids.into_iter().zip(&self.program.instructions).collect();
        let chain: Vec<&Instruction> =
            chain.iter().filter_map(|row| by_id.get(&row.get(2)).copied()).collect();
        let which = match bounds.len() {
            1 => "The only recurrence".into(),
            count => format!("The longest of {count} recurrences"),
        };
        let mut text = format!(
            "{which} has {} and needs II {}:\n",
            counted(chain.len(), "operation"),
            longest.get::<Cycle>(2)
        );
        let width = chain.last().map_or(0, |last| last.time.to_string().len());
        let mut ready = None;
        for (step, instruction) in chain.iter().enumerate() {
            let Instruction { time, tile, latency, .. } = instruction;
            let wait = ready.replace(time + latency).map_or(0, |ready| time - ready);
            if step >= MOST_STEPS / 2 && step + MOST_STEPS / 2 < chain.len() {
                if step == MOST_STEPS / 2 {
                    text += &format!("  ... {} more\n", chain.len() - MOST_STEPS);
                }
                continue;
            }
            text += &format!("  cycle {time:<width$}  {tile}  {}", self.name(instruction));
            if *latency > 1 {
                text += &format!(", which takes {latency} cycles");
            }
            if wait > 0 {
                text += &format!(", after {} on the way", counted(wait as usize, "cycle"));
            }
            text += "\n";
        }
        let head = chain.first().map(|head| self.name(head)).unwrap_or_default();
        text + &format!("  and back to {head}\n")
    }

    fn name(&self, instruction: &Instruction) -> String {
        let op = self.kernel.operation(OpId(instruction.id));
        match op.filter(|op| op.opcode == instruction.opcode) {
            Some(op) => self.kernel.describe(op),
            None => format!("{} {}", instruction.opcode, instruction.id),
        }
    }

    fn resources(&self, bounds: &[Row]) -> String {
        let sentence = |row: &Row| {
            let [operations, tiles, ii] = [0, 1, 2].map(|column| row.get::<i64>(column) as usize);
            let (operations, tiles) = (counted(operations, "operation"), counted(tiles, "tile"));
            format!("Fitting {operations} on {tiles} needs II {ii}.\n")
        };
        bounds.iter().map(sentence).collect()
    }

    fn busiest(&self, tiles: &[Row], links: &[Row], pressures: &[Row]) -> String {
        let most = |rows: &[Row], column| {
            let order = |row: &&Row| (Reverse(row.get::<i64>(column)), row.get::<i64>(0));
            let row = rows.iter().min_by_key(order)?;
            Some((row.clone(), row.get::<i64>(column) as usize)).filter(|(_, load)| *load > 0)
        };
        let slots = counted(self.program.ii as usize, "slot");
        let tile = most(tiles, 1).map(|(row, load)| {
            let (tile, operations) = (row.get::<Tile>(0), counted(load, "operation"));
            format!("The busiest tile, {tile}, has {operations} in {slots}.\n")
        });
        let link = most(links, 3).map(|(row, load)| {
            let (from, to, words) = (row.get::<Tile>(1), row.get::<Tile>(2), counted(load, "word"));
            format!("The busiest link, from {from} to {to}, takes {words} in {slots}.\n")
        });
        let registers = most(pressures, 1).map(|(row, load)| {
            let (tile, registers) = (row.get::<Tile>(0), counted(load, "register"));
            format!("The fullest tile, {tile}, holds {registers} at once.\n")
        });
        [tile, link, registers].into_iter().flatten().collect()
    }
}
