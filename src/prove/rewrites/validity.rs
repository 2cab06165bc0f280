//! Which values of a kernel are always valid, and which never, whatever the data.
//!
//! A forward abstract interpretation in one pass, with the first iteration apart from the later
//! ones. It is conservative: a back edge is invalid at first, and unknown after that.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::kernel::{Input, OpId};
use crate::model::signature::Signature;
use crate::model::word::{Scalar, Word};
use crate::prove::{CheckInput, ExpectedValue};

/// Whether a value is valid. `None` where that depends on data.
#[derive(Clone, Copy, Debug, Default)]
pub struct KnownValidity {
    pub at_first: Option<bool>,
    pub later: Option<bool>,
}

impl KnownValidity {
    pub const ALWAYS: Self = Self { at_first: Some(true), later: Some(true) };

    pub fn during(self, is_first: bool) -> Option<bool> {
        if is_first { self.at_first } else { self.later }
    }
}

pub struct Validity(FxHashMap<OpId, KnownValidity>);

impl Validity {
    /// The kernel's signatures must have been read.
    pub fn of(CheckInput { kernel, use_def, .. }: &CheckInput) -> Self {
        let mut known = Self(FxHashMap::default());
        for (op, _) in kernel.placed() {
            let Some(signature) = kernel.signature(op.id) else { continue };
            let sources = op.inputs().map(|input| match input {
                Input::Literal(_) => KnownValidity::ALWAYS,
                Input::Operand(_, operand) => use_def
                    .expected(operand)
                    .map(|expected| known.of_operand(expected))
                    .unwrap_or_default(),
            });
            let sources: SmallVec<[_; 4]> = sources.collect();
            let [at_first, later] =
                [true, false].map(|is_first| of_result(signature, &sources, is_first));
            known.0.insert(op.id, KnownValidity { at_first, later });
        }
        known
    }

    pub fn of_operand(&self, expected: ExpectedValue) -> KnownValidity {
        match expected.distance {
            0 => self.0.get(&expected.producer.id).copied().unwrap_or_default(),
            _ => KnownValidity { at_first: Some(false), later: None },
        }
    }
}

/// Validity is monotone in the sources' validity, and depends on their bits only as zero or not. So
/// the extreme cases decide. An undefined case, such as a `PHI` of two valid sources, counts as
/// valid.
fn of_result(signature: &Signature, sources: &[KnownValidity], is_first: bool) -> Option<bool> {
    let is_valid = |bits, if_unsure| {
        let word = |source: &KnownValidity| Word {
            bits,
            is_valid: source.during(is_first).unwrap_or(if_unsure),
        };
        let words: SmallVec<[_; 4]> = sources.iter().map(word).collect();
        let result = signature.meaning.evaluate(Scalar::I32, Scalar::I32, &words, is_first);
        result.map_or(true, |word| word.is_valid)
    };
    if signature.body.is_some() {
        None
    } else if is_valid(0, false) && is_valid(1, false) {
        Some(true)
    } else {
        (!is_valid(0, true) && !is_valid(1, true)).then_some(false)
    }
}
