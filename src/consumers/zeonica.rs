//! What the Zeonica simulator accepts, under its default in-order dataflow policy.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Limit::Z;
use super::{Limits, check_back_edges_and_addresses};
use crate::base::grid::Place;
use crate::model::literal::Literal;
use crate::model::program::{Colour, Instruction, Operand, OperandKind, Quirk};
use crate::prove::hasty_reads;

const LOCAL_MEMORY_WORDS: i64 = 1024;

const VECTOR_OPCODES: [&str; 7] = [
    "VBROADCAST",
    "VADD",
    "VMUL",
    "VECTOR.REDUCE.ADD",
    "VEXTRACT",
    "VLOAD_CONTIG",
    "VSTORE_CONTIG",
];

/// How many sources an opcode needs, if Zeonica has it.
fn sources_needed(opcode: &str) -> Option<usize> {
    Some(match opcode {
        "MUL_ADD" | "SEL" => 3,
        "ADD" | "SUB" | "MUL" | "DIV" | "SHL" | "LRS" | "AND" | "OR" | "XOR" | "FADD" | "FSUB"
        | "FMUL" | "ICMP_EQ" | "ICMP_SLT" | "ICMP_SGT" | "ICMP_SGE" | "ICMP_ULT" | "CMP_EXPORT"
        | "LT_EX" | "PHI" | "PHI_START" | "PHI_CONST" | "GRANT_PREDICATE" | "STORE" | "STD"
        | "VADD" | "VMUL" => 2,
        "NOT" | "GEP" | "MOV" | "DATA_MOV" | "CTRL_MOV" | "CONSTANT" | "SEXT" | "ZEXT"
        | "GRANT_ONCE" | "LOAD" | "LDD" | "LD" | "LDW" | "ST" | "STW" | "JMP" | "BEQ" | "BNE"
        | "BLT" | "RET" | "RETURN_VALUE" | "RETURN_VOID" => 1,
        "TRIGGER" | "NOP" => 0,
        _ if VECTOR_OPCODES.contains(&opcode) => 1,
        _ => return None,
    })
}

pub(super) fn check(limits: &mut Limits) {
    check_opcodes(limits);
    check_literals(limits);
    check_ids(limits);
    check_places(limits);
    limits.refuse_quirks(Z(6), &[Quirk::NoSlots, Quirk::ListedTwice, Quirk::SlotsOutOfOrder]);
    check_link_balance(limits);
    check_back_edges_and_addresses(limits, Z(9), Z(13));
    check_phis(limits);
    check_writers(limits);
    check_values(limits);
    check_memory(limits);
    check_ignored_latency(limits);
}

fn check_opcodes(limits: &mut Limits) {
    let way_out = "rewrite the source, or leave out the pass that makes this operation";
    limits.refuse(Z(1), way_out, |_, it| match sources_needed(&it.opcode) {
        None => Some("has an opcode that Zeonica lacks".into()),
        Some(needed) if it.sources.len() < needed => {
            Some(format!("has fewer sources than the {needed} it needs"))
        }
        Some(_) => None,
    });
    limits.warn(Z(1), "enable vectors in the simulator", |_, it| {
        VECTOR_OPCODES.contains(&&*it.opcode).then(|| "is a vector instruction".into())
    });
}

/// Names are reported together, for both targets.
fn check_literals(limits: &mut Limits) {
    let is_unreadable = |source: &&Operand| match &source.kind {
        OperandKind::Place(_) => false,
        OperandKind::Unknown(_) => true,
        OperandKind::Literal(literal) => match &**literal {
            Literal::Name(_) => false,
            Literal::Integer(integer) if !integer.spelt_in_decimal => {
                literal.as_integer().is_none_or(|value| u32::try_from(value).is_err())
            }
            _ => literal.as_integer().is_none(),
        },
    };
    let way_out =
        "`generate --target zeonica` writes a float as its bits; load a vector from memory";
    limits.refuse(Z(2), way_out, |_, it| {
        let source = it.sources.iter().find(is_unreadable)?;
        Some(format!("has the operand {source}, which is no integer that Zeonica reads"))
    });
    limits.warn(Z(2), "make sure that only its low 32 bits matter", |_, it| {
        let mut values = it.sources.iter().filter_map(|source| source.literal()?.as_integer());
        let wide = values.find(|value| !(i32::MIN.into()..=u32::MAX.into()).contains(value))?;
        Some(format!("has the literal #{wide}, which Zeonica truncates to 32 bits"))
    });
}

fn check_ids(limits: &mut Limits) {
    let subject = limits.subject;
    let (mut first_on_tile, mut first) = (FxHashMap::default(), FxHashMap::default());
    for (index, it) in subject.instructions() {
        first_on_tile.entry((it.tile, &it.opcode, it.id)).or_insert(index);
        first.entry(it.id).or_insert(index);
    }
    let way_out = "give each instruction its own id";
    limits.refuse(Z(3), way_out, |index, it| {
        let has_state = matches!(&*it.opcode, "GRANT_ONCE" | "PHI_START" | "PHI_CONST");
        (has_state && first_on_tile[&(it.tile, &it.opcode, it.id)] != index)
            .then(|| "shares its id, and so its state, with another on its tile".into())
    });
    limits.warn(Z(4), way_out, |index, it| {
        (first[&it.id] != index).then(|| "repeats an id, which makes the debugger miscount".into())
    });
}

fn check_places(limits: &mut Limits) {
    let array = limits.subject.array;
    let way_out = "raise `num_registers` for both tools, and write ports in RED, YELLOW or BLUE";
    limits.refuse(Z(5), way_out, |_, it| {
        if let Some(stray) = it.destinations.iter().find(|it| it.place().is_none()) {
            return Some(format!("writes to {stray}, which is no register or port"));
        }
        it.sources.iter().chain(&it.destinations).find_map(|operand| match operand.place()? {
            Place::Register(number) if i64::from(number) >= array.registers(it.tile) => Some(
                format!("uses ${number}, and the tile has {} registers", array.registers(it.tile)),
            ),
            Place::Port(port) if operand.colour == Colour::Other => {
                Some(format!("uses {port} without a known colour"))
            }
            _ => None,
        })
    });
    limits.refuse(Z(7), "attach a host driver to the port and pass `--allow Z7`", |_, it| {
        let mut ports = it.reads().chain(it.writes()).filter_map(Place::port);
        let port = ports.find(|&port| array.neighbour(it.tile, port).is_none())?;
        Some(format!("uses the port {port}, where it has no neighbour"))
    });
}

/// A link is a queue for each colour: as many slots must read it as write it.
fn check_link_balance(limits: &mut Limits) {
    #[derive(Default)]
    struct Queue {
        writing: BTreeSet<i64>,
        reading: BTreeSet<i64>,
        user: usize,
    }
    let mut queues: BTreeMap<_, Queue> = BTreeMap::new();
    for (index, it) in limits.subject.instructions() {
        let sources = it.sources.iter().map(|operand| (operand, false));
        for (operand, is_written) in
            sources.chain(it.destinations.iter().map(|operand| (operand, true)))
        {
            let Some(port) = operand.place().and_then(Place::port) else { continue };
            let Some(neighbour) = limits.subject.array.neighbour(it.tile, port) else { continue };
            let (from, out) =
                if is_written { (it.tile, port) } else { (neighbour, port.opposite()) };
            let queue = queues.entry(((from.x, from.y), out, operand.colour)).or_default();
            if is_written { &mut queue.writing } else { &mut queue.reading }.insert(it.slot);
            queue.user = index;
        }
    }
    for (((x, y), out, colour), Queue { writing, reading, user }) in queues {
        if writing.len() != reading.len() {
            let (colour, written, read) = (colour.name(), writing.len(), reading.len());
            let predicate = format!(
                "uses the {colour} link {out} from ({x},{y}), which {written} slots write and {read} read"
            );
            limits.refuse_one(
                Z(8),
                user,
                &predicate,
                "give each word one reading slot, in its own colour",
            );
        }
    }
}

fn check_phis(limits: &mut Limits) {
    let has_literal = |it: &Instruction| it.sources.iter().any(|source| source.literal().is_some());
    limits.refuse(Z(10), "pass the value through a `grant_once`", |_, it| {
        (matches!(&*it.opcode, "PHI" | "PHI_START") && has_literal(it)).then(|| {
            "has a literal source, which is always valid, so it will see two valid sources".into()
        })
    });
    limits.warn(Z(10), "make sure that their predicates exclude each other", |_, it| {
        (&*it.opcode == "PHI" && !has_literal(it))
            .then(|| "crashes if two of its sources are ever valid".into())
    });
}

fn check_writers(limits: &mut Limits) {
    let mut first_writer = FxHashMap::default();
    for (index, it) in limits.subject.instructions() {
        for place in it.writes() {
            first_writer.entry((it.tile, it.slot, place)).or_insert(index);
        }
    }
    let is_written_before = |index, it: &Instruction, place| {
        first_writer.get(&(it.tile, it.slot, place)).is_some_and(|&writer| writer < index)
    };
    limits.refuse(Z(11), "keep one of the instructions", |index, it| {
        let place = it.writes().find(|&place| is_written_before(index, it, place))?;
        Some(format!("is a second writer of {place} in its slot"))
    });
    limits.warn(Z(11), "leave `enable_fifo_model` off", |index, it| {
        let mut registers = it.reads().filter(|place| place.register().is_some());
        let place = registers.find(|&place| is_written_before(index, it, place))?;
        Some(format!("reads {place} after a write in its slot: under `enable_fifo_model` it sees the new value"))
    });
}

fn check_values(limits: &mut Limits) {
    let subject = limits.subject;
    limits.refuse(Z(12), "a condition must be 0 or 1, and a divisor nonzero", |index, it| {
        match (&*it.opcode, subject.known_integer(index, 0), subject.known_integer(index, 1)) {
            ("SEL", Some(condition @ (..0 | 2..)), _) => {
                Some(format!("has the condition #{condition}"))
            }
            ("DIV", _, Some(divisor)) if divisor as u32 == 0 => Some("divides by zero".into()),
            _ => None,
        }
    });
    limits.warn(Z(12), "keep the divisor nonzero in every iteration", |index, it| {
        (&*it.opcode == "DIV" && subject.known_integer(index, 1).is_none())
            .then(|| "crashes on a zero divisor, even in an invalid word".into())
    });
    let is_unsigned = |it: &Instruction| matches!(&*it.opcode, "ICMP_SLT" | "ICMP_SGT");
    let way_out = "keep both sides at or above zero, or compare with `>=`, which is signed";
    limits.refuse(Z(14), way_out, |index, it| {
        let value = subject.negative_source(index).filter(|_| is_unsigned(it))?;
        Some(format!("compares #{value} as an unsigned number"))
    });
    limits.warn(Z(14), way_out, |index, it| {
        (is_unsigned(it) && subject.negative_source(index).is_none())
            .then(|| "compares unsigned, so it is wrong for negative values".into())
    });
}

fn check_memory(limits: &mut Limits) {
    let subject = limits.subject;
    let is_load = |it: &Instruction| matches!(&*it.opcode, "LOAD" | "LDD");
    let is_store = |it: &Instruction| matches!(&*it.opcode, "STORE" | "STD");
    let beyond = |index, position| {
        subject
            .known_integer(index, position)
            .filter(|word| !(0..LOCAL_MEMORY_WORDS).contains(word))
    };
    let way_out = "raise `local_memory_words` or use shared-memory mode, and pass `--allow Z15`";
    limits.refuse(Z(15), way_out, |index, it| {
        let word =
            beyond(index, usize::from(is_store(it))).filter(|_| is_load(it) || is_store(it))?;
        Some(format!("addresses word {word}, outside a tile's {LOCAL_MEMORY_WORDS} words"))
    });
    limits.warn(Z(15), "raise `local_memory_words`, or use shared-memory mode", |index, it| {
        let word = beyond(index, 0).filter(|_| &*it.opcode == "GEP")?;
        Some(format!("has the base {word}, outside a tile's {LOCAL_MEMORY_WORDS} words"))
    });
    let stores: Vec<_> =
        subject.instructions().filter(|(_, it)| is_store(it)).map(|(_, it)| it.tile).collect();
    limits.warn(Z(15), "use shared-memory mode if it must see that store", |_, it| {
        let tile = stores.iter().find(|&&tile| is_load(it) && tile != it.tile)?;
        Some(format!("reads its tile's own memory, and does not see the store on tile {tile}"))
    });
}

/// Zeonica writes a register when its instruction fires, whatever the latency.
fn check_ignored_latency(limits: &mut Limits) {
    let subject = limits.subject;
    for (index, position) in hasty_reads(subject.program, Some(subject)) {
        let predicate = format!(
            "gets a wrong value in source {position} when latencies are ignored, as Zeonica does"
        );
        limits.refuse_one(Z(16), index, &predicate, "map the kernel without latencies for Zeonica");
    }
}
