//! A tile program: made from derived rows, or read from anyone's YAML.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::diagnostic::InstRef;
use crate::base::grid::{Cycle, Direction, Place, Tile};
use crate::base::wording::{joined, shortened};
use crate::model::kernel::{Annotation, OpId};
use crate::model::literal::Literal;
use crate::model::machine::Machine;

/// The instructions of every tile, for one [`Kernel`](crate::Kernel).
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) columns: i64,
    pub(crate) rows: i64,
    pub(crate) ii: Cycle,
    /// In the order of the listing: by tile, then by slot.
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) quirks: Vec<(Tile, Quirk)>,
    /// The keys that a foreign listing leaves out somewhere.
    pub(crate) omitted_keys: BTreeSet<&'static str>,
    /// The machine that it is meant for.
    pub(crate) machine: Arc<Machine>,
}

impl Program {
    /// The number of instructions, over all tiles.
    pub fn instruction_count(&self) -> usize {
        self.instructions.len()
    }

    /// The number of tiles that have instructions.
    pub fn tile_count(&self) -> usize {
        self.tiles().count()
    }

    /// Puts the instructions in the order of the listing. Those of one cycle keep theirs.
    pub(crate) fn sort(&mut self) {
        self.instructions.sort_by_cached_key(|it| (it.tile.row_major(), it.slot, it.time));
    }

    /// A program from elsewhere, with the names of `machine`'s ports and places understood in any
    /// case, and with cycles if it states none.
    pub(crate) fn for_machine(&self, machine: Arc<Machine>) -> Self {
        let places = Direction::ALL.into_iter().map(Place::Port).chain(machine.places.clone());
        let places: Vec<_> = places.map(|place| (place, place.to_string())).collect();
        let mut program = Self { machine, ..self.clone() };
        for Instruction { tile, sources, destinations, .. } in &mut program.instructions {
            for operand in sources.iter_mut().chain(destinations) {
                let OperandKind::Unknown(text) = &operand.kind else { continue };
                let exact = places.iter().find(|(_, name)| *name == **text);
                let alike = || places.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
                let Some(&(place, _)) = exact.or_else(alike) else { continue };
                program.quirks.push((*tile, Quirk::Spells(place, text.clone())));
                operand.kind = OperandKind::Place(place);
            }
        }
        if program.omits_timing() {
            program.retime();
        }
        program
    }

    /// The position that `port` of `tile` leads to. It may be off the grid.
    pub(crate) fn across(&self, tile: Tile, port: Direction) -> Option<Tile> {
        self.machine.across(tile, port, [self.columns, self.rows])
    }

    pub(crate) fn omits_timing(&self) -> bool {
        let keys = ["compiled_ii", "index_per_ii", "time_step"];
        keys.iter().any(|key| self.omitted_keys.contains(key))
    }

    pub(crate) fn tiles(&self) -> impl Iterator<Item = &[Instruction]> {
        self.instructions.chunk_by(|first, second| first.tile == second.tile)
    }
}

/// Splits one tile's instructions by slot.
pub fn slots(tile: &[Instruction]) -> impl Iterator<Item = &[Instruction]> {
    tile.chunk_by(|first, second| first.slot == second.slot)
}

/// How a tile's listing in a foreign file departs from the format, whatever its instructions say.
#[derive(Clone, Debug, PartialEq)]
pub enum Quirk {
    NoSlots,
    ListedTwice,
    SlotsOutOfOrder,
    /// Consumers load only the first entry.
    SeveralEntries,
    BadCoreId,
    /// It names a declared place, or a port of the compass other than in capitals.
    Spells(Place, Box<str>),
    /// Its stated cycles are no schedule, and have been replaced.
    Retimed,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub id: i64,
    pub opcode: Arc<str>,
    pub tile: Tile,
    /// The cycle at which it first fires.
    pub time: Cycle,
    pub slot: Cycle,
    pub invalid_iterations: i64,
    pub latency: Cycle,
    pub annotations: Box<[Annotation]>,
    pub sources: SmallVec<[Operand; 1]>,
    pub destinations: SmallVec<[Operand; 1]>,
    /// The operation that it was made for. A program read from YAML does not say.
    pub origin: Option<OpId>,
}

impl Instruction {
    pub fn is_move(&self) -> bool {
        matches!(&*self.opcode, "DATA_MOV" | "CTRL_MOV" | "MOV")
    }

    pub fn reads(&self) -> impl Iterator<Item = Place> {
        self.sources.iter().filter_map(Operand::place)
    }

    pub fn writes(&self) -> impl Iterator<Item = Place> {
        self.destinations.iter().filter_map(Operand::place)
    }

    pub fn inst_ref(&self) -> InstRef {
        InstRef { id: self.id, opcode: Arc::clone(&self.opcode), tile: self.tile, cycle: self.time }
    }

    /// `$0, #1 -> EAST`.
    pub fn operands(&self) -> String {
        let arrow = if self.destinations.is_empty() { "" } else { " -> " };
        let text = joined(&self.sources, ", ") + arrow + &joined(&self.destinations, ", ");
        text.trim_start().into()
    }
}

/// A source or a destination.
#[derive(Clone, Debug)]
pub struct Operand {
    pub kind: OperandKind,
    pub colour: Colour,
    /// Which of the instruction's results a destination takes.
    pub result: u32,
}

#[derive(Clone, Debug)]
pub enum OperandKind {
    Place(Place),
    Literal(Box<Literal>),
    /// Text that means nothing, such as Neura's `UNRESOLVED`.
    Unknown(Box<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Colour {
    Red,
    Yellow,
    Blue,
    /// Missing, or none of the above.
    Other,
}

impl Colour {
    pub fn parse(name: &str) -> Self {
        let known = [Self::Red, Self::Yellow, Self::Blue];
        known.into_iter().find(|colour| colour.name() == name).unwrap_or(Self::Other)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Red => "RED",
            Self::Yellow => "YELLOW",
            Self::Blue => "BLUE",
            Self::Other => "",
        }
    }

    pub fn in_words(self) -> &'static str {
        if self == Self::Other { "no known colour" } else { self.name() }
    }
}

impl Operand {
    pub fn place(&self) -> Option<Place> {
        match self.kind {
            OperandKind::Place(place) => Some(place),
            _ => None,
        }
    }

    pub fn literal(&self) -> Option<&Literal> {
        match &self.kind {
            OperandKind::Literal(literal) => Some(literal),
            _ => None,
        }
    }
}

impl From<OperandKind> for Operand {
    fn from(kind: OperandKind) -> Self {
        Self { kind, colour: Colour::Red, result: 0 }
    }
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        OperandKind::Place(place).into()
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            OperandKind::Place(place) if self.result > 0 => write!(f, "{place}#{}", self.result),
            OperandKind::Place(place) => place.fmt(f),
            OperandKind::Literal(literal) => literal.fmt(f),
            OperandKind::Unknown(text) => write!(f, "\"{}\"", shortened(text)),
        }
    }
}
