//! What the rules have asked of placement, routing and scheduling, in the mapping's own terms.
//!
//! A rule often derives its row only while the program breaks it, so rows are never forgotten:
//! otherwise the next pass would undo what the last one did.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::mapping::{Dependence, LegRef, Mapping, Node, OpRef, Value};
use super::network::Network;
use super::repair::Note;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Place, Tile};
use crate::engine::{Reason, View, rows};
use crate::model::machine::Machine;

/// What the ids and registers in a row stand for: what they were in the latest program that had them.
#[derive(Default)]
pub struct Names {
    /// `None` for an instruction that is no node, as one that a user's routing case adds.
    nodes: FxHashMap<i64, Option<Node>>,
    registers: FxHashMap<(i64, Place), LegRef>,
}

impl Names {
    /// Those of Neura's program.
    pub fn of(mapping: &Mapping) -> Self {
        let mut names = Self::default();
        for leg in (0..mapping.legs.len()).map(LegRef) {
            let place = mapping[leg].mapped_register.map(Place::Register);
            let name = mapping.id(mapping.writer(leg)).zip(place);
            names.registers.extend(name.map(|name| (name, leg)));
            names.nodes.extend(mapping[leg].id.map(|id| (id, None)));
        }
        names
    }

    /// Adds those of a program that `mapping` has given.
    pub fn add(&mut self, mapping: &Mapping, ids: &[i64], registers: Vec<((i64, Place), LegRef)>) {
        self.nodes.values_mut().for_each(|node| *node = None);
        self.nodes.extend(ids.iter().map(|&id| (id, None)));
        let nodes = mapping.instructions().filter_map(|node| Some((mapping.id(node)?, Some(node))));
        self.nodes.extend(nodes);
        self.registers.extend(registers);
    }

    /// `None` if the back end cannot act on the instruction, or has removed it.
    pub fn node(&self, id: i64, reason: &Reason) -> Result<Option<Node>, Diagnostic> {
        self.nodes.get(&id).copied().ok_or_else(|| reason.no_instruction(id))
    }

    pub fn value(&self, writer: i64, reg: Place, reason: &Reason) -> Result<LegRef, Diagnostic> {
        let leg = self.registers.get(&(writer, reg)).copied();
        leg.ok_or_else(|| reason.refused("no such instruction writes that register"))
    }
}

/// The four kinds of move, by whether they read and write a link.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct MoveKind {
    from_link: bool,
    to_link: bool,
}

impl MoveKind {
    fn of(mapping: &Mapping, leg: LegRef) -> Option<Self> {
        let is_link = |leg: LegRef| mapping[leg].link().is_some();
        Some(Self { from_link: is_link(mapping[leg].parent?), to_link: is_link(leg) })
    }
}

#[derive(Default)]
pub struct Constraints {
    /// The copies that need the function unit, as every other operation does.
    unit_ops: FxHashSet<OpRef>,
    unit_moves: FxHashSet<(LegRef, MoveKind)>,
    /// Whether every move of a kind has needed it so far. A new one is then taken to as well.
    unit_kinds: FxHashMap<MoveKind, bool>,
    pub other_slots: BTreeSet<[Node; 2]>,
    pub orders: BTreeSet<Dependence>,
    /// Soft: kept where II allows. The latest come first.
    pub waits: Vec<Dependence>,
    pub barred_ops: FxHashMap<(OpRef, Tile), Reason>,
    /// The tiles that may have no move of a value.
    pub barred_routes: FxHashSet<(Value, Tile)>,
    /// The tiles that are barred to some move, and so probably to the next one too.
    pub suspect_tiles: FxHashSet<Tile>,
    /// The operations that must stay on their tiles.
    pub fixed_ops: FxHashSet<OpRef>,
    pub least_ii: Cycle,
    /// Why each token goes from one operation to another.
    pub tokens: FxHashMap<(OpRef, OpRef), Note>,
    /// Why each value was last rerouted, where that is a rule.
    pub detours: BTreeMap<Value, Note>,
    /// The latest row that has made the back end act.
    pub cause: Option<Reason>,
}

impl Constraints {
    pub fn uses_function_unit(&self, machine: &Machine, mapping: &Mapping, node: Node) -> bool {
        match node {
            Node::Op(op) => !machine.is_move(&mapping[op].opcode) || self.unit_ops.contains(&op),
            Node::Leg(leg) => MoveKind::of(mapping, leg).is_some_and(|kind| {
                self.unit_kinds.get(&kind) == Some(&true) || self.unit_moves.contains(&(leg, kind))
            }),
        }
    }

    /// Reads the rows on tiles and links. Rips up the routes that break them, and returns whether
    /// any row that is new is broken.
    pub fn learn_placement(
        &mut self,
        view: &mut View,
        names: &Names,
        mapping: &mut Mapping,
        network: &mut Network,
    ) -> Result<bool, Diagnostic> {
        let mut broken = None;
        let mut ripped = Vec::new();
        for row in view.rows::<rows::Barred>()? {
            let Some(node) = names.node(row.id, &row.reason)? else { continue };
            let is_new = match node {
                Node::Op(op) => {
                    self.barred_ops.insert((op, row.tile), row.reason.clone()).is_none()
                }
                Node::Leg(leg) => {
                    self.suspect_tiles.insert(row.tile);
                    self.barred_routes.insert((mapping[leg].value, row.tile))
                }
            };
            if let Node::Leg(leg) = node
                && mapping[leg].tile == row.tile
            {
                // The leg that brings the value there must go too.
                let why = format!("avoids tile {}", row.tile);
                ripped.extend(mapping[leg].parent.map(|parent| (parent, why, row.reason.clone())));
            }
            if is_new && mapping.tile(node) == row.tile {
                broken = Some(row.reason);
            }
        }

        let mut links = FxHashMap::default();
        for row in view.rows::<rows::BarredLink>()? {
            let port = row.port.port().ok_or_else(|| row.reason.refused("that is no port"))?;
            network.remove(row.tile, port);
            links.insert((row.tile, port), row.reason);
        }
        for leg in mapping.legs() {
            let link = mapping[leg].link().map(|link| (mapping[leg].tile, link.port));
            if let Some(((tile, port), reason)) = link.and_then(|it| links.get_key_value(&it)) {
                ripped.push((leg, format!("avoids the link {port} of {tile}"), reason.clone()));
                broken = Some(reason.clone());
            }
        }

        for (leg, why, reason) in ripped {
            let value = mapping[leg].value;
            let is_first = self.detours.insert(value, Note::new(Some(&reason), why)).is_none();
            if is_first || broken.is_some() {
                mapping[leg].is_ripped_up = true;
                broken.get_or_insert(reason);
            }
        }
        let is_broken = broken.is_some();
        self.cause = broken.or(self.cause.take());
        Ok(is_broken)
    }

    /// Reads the rows on cycles. Returns whether the schedule misses a wait that is new.
    pub fn learn_timing(
        &mut self,
        view: &mut View,
        names: &Names,
        mapping: &Mapping,
    ) -> Result<bool, Diagnostic> {
        self.learn_unit_users(view, names, mapping)?;
        let pair = |first, second, reason: &Reason| {
            let pair = names.node(first, reason)?.zip(names.node(second, reason)?);
            Ok::<_, Diagnostic>(pair.filter(|(first, second)| first != second))
        };
        for row in view.rows::<rows::OtherSlot>()? {
            let Some((first, second)) = pair(row.id, row.other, &row.reason)? else { continue };
            self.other_slots.insert([first.min(second), first.max(second)]);
            if (mapping.time(first) - mapping.time(second)) % mapping.ii == 0 {
                self.cause = Some(row.reason);
            }
        }
        for row in view.rows::<rows::KeepsOrder>()? {
            if let Some((first, second)) = pair(row.id, row.other, &row.reason)? {
                self.orders.extend(mapped_order(mapping, first, second));
            }
        }

        let (mut waits, mut misses_one) = (Vec::new(), false);
        let known: FxHashSet<_> = self.waits.iter().copied().collect();
        for row in view.rows::<rows::Waits>()? {
            let Some((to, from)) = pair(row.id, row.other, &row.reason)? else { continue };
            let latency = row.cycles.clamp(-bounds::NUMBER, bounds::NUMBER);
            let distance = -row.iterations.clamp(-bounds::II, bounds::II);
            let wait = Dependence { from, to, latency, distance };
            let lead = mapping.time(to) + distance * mapping.ii - mapping.time(from);
            if lead < latency && !known.contains(&wait) {
                (misses_one, self.cause) = (true, Some(row.reason));
            }
            waits.push(wait);
        }
        let current: FxHashSet<_> = waits.iter().copied().collect();
        waits.extend(self.waits.iter().filter(|wait| !current.contains(wait)));
        self.waits = waits;
        Ok(misses_one)
    }

    fn learn_unit_users(
        &mut self,
        view: &mut View,
        names: &Names,
        mapping: &Mapping,
    ) -> Result<(), Diagnostic> {
        for row in view.rows::<rows::UsesFunctionUnit>()? {
            match names.node(row.id, &row.reason)? {
                Some(Node::Op(op)) => _ = self.unit_ops.insert(op),
                Some(Node::Leg(leg)) => {
                    self.unit_moves.extend(MoveKind::of(mapping, leg).map(|kind| (leg, kind)));
                    self.cause.get_or_insert(row.reason);
                }
                None => {}
            }
        }
        for leg in mapping.legs() {
            if let Some(kind) = MoveKind::of(mapping, leg) {
                *self.unit_kinds.entry(kind).or_insert(true) &=
                    self.unit_moves.contains(&(leg, kind));
            }
        }
        Ok(())
    }

    pub fn learn_least_ii(&mut self, view: &mut View) -> Result<(), Diagnostic> {
        for row in view.rows::<rows::LeastIi>()? {
            if row.ii > bounds::II {
                return Err(row.reason.refused(&format!("II is at most {}", bounds::II)));
            }
            self.least_ii = self.least_ii.max(row.ii);
        }
        Ok(())
    }
}

/// Keeps `second` between the two firings of `first` that it was mapped between. If it was mapped
/// in the slot of `first`, it may stay there.
fn mapped_order(mapping: &Mapping, first: Node, second: Node) -> [Dependence; 2] {
    let mapped = |node| match node {
        Node::Op(op) => mapping[op].mapped_time,
        Node::Leg(leg) => mapping[leg].mapped_time.unwrap_or(mapping[leg].time),
    };
    let apart = mapped(second) - mapped(first);
    let iterations = (apart - 1).div_euclid(mapping.mapped_ii);
    let margin = Cycle::from(apart % mapping.mapped_ii != 0);
    [
        Dependence { from: first, to: second, latency: 1, distance: -iterations },
        Dependence { from: second, to: first, latency: margin, distance: iterations + 1 },
    ]
}
