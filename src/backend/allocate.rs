//! Gives each value of a scheduled draft a register, changing as few as it can.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::draft::{Draft, Input, UNASSIGNED};
use crate::analysis::flow::Outlet;
use crate::base::grid::{Cycle, Place, Tile};
use crate::engine::Row;
use crate::model::array::Array;
use crate::model::program::OperandKind;

/// How many banks a tile's search may try for each of its values.
const TRIES_PER_VALUE: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constraint {
    OtherRegister(Outlet),
    OtherBank(Outlet),
    AvoidsBank(i64),
    OwnRegister,
}

/// What each value must keep to, and the row that asks for it.
pub type Constraints = FxHashMap<Outlet, Vec<(Constraint, Row)>>;

/// A value that got another register.
pub struct Reassignment {
    pub outlet: Outlet,
    pub from: Place,
    pub to: Place,
    /// `None` where it only met another value.
    pub reason: Option<Row>,
}

pub enum Failure {
    /// No choice of banks serves. It may, once these two instructions are in different slots.
    Banks(Option<[usize; 2]>),
    Registers(Tile),
}

struct Value<'a> {
    outlet: Outlet,
    current: u32,
    /// It has its register from its writer's firing until its last read.
    start: Cycle,
    cycles: Cycle,
    /// The instructions that write and read it.
    users: Vec<usize>,
    constraints: &'a [(Constraint, Row)],
}

impl Value<'_> {
    fn has(&self, wanted: Constraint) -> bool {
        self.constraints.iter().any(|(constraint, _)| *constraint == wanted)
    }
}

/// The values of one tile.
struct File<'a> {
    draft: &'a Draft,
    values: Vec<Value<'a>>,
    positions: FxHashMap<Outlet, usize>,
    /// New registers are below this.
    count: u32,
    bank_size: u32,
}

pub fn allocate(
    draft: &mut Draft,
    array: &Array,
    constraints: &Constraints,
) -> Result<Vec<Reassignment>, Failure> {
    let (readers, machine) = (draft.readers(), &draft.program.machine);
    let mut tiles: BTreeMap<_, Vec<Value>> = BTreeMap::new();
    for (outlet, place) in draft.outlets() {
        let Some(current) = place.register() else { continue };
        let (writer, readers) =
            (draft.instruction(outlet.writer), readers.get(&outlet).into_iter().flatten());
        let reads = readers.clone().map(|reader| {
            draft.instruction(reader.index).time + reader.distance * draft.program.ii
        });
        tiles.entry(writer.tile.row_major()).or_default().push(Value {
            outlet,
            current,
            start: writer.time,
            cycles: reads.max().map_or(writer.latency, |last| last - writer.time),
            users: readers.map(|reader| reader.index).chain([outlet.writer]).collect(),
            constraints: constraints.get(&outlet).map_or(&[], Vec::as_slice),
        });
    }
    let mut changes = Vec::new();
    for ((y, x), values) in tiles {
        let tile = Tile { x, y };
        let count = array.registers(tile).min(machine.register_count.unwrap_or(i64::MAX));
        let file = File {
            draft,
            positions: values.iter().map(|value| value.outlet).zip(0..).collect(),
            values,
            count: count.clamp(0, u32::MAX.into()) as u32,
            bank_size: machine.bank_size.map_or(u32::MAX, |size| size as u32),
        };
        let registers = file.registers(&file.banks()?).ok_or(Failure::Registers(tile))?;
        let changed = file.values.iter().zip(registers).filter(|(value, to)| value.current != *to);
        changes.extend(changed.map(|(value, to)| Reassignment {
            outlet: value.outlet,
            from: Place::Register(value.current),
            to: Place::Register(to),
            reason: file.broken_constraint(value).cloned(),
        }));
    }
    for Reassignment { outlet, to, .. } in &changes {
        let instructions = &mut draft.program.instructions;
        instructions[outlet.writer].destinations[outlet.destination].kind = OperandKind::Place(*to);
        for reader in readers.get(outlet).into_iter().flatten() {
            instructions[reader.index].sources[reader.position].kind = OperandKind::Place(*to);
        }
    }
    Ok(changes)
}

impl File<'_> {
    fn may_keep(&self, value: &Value) -> bool {
        let exists = self
            .draft
            .program
            .machine
            .register_count
            .is_none_or(|count| count > value.current.into());
        exists && Place::Register(value.current) != UNASSIGNED
    }

    /// The values that may not share a bank with `value`.
    fn rivals(&self, value: &Value) -> impl Iterator<Item = usize> {
        value.constraints.iter().filter_map(|(constraint, _)| match constraint {
            Constraint::OtherBank(other) => self.positions.get(other).copied(),
            _ => None,
        })
    }

    /// The banks that `value` may have, its present one first.
    fn choices(&self, value: &Value, banks: &[Option<u32>]) -> SmallVec<[u32; 4]> {
        let own = self.may_keep(value).then_some(value.current / self.bank_size);
        let count = self.count.div_ceil(self.bank_size).min(value.constraints.len() as u32 + 4);
        let is_free = |&bank: &u32| {
            !value.has(Constraint::AvoidsBank(bank.into()))
                && self.rivals(value).all(|rival| banks[rival] != Some(bank))
        };
        own.into_iter()
            .chain((0..count).filter(|&bank| Some(bank) != own))
            .filter(is_free)
            .collect()
    }

    /// A bank for each value that is constrained in that.
    fn banks(&self) -> Result<Vec<Option<u32>>, Failure> {
        let is_constrained = |value: &Value| {
            let mut constraints = value.constraints.iter();
            constraints.any(|(constraint, _)| {
                matches!(constraint, Constraint::OtherBank(_) | Constraint::AvoidsBank(_))
            })
        };
        let mut open: Vec<_> =
            (0..self.values.len()).filter(|&at| is_constrained(&self.values[at])).collect();
        let mut banks = vec![None; self.values.len()];
        let mut chosen: Vec<(usize, smallvec::IntoIter<[u32; 4]>)> = Vec::new();
        let mut stuck = None;
        for _ in 0..=TRIES_PER_VALUE * open.len() {
            // One that can stay goes before one that must move, and one with few choices before either.
            let urgency = |&at: &usize| {
                let (value, choices) =
                    (&self.values[open[at]], self.choices(&self.values[open[at]], &banks));
                (
                    choices.len().min(2),
                    choices.first() != Some(&(value.current / self.bank_size)),
                    choices.len(),
                )
            };
            let Some(next) = (0..open.len()).min_by_key(urgency) else { return Ok(banks) };
            let next = open.remove(next);
            chosen.push((next, self.choices(&self.values[next], &banks).into_iter()));
            while let Some((value, choices)) = chosen.last_mut() {
                banks[*value] = choices.next();
                if banks[*value].is_some() {
                    break;
                }
                stuck.get_or_insert(*value);
                open.extend(chosen.pop().map(|(value, _)| value));
            }
            if chosen.is_empty() {
                break;
            }
        }
        Err(Failure::Banks(stuck.and_then(|value| self.slot_mates(value))))
    }

    /// Two instructions of one slot that could be parted. `stuck` is best helped by parting those of
    /// its own busiest slot, and otherwise by those of a value that competes with it.
    fn slot_mates(&self, stuck: usize) -> Option<[usize; 2]> {
        let mut slots: BTreeMap<Cycle, Vec<usize>> = BTreeMap::new();
        let tile = self.draft.instruction(self.values[stuck].outlet.writer).tile;
        for (index, instruction) in self.draft.program.instructions.iter().enumerate() {
            if instruction.tile == tile {
                slots.entry(instruction.slot).or_default().push(index);
            }
        }
        let words = |index: usize| {
            let inputs = (0..self.draft.flow.0[index].len())
                .filter_map(move |position| self.draft.input(index, position));
            inputs.filter(Input::is_port).filter_map(|input| Some(input.supply?.outlet))
        };
        // The readers of one word cannot be parted.
        let pair = |&user: &usize| {
            let mates = &slots[&self.draft.instruction(user).slot];
            let is_free = |&&other: &&usize| {
                other != user && words(user).all(|word| words(other).all(|theirs| theirs != word))
            };
            Some((mates.len(), [*mates.iter().find(is_free)?, user]))
        };
        let busiest = |value: usize| self.values[value].users.iter().filter_map(pair).max();
        let rivals = self.rivals(&self.values[stuck]).filter_map(busiest);
        busiest(stuck).or_else(|| rivals.max()).map(|(_, pair)| pair)
    }

    fn registers(&self, banks: &[Option<u32>]) -> Option<Vec<u32>> {
        let mut registers = vec![None; self.values.len()];
        let mut tenants: FxHashMap<u32, Vec<&Value>> = FxHashMap::default();
        // Those that can stay go first, so that a newcomer takes nobody's register.
        for is_moving in [false, true] {
            for (at, value) in self.values.iter().enumerate() {
                let in_bank =
                    |bank: u32| bank * self.bank_size..(bank + 1).saturating_mul(self.bank_size);
                let allowed = banks[at].map_or(0..u32::MAX, in_bank);
                let mut tried = match registers[at] {
                    Some(_) => continue,
                    None if is_moving => allowed.start..allowed.end.min(self.count),
                    None if self.may_keep(value) && allowed.contains(&value.current) => {
                        value.current..value.current + 1
                    }
                    None => continue,
                };
                let is_free = |register: &u32| {
                    tenants
                        .get(register)
                        .into_iter()
                        .flatten()
                        .all(|tenant| !self.clash(value, tenant))
                };
                registers[at] = tried.find(is_free);
                if let Some(register) = registers[at] {
                    tenants.entry(register).or_default().push(value);
                }
            }
        }
        registers.into_iter().collect()
    }

    fn clash(&self, first: &Value, second: &Value) -> bool {
        let starts_within = |one: &Value, other: &Value| {
            (other.start - one.start).rem_euclid(self.draft.program.ii) < one.cycles
        };
        starts_within(first, second)
            || starts_within(second, first)
            || first.has(Constraint::OwnRegister)
            || second.has(Constraint::OwnRegister)
            || first.has(Constraint::OtherRegister(second.outlet))
    }

    /// A constraint on `value`, or on one in its register, that the present registers do not meet.
    fn broken_constraint<'v>(&'v self, value: &'v Value) -> Option<&'v Row> {
        let register =
            |outlet: &Outlet| self.positions.get(outlet).map(|&at| self.values[at].current);
        let bank = |register: u32| register / self.bank_size;
        let is_broken = |(constraint, _): &&(Constraint, Row)| match constraint {
            Constraint::OtherRegister(other) => register(other) == Some(value.current),
            Constraint::OtherBank(other) => register(other).map(bank) == Some(bank(value.current)),
            Constraint::AvoidsBank(avoided) => i64::from(bank(value.current)) == *avoided,
            Constraint::OwnRegister => true,
        };
        let sharers = self.values.iter().filter(|other| other.current == value.current);
        let mut owners = sharers.flat_map(|other| other.constraints);
        let own = value.constraints.iter().find(is_broken);
        let found =
            own.or_else(|| owners.find(|(constraint, _)| *constraint == Constraint::OwnRegister));
        found.or(value.constraints.first()).map(|(_, row)| row)
    }
}
