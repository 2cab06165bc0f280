//! Register allocation: gives each register leg of a scheduled mapping its register.
//!
//! A live range is an arc on the circle of II slots, and two ranges interfere if their arcs overlap.
//! Each tile is allocated alone, in two steps. First the ranges with bank constraints get banks, by
//! backtracking graph colouring in DSATUR order. Then each range gets a register, by first fit.
//! Both steps prefer what a range already has, so that few of Neura's registers change.
//!
//! Invariant: no two interfering ranges share a register, and the register of a back edge is not
//! written before its first read. A tile for which that cannot be had is left as it was.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::constraints::Names;
use super::mapping::{LegRef, Location, Mapping, Node, Reader, Readers};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Place, Tile};
use crate::engine::{Context, Reason, View, rows};

/// How many banks a tile's search may try for each of its ranges.
const TRIES_PER_RANGE: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Constraint {
    OtherRegister(LegRef),
    OtherBank(LegRef),
    AvoidsBank(i64),
    OwnRegister,
    /// Soft: another bank is taken if one is free.
    DislikesBank(i64),
}

/// What the rules ask of each leg's register, with the row that asks for it.
#[derive(Default)]
pub struct RegisterConstraints(FxHashMap<LegRef, Vec<(Constraint, Reason)>>);

impl RegisterConstraints {
    pub fn learn(&mut self, view: &mut View, names: &Names) -> Result<(), Diagnostic> {
        for row in view.rows::<rows::OtherRegister>()? {
            let values = [(row.writer, row.reg), (row.other, row.other_reg)];
            self.add_pair(names, values, Constraint::OtherRegister, &row.reason)?;
        }
        for row in view.rows::<rows::OtherBank>()? {
            let values = [(row.writer, row.reg), (row.other, row.other_reg)];
            self.add_pair(names, values, Constraint::OtherBank, &row.reason)?;
        }
        for row in view.rows::<rows::AvoidsBank>()? {
            let leg = names.value(row.writer, row.reg, &row.reason)?;
            self.add(leg, Constraint::AvoidsBank(row.bank), &row.reason);
        }
        for row in view.rows::<rows::SlowBank>()? {
            let leg = names.value(row.writer, row.reg, &row.reason)?;
            self.add(leg, Constraint::DislikesBank(row.bank), &row.reason);
        }
        for row in view.rows::<rows::OwnRegister>()? {
            let leg = names.value(row.writer, row.reg, &row.reason)?;
            self.add(leg, Constraint::OwnRegister, &row.reason);
        }
        Ok(())
    }

    /// Gives up the constraints on `leg`. Returns whether it had any.
    pub fn waive(&mut self, leg: LegRef) -> bool {
        for constraints in self.0.values_mut() {
            constraints.retain(|&(constraint, _)| {
                ![Constraint::OtherRegister(leg), Constraint::OtherBank(leg)].contains(&constraint)
            });
        }
        self.0.remove(&leg).is_some_and(|constraints| !constraints.is_empty())
    }

    fn add_pair(
        &mut self,
        names: &Names,
        [first, second]: [(i64, Place); 2],
        apart_from: fn(LegRef) -> Constraint,
        reason: &Reason,
    ) -> Result<(), Diagnostic> {
        let value = |(writer, reg)| names.value(writer, reg, reason);
        let (first, second) = (value(first)?, value(second)?);
        if first != second {
            self.add(first, apart_from(second), reason);
            self.add(second, apart_from(first), reason);
        }
        Ok(())
    }

    fn add(&mut self, leg: LegRef, constraint: Constraint, reason: &Reason) {
        let known = self.0.entry(leg).or_default();
        if known.iter().all(|&(other, _)| other != constraint) {
            known.push((constraint, reason.clone()));
        }
    }
}

pub struct Allocation {
    pub has_changed: bool,
    /// For each tile that has no allocation, the legs that compete for its banks or its registers.
    /// The one that is hardest to fit comes first.
    pub failures: Vec<Vec<LegRef>>,
}

/// Whether the mapper's registers can stand. The machine must have them. A target may also write a
/// slow result early, which the mapper does not allow for, so there they must not interfere.
pub fn has_its_registers(context: &Context, mapping: &Mapping) -> bool {
    let is_there = |leg: LegRef| {
        let number = mapping[leg].place().and_then(Place::register);
        number.is_none_or(|number| exists(context, mapping[leg].tile, number))
    };
    let has_slow_results = context.machine.is_target && mapping.ops.iter().any(|op| op.latency > 1);
    let would_change =
        || allocate(context, &mut mapping.clone(), &RegisterConstraints::default()).has_changed;
    mapping.legs().all(is_there) && !(has_slow_results && would_change())
}

/// Without a target, the mapper is trusted to know of more registers than the architecture states.
fn exists(Context { array, machine, .. }: &Context, tile: Tile, number: u32) -> bool {
    let number = i64::from(number);
    machine.register_count.is_none_or(|count| number < count)
        && (!machine.is_target || number < array.registers(tile))
}

pub fn allocate(
    context: &Context,
    mapping: &mut Mapping,
    constraints: &RegisterConstraints,
) -> Allocation {
    let readers = mapping.readers();
    let mut tiles: BTreeMap<_, Vec<LiveRange>> = BTreeMap::new();
    // A token that stays on its tile is no instruction, and needs no register.
    let is_local_token = |leg: LegRef| {
        let is_sent = readers[leg].iter().any(|reader| matches!(reader, Reader::Move(_)));
        mapping[leg].value.is_token() && mapping[leg].parent.is_none() && !is_sent
    };
    for leg in mapping.legs().filter(|&leg| mapping[leg].is_register() && !is_local_token(leg)) {
        let constraints = constraints.0.get(&leg).map_or(&[][..], Vec::as_slice);
        let range = LiveRange::of(context, mapping, &readers, leg, constraints);
        tiles.entry(mapping[leg].tile.row_major()).or_default().push(range);
    }

    let mut allocation = Allocation { has_changed: false, failures: Vec::new() };
    for ((y, x), ranges) in tiles {
        let Context { array, machine, .. } = context;
        let count = array.registers(Tile { x, y }).min(machine.register_count.unwrap_or(i64::MAX));
        let file = RegisterFile {
            ii: mapping.ii,
            positions: ranges.iter().map(|range| range.leg).zip(0..).collect(),
            ranges,
            count: count.clamp(0, u32::MAX.into()) as u32,
            bank_size: machine.bank_size.map_or(u32::MAX, |size| size as u32),
        };
        match file.assign(true).or_else(|_| file.assign(false)) {
            Err(failure) => allocation.failures.push(failure),
            Ok(registers) => {
                let assigned = file.ranges.iter().zip(registers);
                for (range, to) in assigned.filter(|(range, to)| range.current != Some(*to)) {
                    mapping[range.leg].location = Location::Register(Some(to));
                    mapping[range.leg].reallocation = file.broken_constraint(range).cloned();
                    allocation.has_changed = true;
                }
            }
        }
    }
    allocation
}

struct LiveRange<'a> {
    leg: LegRef,
    /// The register that it has, if the machine has that.
    current: Option<u32>,
    /// It has its register from its writer's firing until its last read.
    start: Cycle,
    cycles: Cycle,
    /// Until this cycle its register must stay unwritten: a back edge's first read finds no value.
    unwritten_until: Cycle,
    /// Nothing writes it, as it is where a token starts.
    is_unwritten: bool,
    /// The register that its move reads. With the same one, there would be no move.
    copied_from: Option<LegRef>,
    constraints: &'a [(Constraint, Reason)],
}

impl<'a> LiveRange<'a> {
    fn of(
        context: &Context,
        mapping: &Mapping,
        readers: &Readers,
        leg: LegRef,
        constraints: &'a [(Constraint, Reason)],
    ) -> Self {
        let (own, start) = (&mapping[leg], mapping.time(mapping.writer(leg)));
        let is_read = |reader: &&Reader| !own.value.is_token() || matches!(reader, Reader::Move(_));
        let readers = || readers[leg].iter().filter(is_read).copied();
        let first_reads = readers().filter_map(|reader| match (reader, reader.node()) {
            (Reader::Use(at), Node::Op(op)) if mapping[at].distance > 0 => {
                let is_skipped = &*mapping[op].opcode == "PHI_START" && at.position == 1;
                (!is_skipped).then_some(mapping[op].time)
            }
            _ => None,
        });
        let last_read = readers().map(|reader| mapping.read_time(reader)).max();
        let current = own.place().and_then(Place::register);
        Self {
            leg,
            current: current.filter(|&number| exists(context, own.tile, number)),
            start,
            cycles: last_read.unwrap_or(own.time + 1) - start,
            unwritten_until: first_reads.max().unwrap_or(0),
            is_unwritten: own.value.is_token() && own.parent.is_none(),
            copied_from: own.parent,
            constraints,
        }
    }

    fn has(&self, wanted: Constraint) -> bool {
        self.constraints.iter().any(|&(constraint, _)| constraint == wanted)
    }

    /// Whether it keeps `other` out of its register. The relation is not symmetric.
    fn excludes(&self, other: &Self, ii: Cycle) -> bool {
        let overlaps = match (self.is_unwritten, other.is_unwritten) {
            (false, false) => (other.start - self.start).rem_euclid(ii) < self.cycles,
            (own, others) => own != others,
        };
        overlaps
            || other.start < self.unwritten_until
            || self.copied_from == Some(other.leg)
            || self.has(Constraint::OwnRegister)
            || self.has(Constraint::OtherRegister(other.leg))
    }
}

struct RegisterFile<'a> {
    ii: Cycle,
    ranges: Vec<LiveRange<'a>>,
    positions: FxHashMap<LegRef, usize>,
    /// New registers are below this.
    count: u32,
    bank_size: u32,
}

impl RegisterFile<'_> {
    /// The register of each range.
    fn assign(&self, heeds_dislikes: bool) -> Result<Vec<u32>, Vec<LegRef>> {
        let banks = self.banks(heeds_dislikes).map_err(|stuck| {
            let competing = [stuck].into_iter().chain(self.bank_conflicts(&self.ranges[stuck]));
            Vec::from_iter(competing.map(|index| self.ranges[index].leg))
        })?;
        let mut order = Vec::from_iter(0..self.ranges.len());
        if let Some(registers) = self.first_fit(&order, &banks, true) {
            return Ok(registers);
        }
        order.sort_by_key(|&index| {
            let range = &self.ranges[index];
            Reverse((range.unwritten_until > 0, range.cycles))
        });
        self.first_fit(&order, &banks, false)
            .ok_or_else(|| order.iter().map(|&index| self.ranges[index].leg).collect())
    }

    /// The ranges that may not share a bank with `range`.
    fn bank_conflicts(&self, range: &LiveRange) -> impl Iterator<Item = usize> {
        range.constraints.iter().filter_map(|(constraint, _)| match constraint {
            Constraint::OtherBank(other) => self.positions.get(other).copied(),
            _ => None,
        })
    }

    /// The banks that are left for `range`, the best first.
    fn free_banks(
        &self,
        range: &LiveRange,
        banks: &[Option<u32>],
        heeds_dislikes: bool,
    ) -> SmallVec<[u32; 4]> {
        let own = range.current.map(|number| number / self.bank_size);
        let count = self.count.div_ceil(self.bank_size).min(range.constraints.len() as u32 + 4);
        let is_free = |&bank: &u32| {
            !range.has(Constraint::AvoidsBank(bank.into()))
                && self.bank_conflicts(range).all(|other| banks[other] != Some(bank))
        };
        let all = own.into_iter().chain((0..count).filter(|&bank| Some(bank) != own));
        let mut free: SmallVec<[u32; 4]> = all.filter(is_free).collect();
        if heeds_dislikes {
            free.sort_by_key(|&bank| range.has(Constraint::DislikesBank(bank.into())));
        }
        free
    }

    /// A bank for each range that is constrained in that, or else the first range that got none.
    fn banks(&self, heeds_dislikes: bool) -> Result<Vec<Option<u32>>, usize> {
        let is_constrained = |&index: &usize| {
            self.ranges[index].constraints.iter().any(|(constraint, _)| match constraint {
                Constraint::OtherBank(_) | Constraint::AvoidsBank(_) => true,
                Constraint::DislikesBank(_) => heeds_dislikes,
                Constraint::OtherRegister(_) | Constraint::OwnRegister => false,
            })
        };
        let mut open: Vec<_> = (0..self.ranges.len()).filter(is_constrained).collect();
        let mut banks = vec![None; self.ranges.len()];
        // Each range that has a bank, with the banks that it has not tried.
        let mut chosen: Vec<(usize, smallvec::IntoIter<[u32; 4]>)> = Vec::new();
        let mut stuck = None;
        for _ in 0..=TRIES_PER_RANGE * open.len() {
            // One with no choice goes first, and one that can stay goes before one that must move.
            let urgency = |&at: &usize| {
                let range = &self.ranges[open[at]];
                let free = self.free_banks(range, &banks, heeds_dislikes);
                let moves = free.first().copied() != range.current.map(|it| it / self.bank_size);
                (free.len().min(2), moves, free.len())
            };
            let Some(next) = (0..open.len()).min_by_key(urgency) else { return Ok(banks) };
            let next = open.remove(next);
            let free = self.free_banks(&self.ranges[next], &banks, heeds_dislikes);
            chosen.push((next, free.into_iter()));
            while let Some((range, untried)) = chosen.last_mut() {
                banks[*range] = untried.next();
                if banks[*range].is_some() {
                    break;
                }
                stuck.get_or_insert(*range);
                open.extend(chosen.pop().map(|(range, _)| range));
            }
            if chosen.is_empty() {
                break;
            }
        }
        Err(stuck.unwrap_or_default())
    }

    /// With `keeps`, the ranges that can stay are assigned first, so that none loses its register
    /// to a newcomer.
    fn first_fit(&self, order: &[usize], banks: &[Option<u32>], keeps: bool) -> Option<Vec<u32>> {
        let mut registers = vec![None; self.ranges.len()];
        let mut assigned: FxHashMap<u32, Vec<&LiveRange>> = FxHashMap::default();
        let staying = order.iter().filter(|_| keeps).map(|&index| (index, true));
        for (index, stays) in staying.chain(order.iter().map(|&index| (index, false))) {
            let range = &self.ranges[index];
            let in_bank =
                |bank: u32| bank * self.bank_size..(bank + 1).saturating_mul(self.bank_size);
            let allowed = banks[index].map_or(0..u32::MAX, in_bank);
            let mut tried = match range.current.filter(|number| allowed.contains(number)) {
                _ if registers[index].is_some() => continue,
                _ if !stays => allowed.start..allowed.end.min(self.count),
                Some(number) => number..number + 1,
                None => continue,
            };
            let interferes = |other: &&LiveRange| {
                range.excludes(other, self.ii) || other.excludes(range, self.ii)
            };
            let is_free =
                |number: &u32| !assigned.get(number).into_iter().flatten().any(interferes);
            registers[index] = tried.find(is_free);
            if let Some(number) = registers[index] {
                assigned.entry(number).or_default().push(range);
            }
        }
        registers.into_iter().collect()
    }

    /// A constraint on `range`, or on one in its register, that the present registers do not meet.
    fn broken_constraint<'r>(&'r self, range: &'r LiveRange) -> Option<&'r Reason> {
        let register =
            |leg: &LegRef| self.positions.get(leg).and_then(|&at| self.ranges[at].current);
        let bank = |number: Option<u32>| number.map(|number| i64::from(number / self.bank_size));
        let is_broken = |(constraint, _): &&(Constraint, Reason)| match constraint {
            Constraint::OtherRegister(other) => register(other) == range.current,
            Constraint::OtherBank(other) => bank(register(other)) == bank(range.current),
            Constraint::AvoidsBank(avoided) | Constraint::DislikesBank(avoided) => {
                bank(range.current) == Some(*avoided)
            }
            Constraint::OwnRegister => true,
        };
        let sharers = self.ranges.iter().filter(|other| other.current == range.current);
        let mut others = sharers.flat_map(|other| other.constraints);
        let owner = others.find(|(constraint, _)| *constraint == Constraint::OwnRegister);
        let found = range.constraints.iter().find(is_broken).or(owner);
        found.or(range.constraints.first()).map(|(_, reason)| reason)
    }
}
