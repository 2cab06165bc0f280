//! Gives each instruction of a draft a cycle, at the least II that serves.
//!
//! Tiles and routes stay as they are, and each link keeps the order of its words. In lock step the
//! operations keep their cycles too. On an elastic machine any instruction may wait.

use std::collections::BTreeMap;

use super::draft::{Draft, Kind, Reader};
use super::solver::{Gap, Problem};
use crate::analysis::flow::Outlet;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Place};
use crate::engine::Row;

/// What the rules ask of a schedule.
#[derive(Default)]
pub struct Demands {
    pub unit_users: Vec<Row>,
    pub other_slots: Vec<Row>,
    pub orders: Vec<Row>,
    pub waits: Vec<Row>,
}

/// What earlier rounds found that a schedule needs.
#[derive(Default)]
pub struct Lessons {
    pub least_ii: Cycle,
    pub other_slots: Vec<[usize; 2]>,
}

/// The cycle of an instruction's first firing, plus `cycles` + `rounds` × II.
#[derive(Clone, Copy)]
struct Moment {
    node: usize,
    cycles: Cycle,
    rounds: i64,
}

impl Moment {
    fn of(node: usize) -> Self {
        Self { node, cycles: 0, rounds: 0 }
    }

    fn plus_rounds(self, rounds: i64) -> Self {
        Self { rounds: self.rounds + rounds, ..self }
    }

    /// `later` is at least `cycles` after this.
    fn precedes(self, later: Self, cycles: Cycle) -> Gap {
        let (cycles, rounds) = (cycles + self.cycles - later.cycles, self.rounds - later.rounds);
        Gap { from: self.node, to: later.node, cycles, rounds }
    }
}

/// One value on a link or in a named place, counted from the round in which the mapping wrote it.
struct Passage {
    slot: Cycle,
    write: Moment,
    reads: Vec<Moment>,
}

/// False if there is no schedule.
pub fn schedule(
    draft: &mut Draft,
    demands: &Demands,
    lessons: &Lessons,
) -> Result<bool, Diagnostic> {
    let ranges = (0..draft.anchors.len()).map(|index| range(draft, index)).collect();
    let mut problem = Problem { ranges, ..Problem::default() };
    add_flow(draft, &mut problem);
    add_demands(draft, demands, &mut problem)?;
    problem.groups.extend(lessons.other_slots.iter().map(Vec::from));
    // In order of time, adding a gap disturbs few of those before it.
    problem.gaps.sort_by_key(|gap| draft.anchors[gap.from].time);

    let busiest = problem.groups.iter().map(Vec::len).max().unwrap_or(0) as Cycle;
    let (least, most) = if draft.program.machine.is_elastic {
        let least = draft.program.ii.max(lessons.least_ii).max(busiest);
        (least, bounds::II.min(2 * least + draft.anchors.len() as Cycle))
    } else {
        (draft.program.ii, draft.program.ii)
    };
    // Far above the least II, a near miss of the best matters little.
    let mut tries = std::iter::successors(Some(least), |ii| Some(ii + 1 + (ii - least) / 16));
    let found =
        tries.by_ref().take_while(|&ii| ii <= most).find_map(|ii| Some((ii, problem.solve(ii)?)));
    let Some((ii, times)) = found else { return Ok(false) };
    draft.program.ii = ii;
    for (instruction, time) in draft.program.instructions.iter_mut().zip(times) {
        (instruction.time, instruction.slot, instruction.invalid_iterations) =
            (time, time % ii, if draft.is_self_timed { 0 } else { time / ii });
    }
    Ok(true)
}

fn range(draft: &Draft, index: usize) -> (Cycle, Cycle) {
    let anchor = draft.anchors[index];
    match anchor.kind {
        Kind::Operation if !draft.program.machine.is_elastic => (anchor.time, anchor.time),
        _ if anchor.is_inserted() => (0, bounds::NUMBER),
        _ => (anchor.time, bounds::NUMBER),
    }
}

fn add_flow(draft: &Draft, problem: &mut Problem) {
    let (machine, readers) = (&draft.program.machine, draft.readers());
    let mut queues: BTreeMap<_, Vec<Passage>> = BTreeMap::new();
    for (outlet, place) in draft.outlets() {
        let Outlet { writer, .. } = outlet;
        let (instruction, anchor) = (draft.instruction(writer), draft.anchors[writer]);
        let write = Moment { cycles: instruction.latency - 1, ..Moment::of(writer) };
        let read = |reader: &Reader| Moment::of(reader.index).plus_rounds(reader.distance);
        let reads: Vec<_> = readers.get(&outlet).into_iter().flatten().map(read).collect();
        for &read in &reads {
            match place.port() {
                Some(port) => {
                    let latency = machine.link_latency(instruction.tile, port);
                    // The readers of a word take it off the link together.
                    let (first, last) =
                        if machine.is_elastic { (reads[0], 0) } else { (write, latency) };
                    problem
                        .gaps
                        .extend([write.precedes(read, latency), read.precedes(first, -last)]);
                    problem.gaps.push(reads[0].precedes(read, 0));
                }
                None if anchor.kind == Kind::Delay => {
                    problem.gaps.push(write.plus_rounds(1).precedes(read, 0));
                    problem.gaps.push(read.precedes(write.plus_rounds(1), 0));
                }
                None => {
                    problem.gaps.push(write.precedes(read, 1));
                    let overwrite = read.precedes(write.plus_rounds(1), 0);
                    problem.wishes.extend((anchor.kind != Kind::Steady).then_some(overwrite));
                }
            }
        }
        if place.register().is_none() {
            let sent = anchor.sent;
            let back = |moment: Moment| moment.plus_rounds(-(sent / draft.mapped_ii));
            let (slot, reads) = (sent % draft.mapped_ii, reads.into_iter().map(back).collect());
            let queue = queues.entry((instruction.tile.row_major(), place)).or_default();
            queue.push(Passage { slot, write: back(write), reads });
        }
    }
    for ((_, place), mut passages) in queues {
        passages.sort_by_key(|passage| passage.slot);
        let room = match place {
            // A place may be written in the cycle in which it is last read.
            Place::Named(_) => Some((1, 0)),
            _ => machine.link_depth.filter(|_| machine.is_elastic).map(|depth| (depth as usize, 1)),
        };
        add_queue(&passages, room, problem);
    }
}

/// With `room` (n, c), the n-th value after one is written at least c cycles after that is read.
fn add_queue(passages: &[Passage], room: Option<(usize, Cycle)>, problem: &mut Problem) {
    let nth =
        |number: usize| (&passages[number % passages.len()], (number / passages.len()) as i64);
    for (number, passage) in passages.iter().enumerate() {
        let (next, rounds) = nth(number + 1);
        problem.gaps.push(passage.write.precedes(next.write.plus_rounds(rounds), 1));
        if let (Some(read), Some(next)) = (passage.reads.first(), next.reads.first()) {
            problem.gaps.push(read.precedes(next.plus_rounds(rounds), 1));
        }
        if let Some((depth, cycles)) = room {
            let (later, rounds) = nth(number + depth);
            let write = later.write.plus_rounds(rounds);
            problem.gaps.extend(passage.reads.iter().map(|read| read.precedes(write, cycles)));
        }
    }
}

fn add_demands(draft: &Draft, demands: &Demands, problem: &mut Problem) -> Result<(), Diagnostic> {
    let index = |row: &Row, column| {
        draft.index_of(row.get(column)).ok_or_else(|| row.no_instruction(column))
    };
    let mut units: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for row in &demands.unit_users {
        let user = index(row, 0)?;
        units.entry(draft.instruction(user).tile.row_major()).or_default().push(user);
    }
    for mut users in units.into_values() {
        users.sort_by_key(|&user| {
            (draft.anchors[user].is_inserted(), draft.anchors[user].time, user)
        });
        problem.groups.push(users);
    }
    for row in &demands.other_slots {
        problem.groups.push(vec![index(row, 0)?, index(row, 1)?]);
    }
    for row in &demands.orders {
        let (first, other) = (index(row, 0)?, index(row, 1)?);
        let apart = draft.anchors[other].time - draft.anchors[first].time;
        // `other` stays between the same two firings of `first`, or at the second if it was there.
        let before = Moment::of(first).plus_rounds((apart - 1).div_euclid(draft.mapped_ii));
        let margin = Cycle::from(apart % draft.mapped_ii != 0);
        problem.gaps.push(before.precedes(Moment::of(other), 1));
        problem.gaps.push(Moment::of(other).precedes(before.plus_rounds(1), margin));
    }
    for row in &demands.waits {
        let within = |column, most: i64| row.get::<i64>(column).clamp(-most, most);
        let (cycles, rounds) = (within(2, bounds::NUMBER), within(3, bounds::II));
        problem.wishes.push(Gap { from: index(row, 1)?, to: index(row, 0)?, cycles, rounds });
    }
    Ok(())
}
