//! Judges where a read's value comes from, and puts that into words.

use super::expected::iteration_in_words;
use super::trace::{Origin, Read, Trace};
use super::{ExpectedValue, Proof, form};

impl Proof<'_> {
    /// Whether `origin` is what the first firing of `wanted`'s producer makes.
    pub(super) fn is_first_of(&self, origin: Origin, wanted: ExpectedValue) -> bool {
        matches!(origin, Origin::Result { instruction, result, fired }
            if self.operation(instruction).is_some_and(|op| op.id == wanted.producer.id)
                && (result, fired) == (wanted.result, self.instruction(instruction).time))
    }

    /// Whether a source, of which `read` is the first read, gets `wanted` in every iteration.
    pub(super) fn delivers(&self, read: Read, wanted: ExpectedValue) -> bool {
        let read = read.later(wanted.distance * self.program.ii);
        let Trace { origin, settles_in } = self.tracer.steady(read);
        self.is_first_of(origin, wanted)
            && (settles_in <= 0 || self.start_up.first_miss(read, origin).is_none())
    }

    /// Whether it comes from an instruction that has already been reported.
    pub(super) fn comes_from_fault(&self, origin: Origin) -> bool {
        matches!(origin, Origin::Result { instruction, .. }
            if self.is_faulty(instruction) || form::malformation(self, instruction).is_some())
    }

    /// What a source's first read gets where it should get a literal, or a helper's result.
    pub(super) fn held(&self, read: Read) -> String {
        let origin = self.tracer.steady(read).origin;
        let Origin::Result { instruction, .. } = origin else { return self.describe(origin, None) };
        let helper = self.operation(instruction).is_none().then(|| self.instruction(instruction));
        let literal = helper.and_then(|helper| match &helper.sources[..] {
            [source] => source.literal(),
            _ => None,
        });
        // Any other result of an earlier iteration is simply the wrong one.
        let is_due = literal.is_some() || self.iterations_on(origin) >= 0;
        let miss = self.start_up.first_miss(read, origin).filter(|_| is_due);
        match (miss.and_then(|moment| moment.idle), literal) {
            (Some(late), _) => {
                let late = self.instruction(late.write.instruction).inst_ref();
                format!("nothing in its first iteration, as {late} starts too late")
            }
            (None, Some(literal)) => {
                format!("{}, which reads {literal}", self.received(origin, 0))
            }
            (None, None) => self.received(origin, 0),
        }
    }

    /// How many iterations after its instruction's first firing a result is made.
    fn iterations_on(&self, origin: Origin) -> i64 {
        let Origin::Result { instruction, fired, .. } = origin else { return 0 };
        (fired - self.instruction(instruction).time) / self.program.ii
    }

    /// What a read gets, in the words of a reader that is `distance` iterations on.
    pub(super) fn received(&self, origin: Origin, distance: i64) -> String {
        let name = self.describe(origin, None);
        match origin {
            Origin::Result { .. } => {
                name + &iteration_in_words(distance - self.iterations_on(origin))
            }
            Origin::Nothing(_) | Origin::Circle => name,
        }
    }

    /// `beside` is another origin, from which this one may differ only by its iteration.
    pub(super) fn describe(&self, origin: Origin, beside: Option<Origin>) -> String {
        match origin {
            Origin::Result { instruction, result, fired } => {
                let name = match self.subject.zip(self.operation(instruction)) {
                    Some((subject, op)) => subject.kernel.describe_result(op, result),
                    None => format!("the result of {}", self.instruction(instruction).inst_ref()),
                };
                let is_twin = matches!(beside, Some(Origin::Result { instruction: other, fired: then, .. })
                    if other == instruction && then != fired);
                if is_twin { name + " from another iteration" } else { name }
            }
            Origin::Nothing(read @ Read { instruction, place, time, .. }) => {
                let tile = self.instruction(instruction).tile;
                if let Some(port) = place.port() {
                    let latency = |far| self.program.machine.link_latency(far, port.opposite());
                    let slow = tile.towards(port).map(latency).filter(|&cycles| cycles > 1);
                    let link = slow.map(|cycles| format!(", over a link of {cycles} cycles"));
                    let link = link.unwrap_or_default();
                    format!(
                        "nothing: no word reaches {place} of tile {tile} for cycle {time}{link}"
                    )
                } else if self.tracer.latest(read).is_some() {
                    format!("nothing: {place} of tile {tile} is not yet written at cycle {time}")
                } else {
                    format!("nothing: {place} of tile {tile} is never written")
                }
            }
            Origin::Circle => "nothing: moves pass an unwritten value round in a circle".into(),
        }
    }
}
