//! Looks for where an operand's value was lost.

use super::trace::{Passage, Read};
use super::{ExpectedValue, Proof};
use crate::analysis::reaching_defs::Write;
use crate::base::grid::Cycle;

/// A clue is only a courtesy, so each search gives up after this many writes.
const SEARCHED: usize = 64;

pub struct Blame<'a> {
    pub proof: &'a Proof<'a>,
    pub wanted: ExpectedValue<'a>,
}

impl Blame<'_> {
    /// Looks for a register on the way that held the value until another write came.
    pub fn overwrite(&self, read: Read) -> Option<String> {
        let (proof, tracer) = (self.proof, self.proof.tracer);
        let read_times = std::iter::once(read.time).chain(tracer.way(read).map(|passed| passed.at));
        let mut way = tracer.way(read).zip(read_times).take(SEARCHED);
        way.find_map(|(Passage { write, at }, read_at)| {
            let Write { place, tile, colour, .. } = write;
            place.is_storage().then_some(())?;
            let earlier = tracer.reaching_defs.reaching(colour, tile, place, at).take(SEARCHED);
            let mut stores = earlier.map(|(group, at)| (group[0], at)).chain([(write, write.time)]);
            let (_, stored) =
                stores.find(|&(store, then)| then < at && self.writes_it(store, then))?;
            let by =
                if read_at - stored > proof.program.ii { "the next iteration of " } else { "" };
            let writer = proof.instruction(write.instruction).inst_ref();
            Some(format!(
                "the value is in {place} of tile {tile} from cycle {stored}, but {by}{writer} \
                 overwrites it before it is read at cycle {read_at}"
            ))
        })
    }

    /// Looks for the value among the words that nothing reads.
    pub fn last_seen(&self, unread: &[Write]) -> Option<String> {
        let write = unread.iter().take(SEARCHED).find(|word| self.writes_it(**word, word.time))?;
        let sender = self.proof.instruction(write.instruction).inst_ref();
        Some(format!("{sender} sends the value {}, and nothing reads it there", write.place))
    }

    fn writes_it(&self, write: Write, at: Cycle) -> bool {
        self.proof.is_first_of(self.proof.tracer.written(Passage { write, at }).origin, self.wanted)
    }
}
