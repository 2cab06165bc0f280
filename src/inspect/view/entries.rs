//! The page's entries for instructions, operations and findings, which name each other by index:
//! in a faulty program, an id may be used twice.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::board::position;
use super::stand_ins::is_stand_in;
use super::traffic::Traffic;
use crate::base::diagnostic::{Diagnostic, Location};
use crate::base::grid::{Cycle, Direction, Place, Tile};
use crate::base::wording::{joined, shortened};
use crate::inspect::Explainer;
use crate::model::kernel::{OpId, Operation, Role};
use crate::model::program::{Instruction, Operand};
use crate::prove::CheckInput;

pub struct Entries<'a> {
    subject: &'a CheckInput<'a>,
    explainer: &'a Explainer<'a>,
    traffic: &'a Traffic<'a>,
    /// The instruction that stands for each placed operation.
    placed: FxHashMap<OpId, usize>,
    /// The stand-in that reads each move whose consumer is outside the excerpt.
    outside_readers: FxHashMap<OpId, usize>,
    inst_refs: FxHashMap<(i64, &'a str, Tile, Cycle), usize>,
}

impl<'a> Entries<'a> {
    pub fn new(subject: &'a CheckInput, explainer: &'a Explainer, traffic: &'a Traffic) -> Self {
        let (mut placed, mut outside_readers, mut inst_refs) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        for (index, instruction) in subject.instructions() {
            let Instruction { id, ref opcode, tile, time, .. } = *instruction;
            inst_refs.insert((id, &**opcode, tile, time), index);
            if let Some(op) = subject.operations[index] {
                // Of two instructions that claim an operation, the one in its place wins.
                let is_in_place =
                    op.placement().is_some_and(|home| (home.tile, home.start) == (tile, time));
                if is_in_place || !placed.contains_key(&op.id) {
                    placed.insert(op.id, index);
                }
            } else if is_stand_in(instruction) && instruction.destinations.is_empty() {
                outside_readers.extend(instruction.origin.map(|mov| (mov, index)));
            }
        }
        Self { subject, explainer, traffic, placed, outside_readers, inst_refs }
    }

    pub fn instructions(&self) -> Value {
        let describe = |(index, instruction): (usize, &Instruction)| {
            let (kind, id) = match instruction.id.to_string() {
                _ if is_stand_in(instruction) => ("outside", String::new()),
                id if self.traffic.is_move(index) => ("move", id),
                id => ("operation", id),
            };
            let operation = self.subject.attributed_to(index).map(|op| op.id);
            // The page names no move, unless the machine has an opcode of its own for it.
            let name = (kind == "move" && !instruction.is_move()).then_some(&instruction.opcode);
            json!({
                "id": id,
                "kind": kind,
                "opcode": &*instruction.opcode,
                "operands": instruction.operands(),
                "brief": name.map(|name| format!("{name} ")).unwrap_or_default() + &brief(instruction),
                "tile": position(instruction.tile),
                "cycle": instruction.time,
                "operation": operation.and_then(|id| self.index_of(id)),
                "sources": self.traffic.sources[index],
            })
        };
        self.subject.instructions().map(describe).collect()
    }

    pub fn operation(&self, op: &'a Operation) -> Value {
        let kernel = self.subject.kernel;
        let mov = match op.role {
            Role::Reserve => self.explainer.moves_at(op.id).next().map(|(mov, _)| mov),
            _ => op.route().map(|_| op),
        };
        let route = mov.map(|mov| {
            let wanted =
                mov.operands.first().and_then(|cargo| self.subject.use_def.expected(cargo));
            json!({
                "move": self.index_of(mov.id),
                "value": self.traffic.carried_by(mov),
                "producer": wanted.and_then(|wanted| self.placed.get(&wanted.producer.id)),
                "ends": self.ends(mov),
                "isMissing": op.route().is_some_and(<[_]>::is_empty),
            })
        });
        json!({
            "id": op.id.to_string(),
            "title": kernel.describe(op),
            "names": op.results.iter().map(|group| kernel.source.slice(group.name)).collect::<Value>(),
            "instruction": self.placed.get(&op.id),
            "route": route,
            "line": kernel.source.line_number(op.span.start()),
            "mlir": kernel.source.slice(op.extent),
            "story": self.explainer.story(op),
        })
    }

    /// The instructions that a move delivers to, each with the index of that source.
    fn ends(&self, mov: &Operation) -> Vec<(usize, usize)> {
        let journey = self.explainer.journey(mov.id);
        let deliveries = journey.into_iter().flat_map(|journey| &journey.deliveries);
        let inside = deliveries.filter_map(|delivery| {
            let literals = &self.subject.kernel.operation(delivery.consumer)?.placement()?.literals;
            let source = literals.iter().fold(delivery.operand as usize, |source, literal| {
                source + usize::from(literal.position <= source)
            });
            Some((*self.placed.get(&delivery.consumer)?, source))
        });
        inside.chain(self.outside_readers.get(&mov.id).map(|&reader| (reader, 0))).collect()
    }

    /// Quotes only what the finding underlines, since its line may be the whole file.
    pub fn finding(&self, finding: &Diagnostic) -> Value {
        let details = &*finding.details;
        let location = details.location.as_ref();
        let operation = location.and_then(|location| self.operation_at(location));
        let inst_ref = details.instruction.as_ref();
        let instruction = match inst_ref {
            Some(named) => self.inst_refs.get(&(named.id, &*named.opcode, named.tile, named.cycle)),
            None => operation.and_then(|op| self.placed.get(&op.id)),
        };
        let home = operation.and_then(Operation::placement).map(|home| (home.tile, home.start));
        let spot = inst_ref.map(|named| (named.tile, named.cycle)).or(home);
        json!({
            "isError": finding.is_error(),
            "limit": details.limit,
            "message": finding.message,
            "citation": location.map(|Location { source, span }| source.cite(*span)),
            "quote": location.map(|Location { source, span }| quote(source.slice(*span))),
            "label": details.label,
            "notes": details.notes,
            "help": details.help,
            "instruction": instruction,
            "operation": operation.and_then(|op| self.index_of(op.id)),
            "spot": spot.map(|(tile, cycle)| json!({ "tile": position(tile), "cycle": cycle })),
        })
    }

    fn operation_at(&self, location: &Location) -> Option<&'a Operation> {
        let kernel = self.subject.kernel;
        let at = location.span.start();
        let before = kernel.operations.partition_point(|op| op.extent.start() <= at);
        let candidate = kernel.operations[..before].last();
        candidate.filter(|op| at < op.extent.end() && Arc::ptr_eq(&location.source, &kernel.source))
    }

    fn index_of(&self, op: OpId) -> Option<usize> {
        self.subject.kernel.positions.get(&op).copied()
    }
}

/// Cuts first, so that the search for the end of the line stays short.
fn quote(text: &str) -> String {
    shortened(&text[..text.floor_char_boundary(256)])
}

/// `$0, N → SE`.
fn brief(instruction: &Instruction) -> String {
    let abbreviated = |operand: &Operand| match operand.place().and_then(Place::port) {
        Some(port) if Direction::ALL.contains(&port) => {
            let (east, north) = port.offset();
            let initials =
                [["S", "", "N"][(north + 1) as usize], ["W", "", "E"][(east + 1) as usize]];
            operand.to_string().replace(port.name(), &initials.concat())
        }
        _ => operand.to_string(),
    };
    let [sources, destinations] = [&instruction.sources, &instruction.destinations]
        .map(|operands| joined(operands.iter().map(abbreviated), ", "));
    let arrow = if destinations.is_empty() { "" } else { " → " };
    format!("{sources}{arrow}{destinations}").trim_start().into()
}
