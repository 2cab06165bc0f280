//! What each source of a freshly assembled program is meant to get.
//!
//! That can differ from what it does get: the mapper may hold a value until the next iteration has
//! overwritten it, and allows one cycle for a link that takes two. Lowering mends both.

use rustc_hash::FxHashMap;

use super::operands::{Produced, Producers};
use crate::analysis::flow::{Flow, Outlet, Supply};
use crate::base::grid::{Cycle, Place, Tile};
use crate::model::kernel::{Input, Kernel, Operation, Resource, Value};
use crate::model::program::{Instruction, Program};

/// `None` if some value does not get through, which is the proof's to report.
pub fn intended_flow(kernel: &Kernel, program: &Program) -> Option<Flow> {
    let producers = Producers::of(kernel);
    // What each source that is a place should hold.
    let wanted = |instruction: &Instruction, position: usize| {
        let op = kernel.operation(instruction.origin?)?;
        match (op.placement(), op.inputs().nth(position)?) {
            (Some(_), Input::Operand(_, operand)) => producers.behind(operand),
            (None, _) => Some(Produced { value: op.operands.first()?.value?, distance: 0 }),
            (Some(_), Input::Literal(_)) => None,
        }
    };
    let mut writes: FxHashMap<(Value, Tile, Place), Vec<(Cycle, Outlet)>> = FxHashMap::default();
    for (writer, instruction) in program.instructions.iter().enumerate() {
        let op = kernel.operation(instruction.origin?)?;
        for (destination, to) in instruction.destinations.iter().enumerate() {
            let value = match op.placement() {
                Some(_) if instruction.id == op.id.0 => Value { op: op.id, result: to.result },
                // A move beside an operation reads that one's source 0, and hands it on.
                Some(_) => Value { op: op.id, result: Operation::HANDED_ON },
                None => wanted(instruction, 0)?.value,
            };
            let written =
                (instruction.time + instruction.latency - 1, Outlet { writer, destination });
            writes.entry((value, instruction.tile, to.place()?)).or_default().push(written);
        }
    }
    writes.values_mut().for_each(|times| times.sort_unstable());
    let allows_for_latency = !program.machine.slow_links.is_empty() && may_linger_on_links(kernel);
    let supply = |instruction: &Instruction, position: usize, place: Place| {
        let Produced { value, distance } = wanted(instruction, position)?;
        let (tile, place) = match place {
            Place::Port(port) => (instruction.tile.towards(port)?, Place::Port(port.opposite())),
            _ => (instruction.tile, place),
        };
        let (times, read) =
            (writes.get(&(value, tile, place))?, instruction.time + distance * program.ii);
        let latency = place
            .port()
            .filter(|_| allows_for_latency)
            .map_or(1, |port| program.machine.link_latency(tile, port));
        let earlier = &times[..times.partition_point(|&(time, _)| time < read)];
        let (_, outlet) =
            *earlier.iter().rfind(|&&(time, _)| time == read - latency).or(earlier.last())?;
        Some(Supply { outlet, distance })
    };
    let supplies = program.instructions.iter().map(|instruction| {
        let places = instruction.sources.iter().map(|source| source.place()).enumerate();
        places
            .map(|(position, place)| {
                place.map_or(Some(None), |place| supply(instruction, position, place).map(Some))
            })
            .collect()
    });
    supplies.collect::<Option<_>>().map(Flow)
}

/// Whether some route has a step that a rule could take for a further cycle on a link.
fn may_linger_on_links(kernel: &Kernel) -> bool {
    let routes = kernel.operations.iter().filter_map(Operation::route);
    routes.flat_map(|route| route.windows(2)).any(|pair| {
        match (&pair[0].resource, &pair[1].resource) {
            (Resource::Link(link), Resource::Link(next)) => link == next,
            (Resource::Link(_), Resource::Other(_)) => true,
            _ => false,
        }
    })
}
