//! Routing: finds links for each use whose route is stale or has been ripped up.
//!
//! This is PathFinder's negotiated congestion: Dijkstra from the value's existing tree to the
//! reader, where a link costs more the fuller it is and the more often it was in a conflict. A route
//! is a path in space only. The scheduler picks its cycles, and adds registers where it must wait.
//!
//! Invariant: afterwards, every use has an unbroken chain of legs from its producer's tile to its own.

use pathfinding::prelude::dijkstra;
use rustc_hash::FxHashMap;

use super::constraints::Constraints;
use super::mapping::{LegRef, Location, Mapping, Node, Reader, UseRef, Value};
use super::network::{Link, Network};
use super::repair::Note;
use super::schedule::least_wait;
use crate::base::grid::{Cycle, Tile};
use crate::model::kernel::LinkId;

// The costs: of a cycle, of each earlier conflict on a link, and of a link that has no free slot
// or a tile that moves are probably barred from. Each word on a link adds 1.
const CYCLE: i64 = 16;
const CONFLICT: i64 = 12;
const BLOCKED: i64 = 200;

/// How often each link has been in a conflict.
#[derive(Default)]
pub struct History(pub FxHashMap<LinkId, i64>);

/// Where a path has got to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stop {
    Start,
    Producer,
    Existing(LegRef),
    After(Link),
}

/// Returns the uses that no links lead to. Those keep their stale routes.
pub fn route(
    mapping: &mut Mapping,
    network: &Network,
    constraints: &Constraints,
    history: &History,
) -> Vec<UseRef> {
    let (sound, stale): (Vec<_>, Vec<_>) = mapping.uses().partition(|&at| is_sound(mapping, at));
    if stale.is_empty() {
        return stale;
    }
    mapping.keep_only(sound.into_iter().map(|at| mapping[at].leg).collect());
    let (trees, words) = Default::default();
    let mut router = Router { network, constraints, history, trees, words };
    mapping.legs().for_each(|leg| router.record(mapping, leg));
    let unrouted = stale.into_iter().filter(|&at| !router.connect(mapping, at)).collect();
    mapping.prune();
    unrouted
}

fn is_sound(mapping: &Mapping, at: UseRef) -> bool {
    let is_in_place = |leg: LegRef| {
        let leg = &mapping[leg];
        !leg.is_ripped_up && (leg.parent.is_some() || leg.tile == mapping[leg.value.op].tile)
    };
    mapping[at].tile == mapping[at.op].tile && mapping.ancestry(mapping[at].leg).all(is_in_place)
}

/// The least cycles from the producer's last one until `reader` can take the value from `leg`.
pub fn latency(mapping: &Mapping, leg: LegRef, reader: Reader) -> Cycle {
    let moves = mapping.ancestry(leg).filter_map(|leg| Some((mapping[leg].parent?, leg)));
    let waits = moves.map(|(parent, leg)| least_wait(mapping, parent, Reader::Move(leg)));
    waits.sum::<Cycle>() + least_wait(mapping, leg, reader)
}

struct Router<'a> {
    network: &'a Network,
    constraints: &'a Constraints,
    history: &'a History,
    /// The legs of each value that a new route may branch from.
    trees: FxHashMap<Value, Vec<LegRef>>,
    /// How many words each link takes in II cycles.
    words: FxHashMap<LinkId, i64>,
}

impl Router<'_> {
    fn record(&mut self, mapping: &Mapping, leg: LegRef) {
        let is_root = mapping[leg].parent.is_none();
        if let Some(link) = mapping[leg].link() {
            *self.words.entry(link.id).or_default() += 1;
        }
        if mapping[leg].link().is_some() || is_root && mapping[leg].is_register() {
            self.trees.entry(mapping[leg].value).or_default().push(leg);
        }
    }

    /// Whether it found a route.
    fn connect(&mut self, mapping: &mut Mapping, at: UseRef) -> bool {
        let (value, target) = (mapping[mapping[at].leg].value, mapping[at.op].tile);
        let Some(path) = self.shortest_path(mapping, value, target) else { return false };
        let first_new = mapping.legs.len();

        let mut last = None;
        for stop in path {
            last = match (stop, last) {
                (Stop::Existing(leg), _) => Some(leg),
                (Stop::After(link), Some(leg)) => {
                    Some(mapping.extend_route(leg, Location::Link(link)))
                }
                (Stop::After(link), None) if value.is_token() => {
                    let unwritten = self.root_register(mapping, value);
                    let sent = mapping.extend_route(unwritten, Location::Link(link));
                    mapping[sent].is_staged = true;
                    Some(sent)
                }
                (Stop::After(link), None) => Some(mapping.start_route(value, Location::Link(link))),
                (Stop::Start | Stop::Producer, _) => None,
            };
        }
        let mut last = last.unwrap_or_else(|| self.root_register(mapping, value));
        for _ in Cycle::from(mapping[last].is_register())..mapping[at].registers {
            last = mapping.extend_route(last, Location::Register(None));
        }
        (mapping[at].leg, mapping[at].tile) = (last, target);

        let note = self.explain(mapping, at);
        for leg in (first_new..mapping.legs.len()).map(LegRef) {
            mapping[leg].notes.push(note.clone());
            self.record(mapping, leg);
        }
        true
    }

    fn root_register(&self, mapping: &mut Mapping, value: Value) -> LegRef {
        let mut tree = self.trees.get(&value).into_iter().flatten().copied();
        let known = tree.find(|&leg| mapping[leg].is_register());
        known.unwrap_or_else(|| mapping.start_route(value, Location::Register(None)))
    }

    fn shortest_path(&self, mapping: &Mapping, value: Value, target: Tile) -> Option<Vec<Stop>> {
        let tile = |stop: &Stop| match *stop {
            Stop::Start => None,
            Stop::Producer => Some(mapping[value.op].tile),
            Stop::Existing(leg) => Some(mapping[leg].end()),
            Stop::After(link) => Some(link.to),
        };
        let may_enter =
            |tile| tile == target || !self.constraints.barred_routes.contains(&(value, tile));
        let successors = |stop: &Stop| -> Vec<(Stop, i64)> {
            let Some(tile) = tile(stop) else {
                let legs = self.trees.get(&value).into_iter().flatten().copied();
                let links = legs.filter_map(|leg| Some((leg, mapping[leg].link()?)));
                let branches = links.filter(|(_, link)| may_enter(link.to)).map(|(leg, link)| {
                    let before =
                        mapping[leg].parent.map(|it| latency(mapping, it, Reader::Move(leg)));
                    let cycles = before.unwrap_or(0) - Cycle::from(value.is_token()) + link.latency;
                    (Stop::Existing(leg), CYCLE * cycles)
                });
                return branches.chain([(Stop::Producer, 0)]).collect();
            };
            let links = self.network.leaving(tile).iter().filter(|link| may_enter(link.to));
            links.map(|&link| (Stop::After(link), self.cost(link, target, mapping.ii))).collect()
        };
        Some(dijkstra(&Stop::Start, successors, |stop| tile(stop) == Some(target))?.0)
    }

    fn cost(&self, link: Link, target: Tile, ii: Cycle) -> i64 {
        let words = self.words.get(&link.id).copied().unwrap_or(0);
        let conflicts = self.history.0.get(&link.id).copied().unwrap_or(0);
        let is_suspect = link.to != target && self.constraints.suspect_tiles.contains(&link.to);
        let blocks = i64::from(words >= ii) + i64::from(is_suspect);
        CYCLE * link.latency + 1 + words + CONFLICT * conflicts + BLOCKED * blocks
    }

    /// What is said of each move on the new route of a use.
    fn explain(&self, mapping: &Mapping, at: UseRef) -> Note {
        let value = mapping[mapping[at].leg].value;
        if let Some(why) =
            self.constraints.tokens.get(&(value.op, at.op)).filter(|_| value.is_token())
        {
            return why.clone();
        }
        let (producer, reader) = (mapping.name(value.op), mapping.name(at.op));
        let route = format!("is inserted, on a new route from {producer} to {reader}");
        match self.constraints.detours.get(&value) {
            Some(why) => Note { action: format!("{route} that {}", why.action), ..why.clone() },
            None => {
                let moved = [value.op, at.op].into_iter();
                let moved = moved.filter_map(|op| mapping[op].relocation.as_ref()?.reason.clone());
                let ends = mapping.cause_among([value.op, at.op].map(Node::Op));
                let cause = moved.chain(ends).chain(self.constraints.cause.clone()).next();
                Note::new(cause.as_ref(), route)
            }
        }
    }
}
