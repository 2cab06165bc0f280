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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Word<'a> {
    #[default]
    Nothing,
    Literal(&'a str),
    Result {
        id: i64,
        result: i64,
        iteration: i64,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    Register(Tile, &'a str),
    Link { from: Tile, to: Tile },
}

/// An operation's id, opcode, tile and first cycle.
type Identity<'a> = (i64, &'a str, Tile, i64);

/// What the checker must say of a mutant, from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    #[default]
    Kept,
    /// At first a move finds its port empty, or its word is not read: at least a warning.
    StartsOddly,
    /// Words that are equal meet, and one has gone round in a circle: it may say either.
    Circles,
    /// Every operand is kept, but an operation has another tile or cycle. That may break the order in
    /// memory or share a function unit, which the replay does not know: it may say either.
    Moved,
    Changed,
}

#[derive(Default)]
struct Trace<'a> {
    /// What each operation read, iteration by iteration.
    reads: BTreeMap<Identity<'a>, Vec<Vec<Word<'a>>>>,
    /// What follows from words that met in a place, words that were lost, and empty ports.
    verdict: Verdict,
}

/// A word in a place, with its history.
#[derive(Clone, Default)]
struct Held<'a> {
    word: Word<'a>,
    /// The ids of the moves that it has passed.
    moves: Vec<i64>,
    has_circled: bool,
}

pub struct Meaning<'a> {
    original: Trace<'a>,
}

impl<'a> Meaning<'a> {
    pub fn of(program: &'a Program) -> Self {
        // Longer than any mutant's replay.
        Self { original: replay(program, settled(program) + 12 * program.ii) }
    }

    pub fn judge(&self, mutant: &Program) -> Verdict {
        let trace = replay(mutant, settled(mutant));
        let mut operations = self.original.reads.values().zip(trace.reads.values());
        let name = |&(id, opcode, ..): &Identity| (id, opcode.to_owned());
        let is_kept = trace.reads.keys().map(name).eq(self.original.reads.keys().map(name))
            && operations.all(|(expected, actual)| reads_agree(expected, actual));
        match is_kept {
            false => Verdict::Changed,
            true if trace.reads.keys().eq(self.original.reads.keys()) => trace.verdict,
            true => trace.verdict.max(Verdict::Moved),
        }
    }
}

/// By this cycle every instruction fires, and every value has come through.
fn settled(program: &Program) -> i64 {
    let ends =
        program.instructions.iter().map(|instruction| instruction.time + instruction.latency);
    ends.max().unwrap_or(0) + 4 * program.ii
}

/// A back edge has no value in the first iteration, so whatever is read then does not count.
fn reads_agree(expected: &[Vec<Word>], actual: &[Vec<Word>]) -> bool {
    let last = actual.len() - 1;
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
    let mut state: HashMap<Place, Held> = HashMap::new();
    let mut pending: HashMap<i64, Vec<(Place, Held)>> = HashMap::new();
    for cycle in 0..settled + 2 * program.ii {
        let mut was_read = HashSet::new();
        let mut note = |verdict: Verdict| trace.verdict = trace.verdict.max(verdict);
        let at_first = |verdict| if cycle < settled { verdict } else { Verdict::Changed };
        let fires = |candidate: &&Instruction| {
            cycle >= candidate.time && (cycle - candidate.time) % program.ii == 0
        };
        for firing in program.instructions.iter().filter(fires) {
            let read = firing.sources.iter().map(|name| match place(firing.tile, name, true) {
                Some(place) => {
                    was_read.insert(place);
                    if matches!(place, Place::Link { .. }) && !state.contains_key(&place) {
                        note(at_first(if firing.is_move() {
                            Verdict::StartsOddly
                        } else {
                            Verdict::Kept
                        }));
                    }
                    state.get(&place).cloned().unwrap_or_default()
                }
                None => Held { word: Word::Literal(name), ..Held::default() },
            });
            let sources: Vec<_> = read.collect();
            let (id, iteration) = (firing.id, (cycle - firing.time) / program.ii);
            let passed = sources.first().filter(|_| firing.is_move()).map(|held| held.through(id));
            for &(ref name, result) in &firing.destinations {
                let made = Held { word: Word::Result { id, result, iteration }, ..Held::default() };
                let write =
                    (place(firing.tile, name, false).unwrap(), passed.clone().unwrap_or(made));
                pending.entry(cycle + firing.latency - 1).or_default().push(write);
            }
            if !firing.is_move() {
                let reads = trace.reads.entry((id, &firing.opcode, firing.tile, firing.time));
                reads.or_default().push(sources.iter().map(|held| held.word).collect());
            }
        }
        // A link holds its word for one cycle.
        for (link, held) in state.extract_if(|place, _| matches!(place, Place::Link { .. })) {
            if !was_read.contains(&link) {
                note(at_first(if held.moves.is_empty() {
                    Verdict::Changed
                } else {
                    Verdict::StartsOddly
                }));
            }
        }
        let mut written: HashMap<Place, Held> = HashMap::new();
        for (place, held) in pending.remove(&cycle).unwrap_or_default() {
            match written.get(&place) {
                Some(rival) if rival.word != held.word => note(Verdict::Changed),
                Some(rival) if rival.has_circled || held.has_circled => note(Verdict::Circles),
                Some(_) => {}
                None => drop(written.insert(place, held)),
            }
        }
        state.extend(written);
    }
    trace
}

impl Held<'_> {
    fn through(&self, id: i64) -> Self {
        let has_circled = self.has_circled || self.moves.contains(&id);
        let moves = if has_circled { vec![id] } else { [&self.moves[..], &[id]].concat() };
        Self { word: self.word, moves, has_circled }
    }
}
