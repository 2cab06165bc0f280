//! Tells why II is what it is, from the rows of `rules/analysis/`.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::DebugSession;
use crate::base::diagnostic::Diagnostic;

use crate::base::wording::{counted, joined};
use crate::engine::{Row, rows};
use crate::model::kernel::OpId;
use crate::model::program::Instruction;

/// Of a longer chain, only the two ends are listed.
const MOST_STEPS: usize = 40;

impl DebugSession<'_> {
    pub(super) fn why_ii(&mut self) -> Result<String, Diagnostic> {
        let mut view = self.view();
        let (bottlenecks, recurrences) = (view.rows()?, view.rows()?);
        let (critical, resources) = (view.rows()?, view.rows()?);
        let (tiles, links, pressures) = (view.rows()?, view.rows()?, view.rows()?);
        let ids = view.program.ids;
        let paragraphs = [
            self.summary(&bottlenecks),
            self.recurrence(&recurrences, &critical, ids),
            self.resources(&resources) + &self.busiest(&tiles, &links, &pressures),
        ];
        Ok(paragraphs.join("\n"))
    }

    fn summary(&self, bottlenecks: &[Row<rows::Bottleneck>]) -> String {
        let (ii, mapped) = (self.program.ii, self.kernel.ii);
        let mut text = format!("II is {ii}");
        if let Some(first) = bottlenecks.first() {
            let (least, slack) = (first.ii, first.slack);
            let in_words = |row: &Row<rows::Bottleneck>| match &*row.cause {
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
    fn recurrence(
        &self,
        bounds: &[Row<rows::RecurrenceBound>],
        critical: &[Row<rows::Critical>],
        ids: Vec<i64>,
    ) -> String {
        let Some(longest) = bounds.iter().min_by_key(|row| Reverse(row.ii)) else {
            return "No operation depends on its own result, so there is no recurrence.\n".into();
        };
        let mut chain: Vec<_> = critical
            .iter()
            .filter(|row| (row.head, row.tail) == (longest.head, longest.tail))
            .collect();
        chain.sort_by_key(|row| row.cycles);
        let by_id: FxHashMap<_, _> = ids.into_iter().zip(&self.program.instructions).collect();
        let chain: Vec<&Instruction> =
            chain.iter().filter_map(|row| by_id.get(&row.id).copied()).collect();
        let which = match bounds.len() {
            1 => "The only recurrence".into(),
            count => format!("The longest of {count} recurrences"),
        };
        let mut text = format!(
            "{which} has {} and needs II {}:\n",
            counted(chain.len(), "operation"),
            longest.ii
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
        let ends = (OpId(longest.tail), OpId(longest.head));
        let mut dependences = self.session.context.dependences().iter();
        match dependences.find(|it| (it.first, it.second) == ends) {
            Some(it) => text + &format!("  and through memory back to {head}: {}\n", it.in_words()),
            None => text + &format!("  and back to {head}\n"),
        }
    }

    fn name(&self, instruction: &Instruction) -> String {
        let op = self.kernel.operation(OpId(instruction.id));
        match op.filter(|op| op.opcode == instruction.opcode) {
            Some(op) => self.kernel.describe(op),
            None => format!("{} {}", instruction.opcode, instruction.id),
        }
    }

    fn resources(&self, bounds: &[Row<rows::ResourceBound>]) -> String {
        let sentence = |row: &Row<rows::ResourceBound>| {
            let operations = counted(row.operations as usize, "operation");
            let tiles = counted(row.tiles as usize, "tile");
            format!("Fitting {operations} on {tiles} needs II {}.\n", row.ii)
        };
        bounds.iter().map(sentence).collect()
    }

    fn busiest(
        &self,
        tiles: &[Row<rows::TileUse>],
        links: &[Row<rows::LinkUse>],
        pressures: &[Row<rows::Pressure>],
    ) -> String {
        let slots = counted(self.program.ii as usize, "slot");
        let tile = fullest(tiles, |row| row.operations, "operation")
            .map(|(row, load)| format!("The busiest tile, {}, has {load} in {slots}.\n", row.tile));
        let link = fullest(links, |row| row.slots, "word").map(|(row, load)| {
            format!("The busiest link, from {} to {}, takes {load} in {slots}.\n", row.from, row.to)
        });
        let registers = fullest(pressures, |row| row.registers, "register")
            .map(|(row, load)| format!("The fullest tile, {}, holds {load} at once.\n", row.tile));
        [tile, link, registers].into_iter().flatten().collect()
    }
}

/// The first row with the highest load, if that is not 0, and that load in words.
fn fullest<'r, T>(rows: &'r [Row<T>], load: fn(&T) -> i64, noun: &str) -> Option<(&'r T, String)> {
    let row: &T = rows.iter().min_by_key(|row| Reverse(load(row)))?;
    (load(row) > 0).then(|| (row, counted(load(row) as usize, noun)))
}
