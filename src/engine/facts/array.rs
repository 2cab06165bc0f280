//! The facts of `rules/program/array.dl`, and those of `machine.dl` that no file states.

use super::{Context, Loader, Sink, put};
use crate::base::grid::{Place, Tile};
use crate::model::architecture::Hardware;
use crate::model::kernel::Resource;
use crate::model::machine::MOVES;

/// Beyond these, only the registers in use get a row.
const LISTED_REGISTERS: i64 = 1 << 10;

pub const LOADERS: &[Loader<()>] = &[
    ("position", |context, _, sink| {
        context
            .array
            .tiles()
            .for_each(|tile| put!(sink, tile, i64::from(tile.x), i64::from(tile.y)));
    }),
    ("register", registers),
    ("port", |context, _, sink| {
        context.machine.ports().for_each(|port| put!(sink, Place::Port(port)))
    }),
    ("unit", |Context { array, .. }, _, sink| {
        for tile in array.tiles() {
            array
                .units(tile)
                .into_iter()
                .flatten()
                .for_each(|name| put!(sink, tile, name.as_str()));
        }
    }),
    ("neighbour", |Context { array, machine, .. }, _, sink| {
        let around = |tile: Tile| {
            let across = move |port| {
                machine.across(tile, port, array.size()).filter(|&far| array.has_tile(far))
            };
            machine.ports().filter_map(move |port| Some((tile, port, across(port)?)))
        };
        array
            .tiles()
            .flat_map(around)
            .for_each(|(tile, port, other)| put!(sink, tile, Place::Port(port), other));
    }),
    ("register_file", |Context { array, .. }, _, sink| {
        array.tiles().for_each(|tile| put!(sink, tile, array.registers(tile)));
    }),
    ("tile_memory", |Context { array, .. }, _, sink| {
        if let Some(words) = array.hardware.local_memory {
            array.tiles().for_each(|tile| put!(sink, tile, words));
        }
    }),
    ("control_memory", |context, _, sink| put!(sink, context.array.control_memory)),
    ("grid", |Context { array, .. }, _, sink| {
        put!(sink, i64::from(array.columns), i64::from(array.rows))
    }),
    ("built_with", |context, _, sink| {
        let Hardware { columns, rows, control_memory: slots, registers, .. } =
            context.array.hardware;
        for (what, count) in
            [("columns", columns), ("rows", rows), ("slots", slots), ("registers", registers)]
        {
            if let Some(count) = count {
                put!(sink, what, count);
            }
        }
    }),
    ("array_in_words", |context, _, sink| put!(sink, context.array.describe().as_str())),
    ("has_target", |context, _, sink| {
        if context.machine.is_target {
            put!(sink);
        }
    }),
    ("offered", |Context { machine, .. }, _, sink| {
        let stated =
            machine.opcodes.iter().map(|(name, opcode)| (name.as_str(), opcode.meaning.as_str()));
        let moves = MOVES.into_iter().chain(machine.move_opcodes.iter().map(String::as_str));
        stated
            .chain(moves.map(|name| (name, "COPY")))
            .for_each(|(name, meaning)| put!(sink, name, meaning));
    }),
];

fn registers(Context { kernel, array, .. }: &Context, _: &(), sink: &mut Sink) {
    let count = array.tiles().map(|tile| array.registers(tile)).max().unwrap_or(0);
    let steps = kernel.operations.iter().filter_map(|op| op.route()).flatten();
    let used = steps.filter_map(|step| match step.resource {
        Resource::Register(number) => Some(number),
        _ => None,
    });
    for number in (0..count.clamp(0, LISTED_REGISTERS) as u32).chain(used) {
        put!(sink, Place::Register(number), i64::from(number));
    }
}
