//! Describes symbolic values, and looks for clues to where one was lost. No verdict depends on it.

use super::trace::{Read, Symbolic, WriteEvent};
use super::{ExpectedValue, Proof};
use crate::analysis::reaching_defs::Write;
use crate::analysis::use_def::iteration_in_words;
use crate::base::grid::Cycle;
use crate::model::configured::{Access, Configured};
use crate::model::kernel::{Kernel, Operation};
use crate::model::literal::Literal;

/// A search for a clue gives up after this many writes, to keep the verifier linear.
const SEARCHED: usize = 64;

impl Proof<'_> {
    /// What a source holds, for a message that expects a literal or a helper's result there.
    pub fn held(&self, read: Read) -> String {
        let value = self.tracer.steady(read).value;
        let Symbolic::Result { instruction, .. } = value else { return self.describe(value, None) };
        let helper = self.operation(instruction).is_none().then(|| self.instruction(instruction));
        let literal = helper.and_then(|helper| match &helper.sources[..] {
            [source] => source.literal(),
            _ => None,
        });
        // Any other result of an earlier iteration is simply the wrong one.
        let is_due = literal.is_some() || self.iterations_on(value) >= 0;
        let miss = if is_due { self.start_up.first_miss(read, value) } else { None };
        match (miss.and_then(|observed| observed.idle), literal) {
            (Some(late), _) => {
                let late = self.instruction(late.write.instruction).inst_ref();
                format!("nothing in its first iteration, as {late} starts too late")
            }
            (None, Some(literal)) => {
                format!("{}, which reads {literal}", self.received(value, 0))
            }
            (None, None) => self.received(value, 0),
        }
    }

    /// How many iterations after its instruction's first firing a result is made.
    fn iterations_on(&self, value: Symbolic) -> i64 {
        let Symbolic::Result { instruction, fired, .. } = value else { return 0 };
        (fired - self.instruction(instruction).time) / self.program.ii
    }

    /// A value with its iteration, relative to a reader that is `distance` iterations after the
    /// first.
    pub fn received(&self, value: Symbolic, distance: i64) -> String {
        let name = self.describe(value, None);
        match value {
            Symbolic::Result { .. } => {
                name + &iteration_in_words(distance - self.iterations_on(value))
            }
            Symbolic::Nothing(_) | Symbolic::Circle => name,
        }
    }

    /// `beside` is a value that the same message names. If only their iterations differ, says so.
    pub fn describe(&self, value: Symbolic, beside: Option<Symbolic>) -> String {
        match value {
            Symbolic::Result { instruction, result, fired } => {
                let name = match self.input.zip(self.operation(instruction)) {
                    Some((input, op)) => input.kernel.describe_result(op, result),
                    None => format!("the result of {}", self.instruction(instruction).inst_ref()),
                };
                let is_twin = matches!(beside, Some(Symbolic::Result { instruction: other, fired: then, .. })
                    if other == instruction && then != fired);
                if is_twin { name + " from another iteration" } else { name }
            }
            Symbolic::Nothing(read @ Read { instruction, place, time, .. }) => {
                let tile = self.instruction(instruction).tile;
                if let Some(port) = place.port() {
                    let latency = |far| self.program.machine.link_latency(far, port.opposite());
                    let slow =
                        self.program.across(tile, port).map(latency).filter(|&cycles| cycles > 1);
                    let link = slow.map(|cycles| format!(", over a link of {cycles} cycles"));
                    let link = link.unwrap_or_default();
                    format!(
                        "nothing: no word reaches {place} of tile {tile} for cycle {time}{link}"
                    )
                } else if self.tracer.latest(read).is_some() {
                    format!("nothing: {place} of tile {tile} is not yet written at cycle {time}")
                } else if self.program.machine.shared_places.contains_key(&place) {
                    format!("nothing: none of the tiles that share {place} with {tile} writes it")
                } else {
                    format!("nothing: {place} of tile {tile} is never written")
                }
            }
            Symbolic::Circle => "nothing: moves pass an unwritten value round in a circle".into(),
        }
    }

    /// Looks for a register on the path that held the value until another write came.
    pub fn find_clobber(&self, read: Read, expected: ExpectedValue) -> Option<String> {
        let tracer = self.tracer;
        let read_times =
            std::iter::once(read.time).chain(tracer.path(read).map(|passed| passed.at));
        let mut path = tracer.path(read).zip(read_times).take(SEARCHED);
        path.find_map(|(WriteEvent { write, at }, read_at)| {
            let Write { place, tile, colour, .. } = write;
            if !place.is_storage() {
                return None;
            }
            let earlier = tracer.reaching_defs.reaching(colour, tile, place, at).take(SEARCHED);
            let mut stores = earlier.map(|(group, at)| (group[0], at)).chain([(write, write.time)]);
            let (_, stored) =
                stores.find(|&(store, then)| then < at && self.writes(store, then, expected))?;
            let by = if read_at - stored > self.program.ii { "the next iteration of " } else { "" };
            let writer = self.instruction(write.instruction).inst_ref();
            Some(format!(
                "the value is in {place} of tile {tile} from cycle {stored}, but {by}{writer} \
                 overwrites it before it is read at cycle {read_at}"
            ))
        })
    }

    /// Looks for the value among the words that nothing reads.
    pub fn find_unread(&self, unread: &[Write], expected: ExpectedValue) -> Option<String> {
        let write =
            unread.iter().take(SEARCHED).find(|word| self.writes(**word, word.time, expected))?;
        let sender = self.instruction(write.instruction).inst_ref();
        Some(format!("{sender} sends the value {}, and nothing reads it there", write.place))
    }

    fn writes(&self, write: Write, at: Cycle, expected: ExpectedValue) -> bool {
        self.is_first_of(self.tracer.written(WriteEvent { write, at }).value, expected)
    }
}

/// How a source differs from the configured operand that the kernel gives it.
pub fn configured_difference(
    kernel: &Kernel,
    op: &Operation,
    expected: &Configured,
    written: Option<&Literal>,
) -> Option<String> {
    if expected.access == Access::Value {
        let tile = op.placement()?.tile;
        let element = kernel.stationary.as_ref()?.describe(tile)?;
        let offset = expected.offsets[0];
        return Some(format!(
            "the stationary value of tile {tile} is {element}, at offset {offset}"
        ));
    }
    let written = written?.as_configured().filter(|written| written.access == expected.access)?;
    let mut pairs = written.offsets.iter().zip(&expected.offsets).enumerate();
    match pairs.find(|(_, (written, expected))| written != expected) {
        Some((iteration, (written, expected))) => Some(format!(
            "the offset of iteration {iteration} is {written}, and should be {expected}"
        )),
        None => {
            let (written, expected) = (written.offsets.len(), expected.offsets.len());
            (written != expected)
                .then(|| format!("the kernel has {expected} offsets, not {written}"))
        }
    }
}
