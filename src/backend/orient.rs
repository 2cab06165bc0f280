//! Mirrors, transposes or shifts a whole program, until no instruction is on a tile that it is barred from.

use rustc_hash::FxHashSet;

use super::repair::Log;
use crate::base::grid::{Direction, Place, Tile};
use crate::engine::Row;
use crate::model::array::Array;
use crate::model::program::{Instruction, OperandKind, Program};

type Vector = (i64, i64);

/// Transposes, mirrors and shifts, in that order.
#[derive(Clone, Copy)]
struct Turn {
    transposes: bool,
    signs: Vector,
    shift: Vector,
}

impl Turn {
    fn vector(self, (x, y): Vector) -> Vector {
        let (x, y) = if self.transposes { (y, x) } else { (x, y) };
        (x * self.signs.0, y * self.signs.1)
    }

    fn tile(self, tile: Tile) -> Option<Tile> {
        let (x, y) = self.vector((tile.x.into(), tile.y.into()));
        Tile::new(x + self.shift.0, y + self.shift.1)
    }

    fn port(self, program: &Program, port: Direction) -> Option<Direction> {
        let offset = |port: Direction| (port.offset().0.into(), port.offset().1.into());
        program.machine.ports().find(|&other| offset(other) == self.vector(offset(port)))
    }

    /// Whether the array has all that the instruction needs in its new place.
    fn suits(self, program: &Program, array: &Array, instruction: &Instruction) -> bool {
        let (old, machine) = (instruction.tile, &program.machine);
        let Some(tile) = self.tile(old).filter(|&tile| array.has_tile(tile)) else { return false };
        instruction.writes().all(|place| match place {
            Place::Port(port) => self.port(program, port).is_some_and(|turned| {
                tile.towards(turned).is_some_and(|to| array.connects(tile, to))
                    && machine.link_latency(tile, turned) <= machine.link_latency(old, port)
            }),
            Place::Register(number) => {
                array.registers(tile) > i64::from(number).min(array.registers(old) - 1)
            }
            Place::Named(_) => true,
        })
    }
}

/// Where no orientation serves, the program stays as it is, for a limit to report.
pub fn orient(program: &mut Program, array: &Array, barred: &[Row], log: &mut Log) {
    let pair = |row: &Row| (row.get::<i64>(0), row.get::<Tile>(1));
    let homes: FxHashSet<_> =
        program.instructions.iter().map(|instruction| (instruction.id, instruction.tile)).collect();
    let offending: Vec<_> = barred.iter().filter(|row| homes.contains(&pair(row))).collect();
    if offending.is_empty() || !program.machine.is_elastic {
        return;
    }
    let barred: FxHashSet<_> = barred.iter().map(pair).collect();
    let serves = |turn: &Turn| {
        let is_allowed = |instruction: &Instruction| {
            turn.tile(instruction.tile)
                .is_some_and(|tile| !barred.contains(&(instruction.id, tile)))
        };
        program
            .instructions
            .iter()
            .all(|instruction| is_allowed(instruction) && turn.suits(program, array, instruction))
    };
    let Some(turn) = turns(program, array).into_iter().find(serves) else { return };
    for row in offending {
        let (id, from) = pair(row);
        let to = turn.tile(from).unwrap_or(from);
        log.add(id, row, format!("moves from tile {from} to {to}, as the whole mapping is turned"));
    }
    let mut instructions = std::mem::take(&mut program.instructions);
    for instruction in &mut instructions {
        instruction.tile = turn.tile(instruction.tile).unwrap_or(instruction.tile);
        for operand in instruction.sources.iter_mut().chain(&mut instruction.destinations) {
            if let Some(port) =
                operand.place().and_then(Place::port).and_then(|port| turn.port(program, port))
            {
                operand.kind = OperandKind::Place(Place::Port(port));
            }
        }
    }
    program.instructions = instructions;
    program.sort();
}

/// Each way of laying the program's bounding box on the grid.
fn turns(program: &Program, array: &Array) -> Vec<Turn> {
    let mut turns = Vec::new();
    for transposes in [false, true] {
        for signs in [(1, 1), (-1, 1), (1, -1), (-1, -1)] {
            let turn = Turn { transposes, signs, shift: (0, 0) };
            let tiles = program
                .tiles()
                .map(|on_tile| turn.vector((on_tile[0].tile.x.into(), on_tile[0].tile.y.into())));
            let (xs, ys): (Vec<_>, Vec<_>) = tiles.unzip();
            let shifts = |along: &[i64], side: u16| {
                -along.iter().min().unwrap_or(&0)
                    ..i64::from(side) - along.iter().max().unwrap_or(&0)
            };
            let (east, north) = (shifts(&xs, array.columns), shifts(&ys, array.rows));
            turns.extend(
                north.flat_map(|y| east.clone().map(move |x| Turn { shift: (x, y), ..turn })),
            );
        }
    }
    turns
}
