//! A hash that puts the rows of neighbouring operations in neighbouring buckets.
//!
//! Rules visit operations in order, and most keys start with one. With an ordinary hash, every
//! lookup in a large relation misses the cache. With this one, lookups slide along the table.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHasher};

/// Runs of this many numbers stay together. Runs are scattered, so no pattern of numbers collides.
const RUN: u64 = 1 << 12;
/// The buckets from one id to the next: room for the steps of a usual route.
const STRIDE: u64 = 5;
/// How many buckets the other columns spread over.
const WINDOW: u64 = 1 << 8;

#[inline]
pub fn near_hash(key: impl Hash) -> u64 {
    let mut hasher = NearHasher::default();
    key.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
struct NearHasher {
    /// The key's first two 64-bit columns: usually an operation, and a step or an operand.
    lead: Option<u64>,
    second: Option<u64>,
    rest: FxHasher,
}

impl Hasher for NearHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let mut word = [0; 8];
        for chunk in bytes.chunks(word.len()) {
            word[..chunk.len()].copy_from_slice(chunk);
            self.rest.write_u64(u64::from_le_bytes(word));
        }
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        match (self.lead, self.second) {
            (None, _) => self.lead = Some(word),
            (_, None) => self.second = Some(word),
            _ => self.rest.write_u64(word),
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        let Some(lead) = self.lead else { return self.rest.finish() };
        let second = self.second.unwrap_or(0);
        let near = lead % RUN * STRIDE + second % RUN + self.rest.finish() % WINDOW;
        FxBuildHasher.hash_one((lead / RUN, second / RUN)).wrapping_add(near)
    }
}
