//! Reads the plain facts of `rules/program/machine.dl` into a [`Machine`].

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::row::{FromRow, Reason, Row, rows};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Place;
use crate::base::wording::closest;
use crate::datalog::Database;
use crate::model::literal::is_symbol_char;
use crate::model::machine::Machine;
use crate::model::meaning::Meaning;
use crate::model::opcode::Opcode;

const SMALL: RangeInclusive<i64> = 1..=bounds::II;
const LARGE: RangeInclusive<i64> = 1..=i32::MAX as i64;
const DELAY: RangeInclusive<i64> = 0..=bounds::II;

pub fn stated(facts: &mut Database, is_target: bool) -> Result<Machine, Diagnostic> {
    let mut machine = Machine {
        is_target,
        places: facts.rules.places.clone(),
        is_elastic: holds::<rows::Elastic>(facts)?,
        runs_as_listed: holds::<rows::RunsAsListed>(facts)?,
        reads_float_bits: holds::<rows::FloatBits>(facts)?,
        link_depth: single(facts, |it: &rows::LinkDepth| it.words, 2..=bounds::II)?,
        local_memory: single(facts, |it: &rows::LocalMemory| it.words, LARGE)?,
        shared_memory_latency: single(facts, |it: &rows::SharedMemoryLatency| it.cycles, DELAY)?,
        store_queue: single(facts, |it: &rows::StoreQueue| it.stores, SMALL)?,
        store_delay: single(facts, |it: &rows::StoreDelay| it.cycles, DELAY)?,
        most_literals: single(facts, |it: &rows::MostLiterals| it.count, SMALL)?,
        register_count: single(facts, |it: &rows::RegisterCount| it.count, LARGE)?,
        bank_size: single(facts, |it: &rows::BankSize| it.registers, SMALL)?,
        ..Machine::default()
    };
    let codes = Row::<rows::LimitCode>::stated(facts)?.into_iter();
    machine.limit_codes = codes.map(|row| (row.shared.clone(), row.code.clone())).collect();
    read_opcodes(facts, &mut machine)?;
    read_quirks(facts, &mut machine)?;
    read_slow_links(facts, &mut machine)?;
    read_resources(facts, &mut machine)?;
    Ok(machine)
}

fn read_opcodes(facts: &mut Database, machine: &mut Machine) -> Result<(), Diagnostic> {
    let (listed, offered) =
        (Row::<rows::Opcodes>::stated(facts)?, Row::<rows::Offers>::stated(facts)?);
    let plain = listed.iter().flat_map(|row| {
        let names = row.names.split([' ', ',']).filter(|name| !name.is_empty());
        names.map(move |name| (&row.reason, name, name))
    });
    let offered = offered.iter().map(|row| (&row.reason, &*row.opcode, &*row.meaning));
    let mut stating = FxHashMap::default();
    for (reason, name, meaning) in plain.chain(offered) {
        check_spelling(reason, name)?;
        if name != meaning && Meaning::from_name(meaning).is_none() {
            let guess = closest(meaning, Meaning::ALL.iter().map(|meaning| meaning.name()));
            let guess = guess.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
            return Err(reason.refused(&format!("there is no such meaning{guess}")));
        }
        if let Some((other, other_meaning)) = stating.insert(name, (reason, meaning))
            && other_meaning != meaning
        {
            return Err(reason.contradicts(other));
        }
        if !machine.is_move(name) {
            let opcode = Opcode { meaning: meaning.into(), ..Opcode::default() };
            machine.opcodes.insert(name.into(), opcode);
        }
    }
    for row in Row::<rows::MoveOpcode>::stated(facts)? {
        check_spelling(&row.reason, &row.opcode)?;
        machine.move_opcodes.insert(row.opcode.clone());
    }
    for row in Row::<rows::Lacks>::stated(facts)? {
        check_spelling(&row.reason, &row.opcode)?;
        let in_capitals = row.opcode.to_uppercase();
        if row.opcode != in_capitals && !machine.opcodes.contains_key(&row.opcode) {
            let why = format!("there is no such opcode; did you mean {in_capitals}?");
            return Err(row.reason.refused(&why));
        }
        machine.lacking.insert(row.opcode.clone());
    }
    for row in Row::<rows::TakesLiteral>::stated(facts)? {
        let position = within(&row.reason, row.position, 0..=bounds::II)?;
        machine.literal_positions.insert((row.opcode.clone(), position as usize));
    }
    Ok(())
}

fn read_quirks(facts: &mut Database, machine: &mut Machine) -> Result<(), Diagnostic> {
    fn offered<'m>(
        machine: &'m mut Machine,
        opcode: &str,
        reason: &Reason,
    ) -> Result<&'m mut Opcode, Diagnostic> {
        let found = machine.opcodes.get_mut(opcode);
        found.ok_or_else(|| reason.refused("the machine does not offer that opcode"))
    }

    for row in Row::<rows::IgnoresValidity>::stated(facts)? {
        let ignored = &mut offered(machine, &row.opcode, &row.reason)?.ignored_validity;
        ignored.push(within(&row.reason, row.position, 0..=2)? as usize);
    }
    for row in Row::<rows::ComparesValidity>::stated(facts)? {
        offered(machine, &row.opcode, &row.reason)?.compares_validity = true;
    }
    for row in Row::<rows::CrashesIfUndefined>::stated(facts)? {
        offered(machine, &row.opcode, &row.reason)?.crashes_if_undefined = true;
    }
    for row in Row::<rows::ForcesFirstValid>::stated(facts)? {
        offered(machine, &row.opcode, &row.reason)?.forces_first_valid = true;
    }
    for row in Row::<rows::MayOmitSource>::stated(facts)? {
        offered(machine, &row.opcode, &row.reason)?.may_omit_source = true;
    }
    for row in Row::<rows::StopsAfter>::stated(facts)? {
        let opcode = offered(machine, &row.opcode, &row.reason)?;
        opcode.stops_after = Some(within(&row.reason, row.cycles, DELAY)?);
    }
    Ok(())
}

fn read_slow_links(facts: &mut Database, machine: &mut Machine) -> Result<(), Diagnostic> {
    let (ports, links) =
        (Row::<rows::SlowPort>::stated(facts)?, Row::<rows::SlowLink>::stated(facts)?);
    let ports = ports.iter().map(|row| (None, row.port, row.cycles, &row.reason));
    let links = links.iter().map(|row| (Some(row.tile), row.port, row.cycles, &row.reason));
    let mut stating = FxHashMap::default();
    for (tile, port, cycles, reason) in ports.chain(links) {
        let link = (tile, port.port().ok_or_else(|| reason.refused("that is no port"))?);
        machine.slow_links.insert(link, within(reason, cycles, SMALL)?);
        if let Some(other) = stating.insert(link, reason) {
            return Err(reason.contradicts(other));
        }
    }
    Ok(())
}

fn read_resources(facts: &mut Database, machine: &mut Machine) -> Result<(), Diagnostic> {
    let declared = |place: Place, reason: &Reason| match place {
        Place::Named(_) => Ok(place),
        _ => Err(reason.refused("that is not a name that `place` has declared")),
    };
    for row in Row::<rows::WrapsAround>::stated(facts)? {
        let port = row.port.port().ok_or_else(|| row.reason.refused("that is no port"))?;
        machine.wrapping_ports.extend([port, port.opposite()]);
    }
    let mut stating = FxHashMap::default();
    for row in Row::<rows::SharedPlace>::stated(facts)? {
        let sharers = "the tiles that share it are a \"row\", a \"column\", the \"array\" or a block such as \"2x2\"";
        let block = block(&row.among).ok_or_else(|| row.reason.refused(sharers))?;
        if machine.is_elastic {
            return Err(row
                .reason
                .refused("the tiles of an elastic machine keep no common time to share it by"));
        }
        machine.shared_places.insert(declared(row.place, &row.reason)?, block);
        if let Some(other) = stating.insert(row.place, row.reason.clone()) {
            return Err(row.reason.contradicts(&other));
        }
    }
    stating.clear();
    for row in Row::<rows::QueueDepth>::stated(facts)? {
        machine
            .queues
            .insert(declared(row.place, &row.reason)?, within(&row.reason, row.values, SMALL)?);
        if let Some(other) = stating.insert(row.place, row.reason.clone()) {
            return Err(row.reason.contradicts(&other));
        }
    }
    Ok(())
}

/// Its columns and its rows.
fn block(among: &str) -> Option<[u16; 2]> {
    match among {
        "row" => Some([u16::MAX, 1]),
        "column" => Some([1, u16::MAX]),
        "array" => Some([u16::MAX; 2]),
        _ => {
            let (columns, rows) = among.split_once('x')?;
            Some([columns.parse().ok()?, rows.parse().ok()?]).filter(|sides| !sides.contains(&0))
        }
    }
}

fn check_spelling(reason: &Reason, opcode: &str) -> Result<(), Diagnostic> {
    if opcode.is_empty() || !opcode.chars().all(is_symbol_char) {
        return Err(reason.refused("an opcode is one word, made of `A-Za-z0-9_.$-`"));
    }
    Ok(())
}

fn within(reason: &Reason, value: i64, range: RangeInclusive<i64>) -> Result<i64, Diagnostic> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(reason.refused(&format!("the number must be from {} to {}", range.start(), range.end())))
}

fn holds<T: FromRow>(facts: &mut Database) -> Result<bool, Diagnostic> {
    Ok(!Row::<T>::stated(facts)?.is_empty())
}

/// The number in a relation that has at most one row.
fn single<T: FromRow>(
    facts: &mut Database,
    column: impl Fn(&T) -> i64,
    range: RangeInclusive<i64>,
) -> Result<Option<i64>, Diagnostic> {
    match Row::<T>::stated(facts)?.as_slice() {
        [] => Ok(None),
        [only] => within(&only.reason, column(only), range).map(Some),
        [first, second, ..] => Err(second.reason.contradicts(&first.reason)),
    }
}
