//! The storage of the compiled rules, plugged into ascent as a data structure provider.
//!
//! ascent's own indices each copy every row, into a `Vec` for each key, and that was most of a
//! large run's memory and time. Here a relation's indices share one list of rows, and each is
//! only a table of row numbers, built when a rule first looks a key up.

use std::cell::OnceCell;
use std::marker::PhantomData;

use ascent::internal::{
    RelFullIndexRead, RelFullIndexWrite, RelIndexMerge, RelIndexRead, RelIndexWrite, ToRelIndex,
};

use crate::datalog::{Cell, hash};

// ascent asks a provider for its types through these macros.
macro_rules! rel {
    ($name:ident, $row:ty, $indices:expr, ser, ()) => {
        $crate::engine::index::NoCopy<$row>
    };
}
macro_rules! rel_ind_common {
    ($name:ident, $row:ty, $indices:expr, ser, ()) => {
        $crate::engine::index::Rows<$row>
    };
}
macro_rules! rel_ind {
    ($name:ident, $row:ty, $indices:expr, ser, (), $columns:expr, $key:ty, $value:ty) => {
        $crate::engine::index::Partial<{ $crate::engine::index::mask(&$columns) }, $key, $value>
    };
}
macro_rules! rel_full_ind {
    ($name:ident, $row:ty, $indices:expr, ser, (), $key:ty, $value:ty) => {
        $crate::engine::index::Whole
    };
}
pub(super) use ascent::rel::rel_codegen;
pub(super) use {rel, rel_full_ind, rel_ind, rel_ind_common};

/// A set of columns, one bit each.
pub type Mask = u64;
pub const ALL_COLUMNS: Mask = Mask::MAX;
const END: u32 = u32::MAX;

pub const fn mask(columns: &[usize]) -> Mask {
    match columns {
        [] => 0,
        [first, rest @ ..] => 1 << *first | mask(rest),
    }
}

/// Splits a row into the columns of `KEY` and the rest. `build.rs` writes the implementations.
pub trait Split<const KEY: Mask>: 'static {
    type Key: Copy + Eq;
    type Rest<'a>;

    fn key(&self) -> Self::Key;
    fn rest(&self) -> Self::Rest<'_>;
    fn hash(key: &Self::Key) -> u64;
}

/// Rules visit operations in order, and most keys start with one. So keys that differ only a little
/// in their first column get neighbouring buckets, and lookups slide along the table.
#[inline]
pub fn hash_key<const N: usize>(mut cells: [Cell; N]) -> u64 {
    const NEIGHBOURS: Cell = 1 << 12;
    let Some(first) = cells.first_mut() else { return 0 };
    let offset = *first & (NEIGHBOURS - 1);
    *first -= offset;
    hash(cells).wrapping_add(offset as u64)
}

pub struct Rows<R> {
    rows: Vec<R>,
    indices: OnceCell<Box<Index<R>>>,
}

/// A hash table whose buckets are lists threaded through the row numbers.
struct Index<R> {
    columns: Mask,
    hash: fn(&R) -> u64,
    /// A power of two of them.
    heads: Vec<u32>,
    next: Vec<u32>,
    /// The relation's other indices: a list, because it must grow while it is being read.
    others: OnceCell<Box<Self>>,
}

impl<R> Index<R> {
    fn new(columns: Mask, hash: fn(&R) -> u64) -> Self {
        Self { columns, hash, heads: Vec::new(), next: Vec::new(), others: OnceCell::new() }
    }

    #[inline(never)]
    fn catch_up(&mut self, rows: &[R]) {
        if rows.len() > self.heads.len() {
            // Most indices are built on a finished relation. One that grows does so in large steps.
            let size = rows.len().max(4 * self.heads.len()).next_power_of_two().max(64);
            (self.heads, self.next) = (vec![END; size], Vec::with_capacity(size));
        }
        for row in &rows[self.next.len()..] {
            let bucket = (self.hash)(row) as usize & (self.heads.len() - 1);
            let number = self.next.len() as u32;
            self.next.push(std::mem::replace(&mut self.heads[bucket], number));
        }
    }
}

impl<R> Default for Rows<R> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<R> From<Vec<R>> for Rows<R> {
    fn from(rows: Vec<R>) -> Self {
        Self { rows, indices: OnceCell::new() }
    }
}

impl<R> From<Rows<R>> for Vec<R> {
    fn from(stored: Rows<R>) -> Self {
        stored.rows
    }
}

impl<R> Rows<R> {
    fn push(&mut self, row: R) {
        self.rows.push(row);
        self.catch_up();
    }

    fn catch_up(&mut self) {
        let mut link = &mut self.indices;
        while let Some(index) = link.get_mut() {
            index.catch_up(&self.rows);
            link = &mut index.others;
        }
    }

    fn index(&self, columns: Mask, hash: fn(&R) -> u64) -> &Index<R> {
        let mut link = &self.indices;
        loop {
            let index = link.get_or_init(|| {
                let mut index = Box::new(Index::new(columns, hash));
                index.catch_up(&self.rows);
                index
            });
            if index.columns == columns {
                return index;
            }
            link = &index.others;
        }
    }

    fn matches<const KEY: Mask>(&self, key: R::Key) -> Matches<'_, R, KEY>
    where
        R: Split<KEY>,
    {
        if KEY == 0 || self.rows.is_empty() {
            return Matches { rows: &self.rows, next: None, at: 0, key };
        }
        let Index { heads, next, .. } = self.index(KEY, |row| R::hash(&row.key()));
        let at = heads[R::hash(&key) as usize & (heads.len() - 1)];
        Matches { rows: &self.rows, next: Some(next), at, key }
    }
}

impl<R> RelIndexMerge for Rows<R> {
    #[inline(never)]
    fn move_index_contents(from: &mut Self, to: &mut Self) {
        if from.rows.len() > to.rows.len() {
            std::mem::swap(from, to);
        }
        to.rows.extend(std::mem::take(from).rows);
        to.catch_up();
    }
}

pub struct Matches<'a, R: Split<KEY>, const KEY: Mask> {
    rows: &'a [R],
    /// Without an index, every row is visited in turn.
    next: Option<&'a [u32]>,
    at: u32,
    key: R::Key,
}

impl<R: Split<KEY>, const KEY: Mask> Clone for Matches<'_, R, KEY> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'a, R: Split<KEY>, const KEY: Mask> Iterator for Matches<'a, R, KEY> {
    type Item = R::Rest<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let row = self.rows.get(self.at as usize)?;
            self.at = self.next.map_or(self.at + 1, |next| next[self.at as usize]);
            if row.key() == self.key {
                return Some(row.rest());
            }
        }
    }
}

/// A relation as seen through one of its indices.
pub struct Reader<'a, R, const KEY: Mask>(&'a Rows<R>);

impl<'a, R: Split<KEY>, const KEY: Mask> RelIndexRead<'a> for Reader<'a, R, KEY> {
    type Key = R::Key;
    type Value = R::Rest<'a>;
    type IteratorType = Matches<'a, R, KEY>;

    fn index_get(&'a self, key: &R::Key) -> Option<Self::IteratorType> {
        Some(self.0.matches(*key))
    }

    fn len_estimate(&self) -> usize {
        self.0.rows.len()
    }

    fn is_empty(&self) -> bool {
        self.0.rows.is_empty()
    }
}

impl<R: Split<ALL_COLUMNS>> RelFullIndexRead<'_> for Reader<'_, R, ALL_COLUMNS> {
    type Key = R::Key;

    fn contains_key(&self, row: &R::Key) -> bool {
        self.0.matches(*row).next().is_some()
    }
}

/// ascent's name for the index on all columns. Rows are stored when they are written to it.
#[derive(Default)]
pub struct Whole;

pub struct Writer<'a, R>(&'a mut Rows<R>);

impl<R: 'static> ToRelIndex<Rows<R>> for Whole {
    type RelIndex<'a> = Reader<'a, R, ALL_COLUMNS>;
    type RelIndexWrite<'a> = Writer<'a, R>;

    fn to_rel_index<'a>(&'a self, rows: &'a Rows<R>) -> Self::RelIndex<'a> {
        Reader(rows)
    }

    fn to_rel_index_write<'a>(&'a mut self, rows: &'a mut Rows<R>) -> Writer<'a, R> {
        Writer(rows)
    }
}

impl<R> RelIndexWrite for Writer<'_, R> {
    type Key = R;
    type Value = ();

    fn index_insert(&mut self, row: R, (): ()) {
        self.0.push(row);
    }
}

impl<R: Copy + Split<ALL_COLUMNS, Key = R>> RelFullIndexWrite for Writer<'_, R> {
    type Key = R;
    type Value = ();

    fn insert_if_not_present(&mut self, row: &R, (): ()) -> bool {
        let is_new = self.0.matches(*row).next().is_none();
        if is_new {
            self.0.push(*row);
        }
        is_new
    }
}

impl<R> RelIndexMerge for Writer<'_, R> {
    fn move_index_contents(_: &mut Self, _: &mut Self) {}

    fn merge_delta_to_total_new_to_delta(_: &mut Self, _: &mut Self, _: &mut Self) {}
}

/// ascent's name for an index on some columns. [`Rows`] keeps it current, so writes do nothing.
pub struct Partial<const KEY: Mask, K, V>(PhantomData<(K, V)>);

impl<const KEY: Mask, K, V> Default for Partial<KEY, K, V> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<R: 'static, const KEY: Mask, K: 'static, V: 'static> ToRelIndex<Rows<R>>
    for Partial<KEY, K, V>
{
    type RelIndex<'a> = Reader<'a, R, KEY>;
    type RelIndexWrite<'a> = Self;

    fn to_rel_index<'a>(&'a self, rows: &'a Rows<R>) -> Self::RelIndex<'a> {
        Reader(rows)
    }

    fn to_rel_index_write<'a>(&'a mut self, _: &'a mut Rows<R>) -> Self {
        Self::default()
    }
}

impl<const KEY: Mask, K, V> RelIndexWrite for Partial<KEY, K, V> {
    type Key = K;
    type Value = V;

    fn index_insert(&mut self, _: K, _: V) {}
}

impl<const KEY: Mask, K, V> RelIndexMerge for Partial<KEY, K, V> {
    fn move_index_contents(_: &mut Self, _: &mut Self) {}
}

/// Stands in for the list in which ascent would keep each row a second time.
pub struct NoCopy<R>([R; 0]);

impl<R> Default for NoCopy<R> {
    fn default() -> Self {
        Self([])
    }
}

impl<R> NoCopy<R> {
    pub fn push(&mut self, _: R) {}
}

impl<R> std::ops::Deref for NoCopy<R> {
    type Target = [R];

    fn deref(&self) -> &[R] {
        &self.0
    }
}
