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

    pub fn is(self, number: Number) -> bool {
        (self.scalar.is_float() || number.whole().is_some())
            && self.agrees_with(Self::valid(number.bits(self.scalar), self.scalar))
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
    /// They are a target's, of 32 bits.
    is_narrow: bool,
}

impl<'a> Contents<'a> {
    pub fn initial(bindings: &'a Bindings, is_narrow: bool) -> Self {
        let elements = bindings.arrays.iter().flat_map(BoundArray::elements);
        let words = elements.map(|element| initial_bits(element, is_narrow)).collect();
        Self { bindings, words, is_narrow }
    }

    pub fn with_words(bindings: &'a Bindings, is_narrow: bool, words: Vec<u64>) -> Self {
        Self { bindings, words, is_narrow }
    }

    /// Each array, with the position of its first word.
    pub fn starts(&self) -> impl Iterator<Item = (&'a BoundArray, usize)> + use<'a> {
        self.bindings
            .arrays
            .iter()
            .scan(0, |next, array| Some((array, std::mem::replace(next, *next + array.length))))
    }

    pub fn initial_bits(&self, array: &BoundArray, element: usize) -> u64 {
        initial_bits((array.number(element), array.scalar(element)), self.is_narrow)
    }

    pub fn arrays(&self) -> impl Iterator<Item = (&'a BoundArray, impl Iterator<Item = Typed>)> {
        self.starts().map(move |(array, start)| {
            let typed = move |element| {
                let scalar = array.scalar(element);
                let scalar = if self.is_narrow { scalar.on_target() } else { scalar };
                Typed::valid(self.words[start + element], scalar)
            };
            (array, (0..array.length).map(typed))
        })
    }

    pub fn has_changed(&self, array: &BoundArray, elements: &[Typed]) -> bool {
        let is_initial = |(element, typed): (usize, &Typed)| {
            typed.agrees_with(Typed::valid(self.initial_bits(array, element), typed.scalar))
        };
        !elements.iter().enumerate().all(is_initial)
    }
}

fn initial_bits((number, scalar): (Number, Scalar), is_narrow: bool) -> u64 {
    if is_narrow { number.word(scalar).into() } else { number.bits(scalar) }
}
