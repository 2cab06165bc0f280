//! The rows of one relation, in order of derivation, with the indices that joins have asked for.

use std::hash::Hasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::{FxHashMap, FxHasher};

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
    /// Stamps never decrease from one row to the next.
    stamps: Vec<u64>,
    distinct: HashTable<u32>,
    indices: Vec<Index>,
}

/// Chains the rows that share a key, so that no key needs a list of its own.
#[derive(Clone, Default)]
struct Index {
    columns: Vec<KeyPart>,
    /// The first and last row of each chain, by the key's hash. Keys may collide, so readers
    /// compare.
    ends: FxHashMap<u64, [u32; 2]>,
    /// For each row that it has seen, the next of its chain.
    next: Vec<u32>,
}

/// A hash table starts with room for as many keys as a real kernel has instructions.
const PRESIZED: usize = 100;

/// Marks the end of a chain.
const END: u32 = u32::MAX;

/// The numbers of some rows, ascending.
#[derive(Clone)]
pub struct Chain<'a> {
    next: &'a [u32],
    number: u32,
}

impl Iterator for Chain<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let number = self.number as usize;
        self.number = *self.next.get(number)?;
        Some(number)
    }
}

fn hash(cells: impl IntoIterator<Item = Cell>) -> u64 {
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
        if distinct.capacity() == 0 {
            distinct.reserve(PRESIZED, hash_of);
        }
        if let Entry::Vacant(free) = distinct.entry(hash(row.iter().copied()), is_same, hash_of) {
            free.insert(stamps.len() as u32);
            cells.extend_from_slice(row);
            stamps.push(stamp);
        }
    }

    /// Drops all but the first rows. The indices keep their numbers, so plans stay valid.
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
            index.ends.clear();
            index.next.clear();
        }
    }

    pub fn drop_derived(&mut self) {
        self.truncate(self.loaded_len());
    }

    /// How many rows share the key of a typical row.
    pub fn rows_per_key(&mut self, index: usize) -> usize {
        self.catch_up(index);
        let Index { ends, next, .. } = &self.indices[index];
        let chains = ends.values().map(|&[number, _]| Chain { next, number });
        let pairs: usize = chains.map(|chain| chain.count().pow(2)).sum();
        pairs / self.len().max(1)
    }

    /// The number of the index on `columns`. Call [`Self::catch_up`] before reading it.
    pub fn index_on(&mut self, columns: Vec<KeyPart>) -> usize {
        self.indices.iter().position(|index| index.columns == columns).unwrap_or_else(|| {
            self.indices.push(Index { columns, ..Index::default() });
            self.indices.len() - 1
        })
    }

    pub fn catch_up(&mut self, index: usize) {
        let Index { columns, ends, next } = &mut self.indices[index];
        let unseen = next.len()..self.stamps.len();
        next.resize(unseen.end, END);
        ends.reserve(if columns.is_empty() { 0 } else { unseen.len().min(PRESIZED) });
        for number in unseen {
            let row = &self.cells[number * self.arity..][..self.arity];
            let number = number as u32;
            ends.entry(hash(columns.iter().map(|part| part.of(row))))
                .and_modify(|[_, last]| next[std::mem::replace(last, number) as usize] = number)
                .or_insert([number; 2]);
        }
    }

    /// The rows whose indexed columns may be `key`. None has a part that is `None`.
    #[inline(always)]
    pub fn candidates(&self, index: usize, key: impl Iterator<Item = Option<Cell>>) -> Chain<'_> {
        let (Index { ends, next, .. }, mut hasher) = (&self.indices[index], FxHasher::default());
        for part in key {
            let Some(cell) = part else { return Chain { next, number: END } };
            hasher.write_i64(cell);
        }
        Chain { next, number: ends.get(&hasher.finish()).map_or(END, |&[first, _]| first) }
    }
}
