//! Follows a source back through moves to the placed operation whose result it holds.

use super::{Subject, Wanted};
use crate::base::grid::{Cycle, Place};
use crate::model::wiring::{Wiring, Write};

/// An instruction, given by its index, reading a place at one cycle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Read {
    pub instruction: usize,
    pub place: Place,
    pub time: Cycle,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// A result of an instruction that is not a move, from its firing at cycle `fired`.
    Result { instruction: usize, result: u32, fired: Cycle },
    /// No write reaches this read.
    Nothing(Read),
    /// Moves pass it round and round.
    Circle,
}

/// A write on the way, at the cycle when the traced value passes it.
#[derive(Clone, Copy)]
pub struct Passage {
    pub write: Write,
    pub at: Cycle,
}

pub struct Tracer<'a> {
    subject: &'a Subject<'a>,
    pub wiring: &'a Wiring,
}

impl<'a> Tracer<'a> {
    pub fn new(subject: &'a Subject<'a>, wiring: &'a Wiring) -> Self {
        Self { subject, wiring }
    }

    /// The origin once every instruction is firing. `way` gets the writes passed, last first.
    pub fn steady(&self, read: Read, way: &mut Vec<Passage>) -> Origin {
        way.clear();
        self.follow(read, |passage| {
            way.push(passage);
            true
        })
    }

    /// What a write puts in its place at cycle `at`, once every instruction is firing.
    pub fn written(&self, write: Write, at: Cycle) -> Origin {
        self.upstream(Passage { write, at })
            .map_or_else(|origin| origin, |read| self.follow(read, |_| true))
    }

    /// Whether `place` holds `wanted` for `instruction` once every instruction is firing.
    pub fn delivers(&self, instruction: usize, place: Place, wanted: Wanted) -> bool {
        self.is(self.follow(self.first_read(instruction, place, wanted), |_| true), wanted, 0)
    }

    /// The read that should get the producer's first result.
    pub fn first_read(&self, instruction: usize, place: Place, wanted: Wanted) -> Read {
        let time =
            self.subject.instruction(instruction).time + wanted.distance * self.subject.kernel.ii;
        Read { instruction, place, time }
    }

    /// Whether `origin` is `wanted`, made `shift` cycles after the producer's first firing.
    pub fn is(&self, origin: Origin, wanted: Wanted, shift: Cycle) -> bool {
        matches!(origin, Origin::Result { instruction, result, fired }
            if self.subject.operations[instruction].is_some_and(|op| op.id == wanted.producer.id)
                && (result, fired) == (wanted.result, wanted.start + shift))
    }

    /// A write that starts too late for an early iteration, which therefore misses `wanted`.
    ///
    /// What a read gets changes only when another write on its way starts, so this visits just
    /// those iterations, however many lie between them.
    pub fn starved_by(&self, first: Read, wanted: Wanted) -> Option<Passage> {
        let mut shift = 0;
        loop {
            let mut idle: Vec<Passage> = Vec::new();
            let origin = self.follow(Read { time: first.time + shift, ..first }, |passage| {
                let has_started = passage.write.time <= passage.at;
                idle.extend((!has_started).then_some(passage));
                has_started
            });
            if !self.is(origin, wanted, shift) {
                return idle.first().copied();
            }
            shift += idle.iter().map(|passage| passage.write.time - passage.at).min()?;
        }
    }

    /// `happens` is asked of each write that would reach a read, latest first.
    fn follow(&self, mut read: Read, mut happens: impl FnMut(Passage) -> bool) -> Origin {
        // A way longer than the program has passed some move twice.
        for _ in 0..=self.subject.operations.len() {
            let tile = self.subject.instruction(read.instruction).tile;
            let reaching = self.wiring.reaching(tile, read.place, read.time);
            let mut passages = reaching.map(|(group, at)| Passage { write: group[0], at });
            let Some(passage) = passages.find(|&passage| happens(passage)) else {
                return Origin::Nothing(read);
            };
            read = match self.upstream(passage) {
                Ok(read) => read,
                Err(origin) => return origin,
            };
        }
        Origin::Circle
    }

    /// The read that a move passes on, or the origin if the writer is no move.
    fn upstream(&self, Passage { write, at }: Passage) -> Result<Read, Origin> {
        let (index, writer) = (write.instruction, self.subject.instruction(write.instruction));
        match writer.reads().next() {
            Some(place) if self.subject.operations[index].is_none() && writer.is_move() => {
                Ok(Read { instruction: index, place, time: at })
            }
            _ => {
                let fired = at - (write.time - writer.time);
                Err(Origin::Result { instruction: index, result: write.result, fired })
            }
        }
    }
}
