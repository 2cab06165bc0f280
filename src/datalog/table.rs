//! The rows of one relation, in order of derivation, with the indices that joins have asked for.

use std::hash::Hasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::{Cell, term};

/// What an index reads of a row.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyPart {
    Column(usize),
    /// Only the operation of the term in this column.
    Head(usize),
}

impl KeyPart {
    pub fn of(self, row: &[Cell]) -> Cell {
        match self {
            Self::Column(column) => row[column],
            Self::Head(column) => term::head(row[column]),
        }
    }
}

#[derive(Clone, Default)]
pub struct Table {
    arity: usize,
    cells: Vec<Cell>,
    /// When each row was derived: 0 if it was loaded, and later than all its premises otherwise.
    /// They never decrease.
    stamps: Vec<u64>,
    distinct: HashTable<u32>,
    indices: Vec<Index>,
}

#[derive(Clone)]
struct Index {
    columns: Vec<KeyPart>,
    /// By the hash of the columns, so a reader must still compare them.
    rows: FxHashMap<u64, SmallVec<[u32; 4]>>,
    rows_seen: usize,
}

pub fn hash(cells: impl IntoIterator<Item = Cell>) -> u64 {
    let mut hasher = FxHasher::default();
    cells.into_iter().for_each(|cell| hasher.write_i64(cell));
    hasher.finish()
}

impl Table {
    pub fn new(arity: usize) -> Self {
        Self { arity, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.stamps.len()
    }

    pub fn row(&self, number: usize) -> &[Cell] {
        &self.cells[number * self.arity..][..self.arity]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        (0..self.len()).map(|number| self.row(number))
    }

    pub fn stamp(&self, number: usize) -> u64 {
        self.stamps[number]
    }

    /// How many of the first rows were loaded, and not derived.
    pub fn loaded_len(&self) -> usize {
        self.stamps.partition_point(|&stamp| stamp == 0)
    }

    pub fn loaded_number(&self, row: &[Cell]) -> Option<usize> {
        let is_same = |&number: &u32| self.row(number as usize).iter().eq(row);
        let number = *self.distinct.find(hash(row.iter().copied()), is_same)? as usize;
        (self.stamp(number) == 0).then_some(number)
    }

    /// Whether just these rows were loaded, in any order and however often.
    pub fn has_loaded_just<'r>(&self, mut rows: impl Iterator<Item = &'r [Cell]>) -> bool {
        let mut is_met = vec![false; self.loaded_len()];
        rows.all(|row| self.loaded_number(row).inspect(|&number| is_met[number] = true).is_some())
            && !is_met.contains(&false)
    }

    /// Does nothing if the row is there already.
    pub fn insert(&mut self, row: &[Cell], stamp: u64) {
        let Self { arity, cells, stamps, distinct, .. } = self;
        let known = |&number: &u32| &cells[number as usize * *arity..][..*arity];
        let is_same = |number: &u32| known(number).iter().eq(row);
        let hash_of = |number: &u32| hash(known(number).iter().copied());
        if let Entry::Vacant(free) = distinct.entry(hash(row.iter().copied()), is_same, hash_of) {
            free.insert(stamps.len() as u32);
            cells.extend_from_slice(row);
            stamps.push(stamp);
        }
    }

    /// Keeps the first rows. The indices keep their numbers, so plans stay valid.
    pub fn truncate(&mut self, len: usize) {
        if len == self.len() {
            return;
        }
        self.cells.truncate(len * self.arity);
        self.stamps.truncate(len);
        match len {
            0 => self.distinct.clear(),
            _ => self.distinct.retain(|number| (*number as usize) < len),
        }
        for index in &mut self.indices {
            index.rows.clear();
            index.rows_seen = 0;
        }
    }

    pub fn drop_derived(&mut self) {
        self.truncate(self.loaded_len());
    }

    /// How many rows share the key of a typical row.
    pub fn rows_per_key(&mut self, index: usize) -> usize {
        self.catch_up(index);
        let pairs: usize = self.indices[index].rows.values().map(|rows| rows.len().pow(2)).sum();
        pairs / self.len().max(1)
    }

    /// The number of the index on `columns`. Call [`Self::catch_up`] before reading it.
    pub fn index_on(&mut self, columns: Vec<KeyPart>) -> usize {
        self.indices.iter().position(|index| index.columns == columns).unwrap_or_else(|| {
            self.indices.push(Index { columns, rows: FxHashMap::default(), rows_seen: 0 });
            self.indices.len() - 1
        })
    }

    pub fn catch_up(&mut self, index: usize) {
        let index = &mut self.indices[index];
        for number in index.rows_seen..self.stamps.len() {
            let row = &self.cells[number * self.arity..][..self.arity];
            let key = index.columns.iter().map(|part| part.of(row));
            index.rows.entry(hash(key)).or_default().push(number as u32);
        }
        index.rows_seen = self.stamps.len();
    }

    /// The rows whose indexed columns may be `key`, ascending. None has a part that is `None`.
    #[inline(always)]
    pub fn candidates(&self, index: usize, key: impl Iterator<Item = Option<Cell>>) -> &[u32] {
        let mut hasher = FxHasher::default();
        for part in key {
            let Some(cell) = part else { return &[] };
            hasher.write_i64(cell);
        }
        self.indices[index].rows.get(&hasher.finish()).map_or(&[], |rows| rows)
    }
}
