//! Intervals of integers, and what each operation makes of them.

use crate::model::meaning::Meaning;
use crate::model::signature::Signature;
use crate::model::word::{Scalar, Word};

/// The numbers from `low` to `high`. An integer counts as signed, and an `i1` as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

/// By node. `None` is a value that is never valid.
pub type Ranges = Vec<Option<Interval>>;

pub fn join(ranges: impl IntoIterator<Item = Option<Interval>>) -> Option<Interval> {
    ranges.into_iter().flatten().reduce(Interval::join)
}

impl Interval {
    pub const SIGNED_WORD: Self = Self::new(i32::MIN as i128, i32::MAX as i128);
    pub const UNSIGNED_WORD: Self = Self::new(0, u32::MAX as i128);
    /// Where arrays may be bound.
    const ADDRESSES: Self = Self::new(0, i32::MAX as i128);

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// The one number that `bits` are at this type.
    pub fn exactly(bits: u64, scalar: Scalar) -> Self {
        let value = if scalar == Scalar::Int(1) { (bits & 1) as i64 } else { scalar.signed(bits) };
        Self::new(value.into(), value.into())
    }

    /// Any value of the type.
    pub fn any(scalar: Scalar) -> Self {
        let half = 1 << (scalar.width() - 1);
        match scalar {
            Scalar::Int(1) => Self::new(0, 1),
            Scalar::Pointer => Self::ADDRESSES,
            _ => Self::new(-half, half - 1),
        }
    }

    pub fn constant(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_within(self, outer: Self) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Each end is moved into `outer`.
    pub fn clamped(self, outer: Self) -> Self {
        Self::new(self.low.clamp(outer.low, outer.high), self.high.clamp(outer.low, outer.high))
    }

    pub fn negated(self) -> Self {
        Self::new(-self.high, -self.low)
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    fn times(self, other: Self) -> Self {
        let by = |factor: i128| {
            let (one, another) = (self.low * factor, self.high * factor);
            Self::new(one.min(another), one.max(another))
        };
        by(other.low).join(by(other.high))
    }

    fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }

    /// The same bits, read without a sign.
    fn unsigned(self, scalar: Scalar) -> Self {
        if self.low >= 0 { self } else { Self::new(0, (1 << scalar.width()) - 1) }
    }

    /// What a value of this type can be after it has wrapped round.
    fn wrapped(self, scalar: Scalar) -> Self {
        let holds =
            if scalar == Scalar::Pointer { Self::any(Scalar::I64) } else { Self::any(scalar) };
        if self.is_within(holds) { self } else { Self::any(scalar) }
    }
}

/// The result of an operation that needs all its sources, and does more than hand one on.
pub fn result(signature: &Signature, sources: &[Interval]) -> Interval {
    let result = signature.results[0];
    let is_opaque = result.is_float() || signature.meaning.reads_floats();
    if is_opaque || signature.meaning.is_load() || sources.is_empty() {
        return Interval::any(result);
    }
    let bounded = folded(signature, sources).or_else(|| bounds(signature, sources));
    bounded.map_or(Interval::any(result), |interval| interval.wrapped(result))
}

/// Constant folding, which keeps the count of an unrolled loop exact.
fn folded(signature: &Signature, sources: &[Interval]) -> Option<Interval> {
    let word = |source: &Interval| Some(Word::valid(source.constant()? as u64));
    let words: smallvec::SmallVec<[Word; 3]> = sources.iter().map(word).collect::<Option<_>>()?;
    let Signature { meaning, sources: operands, results, address, .. } = signature;
    let bits = match address {
        Some(formula) => signature.address_of(formula, &words) as u64,
        None => meaning.evaluate(operands[0], results[0], &words, false).ok()?.bits,
    };
    Some(Interval::exactly(bits, results[0]))
}

fn bounds(signature: &Signature, sources: &[Interval]) -> Option<Interval> {
    use Meaning::*;
    let operand = signature.sources[0];
    let (first, last) = (sources[0], sources[sources.len() - 1]);
    let up_to = |high| Interval::new(0, high);
    Some(match signature.meaning {
        Add => first.plus(last),
        Sub => first.plus(last.negated()),
        Mul => first.times(last),
        MulAdd => first.times(sources[1]).plus(last),
        Shl if last.is_within(up_to(62)) => {
            first.times(Interval::new(1 << last.low, 1 << last.high))
        }
        Div if last.low > 0 => {
            let by = |divisor: i128| Interval::new(first.low / divisor, first.high / divisor);
            by(last.low).join(by(last.high))
        }
        Div => Interval::new(-first.magnitude(), first.magnitude()),
        Rem => {
            let most = (last.magnitude() - 1).max(0);
            first.join(up_to(0)).clamped(Interval::new(-most, most))
        }
        Udiv => up_to(first.unsigned(operand).high / last.unsigned(operand).low.max(1)),
        Urem => up_to(first.unsigned(operand).high.min(last.unsigned(operand).high)),
        Lrs => up_to(first.unsigned(operand).high),
        Ars => first.join(up_to(0)),
        And if first.low >= 0 || last.low >= 0 => {
            up_to(first.unsigned(operand).high.min(last.unsigned(operand).high))
        }
        // No bit above the highest of either source is set, other than copies of a sign.
        And | Or | Xor => {
            let both = first.join(last);
            let power = (both.high.max(-both.low - 1) as u128 + 1).next_power_of_two() as i128;
            Interval::new(if both.low < 0 { -power } else { 0 }, power - 1)
        }
        Sext if operand == Scalar::Int(1) => first.negated(),
        Sext | Trunc => first,
        Zext => first.unsigned(operand),
        _ => return None,
    })
}
