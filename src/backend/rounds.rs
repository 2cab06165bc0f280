//! Repeats staging, scheduling and allocation until the rules ask for nothing more.

use std::collections::{BTreeMap, BTreeSet};

use super::allocate::{self, Constraint, Constraints, Failure, Reassignment};
use super::draft::{Draft, UNASSIGNED};
use super::repair::Log;
use super::schedule::{self, Demands, Lessons};
use super::stage::Staging;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Cycle;
use crate::engine::{Row, Session};

/// How often staging and allocation may answer each other. What is left then is a limit's error.
const ROUNDS: usize = 40;
/// How many larger IIs are tried from the start.
const FRESH_STARTS: usize = 3;

/// What is staged to fit one II can itself make II grow, and then need not have been. So where II
/// grows, the larger ones are tried afresh, and the shortest result is kept.
pub fn stage_and_allocate(
    session: &mut Session,
    draft: Draft,
    log: Log,
) -> Result<(Draft, Log), Diagnostic> {
    let mut attempt = |draft: Draft, log: Log, least_ii| {
        let (lessons, constraints) =
            (Lessons { least_ii, ..Lessons::default() }, Constraints::default());
        let mut rounds = Rounds { session, draft, log, lessons, constraints, first_ii: 0 };
        rounds.run().map(|()| (rounds.draft, rounds.log, rounds.first_ii))
    };
    if !draft.program.machine.is_elastic {
        return attempt(draft, log, 0).map(|(draft, log, _)| (draft, log));
    }
    let mut best = attempt(draft.clone(), log.clone(), 0)?;
    let size = |Draft { program, .. }: &Draft| (program.ii, program.instructions.len());
    for ii in (best.2 + 1..).take(FRESH_STARTS) {
        if ii > best.0.program.ii {
            break;
        }
        let other = attempt(draft.clone(), log.clone(), ii).ok();
        best = other.filter(|other| size(&other.0) < size(&best.0)).unwrap_or(best);
    }
    Ok((best.0, best.1))
}

struct Rounds<'s, 'a> {
    session: &'s mut Session<'a>,
    draft: Draft,
    log: Log,
    lessons: Lessons,
    /// All that the rules have asked of the registers since the last schedule.
    constraints: Constraints,
    /// The II before anything was staged.
    first_ii: Cycle,
}

impl Rounds<'_, '_> {
    fn run(&mut self) -> Result<(), Diagnostic> {
        self.schedule()?;
        self.first_ii = self.draft.program.ii;
        let mut applied = BTreeSet::new();
        for _ in 0..ROUNDS {
            let mut view = self.session.look_at_own(&self.draft.program, Some(&self.draft.flow));
            let mut staging =
                view.rows(["staged", "handed_on", "delayed", "relayed", "coalesced", "least_ii"])?;
            // A repair is repeated until its limit is met. Any other row may hold for ever.
            for rows in &mut staging {
                rows.retain(|row| row.mends().is_some() || applied.insert(row.to_string()));
            }
            if staging.iter().all(Vec::is_empty) {
                let constraints =
                    view.rows(["other_register", "other_bank", "avoids_bank", "own_register"])?;
                self.constrain(constraints)?;
                if !self.allocate()? {
                    return Ok(());
                }
            } else if self.stage(staging)? {
                self.schedule()?;
            } else {
                break;
            }
        }
        self.constraints.clear();
        self.allocate().map(drop)
    }

    fn schedule(&mut self) -> Result<(), Diagnostic> {
        let mut view = self.session.look_at_own(&self.draft.program, Some(&self.draft.flow));
        let [unit_users, other_slots, orders, waits] =
            view.rows(["uses_function_unit", "other_slot", "keeps_order", "waits"])?;
        let demands = Demands { unit_users, other_slots, orders, waits };
        self.constraints.clear();
        if schedule::schedule(&mut self.draft, &demands, &self.lessons)? {
            return Ok(());
        }
        let error = match self.log.0.first() {
            // Nothing was edited, so the proof can say what is wrong with the mapping.
            None => return Ok(()),
            Some(first) => Diagnostic::error(format!(
                "the edited instructions find no free slots in II {}",
                self.draft.program.ii
            ))
            .note(format!(
                "the first edit is by {}: instruction {} {}",
                first.rules.join(", "),
                first.instruction,
                first.action
            )),
        };
        Err(error.help(if self.draft.program.machine.is_elastic {
            "see that the rules' `other_slot`, `keeps_order` and `delayed` rows can all hold"
        } else {
            "in lock step, operations keep their cycles; state `elastic();` if tiles wait for their words"
        }))
    }

    /// Whether it changed anything.
    fn stage(
        &mut self,
        [staged, handed_on, delayed, relayed, coalesced, least_ii]: [Vec<Row>; 6],
    ) -> Result<bool, Diagnostic> {
        let logged = self.log.0.len();
        let mut sources = BTreeMap::new();
        let counted = staged
            .iter()
            .map(|row| (row, 1))
            .chain(handed_on.iter().map(|row| (row, row.get::<i64>(2))));
        for (row, count) in counted.filter(|&(_, count)| count > 0) {
            let longest =
                sources.entry((row.get::<i64>(0), row.get::<i64>(1))).or_insert((row, count));
            if count > longest.1 {
                *longest = (row, count);
            }
        }
        let mut staging = Staging::new(&mut self.draft, &mut self.log);
        sources.into_values().try_for_each(|(row, count)| staging.source(row, count))?;
        delayed.iter().try_for_each(|row| staging.delay(row))?;
        relayed.iter().try_for_each(|row| staging.relay(row))?;
        coalesced.iter().try_for_each(|row| staging.coalesce(row))?;
        if let Some(row) = least_ii.iter().find(|row| row.get::<i64>(0) > bounds::II) {
            return Err(row.refused(&format!("II is at most {}", bounds::II)));
        }
        let least = least_ii.iter().map(|row| row.get(0)).max().unwrap_or(0);
        self.lessons.least_ii = self.lessons.least_ii.max(least);
        Ok(self.log.0.len() > logged
            || least > self.draft.program.ii && self.draft.program.machine.is_elastic)
    }

    fn constrain(
        &mut self,
        [other_register, other_bank, avoids_bank, own_register]: [Vec<Row>; 4],
    ) -> Result<(), Diagnostic> {
        let value = |row: &Row, column: usize| {
            let outlet = self.draft.outlet(row.get(column), row.get(column + 1));
            outlet.ok_or_else(|| row.refused("no such instruction writes that register"))
        };
        let mut add = |outlet, constraint, row: &Row| {
            let known = self.constraints.entry(outlet).or_default();
            if known.iter().all(|(other, _)| *other != constraint) {
                known.push((constraint, row.clone()));
            }
        };
        let pairs = [
            (other_register, Constraint::OtherRegister as fn(_) -> _),
            (other_bank, Constraint::OtherBank),
        ];
        for (rows, apart_from) in pairs {
            for row in &rows {
                let (first, second) = (value(row, 0)?, value(row, 2)?);
                if first != second {
                    add(first, apart_from(second), row);
                    add(second, apart_from(first), row);
                }
            }
        }
        for row in &avoids_bank {
            add(value(row, 0)?, Constraint::AvoidsBank(row.get(2)), row);
        }
        for row in &own_register {
            add(value(row, 0)?, Constraint::OwnRegister, row);
        }
        Ok(())
    }

    /// Whether it changed anything, so that the rules must be asked again.
    fn allocate(&mut self) -> Result<bool, Diagnostic> {
        let changes = match allocate::allocate(
            &mut self.draft,
            self.session.context.array,
            &self.constraints,
        ) {
            Ok(changes) => changes,
            Err(Failure::Banks(Some(pair))) if self.draft.program.machine.is_elastic => {
                self.lessons.other_slots.push(pair);
                return self.schedule().map(|()| true);
            }
            // Without the constraints, a limit says what could not be had.
            Err(_) if !self.constraints.is_empty() => {
                self.constraints.clear();
                return self.allocate().map(|_| false);
            }
            Err(Failure::Registers(tile)) if !self.log.0.is_empty() => {
                return Err(Diagnostic::error(format!(
                    "tile {tile} has no spare register for the edited program"
                ))
                .help("raise `num_registers`, or map the kernel onto more tiles"));
            }
            Err(_) => return Ok(false),
        };
        let has_changed = !changes.is_empty();
        for Reassignment { outlet, from, to, reason } in
            changes.into_iter().filter(|change| change.from != UNASSIGNED)
        {
            let (id, action) = (
                self.draft.instruction(outlet.writer).id,
                format!("writes {to} in place of {from}"),
            );
            match reason {
                Some(row) => _ = self.log.add(id, &row, action),
                None => self
                    .log
                    .add_consequence(id, action + ", which another value needs at that time"),
            }
        }
        Ok(has_changed)
    }
}
