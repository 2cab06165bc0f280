//! Tells in plain lines, cycle by cycle, what the derived rows do with a value.

mod configured;

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::journey::{Delivery, Journey, MoveRow, journeys};
use crate::base::grid::{Cycle, Place, Tile};
use crate::base::wording::joined;
use crate::datalog::Texts;
use crate::engine::Relations;
use crate::model::kernel::{Input, Kernel, OpId, Operation, Placement, Role};
use crate::model::program::{Instruction, Program};

pub struct Explainer<'a> {
    kernel: &'a Kernel,
    journeys: FxHashMap<OpId, Journey>,
    /// For each operation that is no move, the moves that start or end at it, in file order.
    moves_at: FxHashMap<OpId, Vec<OpId>>,
    /// The moves that deliver each operand.
    deliverers: FxHashMap<(OpId, i64), Vec<OpId>>,
    sources: FxHashMap<(OpId, i64), Place>,
    dropped: FxHashSet<(OpId, Tile, Cycle, Place, Place)>,
    placed: FxHashMap<OpId, &'a Instruction>,
    moves: FxHashMap<(Tile, Cycle, Place, Place), &'a Instruction>,
    /// By the operation that each serves, and by each of its destinations.
    hand_ons: FxHashMap<(OpId, Place), &'a Instruction>,
}

impl<'a> Explainer<'a> {
    pub fn new(kernel: &'a Kernel, rows: &Relations, texts: &Texts, program: &'a Program) -> Self {
        let journeys = journeys(kernel, rows, texts);
        let mut moves_at: FxHashMap<OpId, Vec<OpId>> = FxHashMap::default();
        let ends = rows.carries.iter().chain(&rows.delivers).map(|&(mov, op, _)| (mov, op));
        ends.chain(rows.fills.iter().copied())
            .for_each(|(mov, op)| moves_at.entry(op).or_default().push(mov));
        for moves in moves_at.values_mut() {
            moves.sort_by_key(|mov| kernel.positions.get(mov));
            moves.dedup();
        }
        let mut deliverers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &(mov, op, operand) in &rows.delivers {
            deliverers.entry((op, operand)).or_default().push(mov);
        }
        // By id, as the instructions of a rewrite all have one origin.
        let is_placed = |id| kernel.operation(OpId(id)).and_then(Operation::placement).is_some();
        let (placed, moves): (Vec<_>, Vec<_>) =
            program.instructions.iter().partition(|it| is_placed(it.id));
        let (hand_ons, moves): (Vec<_>, Vec<_>) =
            moves.into_iter().partition(|mov| served_by_hand_on(kernel, mov).is_some());
        let hand_ons = hand_ons
            .into_iter()
            .flat_map(|mov| mov.writes().filter_map(move |to| Some(((mov.origin?, to), mov))));
        let key =
            |it: &Instruction| Some((it.tile, it.time, it.reads().next()?, it.writes().next()?));
        Self {
            kernel,
            journeys,
            moves_at,
            deliverers,
            hand_ons: hand_ons.collect(),
            sources: rows
                .emitted_read
                .iter()
                .map(|&(op, operand, place)| ((op, operand), place))
                .collect(),
            dropped: rows.dropped.iter().copied().collect(),
            placed: placed.into_iter().map(|it| (OpId(it.id), it)).collect(),
            moves: moves.into_iter().filter_map(|it| Some((key(it)?, it))).collect(),
        }
    }

    pub fn journey(&self, mov: OpId) -> Option<&Journey> {
        self.journeys.get(&mov)
    }

    /// The moves that start or end at an operation, or fill a `reserve`.
    pub fn moves_at(&self, op: OpId) -> impl Iterator<Item = (&'a Operation, &Journey)> {
        self.with_journeys(self.moves_at.get(&op))
    }

    fn with_journeys<'s>(
        &'s self,
        moves: Option<&'s Vec<OpId>>,
    ) -> impl Iterator<Item = (&'a Operation, &'s Journey)> {
        let moves = moves.into_iter().flatten();
        moves.filter_map(|&mov| Some((self.kernel.operation(mov)?, self.journey(mov)?)))
    }

    pub fn story(&self, op: &Operation) -> String {
        let name = self.kernel.describe(op);
        match &op.role {
            Role::Placed(placement) => self.of_placed(op, placement),
            Role::DataMove(_) | Role::ControlMove(_) => self.of_move(op),
            Role::Reserve => {
                let stories = joined(self.moves_at(op.id).map(|(mov, _)| self.of_move(mov)), "");
                format!(
                    "{name} emits nothing: it stands for a value of the iteration before.\n{stories}"
                )
            }
            Role::Yield => format!("{name} is a marker, and emits nothing.\n"),
            Role::Unplaced => format!("{name} is not placed on any tile.\n"),
        }
    }

    fn of_placed(&self, op: &Operation, placement: &Placement) -> String {
        let (name, Placement { tile, start, .. }) = (self.kernel.describe(op), placement);
        let until = if placement.latency > 1 {
            format!(" to {}", placement.finish())
        } else {
            String::new()
        };
        let instruction = self.placed.get(&op.id);
        let operands = instruction.map(|own| own.operands()).unwrap_or_default();
        let renamed = instruction.filter(|own| own.opcode != op.opcode);
        let form = renamed.map(|own| format!(", as {}", own.opcode)).unwrap_or_default();
        let mut story =
            format!("{name} runs on tile {tile} at cycle {start}{until}{form}: {operands}\n");
        for input in op.inputs() {
            story += &match input {
                Input::Literal(folded) => match folded.literal.as_configured() {
                    Some(source) => configured::in_words(self.kernel, source, *tile),
                    None => {
                        format!("\nThe literal {} is part of the instruction.\n", folded.literal)
                    }
                },
                Input::Operand(index, operand) => {
                    self.of_operand(op, index, self.kernel.source.slice(operand.span))
                }
            };
        }
        for (mov, journey) in self.moves_at(op.id) {
            if let Some((_, result)) = journey.source.filter(|&(producer, _)| producer == op.id) {
                let (by, to) = (self.kernel.describe(mov), self.destination(journey));
                story += &format!(
                    "\nResult {result} goes by {by} to {to}:\n{}",
                    self.timeline(mov, journey, &journey.deliveries)
                );
            }
        }
        story
    }

    /// The hand-on that starts a move's route, if its producer does not do that itself.
    pub fn hand_on(&self, journey: &Journey) -> Option<&'a Instruction> {
        let (producer, result) = journey.source?;
        self.kernel.operation(producer)?.handed_on(result.try_into().ok()?)?;
        self.hand_ons.get(&(producer, journey.first_place?)).copied()
    }

    /// The routes that `op`'s hand-on starts.
    pub fn of_hand_on(&self, op: &Operation) -> String {
        let is_own =
            |journey: &Journey| self.hand_on(journey).is_some_and(|mov| mov.origin == Some(op.id));
        let routes = self.moves_at(op.id).filter(|(_, journey)| is_own(journey));
        joined(routes.map(|(mov, _)| self.of_move(mov)), "\n")
    }

    fn of_operand(&self, op: &Operation, index: usize, name: &str) -> String {
        let stories = self.with_journeys(self.deliverers.get(&(op.id, index as i64))).map(
            |(mov, journey)| {
                let (value, by) = (self.cargo(mov, journey), self.kernel.describe(mov));
                let is_back_edge = matches!(mov.role, Role::ControlMove(_));
                let own = Delivery { consumer: op.id, operand: index as i64, is_back_edge };
                format!(
                    "\nOperand {index} is {value}, brought by {by}:\n{}",
                    self.timeline(mov, journey, &[own])
                )
            },
        );
        match joined(stories, "") {
            none if none.is_empty() => {
                format!("\nOperand {index}, {name}, has no route in this input.\n")
            }
            stories => stories,
        }
    }

    fn of_move(&self, mov: &Operation) -> String {
        let nothing = Journey::default();
        let journey = self.journey(mov.id).unwrap_or(&nothing);
        let (name, value) = (self.kernel.describe(mov), self.cargo(mov, journey));
        format!(
            "{name} carries {value} to {}:\n{}",
            self.destination(journey),
            self.timeline(mov, journey, &journey.deliveries)
        )
    }

    fn cargo(&self, mov: &Operation, journey: &Journey) -> String {
        let source =
            journey.source.and_then(|(op, result)| Some((self.kernel.operation(op)?, result)));
        match (source, mov.operands.first()) {
            (Some((producer, result)), _) => self.kernel.describe_result(producer, result as u32),
            (None, Some(operand)) => self.kernel.source.slice(operand.span).into(),
            (None, None) => "an ordering token, which is any word,".into(),
        }
    }

    fn destination(&self, journey: &Journey) -> String {
        let ends = journey.deliveries.iter().map(|delivery| {
            let when = if delivery.is_back_edge { " in the next iteration" } else { "" };
            format!("operand {} of {}{when}", delivery.operand, self.name(delivery.consumer))
        });
        if journey.is_token {
            "a tile that must wait for it".into()
        } else if journey.deliveries.is_empty() {
            "no consumer in this input".into()
        } else {
            joined(ends, " and ")
        }
    }

    fn name(&self, op: OpId) -> String {
        self.kernel.operation(op).map_or(op.to_string(), |op| self.kernel.describe(op))
    }

    fn timeline(&self, mov: &Operation, journey: &Journey, deliveries: &[Delivery]) -> String {
        let route = mov.route().unwrap_or_default();
        let (Some(first), Some(last)) = (route.first(), route.last()) else {
            return "  It has no route.\n".into();
        };
        let is_kept = |row: &&MoveRow| {
            !self.dropped.contains(&(mov.id, row.tile, row.time, row.from, row.to))
        };
        let mut timeline = Timeline::default();
        // A value waits in a register until the next instruction on its route reads it.
        let mut readers = journey.rows.iter().filter(is_kept);
        let mut held_until = || readers.next().map_or(last.time, |row| row.time - 1);
        let first_held_until = held_until();
        if let (Some(tile), Some(place)) = (journey.first_tile, journey.first_place)
            && !journey.is_token
        {
            let producer = journey.source.map_or("its producer".into(), |(op, _)| self.name(op));
            let verb =
                if place.port().is_some() { "sends its result" } else { "writes its result to" };
            let event = match self.hand_on(journey) {
                Some(Instruction { id, sources, .. }) => format!(
                    "{producer} hands its input on from {} to {place} (instruction {id})",
                    sources[0]
                ),
                None => format!("{producer} {verb} {place}"),
            };
            timeline.at(first.time, tile, event);
            timeline.wait(first.time, first_held_until, tile, place);
        }
        for row in &journey.rows {
            timeline.at(
                row.time,
                row.tile,
                format!("{} ({})", row.words, self.fate(mov, row, is_kept(&row))),
            );
            if is_kept(&row) {
                timeline.wait(row.time, held_until(), row.tile, row.to);
            }
        }
        for &Delivery { consumer, operand, is_back_edge } in deliveries {
            let Some(placed) = self.kernel.operation(consumer).and_then(Operation::placement)
            else {
                continue;
            };
            let (wait, when) =
                if is_back_edge { (self.kernel.ii, ", in its next iteration") } else { (0, "") };
            let reading = match self.sources.get(&(consumer, operand)) {
                Some(place) => format!("reads it from {place}{when}"),
                None => "needs it, but the route breaks off".into(),
            };
            timeline.at(
                placed.start + wait,
                placed.tile,
                format!("{} {reading}", self.name(consumer)),
            );
        }
        let caveat = "  This route is broken, so the value does not get through as told here.\n";
        timeline.render() + if journey.is_broken { caveat } else { "" }
    }

    /// Which instruction carries out a row.
    fn fate(&self, mov: &Operation, row: &MoveRow, is_kept: bool) -> String {
        match self.moves.get(&(row.tile, row.time, row.from, row.to)).map(|it| (it.id, it.origin)) {
            Some((id, Some(owner))) if is_kept && owner != mov.id => {
                format!("shares instruction {id} of {}", self.name(owner))
            }
            Some((id, _)) if is_kept => format!("instruction {id}"),
            _ => "dropped by a rule: no instruction".into(),
        }
    }
}

/// The placed operation that a move of the routed program stands beside.
pub fn served_by_hand_on<'k>(kernel: &'k Kernel, mov: &Instruction) -> Option<&'k Operation> {
    kernel.operation(mov.origin?).filter(|op| op.placement().is_some() && op.id.0 != mov.id)
}

/// Lines of when, where and what.
#[derive(Default)]
struct Timeline(Vec<(String, String, String)>);

impl Timeline {
    fn at(&mut self, cycle: Cycle, tile: Tile, event: String) {
        self.0.push((format!("cycle {cycle}"), tile.to_string(), event));
    }

    fn wait(&mut self, first: Cycle, last: Cycle, tile: Tile, place: Place) {
        if place.is_storage() {
            let when = if last > first {
                format!("cycles {first}-{last}")
            } else {
                format!("cycle {first}")
            };
            self.0.push((when, tile.to_string(), format!("{place} holds it")));
        }
    }

    fn render(&self) -> String {
        let when_width = self.0.iter().map(|line| line.0.len()).max().unwrap_or(0);
        let tile_width = self.0.iter().map(|line| line.1.len()).max().unwrap_or(0);
        self.0.iter().fold(String::new(), |mut text, (when, tile, event)| {
            let _ = writeln!(text, "  {when:when_width$}  {tile:tile_width$}  {event}");
            text
        })
    }
}
