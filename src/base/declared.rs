//! The ports and places that rule files declare, beyond the compass and the numbered registers.
//!
//! They are interned for the life of the process, so that a `Place` stays a small `Copy` value
//! that can print itself. Only rule files add entries, never a kernel or a program.

use std::sync::{PoisonError, RwLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A declared port or place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Declared(pub u32);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Entry<'a> {
    name: &'a str,
    opposite: &'a str,
    offset: (i16, i16),
}

static ENTRIES: RwLock<Vec<Entry<'static>>> = RwLock::new(Vec::new());

impl Declared {
    /// A place that holds a value until it is written again, as a register does.
    pub fn place(name: &str) -> Self {
        Self::intern(Entry { name, opposite: name, offset: (0, 0) })
    }

    /// A port to the tile that is `offset` to the east and north, which calls it `opposite`.
    pub fn port(name: &str, opposite: &str, offset: (i16, i16)) -> Self {
        Self::intern(Entry { name, opposite, offset })
    }

    pub fn name(self) -> &'static str {
        self.entry().name
    }

    pub fn offset(self) -> (i16, i16) {
        self.entry().offset
    }

    pub fn opposite(self) -> Self {
        let Entry { name, opposite, offset: (east, north) } = self.entry();
        Self::port(opposite, name, (-east, -north))
    }

    fn entry(self) -> Entry<'static> {
        ENTRIES.read().unwrap_or_else(PoisonError::into_inner)[self.0 as usize]
    }

    fn intern(entry: Entry) -> Self {
        let mut entries = ENTRIES.write().unwrap_or_else(PoisonError::into_inner);
        let index = entries.iter().position(|&known| known == entry).unwrap_or_else(|| {
            let [name, opposite] =
                [entry.name, entry.opposite].map(|name| &*String::leak(name.into()));
            entries.push(Entry { name, opposite, offset: entry.offset });
            entries.len() - 1
        });
        Self(index as u32)
    }
}

// The number means nothing to another process, so the entry is stored in its place.
impl Serialize for Declared {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.entry().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Declared {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Entry::deserialize(deserializer).map(Self::intern)
    }
}
