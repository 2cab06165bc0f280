//! Values as they travel, and the types that give their bits a meaning.

use std::fmt;

use half::{bf16, f16};

use super::literal::{Literal, Precision};

/// An invalid word still has bits, and hardware still computes with them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub bits: u64,
    pub is_valid: bool,
}

impl Word {
    /// What a register holds before its first write.
    pub const ABSENT: Self = Self { bits: 0, is_valid: false };

    pub const fn valid(bits: u64) -> Self {
        Self { bits, is_valid: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// Of 1 to 64 bits. The sign belongs to the operation.
    Int(u8),
    Float(Precision),
    /// An address in words.
    Pointer,
}

impl Scalar {
    pub const I32: Self = Self::Int(32);
    pub const I64: Self = Self::Int(64);
    pub const F32: Self = Self::Float(Precision::Single);
    pub const F64: Self = Self::Float(Precision::Double);

    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Self::Int(width) => width.into(),
            Self::Float(Precision::Half | Precision::Brain) => 16,
            Self::Float(Precision::Single) => 32,
            Self::Float(Precision::Double) | Self::Pointer => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// As rules and the memory file name it.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Int(_) => "integer",
            Self::Float(_) => "float",
            Self::Pointer => "pointer",
        }
    }

    /// The type as a 32-bit machine holds it. A narrow integer keeps its width.
    pub fn on_target(self) -> Self {
        match self {
            Self::Int(width) => Self::Int(width.min(32)),
            Self::Float(_) => Self::F32,
            Self::Pointer => Self::I32,
        }
    }

    /// Drops whatever lies above this type's width.
    #[inline]
    pub fn unsigned(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.width()))
    }

    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        let spare = 64 - self.width();
        (bits << spare) as i64 >> spare
    }

    /// Exact for a float. An integer is read as signed.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Self::Float(Precision::Half) => f16::from_bits(bits as u16).to_f64(),
            Self::Float(Precision::Brain) => bf16::from_bits(bits as u16).to_f64(),
            Self::Float(Precision::Single) => f32::from_bits(bits as u32).into(),
            Self::Float(Precision::Double) => f64::from_bits(bits),
            Self::Int(_) | Self::Pointer => self.signed(bits) as f64,
        }
    }

    /// The bits of the nearest float, or the low bits of the integer towards zero. A NaN and an
    /// infinity give the integer 0.
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        match self {
            Self::Float(Precision::Half) => f16::from_f64(value).to_bits().into(),
            Self::Float(Precision::Brain) => bf16::from_f64(value).to_bits().into(),
            Self::Float(Precision::Single) => (value as f32).to_bits().into(),
            Self::Float(Precision::Double) => value.to_bits(),
            Self::Int(_) | Self::Pointer => self.unsigned((value % 2_f64.powi(64)) as i128 as u64),
        }
    }

    /// The bits of the nearest float, or the integer's low bits.
    pub fn wrap(self, value: i128) -> u64 {
        match self {
            // By way of an f64 it would be rounded twice.
            Self::F32 => (value as f32).to_bits().into(),
            Self::Float(_) => self.round(value as f64),
            Self::Int(_) | Self::Pointer => self.unsigned(value as u64),
        }
    }

    /// Whether an integer type holds `value`, as a signed number or as an unsigned one.
    pub fn holds(self, value: i128) -> bool {
        (-(1 << (self.width() - 1))..1 << self.width()).contains(&value)
    }

    /// A number's bits at this type. `None` for a name, a vector, or a fraction for an integer.
    pub fn bits_of(self, literal: &Literal) -> Option<u64> {
        match literal {
            Literal::Integer(integer) => match integer.value() {
                Some(value) => Some(self.wrap(value)),
                None => self.is_float().then(|| self.round(integer.nearest_f64())),
            },
            Literal::Float(float) => {
                (self.is_float() || float.value().fract() == 0.0).then(|| self.round(float.value()))
            }
            _ => None,
        }
    }

    /// The same number at another type of the same kind, as nearly as that can hold it.
    pub fn convert(self, bits: u64, to: Self) -> u64 {
        match (self, to) {
            _ if self == to => self.unsigned(bits),
            (Self::Float(_), Self::Float(_)) => to.round(self.to_f64(bits)),
            (Self::Int(1), _) => bits & 1,
            _ => to.unsigned(self.signed(bits) as u64),
        }
    }

    /// As a person reads it: an integer is signed, and an `i1` is 0 or 1.
    pub fn show(self, word: Word) -> String {
        match self {
            _ if !word.is_valid => "absent".into(),
            Self::Int(1) => (word.bits & 1).to_string(),
            Self::Float(Precision::Double) => format!("{:?}", self.to_f64(word.bits)),
            Self::Float(_) => format!("{:?}", self.to_f64(word.bits) as f32),
            Self::Int(_) | Self::Pointer => self.signed(word.bits).to_string(),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Float(Precision::Brain) => f.write_str("bf16"),
            Self::Float(_) => write!(f, "f{}", self.width()),
            Self::Pointer => f.write_str("ptr"),
        }
    }
}
