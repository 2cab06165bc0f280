//! Which value each link and register carries, and who reads it, told from the program shown.

use rustc_hash::FxHashMap;

use super::stand_ins::is_stand_in;
use crate::analysis::reaching_defs::{ReachingDefs, Write};
use crate::base::grid::Cycle;
use crate::model::kernel::{OpId, Operation};
use crate::prove::CheckInput;

/// One write, with what it carries.
pub struct Transit {
    pub write: Write,
    /// An index into [`Traffic::value_names`].
    pub value: usize,
    /// The cycle before its last read.
    pub until: Cycle,
}

/// What makes a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Maker {
    Operation(OpId),
    /// An instruction that stands for no operation, by its index.
    Instruction(usize),
    /// The move that sends a token, by its index.
    Token(usize),
}

pub struct Traffic<'a> {
    subject: &'a CheckInput<'a>,
    pub transits: Vec<Transit>,
    /// For each source of each instruction, the index of the transit that it reads.
    pub sources: Vec<Vec<Option<usize>>>,
    /// Numbers each result of each maker.
    values: FxHashMap<(Maker, u32), usize>,
}

impl<'a> Traffic<'a> {
    pub fn of(subject: &'a CheckInput<'a>) -> Self {
        let (sources, values) = Default::default();
        let mut traffic = Self { subject, transits: Vec::new(), sources, values };
        traffic.connect();
        traffic.name_values();
        traffic
    }

    /// The kernel's or, where there is none, what the program states.
    pub fn latency(&self, index: usize) -> Cycle {
        if self.subject.kernel.is_absent() {
            self.subject.instruction(index).latency
        } else {
            self.subject.latency(index)
        }
    }

    /// The token's route that a move is on, if it is on one.
    pub fn token_of(&self, index: usize) -> Option<&'a Operation> {
        self.subject.attributed_to(index).filter(|mov| mov.is_token())
    }

    /// Whether a move starts a token's route. What its source holds then means nothing.
    fn sends_token(&self, index: usize) -> bool {
        let start = self.token_of(index).and_then(|mov| mov.route()?.get(1));
        start.is_some_and(|step| step.time == self.subject.instruction(index).time)
    }

    fn connect(&mut self) {
        let subject = self.subject;
        let reaching_defs =
            ReachingDefs::new(subject.program, |index, _, _| self.latency(index) - 1);
        let writes = reaching_defs.groups().flatten();
        let mut transits: Vec<_> =
            writes.map(|&write| Transit { write, value: 0, until: write.time }).collect();
        let key = |write: &Write| (write.instruction, write.place, write.colour, write.result);
        let indices: FxHashMap<_, _> =
            transits.iter().map(|transit| key(&transit.write)).zip(0..).collect();
        for (reader, _) in subject.instructions() {
            if self.sends_token(reader) {
                self.sources.push(vec![None]);
                continue;
            }
            let read = reaching_defs.supplies(reader).map(|supply| {
                let (group, age) = supply?;
                let index: usize = indices[&key(&group[0])];
                let Transit { write, until, .. } = &mut transits[index];
                *until = (write.time + age - 1).max(*until);
                Some(index)
            });
            self.sources.push(read.collect());
        }
        self.transits = transits;
    }

    pub fn is_move(&self, index: usize) -> bool {
        let CheckInput { program, operations, .. } = self.subject;
        operations[index].is_none() && program.machine.is_move(&program.instructions[index].opcode)
    }

    /// The value that a move or a `reserve` of the kernel is meant to carry, if anything writes it.
    pub fn carried_by(&self, mov: &'a Operation) -> Option<usize> {
        self.values.get(&self.intended(mov)?).copied()
    }

    pub fn value_names(&self) -> Vec<String> {
        let kernel = self.subject.kernel;
        let mut names = vec![String::new(); self.values.len()];
        for (&(maker, result), &number) in &self.values {
            names[number] = match maker {
                Maker::Operation(id) => kernel
                    .operation(id)
                    .map_or_else(String::new, |op| kernel.describe_result(op, result)),
                Maker::Token(index) => {
                    format!("the token that move {} sends", self.subject.instruction(index).id)
                }
                Maker::Instruction(index) => match self.subject.instruction(index) {
                    outside if is_stand_in(outside) => {
                        format!("the result of the {}", outside.opcode)
                    }
                    mov if self.is_move(index) => {
                        format!("whatever {} {} finds in its source", mov.opcode, mov.id)
                    }
                    inside => format!("the result of {}", inside.inst_ref()),
                },
            };
        }
        names
    }

    fn intended(&self, mov: &'a Operation) -> Option<(Maker, u32)> {
        let wanted = self.subject.use_def.expected(mov.operands.first()?)?;
        Some((Maker::Operation(wanted.producer.id), wanted.result))
    }

    /// In order of time, so that a move's source is named before its destinations.
    fn name_values(&mut self) {
        let mut order: Vec<_> = (0..self.transits.len()).collect();
        order.sort_by_key(|&index| self.transits[index].write.time);
        let mut carried = vec![None; order.len()];
        for index in order {
            let Write { instruction, result, .. } = self.transits[index].write;
            let passed_on = || {
                let received = self.sources[instruction].first().and_then(|&read| carried[read?]);
                // Beyond a break in the route, show the value that the move was meant to carry.
                received.or_else(|| self.intended(self.subject.attributed_to(instruction)?))
            };
            let own = match self.subject.operations[instruction] {
                Some(op) => (Maker::Operation(op.id), result),
                None if self.sends_token(instruction) => (Maker::Token(instruction), 0),
                None => (Maker::Instruction(instruction), result),
            };
            let value = self.is_move(instruction).then(passed_on).flatten().unwrap_or(own);
            carried[index] = Some(value);
            let next = self.values.len();
            self.transits[index].value = *self.values.entry(value).or_insert(next);
        }
    }
}
