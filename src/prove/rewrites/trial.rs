//! Evaluates an operation and its expression side by side, until they differ.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::action::{Action, knows_first_firing};
use super::expression::{Expression, Names, Term};
use super::samples::Samples;
use crate::base::wording::joined;
use crate::model::meaning::{Meaning, Undefined};
use crate::model::signature::{Memory, Signature};
use crate::model::word::{Scalar, Word};
use crate::prove::Proof;

type Words = SmallVec<[Word; 4]>;

/// What one firing does beside giving a word.
#[derive(Clone, Copy, Default, PartialEq)]
enum Effect {
    #[default]
    None,
    Load(i64),
    /// The word that is stored is the outcome's.
    Store(i64),
    Return,
    ReturnVoid,
    /// A fused body may touch more words than any one instruction.
    Several,
}

#[derive(Clone, Copy)]
struct Outcome {
    word: Word,
    effect: Effect,
}

/// A memory that only notes the access.
impl Memory for Effect {
    fn load(&mut self, address: i64, scalar: Scalar) -> Result<u64, Undefined> {
        *self = if *self == Self::None { Self::Load(address) } else { Self::Several };
        Ok(content(address, scalar))
    }

    fn store(&mut self, address: i64, _: Scalar, _: u64) -> Result<(), Undefined> {
        *self = if *self == Self::None { Self::Store(address) } else { Self::Several };
        Ok(())
    }
}

/// What memory is taken to hold: something else at each address.
pub fn content(address: i64, scalar: Scalar) -> u64 {
    scalar.unsigned((address as u64 ^ 0x55).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

pub struct Difference {
    words: Words,
    is_first: bool,
    expected: Outcome,
    /// An error names the step that fails.
    actual: Result<Outcome, (usize, Undefined)>,
}

pub fn first_difference(expression: &Expression) -> Option<Difference> {
    let Expression { signature, steps, variables, .. } = expression;
    let has_state = signature.plain_parts().any(|part| knows_first_firing(part.meaning))
        || steps.iter().any(|step| step.has_state);
    let (mut samples, mut tried) = (Samples::of(expression), Vec::new());
    let mut trial = Trial { expression, words: vec![Word::ABSENT; variables.len() + steps.len()] };
    let mut sweep = |is_first: bool| {
        for (rank, pattern) in samples.patterns(is_first).into_iter().enumerate() {
            if !has_state && tried.contains(&pattern) {
                continue;
            }
            let mut compare = |values: &[u64]| trial.compare(values, &pattern, is_first);
            samples.few(&mut compare)?;
            if rank == 0 {
                samples.many(&mut compare)?;
            }
            tried.push(pattern);
        }
        ControlFlow::Continue(())
    };
    [false, true].into_iter().try_for_each(&mut sweep).break_value()
}

struct Trial<'a> {
    expression: &'a Expression<'a>,
    /// The variables, then the result of each step.
    words: Vec<Word>,
}

impl Trial<'_> {
    fn compare(
        &mut self,
        values: &[u64],
        pattern: &[bool],
        is_first: bool,
    ) -> ControlFlow<Difference> {
        let Expression { signature, inputs, variables, .. } = self.expression;
        for (word, (&bits, &is_valid)) in self.words.iter_mut().zip(values.iter().zip(pattern)) {
            *word = Word { bits, is_valid };
        }
        let mut sources = self.fetch(inputs);
        for (source, scalar) in sources.iter_mut().zip(&signature.sources) {
            source.bits = scalar.unsigned(source.bits);
        }
        let Ok(expected) = evaluate(signature, &sources, is_first) else {
            return ControlFlow::Continue(());
        };
        for (word, variable) in self.words.iter_mut().zip(variables) {
            word.is_valid |= is_first && variable.is_stale_at_first;
        }
        let actual = self.run(is_first);
        let agrees = match actual {
            Ok(actual) => self.agree(expected, actual),
            // A division is no worse than it was if its own invalid divisor is zero.
            Err((step, cause)) => {
                (step + 1, cause) == (self.expression.steps.len(), Undefined::ZeroDivisor)
                    && signature.meaning.is_division()
                    && sources[1].bits == 0
            }
        };
        if agrees {
            return ControlFlow::Continue(());
        }
        let words = self.words[..variables.len()].into();
        ControlFlow::Break(Difference { words, is_first, expected, actual })
    }

    #[inline]
    fn fetch(&self, terms: &[Term]) -> Words {
        let word = |term: &Term| match *term {
            Term::Variable(number) => self.words[number],
            Term::Literal(bits) => Word::valid(bits),
            Term::Step(number) => self.words[self.expression.variables.len() + number],
        };
        let mut words = Words::from_elem(Word::ABSENT, terms.len());
        words.iter_mut().zip(terms).for_each(|(slot, term)| *slot = word(term));
        words
    }

    fn run(&mut self, is_first: bool) -> Result<Outcome, (usize, Undefined)> {
        let Expression { signature, steps, variables, inputs, .. } = self.expression;
        let (root, helpers) = steps.split_last().expect("the operation's instruction is a step");
        for (number, step) in helpers.iter().enumerate() {
            let word = step.action.execute(&self.fetch(&step.sources), is_first);
            self.words[variables.len() + number] = word.map_err(|cause| (number, cause))?;
        }
        let mut sources = self.fetch(&root.sources);
        let fails = |cause| (helpers.len(), cause);
        if let Action::Own = root.action {
            sources.extend(self.fetch(&inputs[signature.sources.len()..]));
            return evaluate(signature, &sources, is_first).map_err(fails);
        }
        let mut word = root.action.execute(&sources, is_first).map_err(fails)?;
        let address = |position: usize| root.action.operand().signed(sources[position].bits);
        let effect = match root.action.meaning(signature) {
            meaning if meaning.is_load() => {
                word.bits = content(address(0), signature.results[0]);
                Effect::Load(address(0))
            }
            meaning if meaning.is_store() => Effect::Store(address(1)),
            meaning => returning(meaning),
        };
        Ok(Outcome { word, effect: if word.is_valid { effect } else { Effect::None } })
    }

    fn agree(&self, expected: Outcome, actual: Outcome) -> bool {
        let scalar = self.expression.signature.results[0];
        let (right, given) = (expected.word.bits, actual.word.bits);
        let is_nan = |bits| scalar.is_float() && scalar.to_f64(bits).is_nan();
        let is_equal = scalar.unsigned(right ^ given) == 0 || is_nan(right) && is_nan(given);
        // Every test assumes of its own operands that an `i1` is 0 or 1, even if it is invalid.
        let is_clean = !self.expression.is_on_target || scalar != Scalar::Int(1) || given <= 1;
        let root = self.expression.steps.last().map(|step| step.action);
        let is_loaded = root.is_some_and(|root| root.meaning(&self.expression.signature).is_load());
        match (expected.effect, actual.effect) {
            (Effect::ReturnVoid, effect) => matches!(effect, Effect::Return | Effect::ReturnVoid),
            (one, other) if one != other || expected.word.is_valid != actual.word.is_valid => false,
            _ if expected.word.is_valid => is_equal && is_clean,
            _ => is_clean || is_loaded,
        }
    }
}

#[inline]
fn evaluate(signature: &Signature, sources: &[Word], is_first: bool) -> Result<Outcome, Undefined> {
    let (mut effect, mut results) = (Effect::None, [Word::valid(0)]);
    // A `return_void` may have no source at all.
    if !sources.is_empty() {
        signature.evaluate(sources, is_first, &mut effect, &mut results)?;
    }
    if signature.meaning.is_return() && results[0].is_valid {
        effect = returning(signature.meaning);
    }
    Ok(Outcome { word: results[0], effect })
}

fn returning(meaning: Meaning) -> Effect {
    match meaning {
        Meaning::ReturnValue => Effect::Return,
        Meaning::ReturnVoid => Effect::ReturnVoid,
        _ => Effect::None,
    }
}

impl Difference {
    /// `for %1 = 0 and %2 = 1, it gives 1, and the operation gives -1`.
    pub fn in_words(&self, expression: &Expression, names: &Names, proof: &Proof) -> String {
        let variables = expression.variables.iter().zip(&names.variables).zip(&self.words);
        let values = variables.map(|((variable, name), &word)| {
            let shown = variable.scalar.show(Word::valid(word.bits));
            if self.is_first && variable.is_stale_at_first {
                format!("{name} absent while its register holds {shown}")
            } else if !word.is_valid {
                format!("{name} absent with the bits of {shown}")
            } else if variable.scalar.unsigned(word.bits) != word.bits {
                format!("{name} = {shown} in the word {:#x}", word.bits)
            } else {
                format!("{name} = {shown}")
            }
        });
        let when = if self.is_first { "in the first iteration, " } else { "" };
        let given = match joined(values, " and ") {
            values if values.is_empty() => values,
            values => format!("for {values}, "),
        };
        let scalar = expression.signature.results[0];
        let actual = match self.actual {
            Ok(outcome) => format!("it {}", outcome.in_words(scalar)),
            Err((step, cause)) if step + 1 == names.steps.len() => format!("it {cause}"),
            Err((step, cause)) => {
                format!("{} {cause}", proof.instruction(names.steps[step]).inst_ref())
            }
        };
        format!("{when}{given}{actual}, and the operation {}", self.expected.in_words(scalar))
    }
}

impl Outcome {
    fn in_words(self, scalar: Scalar) -> String {
        let is_wide = scalar == Scalar::Int(1) && self.word.bits > 1;
        let shown = if is_wide { Scalar::I32 } else { scalar }.show(Word::valid(self.word.bits));
        match self.effect {
            Effect::None if self.word.is_valid => format!("gives {shown}"),
            Effect::None if is_wide => format!("gives an absent `i1` with the bits of {shown}"),
            Effect::None => "gives nothing valid".into(),
            Effect::Load(address) => format!("loads word {address}"),
            Effect::Store(address) => format!("stores {shown} in word {address}"),
            Effect::Return => format!("returns {shown}"),
            Effect::ReturnVoid => "returns without a value".into(),
            Effect::Several => "touches several words".into(),
        }
    }
}
