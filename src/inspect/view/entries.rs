//! The page's entries for instructions and findings. Entries name each other by index: in a faulty
//! program, an id may be used twice.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::board::position;
use super::catalogue::Catalogue;
use super::stand_ins::is_stand_in;
use super::traffic::Traffic;
use crate::base::diagnostic::{Diagnostic, InstRef, Location};
use crate::base::grid::{Cycle, Direction, Place, Tile};
use crate::base::wording::{joined, shortened};
use crate::inspect::{DebugSession, Explainer};
use crate::model::kernel::{Kernel, OpId, Operation};
use crate::model::program::{Instruction, Operand};
use crate::prove::CheckInput;

pub struct Entries<'a> {
    pub(super) subject: &'a CheckInput<'a>,
    /// What the stories tell of.
    pub(super) mapping: &'a Kernel,
    pub(super) explainer: &'a Explainer<'a>,
    pub(super) traffic: &'a Traffic<'a>,
    pub(super) catalogue: Catalogue<'a>,
    /// The instruction that stands for each placed operation.
    pub(super) placed: FxHashMap<OpId, usize>,
    /// The stand-in that reads each move whose consumer is outside the excerpt.
    pub(super) outside_readers: FxHashMap<OpId, usize>,
    /// By a token's move, the two accesses that it orders.
    orders: FxHashMap<i64, [OpId; 2]>,
    inst_refs: FxHashMap<(i64, &'a str, Tile, Cycle), usize>,
}

impl<'a> Entries<'a> {
    pub fn new(
        debug: &'a DebugSession,
        subject: &'a CheckInput,
        explainer: &'a Explainer,
        traffic: &'a Traffic,
    ) -> Self {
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
        let tokens = debug.repairs.iter().filter_map(|it| Some((it.instruction, it.orders?)));
        Self {
            subject,
            mapping: debug.session.mapping(),
            explainer,
            traffic,
            catalogue: Catalogue::new(debug.kernel, subject.kernel),
            placed,
            outside_readers,
            orders: tokens.collect(),
            inst_refs,
        }
    }

    pub fn instructions(&self) -> Value {
        self.subject.instructions().map(|(index, it)| self.instruction(index, it)).collect()
    }

    fn instruction(&self, index: usize, instruction: &Instruction) -> Value {
        let (kind, id) = match instruction.id.to_string() {
            _ if is_stand_in(instruction) => ("outside", String::new()),
            id if self.traffic.is_move(index) => ("move", id),
            id => ("operation", id),
        };
        let operation = self.subject.attributed_to(index).map(|op| op.id);
        // The page names no move, unless the machine has an opcode of its own for it.
        let name = (kind == "move" && !instruction.is_move()).then_some(&instruction.opcode);
        let mut entry = json!({
            "id": id,
            "kind": kind,
            "opcode": &*instruction.opcode,
            "operands": instruction.operands(),
            "brief": name.map(|name| format!("{name} ")).unwrap_or_default() + &brief(instruction),
            "tile": position(instruction.tile),
            "cycle": instruction.time,
            "latency": self.traffic.latency(index),
            "operation": operation.and_then(|id| self.catalogue.index_of(id)),
            "sources": self.traffic.sources[index],
        });
        if self.traffic.token_of(index).is_some() {
            let accesses = self.orders.get(&instruction.id).into_iter().flatten();
            entry["orders"] = accesses.filter_map(|op| self.placed.get(op).copied()).collect();
        }
        let stated = self.subject.operations[index].and_then(|op| self.catalogue.stated_as(op));
        if let Some(home) = stated.and_then(Operation::placement)
            && home.tile != instruction.tile
        {
            entry["movedFrom"] = position(home.tile);
        }
        entry
    }

    /// Quotes only what the finding underlines, since its line may be the whole file.
    pub fn finding(&self, finding: &Diagnostic) -> Value {
        let details = &*finding.details;
        let location = details.location.as_ref();
        let operation = location.and_then(|location| self.operation_at(location));
        let inst_ref = details.instruction.as_ref();
        let first = match inst_ref {
            Some(named) => self.index_of(named),
            None => operation.and_then(|op| self.placed.get(&op.id).copied()),
        };
        let others: Value = details.others.iter().filter_map(|it| self.index_of(it)).collect();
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
            "instruction": first,
            "others": others,
            "operation": operation.and_then(|op| self.catalogue.index_of(op.id)),
            "spot": spot.map(|(tile, cycle)| json!({ "tile": position(tile), "cycle": cycle })),
        })
    }

    fn operation_at(&self, Location { source, span }: &Location) -> Option<&'a Operation> {
        if !Arc::ptr_eq(source, &self.catalogue.stated.source) {
            return None;
        }
        self.catalogue.stated_at(span.start())
    }

    fn index_of(&self, named: &InstRef) -> Option<usize> {
        self.inst_refs.get(&(named.id, &*named.opcode, named.tile, named.cycle)).copied()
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
