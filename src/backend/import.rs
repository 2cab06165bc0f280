//! Builds the machine IR from Neura's mapping, as the routing rules have understood it.
//!
//! Routes of one value that are in one place in one cycle become one leg, and a route that leads to
//! no operation is left out. A `mac` that hands its input on becomes a plain operation, beside a
//! route that goes on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::mapping::{Input, LegRef, Location, Mapping, Op, OpRef, Use, Value};
use super::network::Network;
use crate::base::grid::{Cycle, Place, Tile};
use crate::engine::{Context, Row, rows};
use crate::model::kernel::{self, LinkId, OpId, Operation, Resource, Role};
use crate::model::program::Instruction;
use crate::route::Routed;

/// `None` if a route is beyond what the IR can hold. The verifier or a limit then says what is wrong.
pub fn import(
    context: &Context,
    network: &Network,
    routed: &Routed,
    spare: &[Row<rows::Omitted>],
) -> Option<Mapping> {
    let (kernel, rows) = (context.kernel, &routed.relations);
    let instructions = &routed.program.instructions;
    let ids = kernel.operations.iter().map(|op| op.id.0);
    let next_id = ids.chain(instructions.iter().map(|it| it.id)).max().map_or(0, |id| id + 1);
    let mut importer = Importer {
        context,
        network,
        mapping: Mapping {
            ii: kernel.ii,
            mapped_ii: kernel.ii,
            ops: kernel.placed().filter_map(|(op, _)| operation(op)).collect(),
            legs: Vec::new(),
            orders: Vec::new(),
            dependences: Vec::new(),
            first_new_id: next_id,
            next_id,
        },
        ops: kernel.placed().map(|(op, _)| op.id).zip((0..).map(OpRef)).collect(),
        hops: rows.hop.iter().map(|&(mov, step, link)| ((mov, step), link)).collect(),
        writers: rows.at.iter().map(|&(mov, step, tile)| ((mov, step), tile)).collect(),
        moves: FxHashMap::default(),
        ids: FxHashMap::default(),
        taken_ids: kernel.placed().map(|(op, _)| op.id.0).collect(),
        spare: spare.iter().map(|row| row.id).collect(),
        legs: FxHashMap::default(),
    };
    for &(mov, tile, time, _, to) in &rows.emitted_move {
        importer.moves.insert((mov, time), (tile, to));
    }
    for mov in instructions.iter().filter(|it| !importer.taken_ids.contains(&it.id)) {
        mov.writes()
            .for_each(|to| importer.ids.entry((mov.tile, mov.time, to)).or_default().push(mov));
    }

    let carriers: FxHashMap<_, _> =
        rows.delivers.iter().map(|&(mov, op, operand)| ((op, operand as usize), mov)).collect();
    for (op, placement) in kernel.placed() {
        let input = |input| match input {
            kernel::Input::Literal(folded) => Some(literal(context, folded)),
            kernel::Input::Operand(index, _) => {
                let mov = kernel.operation(*carriers.get(&(op.id, index))?)?;
                Some(Input::Value(importer.route(mov, placement.tile)?))
            }
        };
        let inputs = op.inputs().map(input).collect::<Option<_>>()?;
        importer.mapping[importer.ops[&op.id]].inputs = inputs;
    }
    importer.mapping.prune();
    Some(importer.mapping)
}

/// A placed operation, without its inputs.
pub fn operation(op: &Operation) -> Option<Op> {
    let placement = op.placement()?;
    Some(Op {
        id: op.id.0,
        origin: op.id,
        opcode: op.plain_opcode().into(),
        tile: placement.tile,
        time: placement.start,
        latency: placement.latency,
        inputs: Vec::new(),
        mapped_tile: placement.tile,
        mapped_time: placement.start,
        is_steady: false,
        notes: Vec::new(),
        relocation: None,
    })
}

pub fn literal(context: &Context, folded: &kernel::FoldedLiteral) -> Input {
    Input::Literal(context.written(&folded.literal).unwrap_or_else(|| folded.literal.clone()))
}

/// What tells two places of one tile apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum PlaceKey<'a> {
    Link(LinkId),
    Register(u32),
    Foreign(&'a str, Option<u32>),
}

struct Importer<'a> {
    context: &'a Context<'a>,
    network: &'a Network,
    mapping: Mapping,
    ops: FxHashMap<OpId, OpRef>,
    /// By route and step.
    hops: FxHashMap<(OpId, i64), LinkId>,
    writers: FxHashMap<(OpId, i64), Tile>,
    /// The tile and the destination of each route's move in each cycle.
    moves: FxHashMap<(OpId, Cycle), (Tile, Place)>,
    /// The move instructions, by tile, cycle and destination.
    ids: FxHashMap<(Tile, Cycle, Place), Vec<&'a Instruction>>,
    taken_ids: FxHashSet<i64>,
    /// The instructions with a write that the rules want left out. Where routes meet, theirs gives way.
    spare: FxHashSet<i64>,
    legs: FxHashMap<(Value, Tile, PlaceKey<'a>, Cycle), LegRef>,
}

impl<'a> Importer<'a> {
    /// The route of `mov`, which leads to `tile`.
    fn route(&mut self, mov: &Operation, tile: Tile) -> Option<Use> {
        let kernel = self.context.kernel;
        let carried = mov.operands.first()?.value?;
        let op = *self.ops.get(&carried.op)?;
        let (mut value, mut last) = (Value { op, result: carried.result }, None);
        if kernel.operation(carried.op)?.handed_on(carried.result).is_some() {
            let input = self.mapping.uses_of(op).next().map(|at| self.mapping[at]);
            let input = input.filter(|input| input.distance == 0)?;
            (value, last) = (self.mapping[input.leg].value, Some(input.leg));
        }

        let mut previous = None;
        for (step, index) in mov.route()?.iter().zip(0..) {
            let key = match (self.hops.get(&(mov.id, index)), step.resource) {
                (Some(&link), _) => PlaceKey::Link(link),
                (None, Resource::Register(number)) => PlaceKey::Register(number),
                (None, Resource::Other(name, id)) => {
                    PlaceKey::Foreign(kernel.source.slice(name), id)
                }
                (None, _) => PlaceKey::Foreign("tile", None),
            };
            let stays = previous.replace(key) == Some(key) && !matches!(key, PlaceKey::Foreign(..));
            if !stays {
                last = Some(self.leg(value, last, mov.id, index, step, key)?);
            }
        }
        let distance = matches!(mov.role, Role::ControlMove(_)).into();
        Some(Use { leg: last?, tile, distance, registers: 0, mov: Some(mov.id) })
    }

    /// The leg that starts at step `index` of `mov`, which another route may have too.
    fn leg(
        &mut self,
        value: Value,
        parent: Option<LegRef>,
        mov: OpId,
        index: i64,
        step: &kernel::Step,
        key: PlaceKey<'a>,
    ) -> Option<LegRef> {
        let written = self.moves.get(&(mov, step.time)).copied();
        let stated = self.writers.get(&(mov, index)).copied().or(written.map(|(tile, _)| tile));
        let tile = stated.or(parent.map(|parent| self.mapping[parent].end()))?;
        let (tile, location) = match key {
            PlaceKey::Link(id) => {
                self.network.link(id).map(|(from, link)| (from, Location::Link(link)))?
            }
            PlaceKey::Register(number) => (tile, Location::Register(Some(number))),
            PlaceKey::Foreign(..) => (tile, Location::Foreign(step.resource)),
        };
        let shared = self.legs.get(&(value, tile, key, step.time)).copied();
        let is_spare =
            |leg: LegRef| self.mapping[leg].id.is_some_and(|id| self.spare.contains(&id));
        if shared.is_some_and(|leg| self.mapping[leg].parent == parent || !is_spare(leg)) {
            return shared;
        }

        let new = shared.unwrap_or_else(|| self.mapping.start_route(value, location));
        let leg = &mut self.mapping[new];
        (leg.parent, leg.tile) = (parent, tile);
        (leg.time, leg.mapped_time) = (step.time, Some(step.time));
        leg.mapped_register = leg.place().and_then(Place::register);
        if parent.is_some() {
            let place = written.map(|(_, to)| to).or(leg.place());
            let moves = place.and_then(|place| self.ids.get(&(tile, step.time, place)));
            let own = moves
                .into_iter()
                .flatten()
                .min_by_key(|it| (it.origin != Some(mov), self.spare.contains(&it.id)));
            leg.id = own.map(|it| it.id).filter(|&id| self.taken_ids.insert(id));
        }
        self.legs.insert((value, tile, key, step.time), new);
        Some(new)
    }
}
