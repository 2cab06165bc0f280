//! What one slot of an elastic tile needs and does, worked out once for as long as it stays the same.

use std::ops::Range;

use super::step::{Action, Step};
use crate::model::meaning::Meaning;

/// A link, with an instruction that uses it.
#[derive(Clone, Copy)]
pub struct Need {
    pub link: usize,
    pub step: usize,
}

#[derive(Default)]
pub struct Slot {
    pub steps: Range<usize>,
    /// The instructions that are past their skipped iterations.
    pub due: Vec<usize>,
    /// The links that must hold a word, and those that must have room.
    pub words: Vec<Need>,
    pub room: Vec<Need>,
    /// Each link whose word is taken, with its cell. The readers of a slot share it.
    pub taken: Vec<(usize, usize)>,
    /// The round of its tile in which these lists change.
    expires: i64,
}

impl Slot {
    pub fn new(steps: Range<usize>, all: &[Step]) -> Self {
        let mut slot = Self { steps, ..Self::default() };
        slot.plan(0, all);
        slot
    }

    #[inline]
    pub fn prepare(&mut self, round: i64, all: &[Step]) {
        if round >= self.expires {
            self.plan(round, all);
        }
    }

    #[cold]
    fn plan(&mut self, round: i64, all: &[Step]) {
        *self = Self { steps: self.steps.clone(), expires: i64::MAX, ..Self::default() };
        for (index, step) in self.steps.clone().zip(&all[self.steps.clone()]) {
            let first_round = step.idle_rounds.max(0);
            if round <= first_round {
                self.expires = self.expires.min(first_round.max(round + 1));
            }
            if round < first_round {
                continue;
            }
            self.due.push(index);
            let skips_back_edge = round == first_round && step.meaning() == Some(Meaning::PhiStart);
            // A target waits for a source that its opcode does not read, and leaves it on the link.
            let read = match &step.action {
                Action::Executes(behaviour) if !step.is_access() => behaviour.meaning.arity(),
                _ => usize::MAX,
            };
            for (position, source) in step.sources.iter().enumerate() {
                if let Some(link) = source.link.filter(|_| !(skips_back_edge && position == 1)) {
                    self.words.push(Need { link, step: index });
                    self.taken.extend((position < read).then_some((link, source.cell)));
                }
            }
            let links = step.destinations.iter().filter_map(|destination| destination.link);
            self.room.extend(links.map(|link| Need { link, step: index }));
        }
        self.taken.sort_unstable();
        self.taken.dedup();
    }
}
