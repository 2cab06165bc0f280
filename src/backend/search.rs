//! The search for the least II, as in iterative modulo scheduling: each II gets one attempt from the
//! same mapping, with a budget of steps, and the first that succeeds is taken.
//!
//! An attempt has two loops. The inner one, [`Attempt::fit`], places, routes, schedules and
//! allocates until the mapping meets the constraints that are known, and answers each conflict by
//! moving an operation or ripping up a route. The outer one shows the result to the rules, and learns
//! what else they want: first of tiles and cycles, then of tokens and staging, then of registers. That order
//! matters, since each kind of row is only meaningful once the kinds before it are met.

use rustc_hash::FxHashMap;

use super::allocate::{self, RegisterConstraints};
use super::constraints::{Constraints, Names};
use super::emit::{self, Emitted};
use super::mapping::{LegRef, Mapping, Node, OpRef, Reader, UseRef};
use super::memory::{self, Gathering};
use super::network::Network;
use super::place::{self, Placer};
use super::repair::Note;
use super::route;
use super::schedule::{self, Conflict};
use super::stage::{Requests, Staging};
use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::{Cycle, Tile};
use crate::engine::{Context, Reason, Session};
use crate::model::program::Program;

/// How many IIs are tried. The steps between them grow, so the last is about 100 above the first.
const ATTEMPTS: Cycle = 28;
/// How many of them may end with a constraint given up, before that is taken to be impossible.
const FLAWED_ATTEMPTS: usize = 4;
/// How often an attempt may ask the rules.
const ROUNDS: usize = 60;
/// How often it may answer conflicts. A step costs time in proportion to the kernel, and answers a
/// conflict in each of its parts, so a large kernel gets fewer.
const MOST_STEPS: usize = 60;
const LEAST_STEPS: usize = 10;
const STEPS_TIMES_OPS: usize = 3000;
/// How often the users of a register are moved to other slots, to find it a bank.
const SLOT_CHANGES: usize = 3;

/// Why an attempt has no result.
enum Stuck {
    /// No placement can have a smaller II than this.
    NeedsIi(Cycle),
    Schedule,
    /// No tile may have all the accesses of some group.
    CannotGather,
    Registers(Tile),
    Unreachable {
        from: Tile,
        to: Tile,
    },
    /// Another II would not help.
    Error(Error),
}

impl<E: Into<Error>> From<E> for Stuck {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

/// `mapping`, changed until the rules ask for nothing more. If some constraint can only be given
/// up, that is the result, and the check of the constraints reports it.
pub fn least_ii(
    session: &mut Session,
    network: &Network,
    mapping: Mapping,
) -> Result<Mapping, Error> {
    // Each way to gather the accesses gets a search, for as long as it can beat the best so far.
    let (mut best, mut errors) = (None::<(Cycle, Mapping)>, Vec::new());
    for gathering in memory::gatherings(&session.context, &mapping) {
        let most = best.as_ref().map_or(bounds::II, |&(cost, _)| cost - gathering.penalty - 1);
        let converge =
            |attempt: &mut Attempt, session: &mut Session| attempt.converge(session, &gathering);
        match search(session, network, &mapping, most, converge) {
            Ok(found) => best = Some((found.ii + gathering.penalty, found)),
            // The search that gathers nothing is the one whose failure is the kernel's own.
            Err(Error(found)) if gathering.groups.is_empty() => errors = found,
            Err(_) => {}
        }
    }
    best.map(|(_, mapping)| mapping).ok_or(Error(errors))
}

/// Some program for `mapping`, made without asking the rules.
pub fn first_fit(
    session: &mut Session,
    network: &Network,
    mapping: Mapping,
) -> Result<Program, Error> {
    let fit = |attempt: &mut Attempt, session: &mut Session| attempt.fit(&session.context);
    let mapping = search(session, network, &mapping, bounds::II, fit)?;
    Ok(emit::emit(session, &mapping)?.routed.program)
}

fn search(
    session: &mut Session,
    network: &Network,
    mapping: &Mapping,
    most: Cycle,
    work: impl Fn(&mut Attempt, &mut Session) -> Result<(), Stuck>,
) -> Result<Mapping, Error> {
    let (mut ii, mut flawed, mut failure) = (mapping.ii, Vec::new(), None);
    for number in 0..ATTEMPTS {
        if ii > most || flawed.len() == FLAWED_ATTEMPTS {
            break;
        }
        let mut attempt = Attempt::new(Mapping { ii, ..mapping.clone() }, network.clone());
        ii += 1 + number / 4;
        match work(&mut attempt, session) {
            Ok(()) if attempt.waived.is_empty() => return Ok(attempt.mapping),
            Ok(()) => flawed.push(attempt.mapping),
            Err(Stuck::Error(error)) => return Err(error),
            Err(Stuck::NeedsIi(least)) => ii = least,
            Err(Stuck::CannotGather) => break,
            Err(stuck) => failure = Some(attempt.failure(&session.context, &stuck)),
        }
    }
    let failure = || failure.unwrap_or_else(|| Diagnostic::error("the rules keep raising II"));
    Ok(flawed.into_iter().next().ok_or_else(failure)?)
}

struct Attempt {
    mapping: Mapping,
    network: Network,
    constraints: Constraints,
    /// They tell of slots, so they hold only until the next schedule.
    registers: RegisterConstraints,
    /// The legs whose register constraints have been given up.
    waived: Vec<LegRef>,
    slot_changes: FxHashMap<LegRef, usize>,
    tile_history: place::History,
    link_history: route::History,
    steps: usize,
}

impl Attempt {
    fn new(mapping: Mapping, network: Network) -> Self {
        Self {
            mapping,
            network,
            constraints: Constraints::default(),
            registers: RegisterConstraints::default(),
            waived: Vec::new(),
            slot_changes: FxHashMap::default(),
            tile_history: place::History::default(),
            link_history: route::History::default(),
            steps: 0,
        }
    }

    fn converge(&mut self, session: &mut Session, gathering: &Gathering) -> Result<(), Stuck> {
        let (mut names, mut staging) = (Names::of(&self.mapping), Staging::default());
        // The rules have yet to say which tiles are allowed, and accesses that are still apart could
        // need a larger II than they will. So the first program leaves their order out.
        let orders = std::mem::take(&mut self.mapping.orders);
        self.fit(&session.context)?;
        self.mapping.orders = orders;
        for round in 0..ROUNDS {
            let Emitted { routed, registers } = emit::emit(session, &self.mapping)?;
            let view = &mut session.look_at_own(&routed.program);
            let Self { mapping, network, constraints, .. } = self;
            names.add(mapping, &view.program.ids, registers);

            let mut is_misplaced = constraints.learn_placement(view, &names, mapping, network)?;
            if round == 0 {
                is_misplaced |= !gathering.is_met_by(mapping);
                gathering.apply(mapping, constraints).ok_or(Stuck::CannotGather)?;
            }
            let misses_a_wait = constraints.learn_timing(view, &names, mapping)?;
            let machine = &routed.program.machine;
            if is_misplaced || misses_a_wait || !schedule::holds(machine, mapping, constraints) {
                self.fit(&view.session.context)?;
                continue;
            }

            let context = &view.session.context;
            if memory::add_tokens(context, &routed.program, mapping, constraints) {
                self.fit(context)?;
                continue;
            }
            if let Some(cause) = staging.apply(Requests::read(view)?, &names, machine, mapping)? {
                constraints.cause = Some(cause);
                self.fit(&view.session.context)?;
                continue;
            }
            constraints.learn_least_ii(view)?;
            if constraints.least_ii > mapping.ii {
                return Err(Stuck::NeedsIi(constraints.least_ii));
            }

            self.registers.learn(view, &names)?;
            if !self.reallocate(&view.session.context)? {
                return Ok(());
            }
        }
        Err(Stuck::Schedule)
    }

    /// Places, routes, schedules and allocates, under the constraints that are known.
    fn fit(&mut self, context: &Context) -> Result<(), Stuck> {
        self.registers = RegisterConstraints::default();
        let machine = &context.machine;
        loop {
            let Self { mapping, network, constraints, tile_history, .. } = self;
            let mut placer = Placer::new(context, network, constraints, tile_history, mapping);
            match placer.least_ii(mapping) {
                None => return Err(Stuck::Schedule),
                Some(least) if least > mapping.ii => return Err(Stuck::NeedsIi(least)),
                Some(_) => placer.evict(mapping),
            }

            let unrouted = route::route(mapping, network, constraints, &self.link_history);
            let stuck = if let Some(&first) = unrouted.first() {
                let ends = |at: UseRef| [mapping[mapping[at].leg].value.op, at.op];
                let [from, to] = ends(first).map(|op| mapping[op].tile);
                let all_ends: Vec<_> = unrouted.into_iter().map(|at| ends(at).to_vec()).collect();
                self.relocate(context, all_ends, "as no link leads there");
                Stuck::Unreachable { from, to }
            } else if let Err(conflicts) = schedule::schedule(machine, mapping, constraints) {
                self.relieve(context, conflicts);
                Stuck::Schedule
            } else {
                let crowded = allocate::allocate(context, mapping, &self.registers).failures;
                let Some(tile) = crowded.first().map(|legs| mapping[legs[0]].tile) else {
                    return Ok(());
                };
                self.spill(context, crowded);
                Stuck::Registers(tile)
            };

            self.steps += 1;
            if self.steps
                > (STEPS_TIMES_OPS / self.mapping.ops.len().max(1)).clamp(LEAST_STEPS, MOST_STEPS)
            {
                return Err(stuck);
            }
        }
    }

    /// Answers the scheduler's conflicts: by new routes and by new tiles in turn.
    fn relieve(&mut self, context: &Context, conflicts: Vec<Conflict>) {
        let (mut recurrences, mut resources) = (Vec::new(), Vec::new());
        let reroutes = self.steps.is_multiple_of(2);
        for conflict in conflicts {
            match conflict {
                Conflict::Recurrence(cycle) if reroutes && self.shorten_routes(&cycle) => {}
                Conflict::Recurrence(cycle) => recurrences.push(self.operations_of(&cycle, false)),
                Conflict::Resource(users) if reroutes && self.rip_up_one(&users) => {}
                Conflict::Resource(users) => resources.push(self.operations_of(&users, true)),
            }
        }
        // The cycles of one recurrence overlap, so one move may well mend them all.
        let mut is_taken = vec![false; self.mapping.ops.len()];
        recurrences.retain(|ops| {
            let is_apart = ops.iter().all(|op| !is_taken[op.0]);
            ops.iter().for_each(|op| is_taken[op.0] = true);
            is_apart
        });
        self.relocate(context, recurrences, "to shorten a recurrence");
        self.relocate(context, resources, "to find a free slot");
    }

    /// Rips up the routes on `cycle` that are longer than they need be. Returns whether there are any.
    fn shorten_routes(&mut self, cycle: &[Node]) -> bool {
        let Self { mapping, network, constraints, .. } = self;
        let ops = cycle.iter().filter_map(|&node| node.op());
        let slow = ops.flat_map(|op| mapping.uses_of(op)).filter(|&at| {
            let (leg, producer) = (mapping[at].leg, mapping[mapping[at].leg].value.op);
            let latency =
                mapping[producer].latency - 1 + route::latency(mapping, leg, Reader::Use(at));
            cycle.contains(&Node::Leg(leg)) && latency > place::least_latency(network, mapping, at)
        });
        let slow: Vec<_> = slow.map(|at| mapping[at].leg).collect();
        for &leg in &slow {
            mapping[leg].is_ripped_up = true;
            let why = Note::new(constraints.cause.as_ref(), "shortens a recurrence".into());
            constraints.detours.entry(mapping[leg].value).or_insert(why);
        }

        !slow.is_empty()
    }

    /// Rips up the last leg among `users`, and makes its link dearer. Returns whether there is one.
    fn rip_up_one(&mut self, users: &[Node]) -> bool {
        let Some(leg) = users.iter().rev().find_map(|&node| node.leg()) else { return false };
        let mapping = &mut self.mapping;
        let crossing = mapping.ancestry(leg).take(2).find(|&leg| mapping[leg].link().is_some());
        let ripped = &mut mapping[crossing.unwrap_or(leg)];
        ripped.is_ripped_up = true;
        if let Some(link) = ripped.link() {
            *self.link_history.0.entry(link.id).or_default() += 1;
        }
        true
    }

    /// The operations among `nodes` and, with `ends`, those at the ends of the legs' routes.
    fn operations_of(&self, nodes: &[Node], ends: bool) -> Vec<OpRef> {
        let mapping = &self.mapping;
        let mut ops: Vec<_> = nodes.iter().filter_map(|&node| node.op()).collect();
        let legs: Vec<_> = nodes.iter().filter_map(|&node| node.leg()).collect();
        if ends && !legs.is_empty() {
            let passes =
                |&at: &UseRef| mapping.ancestry(mapping[at].leg).any(|leg| legs.contains(&leg));
            ops.extend(mapping.uses().filter(passes).map(|at| at.op));
            ops.extend(legs.iter().map(|&leg| mapping[leg].value.op));
        }
        ops
    }

    /// Moves one operation of each of `conflicts`.
    fn relocate(&mut self, context: &Context, conflicts: Vec<Vec<OpRef>>, purpose: &str) {
        if conflicts.is_empty() {
            return;
        }
        let Self { mapping, network, constraints, tile_history, .. } = self;
        let mut placer = Placer::new(context, network, constraints, tile_history, mapping);
        for ops in conflicts {
            let cause = mapping.cause_among(ops.iter().copied().map(Node::Op));
            let why = Note::new(cause.as_ref().or(constraints.cause.as_ref()), purpose.into());
            placer.relocate(mapping, &ops, why);
        }
    }

    /// Takes work off each tile that has too few registers for its legs. Routing a tile's values
    /// again lets them share registers, and moving an operation hands its values to a neighbour.
    fn spill(&mut self, context: &Context, crowded: Vec<Vec<LegRef>>) {
        let readers = self.mapping.readers();
        let mut conflicts = Vec::new();
        for legs in crowded {
            let mapping = &mut self.mapping;
            let mapped: Vec<_> =
                legs.iter().filter(|&&it| mapping[it].mapped_time.is_some()).collect();
            if !mapped.is_empty() {
                mapped.into_iter().for_each(|&leg| mapping[leg].is_ripped_up = true);
                continue;
            }
            let users = legs.iter().flat_map(|&leg| {
                readers[leg].iter().map(|reader| reader.node()).chain([mapping.writer(leg)])
            });
            let ops: Vec<_> = users.filter_map(Node::op).collect();
            if ops.is_empty() {
                self.rip_up_one(&[Node::Leg(legs[0])]);
            }
            conflicts.push(ops);
        }
        self.relocate(context, conflicts, "as its tile has too few registers");
    }

    /// Allocates under the rules' constraints. Returns whether that changed the mapping.
    fn reallocate(&mut self, context: &Context) -> Result<bool, Stuck> {
        let mut has_changed = false;
        loop {
            self.waived.iter().for_each(|&leg| _ = self.registers.waive(leg));
            let allocation = allocate::allocate(context, &mut self.mapping, &self.registers);
            has_changed |= allocation.has_changed;
            if allocation.failures.is_empty() {
                return Ok(has_changed);
            }
            let mut has_new_slots = false;
            for legs in allocation.failures {
                if self.part_users(&legs) {
                    has_new_slots = true;
                    continue;
                }
                let constrained = legs.iter().find(|&&leg| self.registers.waive(leg));
                self.waived.push(*constrained.ok_or(Stuck::Registers(self.mapping[legs[0]].tile))?);
            }
            if has_new_slots {
                self.fit(context)?;
                return Ok(true);
            }
        }
    }

    /// Banks are short in a slot with many instructions. So this learns that two instructions of the
    /// busiest slot that uses one of `legs` need different slots. Returns whether there are two.
    fn part_users(&mut self, legs: &[LegRef]) -> bool {
        let (mapping, readers) = (&self.mapping, self.mapping.readers());
        let changes = self.slot_changes.entry(legs[0]).or_default();
        *changes += 1;
        let slot = |node| (mapping.tile(node), mapping.time(node) % mapping.ii);
        let neighbours: Vec<_> = mapping
            .instructions()
            .filter(|&it| mapping.tile(it) == mapping[legs[0]].tile)
            .collect();
        let pair = |user: Node| {
            let mates = neighbours.iter().filter(|&&it| it != user && slot(it) == slot(user));
            let mate = *mates.clone().next_back()?;
            Some((mates.count(), [user.min(mate), user.max(mate)]))
        };
        let busiest = legs.iter().find_map(|&leg| {
            let users = readers[leg].iter().map(|reader| reader.node());
            users.chain([mapping.writer(leg)]).filter_map(pair).max()
        });
        *changes <= SLOT_CHANGES
            && busiest.is_some_and(|(_, pair)| self.constraints.other_slots.insert(pair))
    }

    fn failure(&self, context: &Context, stuck: &Stuck) -> Diagnostic {
        let ii = self.mapping.ii;
        let (message, help) = match stuck {
            Stuck::Registers(tile) => (
                format!("tile {tile} has too few registers for this kernel, at any II up to {ii}"),
                "give the machine more registers, or map the kernel onto more tiles",
            ),
            Stuck::Unreachable { from, to } => (
                format!("no route leads from tile {from} to tile {to}"),
                "leave the machine a path of links between the tiles that the kernel needs",
            ),
            _ => (
                format!("the back end finds no schedule for this kernel, at any II up to {ii}"),
                "see that the rules' constraints on tiles, links and slots can all hold",
            ),
        };
        let cause = self.constraints.cause.clone();
        let cause = cause.or_else(|| self.mapping.cause_among(self.mapping.instructions()));
        let note = |cause: Reason| format!("the last repair is for {cause}, from {}", cause.cite());
        let mut error = context.kernel.error_at(context.kernel.span, message).help(help);
        error.details.notes.extend(cause.map(note));
        error
    }
}
