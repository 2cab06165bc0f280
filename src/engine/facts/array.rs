//! The facts of `rules/program/array.dl`, and those of `machine.dl` that no file states.

use super::{Loader, Setting, Sink, put};
use crate::base::grid::{Place, Tile};
use crate::model::architecture::Hardware;
use crate::model::kernel::Resource;
use crate::model::machine::MOVES;

/// Beyond these, only the registers in use get a row.
const LISTED_REGISTERS: i64 = 1 << 10;

pub const LOADERS: &[Loader<()>] = &[
    ("position", |setting, _, sink| {
        setting
            .array
            .tiles()
            .for_each(|tile| put!(sink, tile, i64::from(tile.x), i64::from(tile.y)));
    }),
    ("register", registers),
    ("port", |setting, _, sink| {
        setting.machine.ports().for_each(|port| put!(sink, Place::Port(port)))
    }),
    ("unit", |Setting { array, .. }, _, sink| {
        for tile in array.tiles() {
            array
                .units(tile)
                .into_iter()
                .flatten()
                .for_each(|name| put!(sink, tile, name.as_str()));
        }
    }),
    ("neighbour", |Setting { array, machine, .. }, _, sink| {
        let around = |tile: Tile| {
            machine.ports().filter_map(move |port| Some((tile, port, array.neighbour(tile, port)?)))
        };
        array
            .tiles()
            .flat_map(around)
            .for_each(|(tile, port, other)| put!(sink, tile, Place::Port(port), other));
    }),
    ("register_file", |Setting { array, .. }, _, sink| {
        array.tiles().for_each(|tile| put!(sink, tile, array.registers(tile)));
    }),
    ("tile_memory", |Setting { array, .. }, _, sink| {
        if let Some(words) = array.hardware.local_memory {
            array.tiles().for_each(|tile| put!(sink, tile, words));
        }
    }),
    ("control_memory", |setting, _, sink| put!(sink, setting.array.control_memory)),
    ("grid", |Setting { array, .. }, _, sink| {
        put!(sink, i64::from(array.columns), i64::from(array.rows))
    }),
    ("built_with", |setting, _, sink| {
        let Hardware { columns, rows, control_memory: slots, registers, .. } =
            setting.array.hardware;
        for (what, count) in
            [("columns", columns), ("rows", rows), ("slots", slots), ("registers", registers)]
        {
            if let Some(count) = count {
                put!(sink, what, count);
            }
        }
    }),
    ("array_in_words", |setting, _, sink| put!(sink, setting.array.describe().as_str())),
    ("has_target", |setting, _, sink| {
        if setting.machine.is_target {
            put!(sink);
        }
    }),
    ("offered", |Setting { machine, .. }, _, sink| {
        let stated =
            machine.opcodes.iter().map(|(name, opcode)| (name.as_str(), opcode.meaning.as_str()));
        let moves = MOVES.into_iter().chain(machine.move_opcodes.iter().map(String::as_str));
        stated
            .chain(moves.map(|name| (name, "COPY")))
            .for_each(|(name, meaning)| put!(sink, name, meaning));
    }),
];

fn registers(Setting { kernel, array, .. }: &Setting, _: &(), sink: &mut Sink) {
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
