//! Every violation that the verifier can find, and its wording.
//!
//! The checks decide what is wrong and pass the facts here. [`explain`](super::explain) describes
//! the values that a message names.

use super::CheckInput;
use crate::analysis::dependence::{Kind, MemoryDependence};
use crate::base::diagnostic::{Diagnostic, InstRef, Mismatch};
use crate::base::grid::{Cycle, Direction, Place, Tile};
use crate::base::wording::counted;
use crate::model::kernel::{Annotation, OpId};
use crate::model::program::{Colour, Operand, OperandKind, Program};

const REGENERATE: &str =
    "correct the instruction, or write the program again with `tilerules generate`";
const DECLARE: &str =
    "correct the instruction or, if the machine has that place, pass the `--rules` that declare it";
const FOLLOW: &str =
    "follow the value with `tilerules why`; if the program is generated, map the kernel again";
const CORRECT: &str = "correct the instructions, or the rule that made them";

/// A violation. A `String` is an operation, a value or a name, as a message shows it.
pub enum CheckError<'a> {
    // Of the program as a whole, or of the kernel.
    WrongIi {
        stated: Cycle,
        mapped: Cycle,
    },
    WrongGrid {
        stated: [i64; 2],
        mapped: [i64; 2],
    },
    IiTooLarge {
        ii: Cycle,
        control_memory: i64,
    },
    SecondEntry(Tile),
    Retimed(Tile),
    MissingOperation(InstRef),
    CircularOperand,
    UndefinedOperand,
    WrongExpansion {
        iteration: u64,
    },

    // Of an instruction, compared with its operation.
    RepeatedOperation(String),
    WrongTile(Tile),
    WrongCycle(Cycle),
    WrongId(OpId),
    WrongLatency {
        stated: Cycle,
        mapped: Cycle,
    },
    WrongField(&'a Annotation),
    MissingField(&'a Annotation),
    ExtraField(&'a Annotation),
    WritesHandedOnResult {
        result: u32,
        place: Place,
    },
    NoSuchResult {
        result: u32,
        place: Place,
        count: usize,
    },
    ExtraSources {
        stated: usize,
        mapped: usize,
    },
    WrongSource(Mismatch, SourceFault<'a>),
    WrongRewrite {
        operation: String,
        fault: RewriteFault<'a>,
        unbound: Option<String>,
    },

    // Of an access or a return, against an access before it.
    Unordered {
        first: InstRef,
        dependence: &'a MemoryDependence,
        needed: Cycle,
        guaranteed: Option<Cycle>,
    },
    ValidAfterReturn,

    // Of an instruction's own form.
    DuplicateId(InstRef),
    WrongSlot {
        stated: Cycle,
        slot: Cycle,
    },
    WrongStage {
        stated: i64,
        stage: i64,
        is_self_timed: bool,
    },
    FunctionUnitConflict {
        slot: Cycle,
        other: InstRef,
    },
    NoSuchRegister {
        register: u32,
        count: i64,
    },
    BadDestination(&'a Operand),
    Malformed {
        fault: Malformation<'a>,
        sources: &'a [Operand],
    },
    DeadInstruction,

    // Of a register or a link.
    UnbalancedQueue {
        place: Place,
        writes: usize,
        reads: usize,
    },
    DisorderedQueue(Place),
    QueueOverflow {
        place: Place,
        wait: Cycle,
        depth: i64,
    },
    WriteConflict {
        place: Place,
        slot: Cycle,
        other: InstRef,
        values: [String; 2],
        only_at: Option<Cycle>,
    },
    /// `architecture` is advice on that file, unless the program is at fault on any array.
    NoSuchLink {
        port: Direction,
        grid: [u16; 2],
        architecture: Option<&'a str>,
    },
    StartsEarly {
        first_value: Cycle,
    },
    /// `due` is `None` on an elastic machine, where a word has no cycle to be read at.
    UnreadWord {
        port: Direction,
        due: Option<Cycle>,
    },
    ReaderStartsLate {
        port: Direction,
        due: Cycle,
        reader: InstRef,
    },
    SendersDifferInColour {
        port: Direction,
        colour: Colour,
        other: InstRef,
        sent: Colour,
    },
    ReadsOtherColour {
        place: Place,
        colour: Colour,
        sender: InstRef,
        sent: Colour,
    },
    UnwrittenSource {
        place: Place,
        is_live: bool,
    },
    ReadsBeforeArrival {
        place: Place,
        arrival: Cycle,
        is_deadlock: bool,
    },
    LinkOverflow {
        place: Place,
        wait: Cycle,
        depth: i64,
    },
}

/// Why a source does not get what the kernel names for it.
pub enum SourceFault<'a> {
    /// The instruction itself states the wrong thing.
    Misstated,
    /// The kernel has this name there, and no binding gives it a value.
    Unbound(&'a str),
    /// It makes this read, and another value or none is there.
    Misrouted { place: Place, time: Cycle },
    /// A move on the path has not started when the first value passes it, at this cycle.
    LateMove(Cycle),
    /// It belongs to a rewrite, and reads something from outside.
    OutsideRewrite,
}

pub enum RewriteFault<'a> {
    /// With a counterexample.
    Differs(String),
    /// `opcode` is the kernel's, if the instruction has another.
    Untestable { reason: String, opcode: Option<&'a str> },
}

/// What makes an instruction meaningless, whatever values it reads.
pub enum Malformation<'a> {
    OffArray,
    ExtraReturn,
    ExtraAccess,
    NoDestination,
    SecondResult,
    MoveArity(usize),
    BadSource(&'a Operand),
}

impl CheckError<'_> {
    /// The finding, with no location yet. If it is of an instruction, [`locate`] puts that in
    /// front.
    pub fn describe(self) -> Diagnostic {
        let other = self.other_instruction().cloned();
        let mut finding = self.in_words();
        finding.details.others.extend(other);
        finding
    }

    /// The second instruction of a violation that takes two.
    fn other_instruction(&self) -> Option<&InstRef> {
        match self {
            Self::Unordered { first: other, .. }
            | Self::DuplicateId(other)
            | Self::FunctionUnitConflict { other, .. }
            | Self::WriteConflict { other, .. }
            | Self::SendersDifferInColour { other, .. }
            | Self::ReadsOtherColour { sender: other, .. }
            | Self::ReaderStartsLate { reader: other, .. } => Some(other),
            _ => None,
        }
    }

    fn in_words(self) -> Diagnostic {
        use CheckError::*;
        let error = |message: String| Diagnostic::error(message);
        let warning = |message: String| Diagnostic::warning(message);
        let regenerate = |message: String| error(message).help(REGENERATE);
        match self {
            WrongIi { stated, mapped } => error(format!("the program's `compiled_ii` is {stated}, and the kernel's is {mapped}"))
                .help("check the program against the kernel that it was made for"),
            WrongGrid { stated: [x, y], mapped: [columns, rows] } => warning(format!(
                "the program states a {x}x{y} grid, and the kernel is mapped onto {columns}x{rows}"
            )),
            IiTooLarge { ii, control_memory } => warning(format!("II {ii} is above `ctrl_mem_items`, {control_memory}"))
                .help("raise `ctrl_mem_items` if the hardware has the room, or map with a smaller II"),
            Unordered { first, dependence, needed, guaranteed } => {
                let (verb, help) = match dependence.kind {
                    Kind::Return => ("may stop the run before", "generate the program with repairs, which make the return wait"),
                    _ => ("may overtake", "generate the program with repairs; if the two never meet, `--allow` this limit"),
                };
                let landed = if dependence.kind == Kind::Return { " has landed" } else { "" };
                let gap = match guaranteed {
                    None => "no word on a link makes it wait for that".into(),
                    Some(cycles @ ..0) => format!("it fires {} earlier", counted(cycles.unsigned_abs() as usize, "cycle")),
                    Some(cycles) => format!("it may fire {} later, and the machine needs {needed}", counted(cycles as usize, "cycle")),
                };
                error(format!("{verb} {first}{landed}")).note(dependence.in_words()).note(gap).help(help)
            }
            ValidAfterReturn => error("may still be valid after the iteration that returns".into())
                .note("tiles run on for some iterations, so it would store again")
                .help("Neura keeps a store from before the loop valid in every iteration: do it outside the kernel"),
            SecondEntry(tile) => error(format!("tile {tile} has instructions in a second entry"))
                .help("a machine loads only a tile's first entry: merge them"),
            Retimed(tile) => warning(format!("the stated cycles are no schedule, first on tile {tile}"))
                .note("tiles wait for their words, so the cycles here follow from the order of the slots")
                .help("correct `time_step` and `index_per_ii`, or leave them out"),
            MissingOperation(missing) => {
                let mut finding = regenerate(format!("{missing} is missing from the program"));
                finding.details.instruction = Some(missing);
                finding
            }
            CircularOperand => error("this operand is only handed on in a circle of `mac`s".into())
                .help("feed one of them a value that some operation computes"),
            UndefinedOperand => error("no one placed operation produces this operand".into()).help("map the kernel again"),

            RepeatedOperation(op) => regenerate(format!("repeats {op}, which must be there once")),
            WrongTile(tile) => regenerate(format!("should be on tile {tile}")),
            WrongCycle(cycle) => regenerate(format!("should be at cycle {cycle}, when it reads its operands")),
            WrongId(id) => warning(format!("does not have its `dfg_id`, {id}")),
            WrongLatency { stated: 1, mapped } => warning(format!("lacks the kernel's `latency`, {mapped}")),
            WrongLatency { mapped, .. } => warning(format!("states another `latency` than the kernel's {mapped}")),
            WrongField(field) => regenerate(format!("has another `{}` than the kernel", field.key)),
            MissingField(Annotation { key, value }) => regenerate(format!("lacks the kernel's `{key}`, {value}")),
            ExtraField(Annotation { key, .. }) => warning(format!("states a `{key}`, which the kernel does not give it")),
            WritesHandedOnResult { result, place } => regenerate(format!("writes result {result} to {place}, which only a move can hand on")),
            NoSuchResult { result, place, count } => {
                let results = counted(count, "result");
                regenerate(format!("writes result {result} to {place}, and has {results}"))
            }
            ExtraSources { stated, mapped } => {
                let sources = counted(stated, "source");
                regenerate(format!("has {sources}, and the kernel gives it {mapped}"))
            }
            WrongSource(mismatch, fault) => fault.describe(mismatch),
            WrongRewrite { operation, fault, unbound } => {
                let bind = |name| format!("if {name} has a value, say so with `--bind {name}=…`; or {CORRECT}");
                fault.describe(&operation).help(unbound.map_or(CORRECT.into(), bind))
            }

            WrongExpansion { iteration } => error(format!("the expansion of the counters differs from them in iteration {iteration}"))
                .help("correct the rule that expands them"),

            DuplicateId(other) => error(format!("has the same id as {other}")).help("give each instruction its own id"),
            WrongSlot { stated, slot } => error(format!("is listed under `index_per_ii` {stated}, not {slot}"))
                .help("the slot is the cycle modulo II"),
            WrongStage { stated, stage, is_self_timed } => {
                let help = if is_self_timed { "a self-timed kernel skips no firing" } else { "it is the cycle divided by II" };
                error(format!("has `invalid_iterations` {stated}, not {stage}")).help(help)
            }
            FunctionUnitConflict { slot, other } => error(format!("starts in slot {slot} together with {other}"))
                .help("a tile starts one operation a slot: map the kernel again"),
            NoSuchRegister { register, count } => warning(format!("uses register ${register}, beyond the tile's {count} registers"))
                .help("raise `num_registers` if the hardware has them, or map the kernel again"),
            BadDestination(to) => error(format!("writes to {to}, which is no register or port")).help(DECLARE),
            Malformed { fault, sources } => {
                let is_unknown = |source: &Operand| matches!(source.kind, OperandKind::Unknown(_));
                let help = if sources.iter().any(is_unknown) { DECLARE } else { REGENERATE };
                error(fault.describe()).help(help)
            }
            DeadInstruction => error("is neither an operation of the kernel nor a move".into())
                .note("no operation depends on it")
                .help("remove it"),

            WriteConflict { place, slot, other, values: [own, others], only_at } => {
                let kind = match place {
                    Place::Register(_) => "register",
                    Place::Port(_) => "the link",
                    Place::Named(_) => "the place",
                };
                let mut finding = error(format!("writes {kind} {place} in slot {slot}, as {other} does"))
                    .label(format!("two values share {kind} {place} in a slot"))
                    .note(format!("one is {own}"))
                    .note(format!("the other is {others}"));
                finding.details.notes.extend(only_at.map(|at| format!("they differ at cycle {at}, and agree once every move has started")));
                finding.help("route one of them elsewhere; if the program is generated, map the kernel again")
            }
            UnbalancedQueue { place, writes, reads } => {
                let (writes, reads) = (counted(writes, "value"), counted(reads, "slot"));
                error(format!("uses the queue {place}, which gets {writes} an iteration and is read in {reads}"))
                    .note("a read takes its value out of the queue")
                    .help("read each value once, and keep it in a register if it is needed again")
            }
            DisorderedQueue(place) => error(format!("reads the queue {place}, whose values are not read in the order in which they are written"))
                .help("read each value after it is written and before the next one; a back edge needs a register"),
            QueueOverflow { place, wait, depth } => {
                error(format!("leaves a value in the queue {place} for {wait} cycles, in which the queue overflows"))
                    .note(format!("its depth is {depth}"))
                    .help("raise its `queue_depth`, or keep some values in registers")
            }
            NoSuchLink { port, grid: [columns, rows], architecture } => {
                let off_grid = format!("the program sends words off its {columns}x{rows} grid: {REGENERATE}");
                error(format!("sends a word {port}, where the array has no link")).help(architecture.unwrap_or(&off_grid))
            }
            StartsEarly { first_value } => warning(format!("starts early: the first value passes at cycle {first_value}"))
                .note("until then it moves nothing, and a simulator that waits for its source may stall"),
            UnreadWord { port, due } => error(match due {
                Some(due) => format!("sends a word {port} that is not read at cycle {due}"),
                None => format!("sends a word {port} that no read is left for"),
            })
            .help("remove the destination, or restore the instruction that reads it"),
            ReaderStartsLate { port, due, reader } => UnreadWord { port, due: Some(due) }.describe()
                .note(format!("the first to read it is {reader}"))
                .help("start the reader with the first word, or remove both ends"),
            SendersDifferInColour { port, colour, other, sent } => {
                let (colour, sent) = (colour.in_words(), sent.in_words());
                error(format!("sends a word {port} in {colour}, and {other} sends it in {sent}"))
                    .help("a link carries one word a slot: give both the same `color`")
            }
            ReadsOtherColour { place, colour, sender, sent } => {
                let (colour, sent) = (colour.in_words(), sent.in_words());
                error(format!("reads {place} in {colour}, and {sender} sends in {sent}"))
                    .help("give both ends of the link the same `color`")
            }
            UnwrittenSource { place, is_live } => {
                let finding = error(format!("reads {place}, where nothing is written for it"));
                if is_live {
                    finding.help("restore the instruction that writes it")
                } else if place.is_storage() {
                    // Unlike an empty port, an empty register does not stall its reader.
                    finding.help("remove the move or, if it sends a token, pass the `--target` that it is for").into_warning()
                } else {
                    finding.help("remove the move")
                }
            }
            ReadsBeforeArrival { place, arrival, is_deadlock } => {
                let finding = error(format!("reads {place}, where the first word arrives at cycle {arrival}"));
                if is_deadlock {
                    let note = "that word comes from this move itself: the moves wait for each other";
                    finding.note(note).help("remove the moves")
                } else {
                    finding.help("start the move at that cycle, or remove it")
                }
            }
            LinkOverflow { place, wait, depth } => error(format!(
                "sends a word {place} that waits {wait} cycles, while the link, of depth {depth}, fills"
            ))
            .help("read the word sooner, and keep it in a register"),
        }
    }
}

impl SourceFault<'_> {
    fn describe(self, mismatch: Mismatch) -> Diagnostic {
        let Mismatch { expected, actual, .. } = &mismatch;
        let mut finding = Diagnostic::error(format!("should get {expected}, but gets {actual}"));
        finding.details.mismatch = Some(mismatch);
        match self {
            Self::Misstated => finding.help(REGENERATE),
            Self::Unbound(name) => finding.help(format!("if that is its value, say so with `--bind {name}=…`")),
            Self::Misrouted { place, time } => finding.label(format!("read from {place} at cycle {time}")).help(FOLLOW),
            Self::LateMove(at) => finding.help(format!("the first value passes that move at cycle {at}: start it then")),
            Self::OutsideRewrite => finding.help(FOLLOW).note(
                "a rewrite may read its operands, literals, and its own steps of the same iteration",
            ),
        }
    }
}

impl RewriteFault<'_> {
    fn describe(self, operation: &str) -> Diagnostic {
        match self {
            Self::Differs(values) => {
                Diagnostic::error(format!("does not compute {operation}: {values}"))
            }
            Self::Untestable { reason, opcode } => Diagnostic::error(match opcode {
                Some(opcode) => format!("should have the opcode {opcode}"),
                None => format!("should read the operands of {operation} as they are"),
            })
            .note(format!("it cannot be tested as a rewrite: {reason}")),
        }
    }
}

impl Malformation<'_> {
    fn describe(self) -> String {
        match self {
            Self::OffArray => "is on a tile that is not in the array".into(),
            Self::ExtraReturn => "returns, and is no operation of the kernel".into(),
            Self::ExtraAccess => "touches memory, and is no operation of the kernel".into(),
            Self::NoDestination => "has no destination".into(),
            Self::SecondResult => "has only one result".into(),
            Self::MoveArity(count) => {
                format!("has {}, and a move takes one", counted(count, "source"))
            }
            Self::BadSource(source) => format!("reads {source}, which is no register or port"),
        }
    }
}

/// Makes instruction `index` the subject of a finding's message, and points at its line of MLIR.
pub fn locate(
    input: Option<&CheckInput>,
    program: &Program,
    index: usize,
    mut finding: Diagnostic,
) -> Diagnostic {
    let inst_ref = program.instructions[index].inst_ref();
    finding.message = match &finding.details.mismatch {
        Some(mismatch) => format!("source {} of {inst_ref} {}", mismatch.operand, finding.message),
        None => format!("{inst_ref} {}", finding.message),
    };
    finding.details.instruction = Some(inst_ref);
    match input.and_then(|input| Some((input.kernel, input.attributed_to(index)?))) {
        Some((kernel, op)) => finding.at(&kernel.source, op.span),
        None => locate_unit(input, finding),
    }
}

/// Points a finding at the kernel as a whole, if there is one.
pub fn locate_unit(input: Option<&CheckInput>, finding: Diagnostic) -> Diagnostic {
    match input {
        Some(CheckInput { kernel, .. }) => finding.at(&kernel.source, kernel.span),
        None => finding,
    }
}
