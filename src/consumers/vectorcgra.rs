//! What VectorCGRA's configuration generator and RTL accept.

use rustc_hash::FxHashMap;

use super::Limit::V;
use super::{Limits, check_back_edges_and_addresses};
use crate::base::grid::{Direction, Place};
use crate::model::literal::Literal;
use crate::model::program::{Instruction, Operand, Quirk};

const BANKS: usize = 4;
const BANK_SIZE: u32 = 8;
const MOST_INVALID_ITERATIONS: i64 = 7;

/// Whether an opcode may have a literal, if VectorCGRA has it.
fn takes_literal(opcode: &str) -> Option<bool> {
    match opcode {
        "ADD" | "SUB" | "MUL" | "MUL_ADD" | "DIV" | "SHL" | "GEP" | "GEP_2D" | "NE" | "ICMP_EQ"
        | "ICMP_SLT" | "ICMP_SGT" | "ICMP_SGE" | "GRANT_ONCE" | "CONSTANT" => Some(true),
        "AND" | "OR" | "NOT" | "REM" | "SEL" | "SEXT" | "ZEXT" | "FADD" | "FSUB" | "FMUL"
        | "PHI" | "PHI_START" | "PHI_CONST" | "GRANT_PREDICATE" | "LOAD" | "LDD" | "STORE"
        | "RETURN" | "RETURN_VALUE" | "RETURN_VOID" | "DATA_MOV" | "CTRL_MOV" | "MOV" => {
            Some(false)
        }
        _ => None,
    }
}

/// A route goes through the crossbar alone. Everything else occupies the function unit.
fn is_route(instruction: &Instruction) -> bool {
    let to_ports_only = || instruction.writes().all(|place| place.port().is_some());
    instruction.is_move()
        && matches!(instruction.sources.as_slice(), [source]
            if source.place().is_some_and(|place| place.port().is_some() || to_ports_only()))
}

fn bank(place: Place) -> Option<usize> {
    place.register().map(|number| (number / BANK_SIZE) as usize)
}

/// The positions of the sources that the generator takes for literals.
fn literal_positions(instruction: &Instruction) -> Vec<usize> {
    (0..instruction.sources.len()).filter(|&at| instruction.sources[at].place().is_none()).collect()
}

pub(super) fn check(limits: &mut Limits) {
    check_opcodes(limits);
    check_places(limits);
    let mut first = 0;
    for slot in limits.subject.program.slots() {
        let mut slot_limits = Slot { limits, first, instructions: slot };
        slot_limits.check_function_unit();
        slot_limits.check_banks();
        slot_limits.check_lanes();
        slot_limits.check_ports();
        first += slot.len();
    }
    check_literal_order(limits);
    check_timing(limits);
    check_units(limits);
    check_back_edges_and_addresses(limits, V(15), V(15));
}

fn check_opcodes(limits: &mut Limits) {
    let is_readable = |source: &Operand| match source.literal() {
        // Names are reported together, for both targets.
        Some(Literal::Name(_)) => true,
        Some(literal @ Literal::Integer(integer)) if integer.spelt_in_decimal => literal
            .as_integer()
            .is_some_and(|value| (i32::MIN.into()..=u32::MAX.into()).contains(&value)),
        _ => false,
    };
    let way_out = "rewrite the source, or compile without folding constants into this operation";
    limits.refuse(V(1), way_out, |_, it| {
        let mut literals = literal_positions(it).into_iter().map(|at| &it.sources[at]);
        match takes_literal(&it.opcode) {
            None => Some("has an opcode that VectorCGRA lacks".into()),
            Some(_) if it.sources.is_empty() => Some("has no `src_operands`".into()),
            Some(false) => {
                Some(format!("has the literal {}, and its opcode takes none", literals.next()?))
            }
            Some(true) => {
                let literal = literals.find(|literal| !is_readable(literal))?;
                Some(format!("has the literal {literal}, which is no 32-bit decimal"))
            }
        }
    });
    limits.refuse_quirks(V(1), &[Quirk::NoSlots, Quirk::BadCoreId]);
}

fn check_places(limits: &mut Limits) {
    limits.refuse(V(3), "map for `num_registers: 32`", |_, it| {
        let place = it.reads().chain(it.writes()).find(|&place| bank(place) >= Some(BANKS))?;
        Some(format!("uses {place}, and the registers end at $31"))
    });
    limits.refuse(V(6), "map for a mesh without diagonal links", |_, it| {
        let port = it
            .reads()
            .chain(it.writes())
            .filter_map(Place::port)
            .find(|port| port.is_diagonal())?;
        Some(format!("uses the diagonal port {port}"))
    });
}

/// The instructions of one tile in one slot, of which the first has index `first`.
struct Slot<'s, 'a> {
    limits: &'s mut Limits<'a>,
    first: usize,
    instructions: &'a [Instruction],
}

impl<'a> Slot<'_, 'a> {
    const REMAP: &'static str = "map the kernel again, with a larger II or array";

    fn each(&self) -> impl Iterator<Item = (usize, &'a Instruction)> + use<'a> {
        (self.first..).zip(self.instructions)
    }

    fn refuse(&mut self, number: u8, index: usize, predicate: &str) {
        self.limits.refuse_one(V(number), index, predicate, Self::REMAP);
    }

    fn check_function_unit(&mut self) {
        let mut occupant = None;
        for (index, it) in self.each().filter(|(_, it)| !is_route(it)) {
            if it.is_move() && &*it.opcode != "DATA_MOV" {
                self.refuse(2, index, "copies between registers, which only a DATA_MOV may do");
            } else if let Some(other) = occupant {
                self.refuse(
                    2,
                    index,
                    &format!("needs the function unit, as {other} does in this slot"),
                );
            }
            occupant = occupant.or(Some(it.id));
        }
    }

    fn check_banks(&mut self) {
        let (mut read, mut written, mut routed) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        for (index, it) in self.each() {
            for (place, bank) in it.reads().filter_map(|place| Some((place, bank(place)?))) {
                let other = *read.entry(bank).or_insert(place);
                if other != place {
                    self.refuse(
                        4,
                        index,
                        &format!("reads {place} while {other} of the same bank is read"),
                    );
                }
                if is_route(it)
                    && *routed.entry(bank).or_insert(it.invalid_iterations) != it.invalid_iterations
                {
                    self.refuse(
                        10,
                        index,
                        "reads a bank that a route with other `invalid_iterations` reads",
                    );
                }
            }
            for (place, bank) in it.writes().filter_map(|place| Some((place, bank(place)?))) {
                let (other, writer) = *written.entry(bank).or_insert((place, index));
                if (other, writer) != (place, index) {
                    self.refuse(
                        4,
                        index,
                        &format!("writes {place} while {other} of the same bank is written"),
                    );
                }
            }
        }
    }

    /// Each bank has one lane, which brings the function unit a register or a port.
    fn check_lanes(&mut self) {
        let mut is_read = [false; BANKS];
        let mut carried: [Option<Direction>; BANKS] = [None; BANKS];
        for (_, it) in self.each() {
            it.reads()
                .filter_map(bank)
                .filter(|&bank| bank < BANKS)
                .for_each(|bank| is_read[bank] = true);
            if let Some(port) = it.reads().find_map(Place::port).filter(|_| is_route(it)) {
                it.writes()
                    .filter_map(bank)
                    .filter(|&bank| bank < BANKS)
                    .for_each(|bank| carried[bank] = Some(port));
            }
        }
        for (index, it) in self.each().filter(|(_, it)| !is_route(it)) {
            for port in it.reads().filter_map(Place::port) {
                match (0..BANKS)
                    .find(|&lane| !is_read[lane] && carried[lane].is_none_or(|other| other == port))
                {
                    Some(lane) => carried[lane] = Some(port),
                    None => {
                        self.refuse(5, index, &format!("finds no free lane for its source {port}"))
                    }
                }
            }
        }
    }

    fn check_ports(&mut self) {
        let (mut writers, mut readers) = (FxHashMap::default(), FxHashMap::default());
        for (index, it) in self.each() {
            for port in it.writes().filter_map(Place::port) {
                if *writers.entry(port).or_insert(index) != index {
                    self.refuse(7, index, &format!("is a second writer of {port} in its slot"));
                }
            }
            for port in it.reads().filter_map(Place::port) {
                if *readers.entry(port).or_insert(it.invalid_iterations) != it.invalid_iterations {
                    self.refuse(
                        10,
                        index,
                        &format!("reads {port}, as one with other `invalid_iterations` does"),
                    );
                }
            }
        }
    }
}

/// A tile's literals form one ring, and the RTL forgets which source each was.
fn check_literal_order(limits: &mut Limits) {
    let subject = limits.subject;
    limits.refuse(
        V(8),
        "compile without folding constants, so that a `CONSTANT` supplies it",
        |_, it| {
            let allowed: &[usize] = match &*it.opcode {
                "SUB" | "DIV" | "SHL" | "ICMP_SLT" | "ICMP_SGT" | "ICMP_SGE" => &[1],
                "MUL_ADD" => &[0, 1],
                "GEP_2D" => &[0],
                _ => &[],
            };
            match *literal_positions(it) {
                [_, _, ..] => Some("has more than one literal".into()),
                [at] if !allowed.is_empty() && !allowed.contains(&at) => Some(format!(
                    "has its literal as source {at}, and the RTL takes it for source {}",
                    allowed[0]
                )),
                _ => None,
            }
        },
    );
    let mut earliest = FxHashMap::default();
    for (_, it) in subject.instructions().filter(|(_, it)| !literal_positions(it).is_empty()) {
        earliest
            .entry(it.tile)
            .and_modify(|time: &mut i64| *time = it.time.min(*time))
            .or_insert(it.time);
    }
    limits.refuse(V(9), "map the kernel again, with the operations on different tiles", |_, it| {
        let first = *earliest.get(&it.tile).filter(|_| !literal_positions(it).is_empty())?;
        (it.time - first >= subject.kernel.ii).then(|| {
            format!(
                "uses a literal a whole II or more after the tile's first does, at cycle {first}"
            )
        })
    });
}

fn check_timing(limits: &mut Limits) {
    limits.refuse(V(11), "map the kernel with a larger II", |_, it| {
        let waits_on_port = &*it.opcode == "PHI_START"
            && it.sources.get(1).and_then(Operand::place).and_then(Place::port).is_some();
        let most = MOST_INVALID_ITERATIONS - i64::from(waits_on_port);
        let stated = it.invalid_iterations;
        (stated > most)
            .then(|| format!("has `invalid_iterations` {stated}, and the counter holds {most}"))
    });
    let ii = limits.subject.kernel.ii;
    limits.refuse(V(12), "list it under its cycle modulo II", |_, it| {
        (it.time % ii != it.slot).then(|| format!("is listed under `index_per_ii` {}", it.slot))
    });
    limits.refuse_quirks(V(12), &[Quirk::SlotsOutOfOrder, Quirk::ListedTwice]);
}

fn check_units(limits: &mut Limits) {
    let subject = limits.subject;
    let way_out = "give only row 0 and column 0 the `mem` units in the architecture, and map again";
    limits.refuse(V(13), way_out, |_, it| {
        let is_memory = matches!(&*it.opcode, "LOAD" | "LDD" | "STORE");
        (is_memory && it.tile.x > 0 && it.tile.y > 0)
            .then(|| "reaches memory only from row 0 or column 0".into())
    });
    limits.refuse(
        V(14),
        "add the unit to the array's function units, and pass `--allow V14`",
        |_, it| {
            let is_lacking = match &*it.opcode {
                "REM" | "MUL_ADD" | "FADD" | "FSUB" | "FMUL" => true,
                "ICMP_SGT" | "ICMP_SGE" => literal_positions(it).is_empty(),
                _ => false,
            };
            is_lacking.then(|| "needs a unit that the kernel tests' arrays lack".into())
        },
    );
    let way_out = "keep both sides at or above zero";
    limits.refuse(V(15), way_out, |index, it| {
        let value = subject.negative_source(index).filter(|_| &*it.opcode == "DIV")?;
        Some(format!("divides with #{value} as an unsigned number"))
    });
    limits.warn(V(15), way_out, |index, it| {
        (&*it.opcode == "DIV" && subject.negative_source(index).is_none())
            .then(|| "divides unsigned, so it is wrong for negative values".into())
    });
}
