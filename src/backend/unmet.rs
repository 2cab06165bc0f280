//! Checks a program against the rules' constraints, from its instructions alone.
//!
//! This decides whether Neura's mapping needs the back end. It also judges the finished program, or
//! a given one, so that no constraint is ever dropped in silence.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Place;
use crate::engine::{Reason, View, rows};
use crate::model::program::Instruction;

/// A row that the program does not meet.
struct Violation {
    /// The instruction, unless it is about the program as a whole.
    id: Option<i64>,
    message: String,
    reason: Reason,
}

/// What breaks the limit `UNMET`, as each instruction's id and a message. That leaves out the rows
/// that some other limit answers for.
pub fn unmet(view: &mut View) -> Result<Vec<(Option<i64>, String)>, Diagnostic> {
    let has_own_limits = !view.rows::<rows::HasOwnLimits>()?.is_empty();
    let has_other_limit = |reason: &Reason| match reason.mends() {
        Some(_) => has_own_limits || reason.layer() == 0 || reason.relation() == "own_register",
        None => has_own_limits && reason.layer() == 1 && reason.relation() == "uses_function_unit",
    };
    let unmet = Check::of(view)?.violations.into_iter().filter(|it| !has_other_limit(&it.reason));
    let worded = unmet.map(|Violation { id, message, reason }| {
        (id, format!("{message}, against `{}` at {}", reason.relation(), reason.cite()))
    });
    Ok(worded.collect())
}

/// Whether the program meets every constraint, the soft ones too. It does not if a row names
/// something that it lacks, which the passes then report.
pub fn all_are_met(view: &mut View) -> Result<bool, Diagnostic> {
    let check = Check::of(view)?;
    let mut hold = check.violations.is_empty() && !check.lacks_a_name.get();
    for row in view.rows::<rows::Waits>()? {
        let (id, other) = (check.get(row.id, &row.reason)?, check.get(row.other, &row.reason)?);
        let least =
            row.iterations.saturating_mul(view.program.program.ii).saturating_add(row.cycles);
        hold &= row.id == row.other || id.time - other.time >= least;
    }
    for row in view.rows::<rows::SlowBank>()? {
        hold &= check.bank(row.reg) != Some(row.bank);
    }
    Ok(hold)
}

struct Check<'a> {
    /// In the order of the listing.
    listed: Vec<(i64, &'a Instruction)>,
    instructions: FxHashMap<i64, &'a Instruction>,
    bank_size: i64,
    violations: Vec<Violation>,
    /// Some row names an instruction or a register that the program does not have.
    lacks_a_name: Cell<bool>,
}

impl<'a> Check<'a> {
    fn of(view: &mut View<'a, '_>) -> Result<Self, Diagnostic> {
        let program = view.program.program;
        let listed: Vec<_> = view.program.ids.iter().copied().zip(&program.instructions).collect();
        let bank_size = program.machine.bank_size.unwrap_or(i64::MAX);
        let instructions = listed.iter().copied().collect();
        let (violations, lacks_a_name) = Default::default();
        let mut check = Self { listed, instructions, bank_size, violations, lacks_a_name };
        check.tiles_and_links(view)?;
        check.slots(view)?;
        check.registers(view)?;
        Ok(check)
    }

    /// Passes `found` on, and remembers if it is nothing.
    fn noting<T>(&self, found: Option<T>) -> Option<T> {
        self.lacks_a_name.update(|lacks| lacks || found.is_none());
        found
    }

    fn instruction(&self, id: i64) -> Option<&'a Instruction> {
        self.noting(self.instructions.get(&id).copied())
    }

    fn get(&self, id: i64, reason: &Reason) -> Result<&'a Instruction, Diagnostic> {
        self.instructions.get(&id).copied().ok_or_else(|| reason.no_instruction(id))
    }

    /// The instruction `id`, if it writes `reg`, or sends a token from there. A row that is a plain
    /// fact goes on naming a register after the value has left it.
    fn user(&self, id: i64, reg: Place) -> Option<&'a Instruction> {
        let uses = |it: &&Instruction| {
            let only_sends = it.is_move() && !it.writes().any(Place::is_storage);
            it.writes().any(|to| to == reg) || only_sends && it.reads().eq([reg])
        };
        self.noting(self.instruction(id).filter(uses).filter(|_| reg.is_storage()))
    }

    fn bank(&self, reg: Place) -> Option<i64> {
        reg.register().map(|number| i64::from(number) / self.bank_size)
    }

    fn add(&mut self, id: i64, message: String, reason: &Reason) {
        self.violations.push(Violation { id: Some(id), message, reason: reason.clone() });
    }

    fn tiles_and_links(&mut self, view: &mut View) -> Result<(), Diagnostic> {
        for row in view.rows::<rows::Barred>()? {
            if self.instruction(row.id).is_some_and(|it| it.tile == row.tile) {
                self.add(
                    row.id,
                    format!("is on tile {}, which it is barred from", row.tile),
                    &row.reason,
                );
            }
        }
        let links = view.rows::<rows::BarredLink>()?;
        if let Some(row) = links.iter().find(|row| row.port.is_storage()) {
            return Err(row.reason.refused("that is no port"));
        }
        let links: FxHashMap<_, _> = links.iter().map(|row| ((row.tile, row.port), row)).collect();
        for (id, instruction) in self.listed.clone() {
            for row in instruction.writes().filter_map(|to| links.get(&(instruction.tile, to))) {
                self.add(id, format!("sends over the barred link {}", row.port), &row.reason);
            }
        }
        Ok(())
    }

    fn slots(&mut self, view: &mut View) -> Result<(), Diagnostic> {
        let program = view.program.program;
        let mut users = view.rows::<rows::UsesFunctionUnit>()?;
        let is_move =
            |id| self.instruction(id).is_some_and(|it| program.machine.is_move(&it.opcode));
        users.sort_by_key(|row| is_move(row.id));
        let mut units = FxHashMap::default();
        for row in users {
            let Some(user) = self.instruction(row.id) else { continue };
            let first = *units.entry((user.tile, user.slot)).or_insert(row.id);
            // Two operations in one slot are the verifier's to report.
            if first != row.id && program.machine.is_move(&user.opcode) {
                self.add(
                    row.id,
                    format!("needs the function unit, as {first} does in its slot"),
                    &row.reason,
                );
            }
        }
        for row in view.rows::<rows::OtherSlot>()? {
            let [slot, other] =
                [row.id, row.other].map(|id| self.instruction(id).map(|it| it.slot));
            if row.id != row.other && slot.is_some() && slot == other {
                self.add(row.id, format!("shares its slot with {}", row.other), &row.reason);
            }
        }
        for row in view.rows::<rows::LeastIi>()?.into_iter().filter(|row| row.ii > program.ii) {
            let message = format!("II is {}, and should be at least {}", program.ii, row.ii);
            self.violations.push(Violation { id: None, message, reason: row.reason });
        }
        Ok(())
    }

    fn registers(&mut self, view: &mut View) -> Result<(), Diagnostic> {
        for row in view.rows::<rows::OtherRegister>()? {
            let users = self.user(row.writer, row.reg).zip(self.user(row.other, row.other_reg));
            let are_neighbours = users.is_some_and(|(one, other)| one.tile == other.tile);
            if are_neighbours && row.writer != row.other && row.reg == row.other_reg {
                self.add(row.writer, format!("shares {} with {}", row.reg, row.other), &row.reason);
            }
        }
        for row in view.rows::<rows::OtherBank>()? {
            let users = self.user(row.writer, row.reg).zip(self.user(row.other, row.other_reg));
            let are_neighbours = users.is_some_and(|(one, other)| one.tile == other.tile);
            let are_two = (row.writer, row.reg) != (row.other, row.other_reg);
            if are_neighbours && are_two && self.bank(row.reg) == self.bank(row.other_reg) {
                self.add(
                    row.writer,
                    format!("has {} in the bank of {}", row.reg, row.other_reg),
                    &row.reason,
                );
            }
        }
        for row in view.rows::<rows::AvoidsBank>()? {
            if self.user(row.writer, row.reg).is_some() && self.bank(row.reg) == Some(row.bank) {
                self.add(row.writer, format!("has {} in bank {}", row.reg, row.bank), &row.reason);
            }
        }
        for row in view.rows::<rows::OwnRegister>()? {
            let Some(owner) = self.user(row.writer, row.reg) else { continue };
            // A move of a register to itself brings no other value.
            let shares = |&&(id, other): &&(i64, &Instruction)| {
                id != row.writer
                    && other.tile == owner.tile
                    && other.writes().any(|to| to == row.reg)
                    && !(other.is_move() && other.reads().eq([row.reg]))
            };
            if let Some(&(other, _)) = self.listed.iter().find(shares) {
                self.add(row.writer, format!("shares {} with {other}", row.reg), &row.reason);
            }
        }
        Ok(())
    }
}
