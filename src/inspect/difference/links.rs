//! The links on which a program stalls, whether or not any operation depends on them.

use std::collections::{BTreeMap, BTreeSet};

use super::Difference;
use super::graph::outward;
use crate::base::grid::{Cycle, Direction, Place, Tile};
use crate::base::wording::counted;
use crate::model::program::{Colour, Program};

/// One colour of a link, by the tile that sends, row first, and its port.
type Queue = ((u16, u16), Direction, Colour);

/// The queues that one program reads as often as it writes them, and the other does not.
pub fn differences(programs: [&Program; 2]) -> Vec<Difference> {
    let surpluses = programs.map(surpluses);
    let queues: BTreeSet<_> = surpluses.iter().flat_map(BTreeMap::keys).collect();
    let difference = |queue @ &((y, x), port, colour): &Queue| {
        let [ours, theirs] = surpluses.each_ref().map(|all| all.get(queue).copied().unwrap_or(0));
        let link = format!("{port} of {} in {}", Tile { x, y }, colour.in_words());
        let values = [format!("{link}, {}", in_words(ours)), in_words(theirs)];
        let instructions = [None, None];
        (ours != theirs).then_some(Difference {
            aspect: "link",
            position: None,
            instructions,
            values,
        })
    };
    queues.into_iter().filter_map(difference).collect()
}

/// How many more words each queue within the grid is sent than read, in an iteration.
fn surpluses(program: &Program) -> BTreeMap<Queue, i64> {
    // The instructions of one slot share a word.
    let mut accesses: BTreeSet<(Queue, Cycle, i64)> = BTreeSet::new();
    for instruction in &program.instructions {
        let (tile, slot) = (instruction.tile, instruction.time % program.ii);
        let inward = |place: Option<Place>| {
            place.filter(|&place| outward(program, tile, place).is_none())?.port()
        };
        for to in &instruction.destinations {
            if let Some(port) = inward(to.place()) {
                accesses.insert(((tile.row_major(), port, to.colour), slot, 1));
            }
        }
        for from in &instruction.sources {
            if let Some(port) = inward(from.place())
                && let Some(sender) = program.across(tile, port)
            {
                accesses.insert(((sender.row_major(), port.opposite(), from.colour), slot, -1));
            }
        }
    }
    let mut surpluses = BTreeMap::new();
    for (queue, _, words) in accesses {
        *surpluses.entry(queue).or_default() += words;
    }
    surpluses
}

fn in_words(surplus: i64) -> String {
    let words = counted(surplus.unsigned_abs() as usize, "word");
    match surplus {
        0 => "with every word read".into(),
        1.. => format!("with {words} never read"),
        _ => format!("with {words} never sent"),
    }
}
