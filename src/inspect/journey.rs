//! Gathers the derived rows by move.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::grid::{Cycle, Place, Tile};
use crate::datalog::Texts;
use crate::engine::Relations;
use crate::model::kernel::{Kernel, OpId};

/// A row of one of the move relations.
#[derive(Clone)]
pub struct MoveRow {
    pub relation: &'static str,
    pub tile: Tile,
    pub time: Cycle,
    pub from: Place,
    pub to: Place,
    /// What the tile does, such as `deposits it from EAST in $1`.
    pub words: String,
}

#[derive(Clone, Copy)]
pub struct Delivery {
    pub consumer: OpId,
    pub operand: i64,
    pub is_back_edge: bool,
}

/// Everything derived about one move.
#[derive(Default)]
pub struct Journey {
    /// The producer, and which of its results.
    pub source: Option<(OpId, i64)>,
    pub first_tile: Option<Tile>,
    pub first_place: Option<Place>,
    /// By cycle.
    pub rows: Vec<MoveRow>,
    pub deliveries: Vec<Delivery>,
    /// It has no operand at either end.
    pub is_token: bool,
    /// The rules found a fault on the route.
    pub is_broken: bool,
}

pub fn journeys(kernel: &Kernel, rows: &Relations, texts: &Texts) -> FxHashMap<OpId, Journey> {
    let mut journeys: FxHashMap<OpId, Journey> = FxHashMap::default();
    for &(mov, op, result) in &rows.carries {
        journeys.entry(mov).or_default().source = Some((op, result));
    }
    for &(mov, _, tile) in rows.at.iter().filter(|&&(_, step, _)| step == 0) {
        journeys.entry(mov).or_default().first_tile = Some(tile);
    }
    for &(mov, place) in &rows.departs {
        journeys.entry(mov).or_default().first_place = Some(place);
    }
    let back_edges: FxHashSet<_> = rows.back_edge.iter().collect();
    for row @ &(mov, consumer, operand) in &rows.delivers {
        let delivery = Delivery { consumer, operand, is_back_edge: back_edges.contains(row) };
        journeys.entry(mov).or_default().deliveries.push(delivery);
    }
    let cases = [
        ("forward", &rows.forward, "forwards it", "to"),
        ("deposit", &rows.deposit, "deposits it", "in"),
        ("egress", &rows.egress, "egress: sends it", "to"),
        ("transfer", &rows.transfer, "transfers it", "to"),
    ];
    let mut add = |mov, row| journeys.entry(mov).or_default().rows.push(row);
    for (relation, rows, verb, preposition) in cases {
        for &(mov, tile, time, from, to) in rows {
            let words = format!("{verb} from {from} {preposition} {to}");
            add(mov, MoveRow { relation, tile, time, from, to, words });
        }
    }
    for &(mov, tile, time, from, to, words) in &rows.custom_move {
        let words = format!("{}, from {from} to {to}", texts.resolve(&words));
        add(mov, MoveRow { relation: "custom_move", tile, time, from, to, words });
    }
    for token in kernel.operations.iter().filter(|op| op.is_token()) {
        journeys.entry(token.id).or_default().is_token = true;
    }
    for &(mov,) in &rows.broken_route {
        journeys.entry(mov).or_default().is_broken = true;
    }
    for journey in journeys.values_mut() {
        journey.rows.sort_by_key(|row| (row.time, row.from, row.to));
    }
    journeys
}
