//! The facts of `rules/analysis/`.

use std::collections::BTreeSet;

use super::instructions::ProgramFacts;
use super::{Loader, put};
use crate::model::program::Instruction;

pub const LOADERS: &[Loader<()>] = &[
    ("rec_mii", |context, _, sink| {
        context.kernel.least_ii.by_recurrence.into_iter().for_each(|ii| put!(sink, ii))
    }),
    ("res_mii", |context, _, sink| {
        context.kernel.least_ii.by_resources.into_iter().for_each(|ii| put!(sink, ii))
    }),
];

/// The relations that are empty until the program has been run.
pub const OF_A_RUN: [&str; 2] = ["cycles", "firings"];

pub fn program_loaders<'a>() -> [Loader<ProgramFacts<'a>>; 3] {
    [
        ("cycles", |context, _, sink| context.run.iter().for_each(|run| put!(sink, run.cycles))),
        ("firings", |context, facts, sink| {
            let counts = context.run.iter().flat_map(|run| &run.firings);
            facts.ids.iter().zip(counts).for_each(|(&id, &count)| put!(sink, id, count as i64));
        }),
        // Rules can put values in order only in quadratic time.
        ("stretch", |_, ProgramFacts { program, .. }, sink| {
            let events = |&Instruction { time, latency, .. }: &Instruction| {
                [time, time + latency - 1, time + latency].map(|cycle| cycle % program.ii)
            };
            for on_tile in program.tiles() {
                let slots: BTreeSet<_> =
                    on_tile.iter().flat_map(events).chain([0, program.ii]).collect();
                for (&slot, &next) in slots.iter().zip(slots.iter().skip(1)) {
                    put!(sink, on_tile[0].tile, slot, next);
                }
            }
        }),
    ]
}
