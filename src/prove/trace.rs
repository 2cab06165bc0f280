//! Gives each source its symbolic value in the steady state, when every instruction is firing.
//!
//! This is copy propagation over reaching definitions: a source is followed back through moves to
//! the instruction whose result it holds. Each move is followed once, so the time is linear.
//!
//! Invariant: a read that is k × II cycles later gets the same result, k iterations later.

use super::CheckInput;
use crate::analysis::reaching_defs::{ReachingDefs, Write};
use crate::base::grid::{Cycle, Place};
use crate::model::program::{Colour, Instruction, Program};

/// One firing's read of a source that is a place. The instruction is given by its index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Read {
    pub instruction: usize,
    pub position: usize,
    pub place: Place,
    pub colour: Colour,
    pub time: Cycle,
}

impl Read {
    /// `cycles` is a multiple of II.
    pub fn later(self, cycles: Cycle) -> Self {
        Self { time: self.time + cycles, ..self }
    }
}

/// The symbolic value that a read gets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Symbolic {
    /// A result of an instruction that is not a move, from its firing at cycle `fired`.
    Result { instruction: usize, result: u32, fired: Cycle },
    /// No write reaches this read.
    Nothing(Read),
    /// The moves behind it form a cycle, which no result enters.
    Circle,
}

impl Symbolic {
    /// What the same read gets whole iterations later.
    pub fn later(self, cycles: Cycle) -> Self {
        match self {
            Self::Result { instruction, result, fired } => {
                Self::Result { instruction, result, fired: fired + cycles }
            }
            Self::Nothing(read) => Self::Nothing(read.later(cycles)),
            Self::Circle => self,
        }
    }
}

/// A write on a value's path, at the cycle when the value passes it.
#[derive(Clone, Copy)]
pub struct WriteEvent {
    pub write: Write,
    pub at: Cycle,
}

#[derive(Clone, Copy)]
pub struct Trace {
    pub value: Symbolic,
    /// How many cycles later every write on the path has started. At most 0 if they all have.
    pub settles_in: Cycle,
}

pub struct Tracer<'a> {
    pub program: &'a Program,
    pub reaching_defs: ReachingDefs,
    /// For each instruction, whether it is a move from a place.
    is_move: Vec<bool>,
    /// For each move, what its first read gets.
    carried: Vec<Trace>,
    /// The moves, each after the one that it reads from, except in a circle.
    pub upstream_first: Vec<usize>,
}

/// For a program without a kernel: operations take their stated latency, and moves one cycle.
pub fn stated_reaching_defs(program: &Program) -> ReachingDefs {
    ReachingDefs::new(program, |index, _, _| stated_latency(program, index) - 1)
}

pub fn stated_latency(program: &Program, index: usize) -> Cycle {
    let instruction = &program.instructions[index];
    if program.machine.is_move(&instruction.opcode) { 1 } else { instruction.latency }
}

impl<'a> Tracer<'a> {
    pub fn new(
        program: &'a Program,
        input: Option<&CheckInput>,
        reaching_defs: ReachingDefs,
    ) -> Self {
        let moves = program.instructions.iter().enumerate().map(|(index, instruction)| {
            let is_operation = input.is_some_and(|input| input.operations[index].is_some());
            !is_operation
                && program.machine.is_move(&instruction.opcode)
                && instruction.sources.first().is_some_and(|source| source.place().is_some())
        });
        // A move that is met again before its own trace is known lies on a circle.
        let unknown = Trace { value: Symbolic::Circle, settles_in: 0 };
        let carried = vec![unknown; program.instructions.len()];
        let mut tracer = Self {
            program,
            reaching_defs,
            is_move: moves.collect(),
            carried,
            upstream_first: Vec::new(),
        };
        tracer.follow_moves();
        tracer
    }

    fn follow_moves(&mut self) {
        let (mut is_met, mut pending) = (vec![false; self.is_move.len()], Vec::new());
        for start in 0..self.is_move.len() {
            let mut next = Some(start);
            while let Some(mov) = next.filter(|&index| self.is_move[index] && !is_met[index]) {
                is_met[mov] = true;
                pending.push(mov);
                next = self.reaching_defs.supply(mov, 0).map(|(group, _)| group[0].instruction);
            }
            while let Some(read) = pending.pop().and_then(|mov| self.read(mov, 0)) {
                self.carried[read.instruction] = self.steady(read);
                self.upstream_first.push(read.instruction);
            }
        }
    }

    /// The first read of a source, unless it is a literal or missing.
    pub fn read(&self, instruction: usize, position: usize) -> Option<Read> {
        let Instruction { sources, time, .. } = &self.program.instructions[instruction];
        let source = sources.get(position)?;
        let (place, colour) = (source.place()?, source.colour);
        Some(Read { instruction, position, place, colour, time: *time })
    }

    /// The first read of each source that is a place, with its position.
    pub fn reads(&self, instruction: usize) -> impl Iterator<Item = (usize, Read)> {
        let positions = 0..self.program.instructions[instruction].sources.len();
        positions.filter_map(move |position| Some((position, self.read(instruction, position)?)))
    }

    /// What a move's first firing passes on. `None` for any other instruction.
    pub fn carried(&self, instruction: usize) -> Option<Symbolic> {
        self.is_move[instruction].then(|| self.carried[instruction].value)
    }

    pub fn steady(&self, read: Read) -> Trace {
        let nothing = Trace { value: Symbolic::Nothing(read), settles_in: 0 };
        self.latest(read).map_or(nothing, |event| self.written(event))
    }

    /// What a write puts in its place.
    pub fn written(&self, WriteEvent { write, at }: WriteEvent) -> Trace {
        let (instruction, shift) = (write.instruction, at - write.time);
        if self.is_move[instruction] {
            let Trace { value, settles_in } = self.carried[instruction];
            return Trace { value: value.later(shift), settles_in: settles_in.max(0) - shift };
        }
        let fired = self.program.instructions[instruction].time + shift;
        let value = Symbolic::Result { instruction, result: write.result, fired };
        Trace { value, settles_in: -shift }
    }

    /// The writes that a read can see, latest first. Of several in a slot, only the earliest.
    pub fn reaching(&self, read: Read) -> impl Iterator<Item = WriteEvent> {
        let tile = self.program.instructions[read.instruction].tile;
        let groups = self.reaching_defs.reaching(read.colour, tile, read.place, read.time);
        groups.map(|(group, at)| WriteEvent { write: group[0], at })
    }

    pub fn latest(&self, read: Read) -> Option<WriteEvent> {
        let (group, age) = self.reaching_defs.supply(read.instruction, read.position)?;
        Some(WriteEvent { write: group[0], at: read.time - age })
    }

    /// The read that a write passes on, if it is a move's.
    pub fn upstream(&self, WriteEvent { write, at }: WriteEvent) -> Option<Read> {
        let read = self.is_move[write.instruction].then(|| self.read(write.instruction, 0))??;
        Some(Read { time: at, ..read })
    }

    /// The writes that a read's value has passed, last first. On a circle it has no end.
    pub fn path(&self, read: Read) -> impl Iterator<Item = WriteEvent> {
        std::iter::successors(self.latest(read), |&event| self.latest(self.upstream(event)?))
    }
}
