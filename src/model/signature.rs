//! All that one operation means: its meaning, its types, its strides and its body.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::literal::Literal;
use super::meaning::{Meaning, Undefined};
use super::word::{Scalar, Word};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;

/// The signatures of a kernel's placed operations, by `dfg_id`. An error says why one is unknown.
pub type Signatures = FxHashMap<i64, Result<Signature, Diagnostic>>;

#[derive(Clone, Debug)]
pub struct Signature {
    /// What it really computes: `UDIV` where the source says so, though the opcode is `DIV`.
    pub meaning: Meaning,
    /// By position, literals included.
    pub sources: SmallVec<[Scalar; 3]>,
    /// Never empty: a store has the type of what it stores, and a return of what it returns.
    pub results: SmallVec<[Scalar; 1]>,
    /// For a `GEP`, a load and a store.
    pub address: Option<Formula>,
    /// For a fused operation.
    pub body: Option<Body>,
    /// A division that no source has shown to be signed. Neura spells `udiv` as `div` too.
    pub is_sign_assumed: bool,
}

/// An address in words: the base, plus the offset, plus what each index contributes.
#[derive(Clone, Debug, Default)]
pub struct Formula {
    /// The position of the base among the sources.
    pub base: usize,
    /// Every source after the base, literals included.
    pub indices: Vec<Index>,
    pub offset: i64,
    /// Nothing states the strides, so they are taken as one word.
    pub is_assumed: bool,
    /// The strides are assumed and an index is a nonzero constant, which is then almost surely in
    /// bytes. False where bytes are what is accessed.
    pub has_suspect_constant: bool,
}

/// One that selects a field has the multiplier 0, as the field's place is part of the offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Index {
    /// Its position among the sources.
    pub source: usize,
    pub multiplier: i64,
    /// Above 1 for an index in bytes, which is taken to be a multiple.
    pub divisor: i64,
}

impl Index {
    /// What the index contributes when it is `value`.
    #[inline]
    pub fn words(self, value: i64) -> i64 {
        let quotient = if self.divisor == 1 { value } else { value / self.divisor };
        quotient.wrapping_mul(self.multiplier)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// In order: each reads only earlier ones. None is fused itself.
    pub parts: Vec<Part>,
    pub literals: Vec<BodyLiteral>,
    /// What each result of the fused operation is.
    pub results: Vec<Feed>,
}

/// One operation of a [`Body`].
#[derive(Clone, Debug)]
pub struct Part {
    pub signature: Signature,
    pub sources: SmallVec<[Feed; 3]>,
    /// As an [`Operation`](super::kernel::Operation)'s are.
    pub span: Span,
    pub extent: Span,
}

#[derive(Clone, Debug)]
pub struct BodyLiteral {
    pub literal: Literal,
    pub scalar: Scalar,
    pub span: Span,
}

/// Where a value within a [`Body`] comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feed {
    /// A source of the fused operation.
    Source(usize),
    Literal(usize),
    Part(usize),
}

/// What loads and stores act on. Each element takes one word, whatever its type.
pub trait Memory {
    fn load(&mut self, address: i64, scalar: Scalar) -> Result<u64, Undefined>;
    fn store(&mut self, address: i64, scalar: Scalar, bits: u64) -> Result<(), Undefined>;
}

impl Signature {
    /// The same operation on a 32-bit machine.
    pub fn on_target(&self) -> Self {
        let mut narrowed = self.clone();
        let scalars = narrowed.sources.iter_mut().chain(&mut narrowed.results);
        scalars.for_each(|scalar| *scalar = scalar.on_target());
        if let Some(Body { parts, literals, .. }) = &mut narrowed.body {
            parts.iter_mut().for_each(|part| part.signature = part.signature.on_target());
            literals.iter_mut().for_each(|literal| literal.scalar = literal.scalar.on_target());
        }
        narrowed
    }

    /// The parts of its body, or else itself.
    pub fn plain_parts(&self) -> impl Iterator<Item = &Self> {
        let parts = self.body.iter().flat_map(|body| &body.parts).map(|part| &part.signature);
        parts.chain(self.body.is_none().then_some(self))
    }

    /// Fills `results`, one for each of its own. A fused operation takes the words of its body's
    /// literals after its sources. A store's and a return's result is valid if they take effect.
    #[inline]
    pub fn evaluate(
        &self,
        sources: &[Word],
        is_first: bool,
        memory: &mut impl Memory,
        results: &mut [Word],
    ) -> Result<(), Undefined> {
        let Some(body) = &self.body else {
            results[0] = self.evaluate_plain(sources, is_first, memory)?;
            return Ok(());
        };
        if sources.len() != self.sources.len() + body.literals.len() {
            return Err(Undefined::MissingSource);
        }
        let mut made = SmallVec::<[Word; 16]>::new();
        let word = |feed: &Feed, made: &[Word]| match *feed {
            Feed::Source(position) => sources[position],
            Feed::Literal(number) => sources[self.sources.len() + number],
            Feed::Part(number) => made[number],
        };
        for part in &body.parts {
            let fed: SmallVec<[_; 4]> = part.sources.iter().map(|feed| word(feed, &made)).collect();
            made.push(part.signature.evaluate_plain(&fed, is_first, memory)?);
        }
        for (result, feed) in results.iter_mut().zip(&body.results) {
            *result = word(feed, &made);
        }
        Ok(())
    }

    #[inline]
    fn evaluate_plain(
        &self,
        sources: &[Word],
        is_first: bool,
        memory: &mut impl Memory,
    ) -> Result<Word, Undefined> {
        let sources = sources.get(..self.sources.len()).ok_or(Undefined::MissingSource)?;
        let result = self.results[0];
        let Some(formula) = &self.address else {
            // Only a return may have no source, and then it always takes effect.
            let Some(&operand) = self.sources.first() else { return Ok(Word::valid(0)) };
            return self.meaning.evaluate(operand, result, sources, is_first);
        };
        let is_valid = sources.iter().all(|source| source.is_valid);
        let address = self.address_of(formula, sources);
        let bits = match self.meaning {
            Meaning::Gep => address as u64,
            _ if !is_valid => 0,
            Meaning::Load | Meaning::LoadIndexed => memory.load(address, result)?,
            _ => {
                memory.store(address, result, result.unsigned(sources[0].bits))?;
                sources[0].bits
            }
        };
        Ok(Word { bits: result.unsigned(bits), is_valid })
    }

    #[inline]
    pub fn address_of(&self, formula: &Formula, sources: &[Word]) -> i64 {
        let value = |position: usize| self.sources[position].signed(sources[position].bits);
        let words = formula.indices.iter().map(|index| index.words(value(index.source)));
        let sum = words.fold(value(formula.base).wrapping_add(formula.offset), i64::wrapping_add);
        self.sources[formula.base].signed(sum as u64)
    }
}
