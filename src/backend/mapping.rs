//! The machine IR: operations with a tile and a cycle, and for each value a tree of routes.
//!
//! A route is a chain of *legs*. A leg is one stay of a value in one place: on a link, or in a
//! register. The operation writes the first leg itself, and a move writes each later one. Routes of
//! one value share the legs that they have in common.
//!
//! ```text
//! ADD ─▶ link EAST ─▶ link NORTH ─▶ register ─▶ MUL
//!          │           (forward)     (deposit)
//!          └─▶ STORE
//! ```
//!
//! Values are virtual: an operation reads a leg, whichever register that is given. All cycles are
//! those of iteration 0 of the value's producer, and repeat every II.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use smallvec::SmallVec;

use super::network::Link;
use super::repair::Note;
use crate::analysis::dependence::MemoryDependence;
use crate::base::grid::{Cycle, Place, Tile};
use crate::engine::Reason;
use crate::model::kernel::{OpId, Resource};
use crate::model::literal::Literal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OpRef(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LegRef(pub usize);

/// What has a cycle: an operation, or the write of a leg.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    Op(OpRef),
    Leg(LegRef),
}

impl Node {
    pub fn op(self) -> Option<OpRef> {
        match self {
            Self::Op(op) => Some(op),
            Self::Leg(_) => None,
        }
    }

    pub fn leg(self) -> Option<LegRef> {
        match self {
            Self::Leg(leg) => Some(leg),
            Self::Op(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value {
    pub op: OpRef,
    pub result: u32,
}

impl Value {
    /// The result that carries no data, and only says that its operation has fired.
    pub const TOKEN: u32 = u32::MAX;

    pub fn is_token(self) -> bool {
        self.result == Self::TOKEN
    }
}

#[derive(Clone)]
pub struct Op {
    /// Its instruction's id.
    pub id: i64,
    /// The kernel's operation that it performs or, if it is inserted, serves.
    pub origin: OpId,
    pub opcode: Arc<str>,
    pub tile: Tile,
    pub time: Cycle,
    pub latency: Cycle,
    /// Its sources by position, and then the tokens that it waits for.
    pub inputs: Vec<Input>,
    /// Where and when Neura mapped its origin.
    pub mapped_tile: Tile,
    pub mapped_time: Cycle,
    /// It is an inserted constant, so writing its register again changes nothing.
    pub is_steady: bool,
    pub notes: Vec<Note>,
    /// Why it last changed tiles.
    pub relocation: Option<Note>,
}

impl Op {
    pub fn is_inserted(&self) -> bool {
        self.id != self.origin.0
    }

    /// The cycle during which it writes its results.
    pub fn finish(&self) -> Cycle {
        self.time + self.latency - 1
    }
}

#[derive(Clone)]
pub enum Input {
    Literal(Literal),
    Value(Use),
}

/// The end of a route.
#[derive(Clone, Copy)]
pub struct Use {
    pub leg: LegRef,
    /// The tile that the route leads to. The route is stale once its reader has left that.
    pub tile: Tile,
    /// How many iterations earlier the value was made: 1 on a back edge.
    pub distance: i64,
    /// The rules want the route to end in at least this many registers.
    pub registers: Cycle,
    /// The kernel's `data_mov` or `ctrl_mov`, if it has one for this use.
    pub mov: Option<OpId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct UseRef {
    pub op: OpRef,
    pub position: usize,
}

/// What takes the value out of a leg.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reader {
    Use(UseRef),
    /// The move that writes this next leg.
    Move(LegRef),
}

impl Reader {
    pub fn node(self) -> Node {
        match self {
            Self::Use(at) => Node::Op(at.op),
            Self::Move(leg) => Node::Leg(leg),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Location {
    Link(Link),
    /// `None` until it is allocated.
    Register(Option<u32>),
    /// One cycle in a resource that only a user's rules know. It is kept as it was mapped.
    Foreign(Resource),
}

#[derive(Clone)]
pub struct Leg {
    pub value: Value,
    /// The leg that its move reads. `None` if the operation writes it.
    pub parent: Option<LegRef>,
    /// The tile that writes it.
    pub tile: Tile,
    pub location: Location,
    /// The cycle during which it is written.
    pub time: Cycle,
    /// Its move's id, once it has had a move.
    pub id: Option<i64>,
    /// Its cycle and its register in Neura's mapping. Changes are kept small by preferring these.
    pub mapped_time: Option<Cycle>,
    pub mapped_register: Option<u32>,
    /// Its move must read from a register, even if the value need not wait.
    pub is_staged: bool,
    /// No route may use it any more.
    pub is_ripped_up: bool,
    /// Some route uses it.
    pub is_live: bool,
    pub notes: Vec<Note>,
    /// The rule for which it last changed registers.
    pub reallocation: Option<Reason>,
}

impl Leg {
    pub fn link(&self) -> Option<Link> {
        match self.location {
            Location::Link(link) => Some(link),
            _ => None,
        }
    }

    pub fn is_register(&self) -> bool {
        matches!(self.location, Location::Register(_))
    }

    /// The place as its writer names it.
    pub fn place(&self) -> Option<Place> {
        match self.location {
            Location::Link(link) => Some(Place::Port(link.port)),
            Location::Register(number) => number.map(Place::Register),
            Location::Foreign(_) => None,
        }
    }

    /// The tile that can read it.
    pub fn end(&self) -> Tile {
        self.link().map_or(self.tile, |link| link.to)
    }

    /// The first cycle at which it can be read.
    pub fn arrival(&self) -> Cycle {
        self.time + self.link().map_or(1, |link| link.latency)
    }
}

/// `to`, in the iteration `distance` later, fires at least `latency` cycles after `from`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dependence<T = Node> {
    pub from: T,
    pub to: T,
    pub latency: Cycle,
    pub distance: i64,
}

/// A dependence through memory. Its latency depends on the tiles of the accesses.
#[derive(Clone)]
pub struct MemoryOrder {
    pub first: OpRef,
    pub second: OpRef,
    pub dependence: MemoryDependence,
}

#[derive(Clone)]
pub struct Mapping {
    pub ii: Cycle,
    pub mapped_ii: Cycle,
    pub ops: Vec<Op>,
    /// A leg that is no longer live stays here, so that every [`LegRef`] keeps its meaning.
    pub legs: Vec<Leg>,
    pub orders: Vec<MemoryOrder>,
    /// Those that neither a route nor an order expresses.
    pub dependences: Vec<Dependence>,
    /// The instructions that the back end adds are numbered from here.
    pub first_new_id: i64,
    pub next_id: i64,
}

/// The readers of every leg.
pub struct Readers(Vec<SmallVec<[Reader; 2]>>);

impl Mapping {
    pub fn ops(&self) -> impl Iterator<Item = OpRef> + use<> {
        (0..self.ops.len()).map(OpRef)
    }

    /// The live legs.
    pub fn legs(&self) -> impl Iterator<Item = LegRef> {
        (0..self.legs.len()).map(LegRef).filter(|&leg| self[leg].is_live)
    }

    pub fn uses_of(&self, op: OpRef) -> impl Iterator<Item = UseRef> {
        let inputs = self[op].inputs.iter().enumerate();
        let values = inputs.filter(|(_, input)| matches!(input, Input::Value(_)));
        values.map(move |(position, _)| UseRef { op, position })
    }

    pub fn uses(&self) -> impl Iterator<Item = UseRef> {
        self.ops().flat_map(|op| self.uses_of(op))
    }

    /// The nodes that are instructions: the operations, and the legs that a move writes.
    pub fn instructions(&self) -> impl Iterator<Item = Node> {
        let moves = self.legs().filter(|&leg| self[leg].parent.is_some());
        self.ops().map(Node::Op).chain(moves.map(Node::Leg))
    }

    pub fn readers(&self) -> Readers {
        let mut readers = vec![SmallVec::new(); self.legs.len()];
        for at in self.uses() {
            readers[self[at].leg.0].push(Reader::Use(at));
        }
        for leg in self.legs() {
            if let Some(parent) = self[leg].parent {
                readers[parent.0].push(Reader::Move(leg));
            }
        }
        Readers(readers)
    }

    /// `leg` and the legs before it, back to the one that its operation writes.
    pub fn ancestry(&self, leg: LegRef) -> impl Iterator<Item = LegRef> {
        std::iter::successors(Some(leg), |&leg| self[leg].parent)
    }

    /// The instruction that writes `leg`.
    pub fn writer(&self, leg: LegRef) -> Node {
        if self[leg].parent.is_some() { Node::Leg(leg) } else { Node::Op(self[leg].value.op) }
    }

    pub fn is_live(&self, node: Node) -> bool {
        !matches!(node, Node::Leg(leg) if !self[leg].is_live)
    }

    pub fn tile(&self, node: Node) -> Tile {
        match node {
            Node::Op(op) => self[op].tile,
            Node::Leg(leg) => self[leg].tile,
        }
    }

    pub fn time(&self, node: Node) -> Cycle {
        match node {
            Node::Op(op) => self[op].time,
            Node::Leg(leg) => self[leg].time,
        }
    }

    pub fn id(&self, node: Node) -> Option<i64> {
        match node {
            Node::Op(op) => Some(self[op].id),
            Node::Leg(leg) => self[leg].id,
        }
    }

    pub fn distance(&self, reader: Reader) -> i64 {
        match reader {
            Reader::Use(at) => self[at].distance,
            Reader::Move(_) => 0,
        }
    }

    /// The cycle at which `reader` takes the value of iteration 0.
    pub fn read_time(&self, reader: Reader) -> Cycle {
        self.time(reader.node()) + self.distance(reader) * self.ii
    }

    /// Has `reader` take its value from `leg`.
    pub fn attach(&mut self, reader: Reader, leg: LegRef) {
        match reader {
            Reader::Use(at) => self[at].leg = leg,
            Reader::Move(next) => self[next].parent = Some(leg),
        }
    }

    /// Adds an operation that works for `served`, on its tile.
    pub fn insert_op(&mut self, served: OpRef, opcode: Arc<str>, inputs: Vec<Input>) -> OpRef {
        let id = self.new_id();
        let (notes, relocation) = Default::default();
        let served = self[served].clone();
        let op =
            Op { id, opcode, inputs, latency: 1, is_steady: false, notes, relocation, ..served };
        self.ops.push(op);
        OpRef(self.ops.len() - 1)
    }

    /// Adds a leg that the operation of `value` writes.
    pub fn start_route(&mut self, value: Value, location: Location) -> LegRef {
        self.legs.push(Leg {
            value,
            parent: None,
            tile: self[value.op].tile,
            location,
            time: self[value.op].finish(),
            id: None,
            mapped_time: None,
            mapped_register: None,
            is_staged: false,
            is_ripped_up: false,
            is_live: true,
            notes: Vec::new(),
            reallocation: None,
        });
        LegRef(self.legs.len() - 1)
    }

    /// Adds a leg that a move writes, as soon as `parent` has arrived.
    pub fn extend_route(&mut self, parent: LegRef, location: Location) -> LegRef {
        let leg = self.start_route(self[parent].value, location);
        (self[leg].parent, self[leg].tile) = (Some(parent), self[parent].end());
        self[leg].time = self[parent].arrival();
        leg
    }

    /// A use of `value` on its own tile, through a register.
    pub fn local_use(&mut self, value: Value) -> Use {
        let leg = self.start_route(value, Location::Register(None));
        Use { leg, tile: self[leg].tile, distance: 0, registers: 0, mov: None }
    }

    pub fn new_id(&mut self) -> i64 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Leaves only the legs that lead to some use live.
    pub fn prune(&mut self) {
        let ends: Vec<_> = self.uses().map(|at| self[at].leg).collect();
        self.keep_only(ends);
    }

    /// Leaves only `ends` and the legs before them live.
    pub fn keep_only(&mut self, ends: Vec<LegRef>) {
        self.legs.iter_mut().for_each(|leg| leg.is_live = false);
        for end in ends {
            let mut next = Some(end);
            while let Some(leg) = next.filter(|&leg| !self[leg].is_live) {
                self[leg].is_live = true;
                next = self[leg].parent;
            }
        }
    }

    pub fn notes(&mut self, node: Node) -> &mut Vec<Note> {
        match node {
            Node::Op(op) => &mut self[op].notes,
            Node::Leg(leg) => &mut self[leg].notes,
        }
    }

    /// The rule that last changed one of `nodes`.
    pub fn cause_among(&self, nodes: impl IntoIterator<Item = Node>) -> Option<Reason> {
        nodes.into_iter().find_map(|node| {
            let (notes, relocation) = match node {
                Node::Op(op) => (&self[op].notes, self[op].relocation.as_ref()),
                Node::Leg(leg) => (&self[leg].notes, None),
            };
            notes.iter().chain(relocation).rev().find_map(|note| note.reason.clone())
        })
    }

    /// `ADD 20`.
    pub fn name(&self, op: OpRef) -> String {
        format!("{} {}", self[op].opcode, self[op].id)
    }
}

impl Index<LegRef> for Readers {
    type Output = [Reader];

    fn index(&self, leg: LegRef) -> &[Reader] {
        self.0.get(leg.0).map_or(&[], |readers| readers)
    }
}

impl Index<OpRef> for Mapping {
    type Output = Op;

    fn index(&self, op: OpRef) -> &Op {
        &self.ops[op.0]
    }
}

impl IndexMut<OpRef> for Mapping {
    fn index_mut(&mut self, op: OpRef) -> &mut Op {
        &mut self.ops[op.0]
    }
}

impl Index<LegRef> for Mapping {
    type Output = Leg;

    fn index(&self, leg: LegRef) -> &Leg {
        &self.legs[leg.0]
    }
}

impl IndexMut<LegRef> for Mapping {
    fn index_mut(&mut self, leg: LegRef) -> &mut Leg {
        &mut self.legs[leg.0]
    }
}

impl Index<UseRef> for Mapping {
    type Output = Use;

    fn index(&self, at: UseRef) -> &Use {
        match &self[at.op].inputs[at.position] {
            Input::Value(used) => used,
            Input::Literal(_) => unreachable!("a `UseRef` is made only for a value"),
        }
    }
}

impl IndexMut<UseRef> for Mapping {
    fn index_mut(&mut self, at: UseRef) -> &mut Use {
        match &mut self[at.op].inputs[at.position] {
            Input::Value(used) => used,
            Input::Literal(_) => unreachable!("a `UseRef` is made only for a value"),
        }
    }
}
