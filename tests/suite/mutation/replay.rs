//! Runs a program cycle by cycle on symbolic values, to say whether a mutant means the same.
//!
//! It knows nothing of the MLIR or the checker: the meaning is what the original program does.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::program::Tile;
use super::{Instruction, Program};

pub const PORTS: [(&str, Tile); 8] = [
    ("WEST", (-1, 0)),
    ("EAST", (1, 0)),
    ("SOUTH", (0, -1)),
    ("NORTH", (0, 1)),
    ("SOUTHWEST", (-1, -1)),
    ("SOUTHEAST", (1, -1)),
    ("NORTHWEST", (-1, 1)),
    ("NORTHEAST", (1, 1)),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Word<'a> {
    Nothing,
    Literal(&'a str),
    Result { id: i64, result: i64, iteration: i64 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    Register(Tile, &'a str),
    Link { from: Tile, to: Tile },
}

/// An operation's id, opcode, tile and first cycle.
type Identity<'a> = (i64, &'a str, Tile, i64);

#[derive(Default)]
struct Trace<'a> {
    /// What each operation read, iteration by iteration.
    reads: BTreeMap<Identity<'a>, Vec<Vec<Word<'a>>>>,
    /// Once everything fires, two values met in a place, a word was lost or a port was empty.
    has_fault: bool,
}

pub struct Meaning<'a> {
    original: Trace<'a>,
    /// By this cycle every instruction of any mutant fires, and every value has come through.
    settled: i64,
}

impl<'a> Meaning<'a> {
    pub fn of(program: &'a Program) -> Self {
        let last = program.instructions.iter().map(|it| it.time + it.latency).max().unwrap();
        let settled = last + 4 * program.ii;
        Self { original: replay(program, settled), settled }
    }

    pub fn is_kept_by(&self, mutant: &Program) -> bool {
        let trace = replay(mutant, self.settled);
        let mut operations = self.original.reads.values().zip(trace.reads.values());
        !trace.has_fault
            && trace.reads.keys().eq(self.original.reads.keys())
            && operations.all(|(expected, actual)| reads_agree(expected, actual))
    }
}

/// A back edge has no value in the first iteration, so whatever is read then does not count.
fn reads_agree(expected: &[Vec<Word>], actual: &[Vec<Word>]) -> bool {
    let last = expected.len() - 1;
    expected[last].iter().enumerate().all(|(position, word)| {
        let is_back_edge =
            matches!(word, Word::Result { iteration, .. } if *iteration < last as i64);
        (usize::from(is_back_edge)..=last).all(|at| expected[at][position] == actual[at][position])
    })
}

fn place(tile: Tile, name: &str, is_read: bool) -> Option<Place<'_>> {
    if name.starts_with('$') {
        return Some(Place::Register(tile, name));
    }
    let (_, (east, north)) = PORTS.iter().find(|port| port.0 == name)?;
    let other = (tile.0 + east, tile.1 + north);
    Some(if is_read {
        Place::Link { from: other, to: tile }
    } else {
        Place::Link { from: tile, to: other }
    })
}

fn replay(program: &Program, settled: i64) -> Trace<'_> {
    let mut trace = Trace::default();
    let mut state: HashMap<Place, Word> = HashMap::new();
    let mut pending: HashMap<i64, Vec<(Place, Word)>> = HashMap::new();
    for cycle in 0..settled + 2 * program.ii {
        let (mut was_read, mut has_fault) = (HashSet::new(), false);
        let fires = |it: &&Instruction| cycle >= it.time && (cycle - it.time) % program.ii == 0;
        for it in program.instructions.iter().filter(fires) {
            let read = it.sources.iter().map(|name| match place(it.tile, name, true) {
                Some(place) => {
                    was_read.insert(place);
                    has_fault |= matches!(place, Place::Link { .. }) && !state.contains_key(&place);
                    state.get(&place).copied().unwrap_or(Word::Nothing)
                }
                None => Word::Literal(name),
            });
            let words: Vec<_> = read.collect();
            let (id, iteration) = (it.id, (cycle - it.time) / program.ii);
            let passed = words.first().copied().filter(|_| it.is_move());
            for &(ref name, result) in &it.destinations {
                let word = passed.unwrap_or(Word::Result { id, result, iteration });
                let write = (place(it.tile, name, false).unwrap(), word);
                pending.entry(cycle + it.latency - 1).or_default().push(write);
            }
            if !it.is_move() {
                trace.reads.entry((id, &it.opcode, it.tile, it.time)).or_default().push(words);
            }
        }
        // A link holds its word for one cycle.
        for (link, _) in state.extract_if(|place, _| matches!(place, Place::Link { .. })) {
            has_fault |= !was_read.contains(&link);
        }
        let mut written = HashMap::new();
        for (place, word) in pending.remove(&cycle).unwrap_or_default() {
            has_fault |= *written.entry(place).or_insert(word) != word;
        }
        state.extend(written);
        trace.has_fault |= has_fault && cycle >= settled;
    }
    trace
}
