//! Grid geometry: tiles, directions and places.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::declared::Declared;

/// A point in time, or a span of it, in clock cycles.
pub type Cycle = i64;

/// A position on the grid: x grows to the east and y to the north.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tile {
    /// Its column.
    pub x: u16,
    /// Its row.
    pub y: u16,
}

impl Tile {
    pub(crate) fn new(x: i64, y: i64) -> Option<Self> {
        Some(Self { x: x.try_into().ok()?, y: y.try_into().ok()? })
    }

    /// The adjacent position, whether or not an array has a tile there.
    pub(crate) fn towards(self, direction: Direction) -> Option<Self> {
        let (east, north) = direction.offset();
        Some(Self { x: self.x.checked_add_signed(east)?, y: self.y.checked_add_signed(north)? })
    }

    /// The key that sorts tiles row by row.
    pub(crate) fn row_major(self) -> (u16, u16) {
        (self.y, self.x)
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{})", self.x, self.y)
    }
}

/// Declared in the order in which Neura numbers a tile's links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Direction {
    West,
    East,
    South,
    North,
    SouthWest,
    SouthEast,
    NorthWest,
    NorthEast,
    Declared(Declared),
}

impl Direction {
    /// The eight compass directions, without the declared ports.
    pub const ALL: [Self; 8] = [
        Self::West,
        Self::East,
        Self::South,
        Self::North,
        Self::SouthWest,
        Self::SouthEast,
        Self::NorthWest,
        Self::NorthEast,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::West => "WEST",
            Self::East => "EAST",
            Self::South => "SOUTH",
            Self::North => "NORTH",
            Self::SouthWest => "SOUTHWEST",
            Self::SouthEast => "SOUTHEAST",
            Self::NorthWest => "NORTHWEST",
            Self::NorthEast => "NORTHEAST",
            Self::Declared(port) => port.name(),
        }
    }

    pub fn opposite(self) -> Self {
        match self {
            Self::West => Self::East,
            Self::East => Self::West,
            Self::South => Self::North,
            Self::North => Self::South,
            Self::SouthWest => Self::NorthEast,
            Self::SouthEast => Self::NorthWest,
            Self::NorthWest => Self::SouthEast,
            Self::NorthEast => Self::SouthWest,
            Self::Declared(port) => Self::Declared(port.opposite()),
        }
    }

    /// How far to the east and to the north the other end is.
    pub fn offset(self) -> (i16, i16) {
        match self {
            Self::West => (-1, 0),
            Self::East => (1, 0),
            Self::South => (0, -1),
            Self::North => (0, 1),
            Self::SouthWest => (-1, -1),
            Self::SouthEast => (1, -1),
            Self::NorthWest => (-1, 1),
            Self::NorthEast => (1, 1),
            Self::Declared(port) => port.offset(),
        }
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Where a tile reads or writes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Place {
    Port(Direction),
    Register(u32),
    /// A declared place, which keeps its value as a register does.
    Named(Declared),
}

impl Place {
    /// A unique sort key, which is quicker to compare than the enum. Ports sort before registers.
    pub fn rank(self) -> i64 {
        let compass = |port| Direction::ALL.iter().take_while(|&&other| other != port).count();
        match self {
            Self::Register(number) => number.into(),
            Self::Named(place) => 1 << 32 | i64::from(place.0),
            Self::Port(Direction::Declared(port)) => 2 << 32 | i64::from(port.0),
            Self::Port(port) => compass(port) as i64 - Direction::ALL.len() as i64,
        }
    }

    /// Reads `$3` or `EAST`.
    pub fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix('$') {
            Some(number) => number.parse().ok().map(Self::Register),
            None => Direction::ALL.into_iter().find(|port| port.name() == text).map(Self::Port),
        }
    }

    pub fn port(self) -> Option<Direction> {
        match self {
            Self::Port(direction) => Some(direction),
            Self::Register(_) | Self::Named(_) => None,
        }
    }

    pub fn register(self) -> Option<u32> {
        match self {
            Self::Register(number) => Some(number),
            Self::Port(_) | Self::Named(_) => None,
        }
    }

    /// Whether it keeps a value until it is written again.
    pub fn is_storage(self) -> bool {
        self.port().is_none()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(direction) => direction.fmt(f),
            Self::Register(number) => write!(f, "${number}"),
            Self::Named(place) => f.write_str(place.name()),
        }
    }
}
