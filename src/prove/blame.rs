//! Says what an operand got instead of its value, and looks for where the value was lost.

use super::trace::{Origin, Passage, Read};
use super::wanted::iteration_in_words;
use super::{Proof, Tracer, Wanted};
use crate::base::grid::{Cycle, Place};
use crate::model::wiring::Write;

/// A clue is only a courtesy, so each search gives up after this many writes.
const SEARCHED: usize = 64;

pub struct Blame<'a> {
    pub proof: &'a Proof<'a>,
    pub tracer: &'a Tracer<'a>,
    pub wanted: Wanted<'a>,
}

impl Blame<'_> {
    pub fn received(&self, origin: Origin) -> String {
        let (subject, name) = (self.proof.subject, self.proof.describe(origin, None));
        let Origin::Result { instruction, fired, .. } = origin else { return name };
        let iteration = (fired - subject.instruction(instruction).time) / subject.kernel.ii;
        name + &iteration_in_words(self.wanted.distance - iteration)
    }

    /// Looks for a register on the way that held the value until another write came.
    pub fn overwrite(&self, read: Read, way: &[Passage]) -> Option<String> {
        let subject = self.proof.subject;
        let read_times = std::iter::once(read.time).chain(way.iter().map(|passage| passage.at));
        way.iter().zip(read_times).take(SEARCHED).find_map(|(&Passage { write, at }, read_at)| {
            let Write { place, tile, .. } = write;
            place.is_storage().then_some(())?;
            let earlier = self.tracer.wiring.reaching(tile, place, at).take(SEARCHED);
            let mut stores = earlier.map(|(group, at)| (group[0], at)).chain([(write, write.time)]);
            let (_, stored) =
                stores.find(|&(store, then)| then < at && self.writes_it(store, then))?;
            let by =
                if read_at - stored > subject.kernel.ii { "the next iteration of " } else { "" };
            let writer = subject.instruction(write.instruction).culprit();
            Some(format!(
                "the value is in {place} of tile {tile} from cycle {stored}, but {by}{writer} \
                 overwrites it before it is read at cycle {read_at}"
            ))
        })
    }

    /// Looks for the value among the words that nothing reads.
    pub fn last_seen(&self, unread: &[Write]) -> Option<String> {
        let write = unread.iter().take(SEARCHED).find(|it| self.writes_it(**it, it.time))?;
        let sender = self.proof.subject.instruction(write.instruction).culprit();
        Some(format!("{sender} sends the value {}, and nothing reads it there", write.place))
    }

    fn writes_it(&self, write: Write, at: Cycle) -> bool {
        self.tracer.is(self.tracer.written(write, at), self.wanted, 0)
    }
}

impl Proof<'_> {
    /// Whether it comes from an instruction that the inventory has already reported.
    pub(super) fn is_faulty(&self, origin: Origin) -> bool {
        matches!(origin, Origin::Result { instruction, .. }
            if self.subject.operations[instruction].is_none_or(|op| self.faulty.contains(&op.id)))
    }

    /// `beside` is another origin, from which this one may differ only by its iteration.
    pub(super) fn describe(&self, origin: Origin, beside: Option<Origin>) -> String {
        let subject = self.subject;
        match origin {
            Origin::Result { instruction, result, fired } => {
                let name = match subject.operations[instruction] {
                    Some(op) => subject.kernel.describe_result(op, result),
                    None => format!("the result of {}", subject.instruction(instruction).culprit()),
                };
                let is_twin = matches!(beside, Some(Origin::Result { instruction: other, fired: then, .. })
                    if other == instruction && then != fired);
                if is_twin { name + " from another iteration" } else { name }
            }
            Origin::Nothing(Read { instruction, place, time }) => {
                let tile = subject.instruction(instruction).tile;
                match place {
                    Place::Port(_) => {
                        format!("nothing: no word reaches {place} of tile {tile} for cycle {time}")
                    }
                    Place::Register(_) | Place::Named(_) => {
                        format!("nothing: {place} of tile {tile} is never written")
                    }
                }
            }
            Origin::Circle => "nothing: moves pass an unwritten value round in a circle".into(),
        }
    }
}
