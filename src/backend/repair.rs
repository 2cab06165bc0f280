//! The record of what the back end did to each instruction, and by which rule.

use super::mapping::{LegRef, Mapping, Node};
use crate::base::grid::Place;
use crate::engine::Reason;
use crate::model::kernel::OpId;

/// One edit of one instruction of the finished program.
#[derive(Clone, Debug)]
pub struct Repair {
    pub instruction: i64,
    /// The limit that its rule is marked as mending.
    pub limit: Option<String>,
    /// What follows the instruction's name.
    pub action: String,
    /// Each as `file:line`: the rule that asked for it, then any rewrites that it used.
    pub rules: Vec<String>,
    /// How the rule's row was derived, where `why` is going to ask.
    pub derivation: Option<String>,
    /// For a token's move, the earlier and the later access.
    pub orders: Option<[OpId; 2]>,
}

/// A [`Repair`] of something that may yet lose its instruction, or get another.
#[derive(Clone, Default)]
pub struct Note {
    pub action: String,
    /// `None` where the mapping itself made it necessary.
    pub reason: Option<Reason>,
    /// Each as `file:line`.
    pub rewrites: Vec<String>,
    /// The limit that it mends, if no rule says so.
    pub limit: Option<&'static str>,
    pub orders: Option<[OpId; 2]>,
}

impl Note {
    pub fn new(reason: Option<&Reason>, action: String) -> Self {
        Self { action, reason: reason.cloned(), ..Self::default() }
    }

    pub fn about(&self, instruction: i64) -> Repair {
        let mut rules = Vec::from_iter(self.reason.as_ref().map(Reason::cite));
        for rewrite in &self.rewrites {
            if !rules.contains(rewrite) {
                rules.push(rewrite.clone());
            }
        }
        Repair {
            instruction,
            limit: self.limit.or_else(|| self.reason.as_ref()?.mends()).map(String::from),
            action: self.action.clone(),
            rules,
            derivation: self.reason.as_ref().and_then(Reason::derivation).map(String::from),
            orders: self.orders,
        }
    }
}

/// All that sets `mapping` apart from Neura's, except for cycles.
pub fn of_mapping(mapping: &Mapping) -> Vec<Repair> {
    let mut repairs = Vec::new();
    for op in &mapping.ops {
        repairs.extend(op.notes.iter().map(|note| note.about(op.id)));
        if let Some(why) = op.relocation.as_ref().filter(|_| op.tile != op.mapped_tile) {
            let action =
                format!("moves from tile {} to {}, {}", op.mapped_tile, op.tile, why.action);
            repairs.push(Note { action, ..why.clone() }.about(op.id));
        }
    }
    for leg in mapping.legs() {
        let Some(id) = mapping.id(mapping.writer(leg)) else { continue };
        if mapping[leg].parent.is_some() {
            repairs.extend(mapping[leg].notes.iter().map(|note| note.about(id)));
            repairs.extend(unexplained_move(mapping, leg).map(|note| note.about(id)));
        }
        repairs.extend(reallocation(mapping, leg).map(|note| note.about(id)));
    }
    repairs
}

/// A new move that no rule and no new route has asked for is there because its value waits.
fn unexplained_move(mapping: &Mapping, leg: LegRef) -> Option<Note> {
    let producer = mapping[leg].value.op;
    let is_new = mapping[leg].id? >= mapping.first_new_id && mapping[leg].notes.is_empty();
    let earlier = mapping.ancestry(leg).map(Node::Leg).chain([Node::Op(producer)]);
    is_new.then(|| {
        let action = format!("is inserted, as the result of {} now waits", mapping.name(producer));
        Note::new(mapping.cause_among(earlier).as_ref(), action)
    })
}

fn reallocation(mapping: &Mapping, leg: LegRef) -> Option<Note> {
    let leg = &mapping[leg];
    let (from, to) = (Place::Register(leg.mapped_register?), leg.place()?);
    let cause = if leg.reallocation.is_some() { "" } else { ", which it cannot keep" };
    (from != to).then(|| {
        Note::new(leg.reallocation.as_ref(), format!("writes {to} in place of {from}{cause}"))
    })
}
