//! An excerpt may lack a move's producer or its consumer. A stand-in instruction at each such end
//! lets the whole route be traced, and drawn, as any other is.

use rustc_hash::FxHashSet;

use crate::base::grid::{Cycle, Place, Tile};
use crate::inspect::Explainer;
use crate::model::kernel::{Kernel, Operation};
use crate::model::program::{Instruction, Program};

/// No operation has this id.
const STAND_IN: i64 = i64::MIN;

pub fn is_stand_in(instruction: &Instruction) -> bool {
    instruction.id == STAND_IN
}

/// The program, with a stand-in wherever nothing writes a route's start or reads its end.
pub fn complete(kernel: &Kernel, explainer: &Explainer, program: &Program) -> Program {
    let (mut written, mut read) = (FxHashSet::default(), FxHashSet::default());
    for instruction @ &Instruction { tile, time, .. } in &program.instructions {
        written.extend(instruction.writes().map(|place| (tile, time, place)));
        read.extend(instruction.reads().map(|place| (tile, time, place)));
    }
    let mut completed = program.clone();
    for mov in &kernel.operations {
        let (Some(journey), Some(route)) = (explainer.journey(mov.id), mov.route()) else {
            continue;
        };
        let (Some(first), Some(last)) = (route.first(), route.last()) else { continue };
        let start = journey.first_tile.zip(journey.first_place);
        if let Some((tile, place)) = start
            && journey.source.is_none()
            && written.insert((tile, first.time, place))
        {
            let name = mov.operands.first().map_or("", |operand| kernel.source.slice(operand.span));
            let mut producer =
                stand_in(mov, format!("producer of {name}"), tile, first.time, program);
            producer.destinations.push(place.into());
            completed.instructions.push(producer);
        }
        let last_write = journey.rows.last().map(|row| (row.tile, row.to)).or(start);
        if let Some((tile, place)) =
            last_write.and_then(|(tile, place)| far_end(program, tile, place))
            && journey.deliveries.is_empty()
            && !read.contains(&(tile, last.time + 1, place))
        {
            let mut consumer = stand_in(mov, "consumer".into(), tile, last.time + 1, program);
            consumer.sources.push(place.into());
            completed.instructions.push(consumer);
        }
    }
    completed
        .instructions
        .sort_by_key(|instruction| (instruction.tile.row_major(), instruction.slot));
    completed
}

/// Where a value is read that `tile` writes to `place`.
fn far_end(program: &Program, tile: Tile, place: Place) -> Option<(Tile, Place)> {
    match place.port() {
        Some(port) => Some((program.across(tile, port)?, Place::Port(port.opposite()))),
        None => Some((tile, place)),
    }
}

fn stand_in(
    mov: &Operation,
    name: String,
    tile: Tile,
    time: Cycle,
    program: &Program,
) -> Instruction {
    Instruction {
        id: STAND_IN,
        opcode: name.into(),
        tile,
        time,
        slot: time % program.ii,
        invalid_iterations: time / program.ii,
        latency: 1,
        annotations: Box::default(),
        sources: Default::default(),
        destinations: Default::default(),
        origin: Some(mov.id),
    }
}
