//! Says what an operand got instead of its value, and looks for where the value was lost.

use super::trace::{Origin, Passage, Read};
use super::wanted::iteration_in_words;
use super::{Proof, Wanted, form};
use crate::base::grid::Cycle;
use crate::model::wiring::Write;

/// A clue is only a courtesy, so each search gives up after this many writes.
const SEARCHED: usize = 64;

pub struct Blame<'a> {
    pub proof: &'a Proof<'a>,
    pub wanted: Wanted<'a>,
}

impl Blame<'_> {
    /// Looks for a register on the way that held the value until another write came.
    pub fn overwrite(&self, read: Read) -> Option<String> {
        let (proof, tracer) = (self.proof, self.proof.tracer);
        let read_times = std::iter::once(read.time).chain(tracer.way(read).map(|passed| passed.at));
        let mut way = tracer.way(read).zip(read_times).take(SEARCHED);
        way.find_map(|(Passage { write, at }, read_at)| {
            let Write { place, tile, .. } = write;
            place.is_storage().then_some(())?;
            let earlier = tracer.wiring.reaching(tile, place, at).take(SEARCHED);
            let mut stores = earlier.map(|(group, at)| (group[0], at)).chain([(write, write.time)]);
            let (_, stored) =
                stores.find(|&(store, then)| then < at && self.writes_it(store, then))?;
            let by =
                if read_at - stored > proof.program.ii { "the next iteration of " } else { "" };
            let writer = proof.instruction(write.instruction).culprit();
            Some(format!(
                "the value is in {place} of tile {tile} from cycle {stored}, but {by}{writer} \
                 overwrites it before it is read at cycle {read_at}"
            ))
        })
    }

    /// Looks for the value among the words that nothing reads.
    pub fn last_seen(&self, unread: &[Write]) -> Option<String> {
        let write = unread.iter().take(SEARCHED).find(|word| self.writes_it(**word, word.time))?;
        let sender = self.proof.instruction(write.instruction).culprit();
        Some(format!("{sender} sends the value {}, and nothing reads it there", write.place))
    }

    fn writes_it(&self, write: Write, at: Cycle) -> bool {
        self.proof.is_first_of(self.proof.tracer.written(Passage { write, at }).origin, self.wanted)
    }
}

impl Proof<'_> {
    /// Whether `origin` is what the first firing of `wanted`'s producer makes.
    pub(super) fn is_first_of(&self, origin: Origin, wanted: Wanted) -> bool {
        matches!(origin, Origin::Result { instruction, result, fired }
            if self.operation(instruction).is_some_and(|op| op.id == wanted.producer.id)
                && (result, fired) == (wanted.result, self.instruction(instruction).time))
    }

    /// Whether it comes from an instruction that has already been reported.
    pub(super) fn comes_from_fault(&self, origin: Origin) -> bool {
        matches!(origin, Origin::Result { instruction, .. }
            if self.is_faulty(instruction) || form::malformation(self, instruction).is_some())
    }

    /// What a read gets, in the words of a reader that is `distance` iterations on.
    pub(super) fn received(&self, origin: Origin, distance: i64) -> String {
        let name = self.describe(origin, None);
        let Origin::Result { instruction, fired, .. } = origin else { return name };
        let iteration = (fired - self.instruction(instruction).time) / self.program.ii;
        name + &iteration_in_words(distance - iteration)
    }

    /// `beside` is another origin, from which this one may differ only by its iteration.
    pub(super) fn describe(&self, origin: Origin, beside: Option<Origin>) -> String {
        match origin {
            Origin::Result { instruction, result, fired } => {
                let name = match self.subject.zip(self.operation(instruction)) {
                    Some((subject, op)) => subject.kernel.describe_result(op, result),
                    None => format!("the result of {}", self.instruction(instruction).culprit()),
                };
                let is_twin = matches!(beside, Some(Origin::Result { instruction: other, fired: then, .. })
                    if other == instruction && then != fired);
                if is_twin { name + " from another iteration" } else { name }
            }
            Origin::Nothing(read @ Read { instruction, place, time, .. }) => {
                let tile = self.instruction(instruction).tile;
                if !place.is_storage() {
                    format!("nothing: no word reaches {place} of tile {tile} for cycle {time}")
                } else if self.tracer.latest(read).is_some() {
                    format!("nothing: {place} of tile {tile} is not yet written at cycle {time}")
                } else {
                    format!("nothing: {place} of tile {tile} is never written")
                }
            }
            Origin::Circle => "nothing: moves pass an unwritten value round in a circle".into(),
        }
    }
}
