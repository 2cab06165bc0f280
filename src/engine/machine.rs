//! Reads the plain facts of `rules/program/machine.dl` into a [`Machine`].

use std::ops::RangeInclusive;

use super::row::Row;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Place;
use crate::base::wording::closest;
use crate::datalog::Database;
use crate::model::literal::is_symbol_char;
use crate::model::machine::Machine;
use crate::model::meaning::Meaning;
use crate::model::opcode::Opcode;

pub fn stated(database: &mut Database, is_target: bool) -> Result<Machine, Diagnostic> {
    let places = database.rules.places.clone();
    let mut facts = Facts(database);
    let mut machine = Machine {
        is_target,
        places,
        is_elastic: !facts.rows("elastic")?.is_empty(),
        runs_as_listed: !facts.rows("runs_as_listed")?.is_empty(),
        reads_float_bits: !facts.rows("float_bits")?.is_empty(),
        link_depth: facts.single("link_depth", 2..=bounds::II)?,
        local_memory: facts.single("local_memory", 1..=i32::MAX.into())?,
        shared_memory_latency: facts.single("shared_memory_latency", 0..=bounds::II)?,
        store_queue: facts.single("store_queue", 1..=bounds::II)?,
        store_delay: facts.single("store_delay", 0..=bounds::II)?,
        most_literals: facts.single("most_literals", 1..=bounds::II)?,
        register_count: facts.single("register_count", 1..=i32::MAX.into())?,
        bank_size: facts.single("bank_size", 1..=bounds::II)?,
        ..Machine::default()
    };
    read_opcodes(&mut facts, &mut machine)?;
    read_quirks(&mut facts, &mut machine)?;
    for (name, has_tile) in [("slow_port", false), ("slow_link", true)] {
        let mut stating = rustc_hash::FxHashMap::default();
        for row in facts.rows(name)? {
            let first = usize::from(has_tile);
            let port =
                row.get::<Place>(first).port().ok_or_else(|| row.refused("that is no port"))?;
            let link = (has_tile.then(|| row.get(0)), port);
            machine.slow_links.insert(link, within(&row, first + 1, 1..=bounds::II)?);
            if let Some(other) = stating.insert(link, row.clone()) {
                return Err(row.contradicts(&other));
            }
        }
    }
    Ok(machine)
}

fn read_opcodes(facts: &mut Facts, machine: &mut Machine) -> Result<(), Diagnostic> {
    let (listed, offered) = (facts.rows("opcodes")?, facts.rows("offers")?);
    let plain = listed.iter().flat_map(|row| {
        row.text(0)
            .split([' ', ','])
            .filter(|name| !name.is_empty())
            .map(move |name| (row, name, name))
    });
    let mut stating = rustc_hash::FxHashMap::default();
    for (row, name, meaning) in
        plain.chain(offered.iter().map(|row| (row, row.text(0), row.text(1))))
    {
        check_spelling(row, name)?;
        if name != meaning && Meaning::from_name(meaning).is_none() {
            let guess = closest(meaning, Meaning::ALL.iter().map(|meaning| meaning.name()));
            let guess = guess.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
            return Err(row.refused(&format!("there is no such meaning{guess}")));
        }
        if let Some((other, _)) =
            stating.insert(name, (row, meaning)).filter(|(_, other)| *other != meaning)
        {
            return Err(row.contradicts(other));
        }
        if !machine.is_move(name) {
            machine
                .opcodes
                .insert(name.into(), Opcode { meaning: meaning.into(), ..Opcode::default() });
        }
    }
    for row in facts.rows("move_opcode")? {
        check_spelling(&row, row.text(0))?;
        machine.move_opcodes.insert(row.text(0).into());
    }
    for row in facts.rows("lacks")? {
        let (name, in_capitals) = (row.text(0), row.text(0).to_uppercase());
        check_spelling(&row, name)?;
        if name != in_capitals && !machine.opcodes.contains_key(name) {
            return Err(
                row.refused(&format!("there is no such opcode; did you mean {in_capitals}?"))
            );
        }
        machine.lacking.insert(name.into());
    }
    for row in facts.rows("takes_literal")? {
        machine
            .literal_positions
            .insert((row.text(0).into(), within(&row, 1, 0..=bounds::II)? as usize));
    }
    Ok(())
}

fn check_spelling(row: &Row, opcode: &str) -> Result<(), Diagnostic> {
    if opcode.is_empty() || !opcode.chars().all(is_symbol_char) {
        return Err(row.refused("an opcode is one word, made of `A-Za-z0-9_.$-`"));
    }
    Ok(())
}

fn read_quirks(facts: &mut Facts, machine: &mut Machine) -> Result<(), Diagnostic> {
    for name in [
        "ignores_validity",
        "compares_validity",
        "crashes_if_undefined",
        "forces_first_valid",
        "may_omit_source",
        "stops_after",
    ] {
        for row in facts.rows(name)? {
            let opcode = machine
                .opcodes
                .get_mut(row.text(0))
                .ok_or_else(|| row.refused("the machine does not offer that opcode"))?;
            match name {
                "ignores_validity" => {
                    opcode.ignored_validity.push(within(&row, 1, 0..=2)? as usize)
                }
                "compares_validity" => opcode.compares_validity = true,
                "crashes_if_undefined" => opcode.crashes_if_undefined = true,
                "forces_first_valid" => opcode.forces_first_valid = true,
                "may_omit_source" => opcode.may_omit_source = true,
                _ => opcode.stops_after = Some(within(&row, 1, 0..=bounds::II)?),
            }
        }
    }
    Ok(())
}

fn within(row: &Row, column: usize, range: RangeInclusive<i64>) -> Result<i64, Diagnostic> {
    let value = Some(row.get(column)).filter(|value| range.contains(value));
    value.ok_or_else(|| {
        row.refused(&format!("the number must be from {} to {}", range.start(), range.end()))
    })
}

pub struct Facts<'a>(pub &'a mut Database);

impl Facts<'_> {
    pub fn rows(&mut self, name: &str) -> Result<Vec<Row>, Diagnostic> {
        let relation = self.0.rules.built_in_id(name);
        self.0.require(&[relation])?;
        Ok(Row::all(self.0, relation))
    }

    fn single(
        &mut self,
        name: &str,
        range: RangeInclusive<i64>,
    ) -> Result<Option<i64>, Diagnostic> {
        match self.rows(name)?.as_slice() {
            [] => Ok(None),
            [only] => within(only, 0, range).map(Some),
            [first, second, ..] => Err(second.contradicts(first)),
        }
    }
}
