//! A program as a run holds it: every opcode has an action, and every operand an index.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::literals::Addresses;
use super::values::Typed;
use crate::analysis::nest::Count;
use crate::base::grid::{Cycle, Direction, Tile};
use crate::model::kernel::Operation;
use crate::model::meaning::Meaning;
use crate::model::opcode::Behaviour;
use crate::model::program::{Colour, Instruction};
use crate::model::signature::Signature;
use crate::model::word::Scalar;

pub struct Loaded<'a> {
    /// One for each instruction, in the program's order.
    pub steps: Vec<Step<'a>>,
    /// Every literal, register and incoming port, as it is at the start.
    pub cells: Vec<Typed>,
    pub links: Vec<Link>,
    /// The cell of each place that is a queue, with its depth.
    pub fifos: Vec<(usize, usize)>,
    pub count: Option<Count>,
    /// Of a kernel that ends without a return.
    pub trip_count: Option<u64>,
}

pub struct Step<'a> {
    pub instruction: &'a Instruction,
    /// The operation whose result it writes.
    pub op: Option<&'a Operation>,
    pub action: Action<'a>,
    /// A fused operation's literals follow its sources.
    pub sources: SmallVec<[Source; 3]>,
    pub destinations: SmallVec<[Destination; 2]>,
    /// The type of result 0.
    pub scalar: Scalar,
    /// How often its slot comes round before it first fires.
    pub idle_rounds: i64,
    /// In lock step, the cycles until its results can be read.
    pub latency: Cycle,
    /// The sources that are back edges, each with the iterations for which it is absent by what
    /// the operation means, whatever its place holds then. A target knows nothing of this.
    pub back_edges: Vec<(usize, u64)>,
    /// The cells of its sources that are queues of addresses.
    pub queues: Vec<(usize, Addresses<'a>)>,
}

pub enum Action<'a> {
    Move,
    /// What an operation means, at its own widths.
    Means(Cow<'a, Signature>),
    /// Gives the value of the counter that is this node of the kernel, and then whether that is valid.
    Counts(usize),
    /// What a target's opcode does.
    Executes(Behaviour),
    /// The machine has the opcode, but nothing says what it computes.
    Unknown,
    /// Stops the run when it fires. This is the end of a sentence about it.
    Fails(String),
}

#[derive(Clone, Copy)]
pub struct Source {
    pub cell: usize,
    pub link: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Destination {
    /// For a port, the cell at the far end.
    pub cell: usize,
    pub link: Option<usize>,
    pub result: usize,
}

/// One colour of one link, named by the end that receives.
pub struct Link {
    pub from: Option<Tile>,
    pub to: Tile,
    pub port: Direction,
    pub colour: Colour,
    pub latency: Cycle,
}

impl Step<'_> {
    /// For a fused operation, that of its last part.
    pub fn meaning(&self) -> Option<Meaning> {
        match &self.action {
            Action::Means(signature) => signature.plain_parts().last().map(|part| part.meaning),
            Action::Executes(behaviour) => Some(behaviour.meaning),
            Action::Counts(_) => Some(Meaning::Counter),
            Action::Move | Action::Unknown | Action::Fails(_) => None,
        }
    }

    pub fn has_part(&self, is_wanted: impl Fn(Meaning) -> bool) -> bool {
        match &self.action {
            Action::Means(signature) => signature.plain_parts().any(|part| is_wanted(part.meaning)),
            _ => self.meaning().is_some_and(is_wanted),
        }
    }

    pub fn is_access(&self) -> bool {
        self.has_part(|meaning| meaning.is_load() || meaning.is_store())
    }
}
