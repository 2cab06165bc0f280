//! Which value each instruction, link and register carries, told from the program that is shown.

use serde_json::{Value, json};

use crate::base::grid::Place;
use crate::model::wiring::Wiring;
use crate::prove::Subject;

/// A value is named after its producer's id and its result number.
pub fn value_key(producer: i64, result: u32) -> String {
    format!("{producer}#{result}")
}

pub struct Traffic {
    /// The values that each instruction reads and writes.
    pub reads: Vec<Vec<String>>,
    pub writes: Vec<Vec<String>>,
    /// Each word sent on a link.
    pub words: Vec<Value>,
    /// Each stay in a register, from its write to the cycle before its last read.
    pub holds: Vec<Value>,
}

impl Traffic {
    pub fn of(subject: &Subject) -> Self {
        let wiring = subject.wiring();
        let count = subject.program.instructions.len();
        let carried = carried_values(subject, &wiring);
        let value = |index: usize, result| {
            let producer =
                subject.operations[index].map_or(subject.instruction(index).id, |op| op.id.0);
            carried[index].clone().unwrap_or_else(|| value_key(producer, result))
        };
        let (mut reads, mut writes) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let mut longest_wait = rustc_hash::FxHashMap::default();
        for (index, reader) in subject.instructions() {
            let reaching = |place| wiring.reaching(reader.tile, place, reader.time).next();
            for (group, at) in reader.reads().filter_map(reaching) {
                reads[index].push(value(group[0].instruction, group[0].result));
                let wait = longest_wait.entry((group[0].instruction, group[0].place)).or_insert(0);
                *wait = (reader.time - 1 - at).max(*wait);
            }
        }
        let (mut words, mut holds) = (Vec::new(), Vec::new());
        for write in wiring.groups().flatten() {
            let value = value(write.instruction, write.result);
            let mut entry = json!({
                "instruction": write.instruction,
                "tile": [write.tile.x, write.tile.y],
                "place": write.place.to_string(),
                "cycle": write.time,
                "value": value,
            });
            writes[write.instruction].push(value);
            match write.place {
                Place::Port(_) => words.push(entry),
                Place::Register(_) | Place::Named(_) => {
                    let wait = longest_wait.get(&(write.instruction, write.place)).unwrap_or(&0);
                    entry["until"] = (write.time + wait).into();
                    holds.push(entry);
                }
            }
        }
        Self { reads, writes, words, holds }
    }
}

/// For each move, the value that it passes on.
fn carried_values(subject: &Subject, wiring: &Wiring) -> Vec<Option<String>> {
    let mut moves: Vec<_> = subject
        .instructions()
        .filter(|&(index, it)| subject.operations[index].is_none() && it.is_move())
        .collect();
    moves.sort_by_key(|(_, it)| it.time);
    let mut carried: Vec<Option<String>> = vec![None; subject.operations.len()];
    for (index, it) in moves {
        let reaching =
            it.reads().next().and_then(|place| wiring.reaching(it.tile, place, it.time).next());
        let received =
            reaching.and_then(|(group, _)| match subject.operations[group[0].instruction] {
                Some(producer) => Some(value_key(producer.id.0, group[0].result)),
                None => carried[group[0].instruction].clone(),
            });
        // Beyond a break in the route, show the value that the move was meant to carry.
        let intended = || {
            let wanted =
                subject.use_def.wanted(subject.likely_operation(index)?.operands.first()?)?;
            Some(value_key(wanted.producer.id.0, wanted.result))
        };
        carried[index] = received.or_else(intended);
    }
    carried
}
