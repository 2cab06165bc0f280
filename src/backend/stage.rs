//! Staging: brings a source through a register, or a result out of one, where the rules ask.
//!
//! It changes the shape of routes and adds constants. The other passes then give those their tiles,
//! cycles and registers.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::Names;
use super::mapping::{
    Dependence, Input, LegRef, Location, Mapping, Node, OpRef, Reader, UseRef, Value,
};
use super::repair::Note;
use super::select::opcode_for;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::engine::{Reason, Row, View, rows};
use crate::model::literal::Literal;
use crate::model::machine::Machine;

/// No tile has a use for more registers in a row.
const LONGEST_CHAIN: i64 = 1 << 8;
/// A rule that still holds after this many repairs of one source is not mended by them.
const MOST_REPEATS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Edit {
    /// Of the source at this position.
    Stage(i64),
    Delay,
    Relay(Place),
    Coalesce,
}

/// The rows that ask for staging, by edit and instruction. Each has its count of registers.
pub struct Requests(BTreeMap<(Edit, i64), (i64, Reason)>);

impl Requests {
    pub fn read(view: &mut View) -> Result<Self, Diagnostic> {
        let mut requests = Self(BTreeMap::new());
        requests.add(view.rows::<rows::Staged>()?, |it| (Edit::Stage(it.position), it.id, 1));
        let handed_on = view.rows::<rows::HandedOn>()?;
        requests.add(handed_on, |it| (Edit::Stage(it.position), it.id, it.count));
        requests.add(view.rows::<rows::Delayed>()?, |it| (Edit::Delay, it.id, 1));
        requests.add(view.rows::<rows::Relayed>()?, |it| (Edit::Relay(it.port), it.id, 1));
        requests.add(view.rows::<rows::Coalesced>()?, |it| (Edit::Coalesce, it.id, 1));
        Ok(requests)
    }

    fn add<T>(&mut self, rows: Vec<Row<T>>, request: impl Fn(&T) -> (Edit, i64, i64)) {
        for row in rows {
            let (edit, id, count) = request(&row);
            if count > self.0.get(&(edit, id)).map_or(0, |&(longest, _)| longest) {
                self.0.insert((edit, id), (count, row.reason));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// What has been staged so far.
#[derive(Default)]
pub struct Staging {
    /// How often each edit has been made, since its instruction last changed tiles.
    repeats: FxHashMap<(Edit, Node, Tile), usize>,
    /// The rows without `#[mends]`, which may hold for ever and so are applied once.
    applied: FxHashSet<String>,
    /// The inserted constants are numbered from this operation on.
    first_constant: Option<OpRef>,
}

impl Staging {
    /// The last row that it has applied, if any.
    pub fn apply(
        &mut self,
        Requests(requests): Requests,
        names: &Names,
        machine: &Machine,
        mapping: &mut Mapping,
    ) -> Result<Option<Reason>, Diagnostic> {
        let first_constant = *self.first_constant.get_or_insert(OpRef(mapping.ops.len()));
        let (mut editor, mut last) = (Editor::new(machine, mapping), None);
        for ((edit, id), (count, reason)) in requests {
            if reason.mends().is_none() && !self.applied.insert(reason.to_string()) {
                continue;
            }
            let Some(node) = names.node(id, &reason)? else { continue };
            let has_changed = match edit {
                Edit::Stage(position) => editor.stage(node, position, count, &reason)?,
                Edit::Delay => editor.delay(node, &reason),
                Edit::Relay(port) => editor.relay(node, port, &reason)?,
                Edit::Coalesce => editor.coalesce(node, &reason),
            };
            // Staging a constant's own literal only adds another constant, and so on for ever.
            let is_constant = matches!(node, Node::Op(op) if op >= first_constant);
            let counted = if is_constant { Node::Op(first_constant) } else { node };
            let key = (edit, counted, editor.mapping.tile(node));
            let repeats = self.repeats.entry(key).or_default();
            *repeats += usize::from(has_changed && matches!(edit, Edit::Stage(_)));
            if *repeats > MOST_REPEATS {
                let why = format!("that still holds after {MOST_REPEATS} such repairs");
                let help = "a rule with `#[mends]` must stop holding once its repair is made";
                return Err(reason.refused(&why).help(help));
            }
            last = if has_changed { Some(reason) } else { last };
        }
        editor.finish();
        Ok(last)
    }
}

/// Makes the edits of one round. Readers of one leg, and a tile's equal literals, share what is added.
struct Editor<'a> {
    machine: &'a Machine,
    mapping: &'a mut Mapping,
    /// The register that follows each leg.
    copies: FxHashMap<LegRef, LegRef>,
    /// The legs that each operation writes.
    roots: FxHashMap<OpRef, Vec<LegRef>>,
    constants: FxHashMap<(Tile, String), LegRef>,
    /// The legs that coalescing has replaced.
    merged: FxHashMap<LegRef, LegRef>,
}

impl<'a> Editor<'a> {
    fn new(machine: &'a Machine, mapping: &'a mut Mapping) -> Self {
        let (mut copies, mut constants) = (FxHashMap::default(), FxHashMap::default());
        let mut roots: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for leg in mapping.legs().filter(|&leg| !mapping[leg].value.is_token()) {
            let op = &mapping[mapping[leg].value.op];
            match mapping[leg].parent {
                Some(parent) if mapping[parent].link().is_some() && mapping[leg].is_register() => {
                    copies.insert(parent, leg);
                }
                Some(_) => {}
                None => {
                    roots.entry(mapping[leg].value.op).or_default().push(leg);
                    if let [Input::Literal(literal)] = &op.inputs[..]
                        && op.is_steady
                        && mapping[leg].is_register()
                    {
                        constants.insert((op.tile, literal.to_string()), leg);
                    }
                }
            }
        }
        Self { machine, mapping, copies, roots, constants, merged: FxHashMap::default() }
    }

    fn note(&mut self, node: Node, reason: &Reason, action: String) {
        self.mapping.notes(node).push(Note::new(Some(reason), action));
    }

    fn name(&self, node: Node) -> String {
        match node {
            Node::Op(op) => self.mapping.name(op),
            Node::Leg(leg) => format!("DATA_MOV {}", self.mapping[leg].id.unwrap_or_default()),
        }
    }

    /// Brings source `position` of `node` through `count` more registers.
    fn stage(
        &mut self,
        node: Node,
        position: i64,
        mut count: i64,
        reason: &Reason,
    ) -> Result<bool, Diagnostic> {
        if count > LONGEST_CHAIN {
            return Err(
                reason.refused(&format!("a source passes at most {LONGEST_CHAIN} registers"))
            );
        }
        let no_source = || reason.refused("the instruction has no such source");
        let index = usize::try_from(position).map_err(|_| no_source())?;
        let (reader, mut leg) = match node {
            Node::Leg(own) => {
                let parent = self.mapping[own].parent.filter(|_| index == 0);
                (Reader::Move(own), parent.ok_or_else(no_source)?)
            }
            Node::Op(op) => {
                let at = UseRef { op, position: index };
                match self.mapping[op].inputs.get(index).cloned() {
                    Some(Input::Literal(literal)) => {
                        self.supply(at, literal, reason);
                        count -= 1;
                    }
                    Some(Input::Value(used)) if !self.mapping[used.leg].value.is_token() => {}
                    _ => return Err(no_source()),
                }
                (Reader::Use(at), self.mapping[at].leg)
            }
        };
        for _ in 0..count {
            leg = self.copy(leg, node, reason);
        }
        self.mapping.attach(reader, leg);
        match reader {
            Reader::Move(own) => self.mapping[own].is_staged = true,
            Reader::Use(at) => {
                let mapping = &*self.mapping;
                let registers = mapping.ancestry(leg).take_while(|&it| mapping[it].is_register());
                self.mapping[at].registers = registers.count() as i64;
            }
        }
        self.note(node, reason, format!("takes source {position} through a register"));
        Ok(true)
    }

    /// The register that follows `leg`, for `reader`.
    fn copy(&mut self, leg: LegRef, reader: Node, reason: &Reason) -> LegRef {
        let is_usable =
            |&copy: &LegRef| self.mapping[copy].parent == Some(leg) && Node::Leg(copy) != reader;
        if let Some(copy) = self.copies.get(&leg).copied().filter(is_usable) {
            return copy;
        }
        let copy = self.mapping.extend_route(leg, Location::Register(None));
        self.copies.insert(leg, copy);
        let action = format!("is inserted, and holds a source of {}", self.name(reader));
        self.note(Node::Leg(copy), reason, action);
        copy
    }

    /// Puts a constant operation in the place of a literal.
    fn supply(&mut self, at: UseRef, literal: Literal, reason: &Reason) {
        let (mapping, opcode) = (&mut *self.mapping, opcode_for(self.machine, "CONSTANT"));
        let key = (mapping[at.op].tile, literal.to_string());
        let shared = self.constants.get(&key).filter(|&&leg| mapping[leg].value.op != at.op);
        let mut used = mapping.local_use(Value { op: at.op, result: 0 });
        if let Some(&leg) = shared {
            used.leg = leg;
        } else {
            let op = mapping.insert_op(at.op, opcode.clone(), vec![Input::Literal(literal)]);
            let action = format!("is inserted, and supplies a literal of {}", mapping.name(at.op));
            mapping[op].notes.push(Note::new(Some(reason), action));
            (mapping[op].is_steady, mapping[used.leg].value.op) = (true, op);
            self.constants.insert(key, used.leg);
        }
        let reader = &mut mapping[at.op];
        reader.inputs[at.position] = Input::Value(used);
        if reader.opcode == opcode {
            reader.opcode = opcode_for(self.machine, "COPY");
        }
    }

    /// Has `node` fire a whole II later, counted from each of its producers.
    fn delay(&mut self, node: Node, reason: &Reason) -> bool {
        let mapping = &mut *self.mapping;
        let sources: Vec<_> = match node {
            Node::Op(op) => mapping.uses_of(op).map(|at| mapping[at].leg).collect(),
            Node::Leg(leg) => vec![leg],
        };
        for leg in sources {
            let from = Node::Op(mapping[leg].value.op);
            let latency = mapping.time(node) - mapping.time(from);
            mapping.dependences.push(Dependence { from, to: node, latency, distance: -1 });
        }
        self.note(node, reason, "waits one more iteration".into());
        true
    }

    /// Has `node` write a register, from which a move sends the word out of `port`.
    fn relay(&mut self, node: Node, port: Place, reason: &Reason) -> Result<bool, Diagnostic> {
        let written = match node {
            Node::Op(op) => self.roots.get(&op).cloned().unwrap_or_default(),
            Node::Leg(leg) => vec![leg],
        };
        let mapping = &mut *self.mapping;
        let is_sent = |&&leg: &&LegRef| mapping[leg].place() == Some(port) && !port.is_storage();
        let no_port = || reason.refused("the instruction writes no such port");
        let &sent = written.iter().find(is_sent).ok_or_else(no_port)?;
        let value = mapping[sent].value;

        let is_kept = |&&leg: &&LegRef| mapping[leg].is_register() && mapping[leg].value == value;
        let kept = match (node, mapping[sent].parent, written.iter().find(is_kept)) {
            (Node::Leg(_), Some(parent), _) => self.copy(parent, node, reason),
            (.., Some(&kept)) => kept,
            (.., None) => {
                let kept = mapping.start_route(value, Location::Register(None));
                self.roots.entry(value.op).or_default().push(kept);
                kept
            }
        };
        (self.mapping[sent].parent, self.mapping[sent].is_staged) = (Some(kept), true);
        if let Node::Op(op) = node {
            let action =
                format!("is inserted, and sends on the result of {}", self.mapping.name(op));
            self.note(Node::Leg(sent), reason, action);
        }
        self.note(node, reason, format!("reaches {port} through a register"));
        Ok(true)
    }

    /// Leaves each result of an operation one register, which all its readers use.
    fn coalesce(&mut self, node: Node, reason: &Reason) -> bool {
        let Node::Op(op) = node else { return false };
        let mut kept = FxHashMap::default();
        let merged = self.merged.len();
        for leg in self.roots.get(&op).cloned().unwrap_or_default() {
            if !self.mapping[leg].is_register() {
                continue;
            }
            let first = *kept.entry(self.mapping[leg].value).or_insert(leg);
            if first != leg {
                self.merged.insert(leg, first);
            }
        }
        if self.merged.len() == merged {
            return false;
        }
        self.note(node, reason, "writes each result to one register, for all its readers".into());
        true
    }

    /// Gives the readers of the coalesced registers to those that are kept.
    fn finish(self) {
        let readers = self.mapping.readers();
        for (&leg, &kept) in &self.merged {
            readers[leg].iter().for_each(|&reader| self.mapping.attach(reader, kept));
        }
        self.mapping.prune();
    }
}
