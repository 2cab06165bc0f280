//! The bound arrays as loads and stores see them: one memory, or one for each tile.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::hazards::{Hazard, Hazards, Request};
use super::values::Contents;

use crate::analysis::addresses::Access;
use crate::base::grid::{Cycle, Tile};
use crate::model::bindings::{Bindings, BoundArray};
use crate::model::meaning::Undefined;
use crate::model::signature::Memory;
use crate::model::word::Scalar;

/// One firing of a kernel's node, or of a program's instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Actor {
    pub index: usize,
    pub iteration: u64,
}

/// A load or a store that took effect.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub actor: Actor,
    pub address: i64,
    pub bits: u64,
    pub is_store: bool,
    /// The latest store to that word before it.
    pub writer: Option<Actor>,
}

struct Region {
    addresses: Range<i64>,
    array: usize,
    /// Its position among the words of the contents.
    start: usize,
}

/// What one tile's own memory holds of one array.
#[derive(Clone)]
enum Holding {
    Nothing,
    Preloaded,
    Written(Vec<u64>),
}

/// Per-tile memories. A store also goes to the common contents, which are the run's result.
struct Private {
    size: i64,
    /// By accessing instruction: its tile's position in `holdings`.
    owners: Vec<usize>,
    holdings: Vec<Vec<Holding>>,
    /// The words that belong to no array, by owner and address.
    spare: FxHashMap<(usize, i64), u64>,
}

pub struct Ram<'a> {
    pub contents: Contents<'a>,
    /// By address.
    regions: Vec<Region>,
    private: Option<Private>,
    /// By actor, the arrays that its address may stem from. Any, if there are none.
    provenance: Vec<SmallVec<[usize; 2]>>,
    /// Who makes the next access.
    pub actor: Actor,
    /// The cycle in which the next access is asked for.
    pub cycle: Cycle,
    /// For a program's run. A kernel's accesses have one order.
    pub hazards: Option<Hazards>,
    /// The first access that was outside every array, and yet within a tile's memory.
    pub stray: Option<(Actor, i64)>,
    /// Kept only while watched. Whoever watches clears it.
    pub touches: Vec<Touch>,
    /// By word, while watched.
    writers: Option<Vec<Option<Actor>>>,
}

impl<'a> Ram<'a> {
    pub fn new(bindings: &'a Bindings, is_narrow: bool, is_watched: bool) -> Self {
        let contents = Contents::initial(bindings, is_narrow);
        let region = |(number, (array, start))| Region {
            addresses: bindings.extent(array),
            array: number,
            start,
        };
        let mut regions: Vec<Region> = contents.starts().enumerate().map(region).collect();
        regions.retain(|region| !region.addresses.is_empty());
        regions.sort_by_key(|region| region.addresses.start);
        let writers = is_watched.then(|| vec![None; contents.words.len()]);
        let actor = Actor::default();
        let (provenance, touches) = Default::default();
        Self {
            contents,
            regions,
            private: None,
            provenance,
            actor,
            cycle: 0,
            hazards: None,
            stray: None,
            touches,
            writers,
        }
    }

    /// Confines each access of a kernel to the arrays that its address stems from.
    pub fn confine(&mut self, accesses: &[Access]) {
        let bindings = self.contents.bindings;
        for access in accesses.iter().filter(|access| !access.may_be_anywhere) {
            // A name that is bound to a number may point into any array, or just past one.
            let array = |name: &&str| bindings.values.get(*name)?.array;
            let arrays = access.names.iter().map(array).collect::<Option<_>>();
            self.provenance.resize(access.node + 1, SmallVec::new());
            self.provenance[access.node] = arrays.unwrap_or_default();
        }
    }

    /// Gives each tile `size` words of its own, preloaded with the arrays that it `loads`, by their
    /// positions. `tiles` has the tile of each instruction that accesses memory.
    pub fn split(
        &mut self,
        size: i64,
        loads: impl Fn(Tile, usize) -> bool,
        tiles: impl Iterator<Item = Option<Tile>>,
    ) {
        let (mut positions, mut holdings) = (FxHashMap::default(), Vec::new());
        let mut owner = |tile: Tile| {
            *positions.entry(tile).or_insert_with(|| {
                let arrays = 0..self.contents.bindings.arrays.len();
                let is_loaded = arrays.map(|array| loads(tile, array));
                let holding =
                    |is_loaded| if is_loaded { Holding::Preloaded } else { Holding::Nothing };
                holdings.push(is_loaded.map(holding).collect());
                holdings.len() - 1
            })
        };
        let owners = tiles.map(|tile| tile.map_or(0, &mut owner)).collect();
        self.private = Some(Private { size, owners, holdings, spare: FxHashMap::default() });
    }

    /// The words of a tile's own memory.
    pub fn private_size(&self) -> Option<i64> {
        Some(self.private.as_ref()?.size)
    }

    /// The first one of the run.
    pub fn hazard(&self) -> Option<Hazard> {
        self.hazards.as_ref()?.first
    }

    pub fn writer_of(&self, word: usize) -> Option<Actor> {
        self.writers.as_ref()?[word]
    }

    /// `arg1[3]`, or else `word 70`.
    pub fn describe(&self, address: i64) -> String {
        match self.region(address) {
            Some(region) => {
                format!("{}[{}]", self.array(region).name, address - region.addresses.start)
            }
            None => format!("word {address}"),
        }
    }

    /// Where a stray address lies, as an index into the nearest array that it may stem from.
    pub fn nearest(&self, address: i64) -> Option<String> {
        let distance = |region: &&Region| {
            address.abs_diff(region.addresses.start).min(address.abs_diff(region.addresses.end - 1))
        };
        let regions = self.regions.iter().filter(|region| self.may_reach(region));
        let region = regions.min_by_key(distance)?;
        let BoundArray { name, length, .. } = self.array(region);
        let index = i128::from(address) - i128::from(region.addresses.start);
        Some(format!("that would be {name}[{index}], and the length of {name} is {length}"))
    }

    #[inline]
    fn may_reach(&self, region: &Region) -> bool {
        let arrays = self.provenance.get(self.actor.index);
        arrays.is_none_or(|arrays| arrays.is_empty() || arrays.contains(&region.array))
    }

    fn array(&self, region: &Region) -> &'a BoundArray {
        &self.contents.bindings.arrays[region.array]
    }

    #[inline]
    fn region(&self, address: i64) -> Option<&Region> {
        let after = self.regions.partition_point(|region| region.addresses.end <= address);
        self.regions.get(after).filter(|region| region.addresses.start <= address)
    }

    /// Returns what the word then holds.
    #[inline]
    fn access(&mut self, address: i64, stored: Option<u64>) -> Result<u64, Undefined> {
        if self.private.as_ref().is_some_and(|private| !(0..private.size).contains(&address)) {
            return Err(Undefined::OutsideMemory(address));
        }
        let Some(region) = self.region(address).filter(|region| self.may_reach(region)) else {
            return self.access_spare(address, stored);
        };
        let (array, number) = (self.array(region), region.array);
        let element = (address - region.addresses.start) as usize;
        let word = region.start + element;
        let contents = &mut self.contents;
        let mut current = contents.words[word];
        if let Some(hazards) = &mut self.hazards {
            let (actor, cycle, is_store) = (self.actor, self.cycle, stored.is_some());
            current = hazards.record(Request { actor, cycle, address, is_store, found: current });
        }
        if let Some(bits) = stored {
            contents.store(word, bits);
        }
        let bits = match &mut self.private {
            None if stored.is_some() => contents.words[word],
            None => current,
            Some(private) => {
                let holding = &mut private.holdings[private.owners[self.actor.index]][number];
                let held = |holding: &Holding, element: usize| match holding {
                    Holding::Nothing => 0,
                    Holding::Preloaded => contents.initial_bits(array, element),
                    Holding::Written(words) => words[element],
                };
                if stored.is_some() && !matches!(holding, Holding::Written(_)) {
                    *holding =
                        Holding::Written((0..array.length).map(|at| held(holding, at)).collect());
                }
                if let (Holding::Written(words), Some(bits)) = (&mut *holding, stored) {
                    words[element] = bits;
                }
                held(holding, element)
            }
        };
        if let Some(writers) = &mut self.writers {
            let (actor, is_store, writer) = (self.actor, stored.is_some(), writers[word]);
            self.touches.push(Touch { actor, address, bits, is_store, writer });
            writers[word] = if is_store { Some(actor) } else { writer };
        }
        Ok(bits)
    }

    /// A tile's memory has more words than the arrays take, so the machine goes on.
    #[cold]
    fn access_spare(&mut self, address: i64, stored: Option<u64>) -> Result<u64, Undefined> {
        let private = self.private.as_mut().ok_or(Undefined::OutsideMemory(address))?;
        self.stray.get_or_insert((self.actor, address));
        let key = (private.owners[self.actor.index], address);
        private.spare.extend(stored.map(|bits| (key, bits)));
        let bits = private.spare.get(&key).copied().unwrap_or(0);
        let touch =
            Touch { actor: self.actor, address, bits, is_store: stored.is_some(), writer: None };
        self.touches.extend(self.writers.is_some().then_some(touch));
        Ok(bits)
    }
}

impl Memory for Ram<'_> {
    #[inline]
    fn load(&mut self, address: i64, _: Scalar) -> Result<u64, Undefined> {
        self.access(address, None)
    }

    #[inline]
    fn store(&mut self, address: i64, _: Scalar, bits: u64) -> Result<(), Undefined> {
        self.access(address, Some(bits)).map(drop)
    }
}
