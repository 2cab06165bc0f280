//! Gives a value a register wherever the schedule makes it wait, and takes away one that it only
//! passes through.

use rustc_hash::FxHashMap;

use crate::backend::mapping::{LegRef, Location, Mapping, Node, Reader};
use crate::backend::repair::Note;
use crate::base::grid::Cycle;
use crate::model::kernel::LinkId;
use crate::model::machine::Machine;

/// The least cycles from the write of `leg` to its read. It is 0 for a register that `reader` can
/// bypass, by taking the value straight from the link or the operation that fills the register.
pub fn least_wait(mapping: &Mapping, leg: LegRef, reader: Reader) -> Cycle {
    let own = &mapping[leg];
    let is_deposit = own.parent.is_some_and(|parent| mapping[parent].link().is_some());
    let can_bypass = match reader {
        Reader::Use(at) => is_deposit && mapping[at].registers == 0,
        Reader::Move(next) => {
            let is_plain_egress = mapping[next].link().is_some() && !mapping[next].is_staged;
            is_plain_egress && (is_deposit || own.parent.is_none())
        }
    };
    if own.is_register() && can_bypass { 0 } else { own.arrival() - own.time }
}

/// Whether the next iteration's write of a register spoils it for a later reader.
pub fn is_overwritten(mapping: &Mapping, leg: LegRef) -> bool {
    let leg = &mapping[leg];
    !(leg.value.is_token() || leg.parent.is_none() && mapping[leg.value.op].is_steady)
}

/// Whether Neura's routes work as they are: it allows one cycle for any link, and may hold a back
/// edge in a register for longer than II.
pub fn is_settled(mapping: &Mapping) -> bool {
    let readers = mapping.readers();
    mapping.legs().all(|leg| {
        let longest = if mapping[leg].is_register() { mapping.ii } else { Cycle::MAX };
        readers[leg]
            .iter()
            .map(|&reader| mapping.read_time(reader))
            .all(|read| read >= mapping[leg].arrival() && read - mapping[leg].time <= longest)
    })
}

pub fn settle(machine: &Machine, mapping: &mut Mapping) {
    bypass_registers(mapping);
    hold_results(mapping);
    deposit_waiting_words(machine, mapping);
    split_long_holds(mapping);
    for leg in Vec::from_iter(mapping.legs()) {
        if mapping[leg].parent.is_some() && mapping[leg].id.is_none() {
            mapping[leg].id = Some(mapping.new_id());
        }
    }
}

fn bypass_registers(mapping: &mut Mapping) {
    let readers = mapping.readers();
    for leg in Vec::from_iter(mapping.legs()) {
        for &reader in &readers[leg] {
            if mapping.read_time(reader) > mapping[leg].time {
                continue;
            }
            match (reader, mapping[leg].parent) {
                (_, Some(link)) => mapping.attach(reader, link),
                (Reader::Move(next), None) => mapping[next].parent = None,
                (Reader::Use(_), None) => {}
            }
        }
    }
    mapping.prune();
}

/// A result that is sent later than it is made waits in a register.
fn hold_results(mapping: &mut Mapping) {
    let roots = Vec::from_iter(mapping.legs().filter(|&leg| mapping[leg].parent.is_none()));
    let registers = roots.iter().rev().filter(|&&leg| mapping[leg].is_register());
    let mut registers: FxHashMap<_, _> = registers.map(|&leg| (mapping[leg].value, leg)).collect();
    for leg in roots {
        let value = mapping[leg].value;
        if mapping[leg].time > mapping[value.op].finish() {
            let new = || mapping.start_route(value, Location::Register(None));
            mapping[leg].parent = Some(*registers.entry(value).or_insert_with(new));
        }
    }
}

/// A word that is not read as it arrives is deposited. On an elastic machine it may stay on its
/// link, if its readers take it together and before the next word is there.
fn deposit_waiting_words(machine: &Machine, mapping: &mut Mapping) {
    let readers = mapping.readers();
    let words: Vec<_> =
        mapping.legs().filter_map(|leg| Some((leg, mapping[leg].link()?))).collect();
    let mut writes: FxHashMap<LinkId, Vec<Cycle>> = FxHashMap::default();
    for &(leg, link) in &words {
        writes.entry(link.id).or_default().push(mapping[leg].time);
    }

    for (leg, link) in words {
        let (time, arrival) = (mapping[leg].time, mapping[leg].arrival());
        let reads: Vec<_> = readers[leg].iter().map(|&reader| mapping.read_time(reader)).collect();
        let gaps = writes[&link.id].iter().map(|other| (other - time - 1).rem_euclid(mapping.ii));
        let last_in_turn = time + 1 + gaps.min().unwrap_or(0);
        // A token that waits on a link would order less than its cycles promise, and a back edge
        // that is awaited at the first firing would take another value's word.
        let is_awaited_at_first = |&reader: &Reader| match reader {
            Reader::Use(at) => {
                mapping[at].distance > 0
                    && !machine.skips_first_word(&mapping[at.op].opcode, at.position)
            }
            Reader::Move(_) => false,
        };
        let may_stay = machine.is_elastic
            && !readers[leg].iter().any(is_awaited_at_first)
            && !mapping[leg].value.is_token()
            && reads.iter().all(|&read| read == reads[0] && read <= last_in_turn);
        if may_stay {
            continue;
        }

        let mut deposit = readers[leg].iter().find_map(|&reader| match reader {
            Reader::Move(next) if mapping[next].is_register() => Some(next),
            _ => None,
        });
        for (&reader, _) in readers[leg].iter().zip(reads).filter(|&(_, read)| read > arrival) {
            let new = || mapping.extend_route(leg, Location::Register(None));
            let register = *deposit.get_or_insert_with(new);
            mapping.attach(reader, register);
        }
    }
}

/// A value that waits for longer than II moves on to another register before it is overwritten.
fn split_long_holds(mapping: &mut Mapping) {
    let (readers, ii) = (mapping.readers(), mapping.ii);
    let is_at_risk = |&leg: &LegRef| mapping[leg].is_register() && is_overwritten(mapping, leg);
    for mut leg in Vec::from_iter(mapping.legs().filter(is_at_risk)) {
        let mut late = readers[leg].to_vec();
        loop {
            late.retain(|&reader| mapping.read_time(reader) > mapping[leg].time + ii);
            let Some(last) = late.iter().map(|&it| mapping.read_time(it)).max() else { break };
            let next = mapping.extend_route(leg, Location::Register(None));
            mapping[next].time = last - (last - mapping[leg].time - 1) / ii * ii;
            let producer = mapping[leg].value.op;
            let action = format!(
                "is inserted, and saves the result of {} from the next iteration",
                mapping.name(producer)
            );
            let cause =
                mapping.cause_among(late.iter().map(|it| it.node()).chain([Node::Op(producer)]));
            mapping[next]
                .notes
                .push(Note { limit: Some("HOLD"), ..Note::new(cause.as_ref(), action) });
            late.iter().for_each(|&reader| mapping.attach(reader, next));
            leg = next;
        }
    }
}
