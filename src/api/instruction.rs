//! A program's instructions, as values that do not depend on how the stages keep them.

use crate::base::grid::{Place, Tile};
use crate::model::bindings::Number;
use crate::model::literal::Literal;
use crate::model::program::{self, OperandKind, Program};

/// What a tile does in one slot, once in each iteration.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instruction {
    /// As the program's files and `why` have it.
    pub id: i64,
    /// Such as `MUL` or `DATA_MOV`.
    pub opcode: String,
    /// Where it runs.
    pub tile: Tile,
    /// Its cycle among the II that repeat.
    pub slot: i64,
    /// The cycle at which it first fires.
    pub time: i64,
    /// The cycles that it takes.
    pub latency: i64,
    /// What it reads, in order.
    pub sources: Vec<Operand>,
    /// What it writes, each with the number of the result that goes there, counted from 0.
    pub destinations: Vec<(Operand, u32)>,
}

/// A source or a destination.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operand {
    /// A link's end, such as `EAST`.
    Port(String),
    /// One of the tile's registers, by its number.
    Register(u32),
    /// A place that a rule file declares, such as a bus.
    Place(String),
    /// An immediate.
    Number(Number),
    /// A value that the host has yet to give, such as `arg0`.
    Name(String),
    /// Anything else, such as a vector, as the program spells it.
    Other(String),
}

impl Operand {
    fn of(operand: &program::Operand) -> Self {
        match &operand.kind {
            OperandKind::Place(Place::Port(port)) => Self::Port(port.name().into()),
            OperandKind::Place(Place::Register(number)) => Self::Register(*number),
            OperandKind::Place(named) => Self::Place(named.to_string()),
            OperandKind::Literal(literal) => match (&**literal, Number::of(literal)) {
                (_, Some(number)) => Self::Number(number),
                (Literal::Name(name), _) => Self::Name(name.to_string()),
                _ => Self::Other(literal.to_string()),
            },
            OperandKind::Unknown(text) => Self::Other(text.to_string()),
        }
    }
}

impl Program {
    /// The initiation interval: the cycles after which each tile repeats its instructions.
    pub fn ii(&self) -> i64 {
        self.ii
    }

    /// In the order of the listing: by tile, then by slot.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction> {
        self.instructions.iter().map(|own| Instruction {
            id: own.id,
            opcode: own.opcode.to_string(),
            tile: own.tile,
            slot: own.slot,
            time: own.time,
            latency: own.latency,
            sources: own.sources.iter().map(Operand::of).collect(),
            destinations: own.destinations.iter().map(|to| (Operand::of(to), to.result)).collect(),
        })
    }
}
