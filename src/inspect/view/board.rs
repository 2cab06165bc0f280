//! The geometry of the page: which tiles there are, and where each link and word leads.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::traffic::{Traffic, Transit};
use crate::base::grid::{Direction, Place, Tile};
use crate::prove::CheckInput;

/// A larger grid is cropped to the tiles in use.
const MOST_TILES_DRAWN: usize = 1024;

pub fn position(tile: Tile) -> Value {
    json!([tile.x, tile.y])
}

/// Each position drawn, row by row, with whether it has a tile and which tiles it links to.
pub fn tiles(CheckInput { kernel, array, program, .. }: &CheckInput) -> Value {
    let mut drawn: BTreeSet<_> =
        program.instructions.iter().map(|instruction| instruction.tile.row_major()).collect();
    if usize::from(array.columns) * usize::from(array.rows) <= MOST_TILES_DRAWN {
        drawn.extend((0..array.rows).flat_map(|y| (0..array.columns).map(move |x| (y, x))));
    } else {
        drawn.extend(kernel.placed().map(|(_, placed)| placed.tile.row_major()));
    }
    let describe = |tile: Tile| {
        let neighbours = program.machine.ports().filter_map(|port| program.across(tile, port));
        let links: Value =
            neighbours.filter(|&to| array.connects(tile, to)).map(position).collect();
        json!({ "tile": position(tile), "exists": array.has_tile(tile), "links": links })
    };
    drawn.into_iter().map(|(y, x)| describe(Tile { x, y })).collect()
}

/// Each word sent on a link, and each stay in a register.
pub fn writes(subject: &CheckInput, traffic: &Traffic) -> Value {
    let describe = |&Transit { write, value, until }: &Transit| {
        json!({
            "instruction": write.instruction,
            "tile": position(write.tile),
            "place": write.place.to_string(),
            "sharers": sharers(subject, write.tile, write.place),
            "cycle": write.time,
            "until": until,
            "value": value,
            "link": write.place.port().map(|port| link(subject, write.tile, port)),
        })
    };
    traffic.transits.iter().map(describe).collect()
}

/// The other tiles that have this very `place`.
fn sharers(CheckInput { array, program, .. }: &CheckInput, own: Tile, place: Place) -> Value {
    let machine = &program.machine;
    let searched = if machine.shared_places.contains_key(&place) { MOST_TILES_DRAWN } else { 0 };
    let shares =
        |&tile: &Tile| tile != own && machine.home(tile, place) == machine.home(own, place);
    array.tiles().take(searched).filter(shares).map(position).collect()
}

/// The far end may be off the array, even below 0.
fn link(CheckInput { array, program, .. }: &CheckInput, from: Tile, port: Direction) -> Value {
    let ((east, north), far) = (port.offset(), program.across(from, port));
    let beyond =
        || json!([i32::from(from.x) + i32::from(east), i32::from(from.y) + i32::from(north)]);
    let to = far.map_or_else(beyond, position);
    let exists = far.is_some_and(|to| match port {
        Direction::Declared(_) => array.has_tile(to),
        _ => array.connects(from, to),
    });
    json!({ "to": to, "exists": exists })
}
