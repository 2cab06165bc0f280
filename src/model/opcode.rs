//! What an opcode does on one machine.

use super::meaning::{Meaning, Undefined};
use super::word::{Scalar, Word};

/// An `offers` fact, with what the machine's other facts say of the same opcode.
#[derive(Clone, Debug, Default)]
pub struct Opcode {
    /// The name of what it really computes.
    pub meaning: String,
    /// `ignores_validity`: the sources that may be invalid without making the result so.
    pub ignored_validity: Vec<usize>,
    /// `compares_validity`: two words are equal only if both are valid, or neither is.
    pub compares_validity: bool,
    /// `crashes_if_undefined`: an input without a meaning stops the run, even in an invalid word.
    pub crashes_if_undefined: bool,
    /// `forces_first_valid`: its first firing takes source 0 for valid.
    pub forces_first_valid: bool,
    /// `may_omit_source`: its last source is 0 where it is left out.
    pub may_omit_source: bool,
    /// `stops_after`: a return that stops the whole array, this many cycles later.
    /// Without it, a return stops only its own tile.
    pub stops_after: Option<i64>,
}

impl Opcode {
    /// `None` if its meaning is not one that we know.
    pub fn behaviour(&self) -> Option<Behaviour> {
        let meaning = Meaning::from_name(&self.meaning)?;
        let scalar = |is_float| if is_float { Scalar::F32 } else { Scalar::I32 };
        Some(Behaviour {
            meaning,
            operand: scalar(meaning.reads_floats()),
            result: scalar(meaning.gives_float()),
            ignores_validity: std::array::from_fn(|source| self.ignored_validity.contains(&source)),
            compares_validity: self.compares_validity,
            crashes_if_undefined: self.crashes_if_undefined,
            forces_first_valid: self.forces_first_valid,
            may_omit_source: self.may_omit_source,
        })
    }
}

/// No meaning needs more.
const MOST_SOURCES: usize = 3;

/// An [`Opcode`] that is ready to execute, on words of 32 bits.
#[derive(Clone, Copy, Debug)]
pub struct Behaviour {
    pub meaning: Meaning,
    operand: Scalar,
    result: Scalar,
    ignores_validity: [bool; MOST_SOURCES],
    compares_validity: bool,
    crashes_if_undefined: bool,
    forces_first_valid: bool,
    may_omit_source: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Executed {
    Gives(Word),
    /// The machine goes on with some word: a `PHI`'s first valid source, and otherwise zero.
    Undefined(Word, Undefined),
    Crashes(Undefined),
}

impl Behaviour {
    /// Sources beyond the meaning's arity are ignored. A load, a store and a return give source 0,
    /// which is valid if they take effect.
    #[inline]
    pub fn execute(&self, sources: &[Word], is_first: bool) -> Executed {
        let arity = self.meaning.arity();
        if sources.len() + usize::from(self.may_omit_source) < arity {
            return Executed::Crashes(Undefined::MissingSource);
        }
        let sources = &sources[..arity.min(sources.len())];
        let mut seen = [Word::valid(0); MOST_SOURCES];
        for (position, source) in sources.iter().enumerate() {
            let is_valid = source.is_valid || self.ignores_validity[position];
            seen[position] = Word { bits: Scalar::I32.unsigned(source.bits), is_valid };
        }
        seen[0].is_valid |= is_first && self.forces_first_valid;
        if self.crashes_if_undefined {
            if self.meaning.is_division() && seen[1].bits == 0 {
                return Executed::Crashes(Undefined::ZeroDivisor);
            }
            if self.meaning == Meaning::Sel && seen[0].bits > 1 {
                return Executed::Crashes(Undefined::WideCondition);
            }
        }
        let differ = self.compares_validity
            && matches!(self.meaning, Meaning::IcmpEq | Meaning::IcmpNe)
            && matches!(sources, [first, second] if first.is_valid != second.is_valid);
        match self.meaning.evaluate(self.operand, self.result, &seen[..arity], is_first) {
            Ok(word) if differ => {
                Executed::Gives(Word { bits: (self.meaning == Meaning::IcmpNe).into(), ..word })
            }
            Ok(word) => Executed::Gives(word),
            Err(cause) if self.crashes_if_undefined => Executed::Crashes(cause),
            Err(cause @ Undefined::TwoValidSources) => Executed::Undefined(seen[0], cause),
            Err(cause) => Executed::Undefined(Word::valid(0), cause),
        }
    }
}
