//! A hash that puts the rows of neighbouring operations in neighbouring buckets.
//!
//! Rules visit operations in order, and most keys start with one. With an ordinary hash, every
//! lookup in a large relation misses the cache. With this one, lookups slide along the table.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHasher};

/// Runs of this many ids stay together. Runs are scattered, so no pattern of ids collides.
const RUN: u64 = 1 << 12;
/// How many buckets one operation's rows spread over: they fit the cache, and a long route.
const WINDOW: u64 = 1 << 13;

#[inline]
pub fn near_hash(key: impl Hash) -> u64 {
    let mut hasher = NearHasher::default();
    key.hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
struct NearHasher {
    /// The key's first 64-bit column.
    lead: Option<u64>,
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
        match self.lead {
            None => self.lead = Some(word),
            Some(_) => self.rest.write_u64(word),
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        let Some(lead) = self.lead else { return self.rest.finish() };
        FxBuildHasher.hash_one(lead / RUN).wrapping_add(lead % RUN + self.rest.finish() % WINDOW)
    }
}
