//! What a run leaves behind.

use std::fmt;

use crate::model::bindings::{Bindings, BoundArray, Number};
use crate::model::word::{Scalar, Word};

/// A word, with the type that its maker gave it.
#[derive(Clone, Copy, Debug)]
pub struct Typed {
    pub word: Word,
    pub scalar: Scalar,
}

impl Typed {
    pub const ABSENT: Self = Self { word: Word::ABSENT, scalar: Scalar::I32 };

    pub fn valid(bits: u64, scalar: Scalar) -> Self {
        Self { word: Word::valid(bits), scalar }
    }

    /// An integer is signed, and an `i1` is 0 or 1.
    pub fn number(self) -> Number {
        match self.scalar {
            Scalar::Float(_) => Number::Float(self.scalar.to_f64(self.word.bits)),
            Scalar::Int(1) => Number::Integer((self.word.bits & 1).into()),
            _ => Number::Integer(self.scalar.signed(self.word.bits).into()),
        }
    }

    /// Compares at this one's width, which is the narrower. All NaNs are alike.
    pub fn agrees_with(self, wider: Self) -> bool {
        let theirs = wider.scalar.convert(wider.word.bits, self.scalar);
        let is_nan = |bits| self.scalar.to_f64(bits).is_nan();
        self.word.is_valid == wider.word.is_valid
            && (!self.word.is_valid
                || self.scalar.unsigned(self.word.bits) == theirs
                || is_nan(self.word.bits) && is_nan(theirs))
    }

    /// The same number at the type that it has in the source, where a target has narrowed it.
    pub fn widened(self, scalar: Scalar) -> Self {
        Self::valid(scalar.on_target().convert(self.word.bits, scalar), scalar)
    }

    /// Whether both are the same, or floats that differ by at most `tolerance` of the larger.
    pub fn is_close_to(self, other: Self, tolerance: f64) -> bool {
        let [ours, theirs] = [self, other].map(|own| own.scalar.to_f64(own.word.bits));
        let is_near = (ours - theirs).abs() <= tolerance * ours.abs().max(theirs.abs());
        self.agrees_with(other) && other.agrees_with(self)
            || self.scalar.is_float() && tolerance > 0.0 && (ours - theirs).is_finite() && is_near
    }

    /// An integer may be written signed or unsigned, and a float with more digits than it has.
    pub fn is(self, number: Number, tolerance: f64) -> bool {
        let fits =
            self.scalar.is_float() || number.whole().is_some_and(|whole| self.scalar.holds(whole));
        fits && self.is_close_to(Self::valid(number.bits(self.scalar), self.scalar), tolerance)
    }
}

impl fmt::Display for Typed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.scalar.show(self.word))
    }
}

/// The elements of all bound arrays, one array after another.
pub struct Contents<'a> {
    pub bindings: &'a Bindings,
    pub words: Vec<u64>,
    /// On a target, whose words have 32 bits: which of them a store has written.
    narrowed: Option<Vec<bool>>,
}

impl<'a> Contents<'a> {
    pub fn initial(bindings: &'a Bindings, is_narrow: bool) -> Self {
        let elements = bindings.arrays.iter().flat_map(BoundArray::elements);
        let words: Vec<_> = elements.map(|element| initial_bits(element, is_narrow)).collect();
        Self { bindings, narrowed: is_narrow.then(|| vec![false; words.len()]), words }
    }

    pub fn with_words(bindings: &'a Bindings, words: Vec<u64>) -> Self {
        Self { bindings, words, narrowed: None }
    }

    /// The same, for a longer borrow of its bindings.
    pub fn of(self, bindings: &Bindings) -> Contents<'_> {
        Contents { bindings, words: self.words, narrowed: self.narrowed }
    }

    #[inline]
    pub fn store(&mut self, word: usize, bits: u64) {
        self.words[word] = bits;
        if let Some(is_written) = &mut self.narrowed {
            is_written[word] = true;
        }
    }

    /// Each array, with the position of its first word.
    pub fn starts(&self) -> impl Iterator<Item = (&'a BoundArray, usize)> + use<'a> {
        self.bindings
            .arrays
            .iter()
            .scan(0, |next, array| Some((array, std::mem::replace(next, *next + array.length))))
    }

    pub fn initial_bits(&self, array: &BoundArray, element: usize) -> u64 {
        initial_bits((array.number(element), array.scalar(element)), self.narrowed.is_some())
    }

    /// At the types that the source gives them. An element that no store wrote is as it was bound,
    /// even if a target's word could not hold it.
    pub fn arrays(&self) -> impl Iterator<Item = (&'a BoundArray, impl Iterator<Item = Typed>)> {
        self.starts().map(move |(array, start)| {
            let typed = move |element| {
                let held = Typed::valid(self.words[start + element], array.scalar(element));
                match &self.narrowed {
                    None => held,
                    Some(is_written) if is_written[start + element] => held.widened(held.scalar),
                    Some(_) => as_bound(array, element),
                }
            };
            (array, (0..array.length).map(typed))
        })
    }
}

pub fn as_bound(array: &BoundArray, element: usize) -> Typed {
    let scalar = array.scalar(element);
    Typed::valid(array.number(element).bits(scalar), scalar)
}

fn initial_bits((number, scalar): (Number, Scalar), is_narrow: bool) -> u64 {
    if is_narrow { number.word(scalar).into() } else { number.bits(scalar) }
}
