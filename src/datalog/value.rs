//! Packs a value of any column type into one integer, and prints it again.

use std::cmp::Ordering;

use lasso::{Key, Rodeo, Spur};

use super::language::Type;
use super::term::Terms;
use crate::base::declared::Declared;
use crate::base::grid::{Direction, Place, Tile};
use crate::model::kernel::{LinkId, OpId};

/// A value whose type is known from its column. Cells order as their values do, except text and terms.
pub type Cell = i64;
/// A row or a key, outside any table.
pub type Cells = smallvec::SmallVec<[Cell; 6]>;
/// Interned text.
pub type Text = Spur;
pub type Texts = Rodeo<Text, rustc_hash::FxBuildHasher>;

pub trait Column: Copy {
    fn cell(self) -> Cell;
    fn from_cell(cell: Cell) -> Self;
}

impl Column for i64 {
    fn cell(self) -> Cell {
        self
    }

    fn from_cell(cell: Cell) -> Self {
        cell
    }
}

impl Column for OpId {
    fn cell(self) -> Cell {
        self.0
    }

    fn from_cell(cell: Cell) -> Self {
        Self(cell)
    }
}

impl Column for LinkId {
    fn cell(self) -> Cell {
        self.0.into()
    }

    /// A rule may write any number; one that is out of range becomes a link that no array has.
    fn from_cell(cell: Cell) -> Self {
        Self(cell.try_into().unwrap_or(u32::MAX))
    }
}

impl Column for Tile {
    fn cell(self) -> Cell {
        Cell::from(self.x) << 16 | Cell::from(self.y)
    }

    fn from_cell(cell: Cell) -> Self {
        Self { x: (cell >> 16) as u16, y: cell as u16 }
    }
}

/// Registers are their numbers, with the compass below them and what rule files declare above.
impl Column for Place {
    fn cell(self) -> Cell {
        self.rank()
    }

    fn from_cell(cell: Cell) -> Self {
        match (cell >> 32, cell as u32) {
            (0, number) => Self::Register(number),
            (1, index) => Self::Named(Declared(index)),
            (2, index) => Self::Port(Direction::Declared(Declared(index))),
            _ => Self::Port(Direction::ALL[cell.rem_euclid(Direction::ALL.len() as Cell) as usize]),
        }
    }
}

impl Column for Text {
    fn cell(self) -> Cell {
        self.into_usize() as Cell
    }

    fn from_cell(cell: Cell) -> Self {
        Self::try_from_usize(cell as usize).unwrap_or_default()
    }
}

/// The value as a person reads it. Text is not quoted.
pub(super) fn show(ty: Type, cell: Cell, texts: &Texts, terms: &Terms) -> String {
    match ty {
        Type::Tile => Tile::from_cell(cell).to_string(),
        Type::Place => Place::from_cell(cell).to_string(),
        Type::Text => texts.resolve(&Text::from_cell(cell)).into(),
        Type::Term => terms.tree(cell).to_string(),
        Type::Op | Type::Link | Type::Int | Type::Truth => cell.to_string(),
    }
}

/// The order in which values are listed. Texts and terms go by their spelling.
pub(super) fn compare(
    ty: Type,
    first: Cell,
    second: Cell,
    texts: &Texts,
    terms: &Terms,
) -> Ordering {
    let text = |cell| texts.resolve(&Text::from_cell(cell));
    match ty {
        Type::Text => text(first).cmp(text(second)),
        Type::Term => show(ty, first, texts, terms).cmp(&show(ty, second, texts, terms)),
        _ => first.cmp(&second),
    }
}
