//! The indices of the compiled rules, plugged into ascent as a data structure provider.
//!
//! ascent's own keep a `Vec` for every key, and nearly every key here has one row: that was most
//! of a large run's memory. These are flat, and hash their keys only if a rule looks one up.

use std::cell::OnceCell;
use std::hash::{BuildHasher, Hash};

use ascent::internal::{
    RelFullIndexRead, RelFullIndexWrite, RelIndexMerge, RelIndexRead, RelIndexWrite, ToRelIndex,
};
use rustc_hash::FxBuildHasher;

// ascent asks a provider for its types through these macros.
pub(super) use ascent::rel::{rel, rel_codegen, rel_ind_common};

macro_rules! rel_ind {
    ($name:ident, $columns:ty, $indices:expr, ser, (), $index:expr, $key:ty, $value:ty) => {
        $crate::rules::index::Index<$key, $value>
    };
}

macro_rules! rel_full_ind {
    ($name:ident, $columns:ty, $indices:expr, ser, (), $key:ty, $value:ty) => {
        $crate::rules::index::Index<$key, $value>
    };
}

pub(super) use {rel_full_ind, rel_ind};

const END: u32 = u32::MAX;

pub struct Index<K, V> {
    entries: Vec<(K, V)>,
    chains: OnceCell<Chains>,
}

/// A hash table whose buckets are lists threaded through the entries' numbers.
struct Chains {
    /// A power of two of them.
    heads: Vec<u32>,
    next: Vec<u32>,
}

impl Chains {
    fn of<K: Hash, V>(entries: &[(K, V)]) -> Self {
        let buckets = (entries.len() + 1).next_power_of_two().max(32) * 2;
        let mut chains = Self { heads: vec![END; buckets], next: Vec::with_capacity(entries.len()) };
        entries.iter().for_each(|(key, _)| chains.link(key));
        chains
    }

    fn bucket(&self, key: &impl Hash) -> usize {
        FxBuildHasher.hash_one(key) as usize & (self.heads.len() - 1)
    }

    fn link(&mut self, key: &impl Hash) {
        let bucket = self.bucket(key);
        let newest = self.next.len() as u32;
        self.next.push(std::mem::replace(&mut self.heads[bucket], newest));
    }
}

impl<K, V> Default for Index<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), chains: OnceCell::new() }
    }
}

impl<K: Copy + Eq + Hash, V> Index<K, V> {
    fn matches(&self, key: K) -> Matches<'_, K, V> {
        // An index on no columns is a scan, and needs no table.
        if size_of::<K>() == 0 || self.entries.is_empty() {
            return Matches { entries: &self.entries, next: None, at: 0, key };
        }
        let chains = self.chains.get_or_init(|| Chains::of(&self.entries));
        Matches { entries: &self.entries, next: Some(&chains.next), at: chains.heads[chains.bucket(&key)], key }
    }

    fn push(&mut self, key: K, value: V) {
        self.entries.push((key, value));
        match self.chains.get_mut() {
            Some(chains) if chains.next.len() < chains.heads.len() => chains.link(&key),
            // The next lookup builds a larger table.
            _ => self.chains = OnceCell::new(),
        }
    }
}

pub struct Matches<'a, K, V> {
    entries: &'a [(K, V)],
    /// Without chains, every entry is visited in turn.
    next: Option<&'a [u32]>,
    at: u32,
    key: K,
}

impl<K: Copy, V> Clone for Matches<'_, K, V> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'a, K: Eq, V> Iterator for Matches<'a, K, V> {
    type Item = &'a V;

    fn next(&mut self) -> Option<&'a V> {
        loop {
            let (key, value) = self.entries.get(self.at as usize)?;
            self.at = self.next.map_or(self.at + 1, |next| next[self.at as usize]);
            if *key == self.key {
                return Some(value);
            }
        }
    }
}

impl<'a, K: Copy + Eq + Hash + 'a, V: 'a> RelIndexRead<'a> for Index<K, V> {
    type Key = K;
    type Value = &'a V;
    type IteratorType = Matches<'a, K, V>;

    fn index_get(&'a self, key: &K) -> Option<Self::IteratorType> {
        Some(self.matches(*key))
    }

    fn len_estimate(&self) -> usize {
        self.entries.len()
    }

    fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl<K: Copy + Eq + Hash, V> RelFullIndexRead<'_> for Index<K, V> {
    type Key = K;

    fn contains_key(&self, key: &K) -> bool {
        self.matches(*key).next().is_some()
    }
}

impl<K: Copy + Eq + Hash, V> RelIndexWrite for Index<K, V> {
    type Key = K;
    type Value = V;

    fn index_insert(&mut self, key: K, value: V) {
        self.push(key, value);
    }
}

impl<K: Copy + Eq + Hash, V> RelFullIndexWrite for Index<K, V> {
    type Key = K;
    type Value = V;

    fn insert_if_not_present(&mut self, key: &K, value: V) -> bool {
        let is_new = !self.contains_key(key);
        if is_new {
            self.push(*key, value);
        }
        is_new
    }
}

impl<K: Copy + Eq + Hash, V> RelIndexMerge for Index<K, V> {
    // Out of line: ascent calls this thousands of times over, which inlined is minutes of build.
    #[inline(never)]
    fn move_index_contents(from: &mut Self, to: &mut Self) {
        if from.entries.len() > to.entries.len() {
            std::mem::swap(from, to);
        }
        std::mem::take(from).entries.into_iter().for_each(|(key, value)| to.push(key, value));
    }
}

impl<K, V, Common> ToRelIndex<Common> for Index<K, V> {
    type RelIndex<'a>
        = &'a Self
    where
        Self: 'a,
        Common: 'a;
    type RelIndexWrite<'a>
        = &'a mut Self
    where
        Self: 'a,
        Common: 'a;

    fn to_rel_index<'a>(&'a self, _: &'a Common) -> &'a Self {
        self
    }

    fn to_rel_index_write<'a>(&'a mut self, _: &'a mut Common) -> &'a mut Self {
        self
    }
}
