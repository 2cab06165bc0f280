//! Immediate operands: their values, and how a program spells them.

use std::fmt;

use half::{bf16, f16};

use super::configured::Configured;

#[derive(Clone, Debug)]
pub enum Literal {
    Integer(Integer),
    Float(Float),
    /// A value that only the host knows: `arg0` or `@table`.
    Name(Box<str>),
    Vector(Box<[Literal]>),
    /// No binding replaces one: its name only says where its offsets count from.
    Configured(Box<Configured>),
}

impl Literal {
    /// Reads a literal as programs and `--bind` spell it. The `#` is optional.
    pub fn parse(text: &str) -> Option<Self> {
        let body = text.strip_prefix('#').unwrap_or(text);
        if let Some(elements) = body.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
            let elements = elements.split(';').map(|element| Self::number(element.trim()));
            return elements.collect::<Option<_>>().map(Self::Vector);
        }
        Self::number(body).or_else(|| Self::name(text))
    }

    pub fn number(text: &str) -> Option<Self> {
        let float = || Some(Self::Float(Float::new(text.parse().ok()?, Precision::Double)));
        Integer::parse(text).map(Self::Integer).or_else(float)
    }

    /// Reads `arg0`, `iter_arg_init0`, `alloca7` or `@table`.
    pub fn name(text: &str) -> Option<Self> {
        let numbered = |stem| text.strip_prefix(stem).is_some_and(is_decimal);
        let symbol = text
            .strip_prefix('@')
            .is_some_and(|symbol| !symbol.is_empty() && symbol.chars().all(is_symbol_char));
        (symbol || ["arg", "iter_arg_init", "alloca"].into_iter().any(numbered))
            .then(|| Self::Name(text.into()))
    }

    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(integer) => integer.decimal.parse().ok(),
            _ => None,
        }
    }

    /// The name that it is, or that its offsets count from.
    pub fn host_name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            _ => self.as_configured()?.input(),
        }
    }

    pub fn as_configured(&self) -> Option<&Configured> {
        match self {
            Self::Configured(configured) => Some(configured),
            _ => None,
        }
    }

    /// Whether `written` denotes this value. A float is compared at this literal's precision.
    pub fn is_denoted_by(&self, written: &Self) -> bool {
        match (self, written) {
            (Self::Integer(ours), Self::Integer(theirs)) => ours.decimal == theirs.decimal,
            (Self::Integer(ours), Self::Float(theirs)) => {
                theirs.value.fract() == 0.0 && *ours.decimal == format!("{:.0}", theirs.value)
            }
            (Self::Float(ours), Self::Float(theirs)) => ours.is_nearest_to(theirs.value),
            (Self::Float(ours), Self::Integer(theirs)) => {
                theirs.decimal.parse().is_ok_and(|value| ours.is_nearest_to(value))
            }
            (Self::Name(ours), Self::Name(theirs)) => ours == theirs,
            (Self::Configured(ours), Self::Configured(theirs)) => ours == theirs,
            (Self::Vector(ours), Self::Vector(theirs)) => {
                ours.len() == theirs.len()
                    && ours.iter().zip(theirs).all(|(ours, theirs)| ours.is_denoted_by(theirs))
            }
            _ => false,
        }
    }

    fn write_bare(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => f.write_str(&integer.decimal),
            Self::Float(float) => fmt::Display::fmt(float, f),
            Self::Name(name) => f.write_str(name),
            Self::Configured(configured) => fmt::Display::fmt(configured, f),
            Self::Vector(elements) => {
                for (index, element) in elements.iter().enumerate() {
                    f.write_str(if index == 0 { "<" } else { ";" })?;
                    element.write_bare(f)?;
                }
                f.write_str(">")
            }
        }
    }
}

impl From<i64> for Literal {
    fn from(value: i64) -> Self {
        Self::Integer(Integer { decimal: value.to_string().into(), spelt_in_decimal: true })
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !matches!(self, Self::Name(_) | Self::Configured(_)) {
            f.write_str("#")?;
        }
        self.write_bare(f)
    }
}

pub fn is_symbol_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.$-".contains(c)
}

fn is_decimal(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// An integer of any width, kept as its digits.
#[derive(Clone, Debug)]
pub struct Integer {
    decimal: Box<str>,
    /// False where a program wrote `0x…`, `0o…` or `0b…`, which not every consumer reads.
    pub spelt_in_decimal: bool,
}

impl Integer {
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, magnitude) = match text.strip_prefix('-') {
            Some(magnitude) => ("-", magnitude),
            None => ("", text.strip_prefix('+').unwrap_or(text)),
        };
        let radix = match magnitude.get(..2) {
            Some("0x" | "0X") => 16,
            Some("0o" | "0O") => 8,
            Some("0b" | "0B") => 2,
            _ if is_decimal(magnitude) => 10,
            _ => return None,
        };
        let digits = match radix {
            10 => magnitude,
            _ => &u128::from_str_radix(&magnitude[2..], radix).ok()?.to_string(),
        };
        let decimal = match digits.trim_start_matches('0') {
            "" => "0".into(),
            digits => [sign, digits].concat().into(),
        };
        Some(Self { decimal, spelt_in_decimal: radix == 10 })
    }

    pub fn value(&self) -> Option<i128> {
        self.decimal.parse().ok()
    }

    pub fn nearest_f64(&self) -> f64 {
        self.decimal.parse().unwrap_or(f64::NAN)
    }

    /// The same value, as we would write it.
    pub fn in_decimal(self) -> Self {
        Self { spelt_in_decimal: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Half,
    Brain,
    Single,
    Double,
}

impl Precision {
    fn round(self, value: f64) -> f64 {
        let rounded = match self {
            Self::Half => f16::from_f64(value).to_f64(),
            Self::Brain => bf16::from_f64(value).to_f64(),
            Self::Single => f64::from(value as f32),
            Self::Double => value,
        };
        rounded.copysign(value)
    }
}

/// A float, rounded to its type.
#[derive(Clone, Copy, Debug)]
pub struct Float {
    value: f64,
    precision: Precision,
}

impl Float {
    pub fn new(value: f64, precision: Precision) -> Self {
        Self { value: precision.round(value), precision }
    }

    pub fn value(self) -> f64 {
        self.value
    }

    pub fn binary32_bits(self) -> u32 {
        (self.value as f32).to_bits()
    }

    fn is_nearest_to(self, value: f64) -> bool {
        let rounded = self.precision.round(value);
        rounded.to_bits() == self.value.to_bits() || rounded.is_nan() && self.value.is_nan()
    }
}

impl fmt::Display for Float {
    /// Six decimals, and more until the text reads back as the same value.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.value.is_finite() {
            let sign = if self.value.is_sign_negative() { "-" } else { "" };
            return write!(f, "{sign}{}", if self.value.is_nan() { "nan" } else { "inf" });
        }
        // This ends: every finite float has a finite decimal expansion.
        let mut decimals = 6;
        loop {
            let text = format!("{:.decimals$}", self.value);
            if text.parse().is_ok_and(|value| self.is_nearest_to(value)) {
                return f.write_str(&text);
            }
            decimals += 1;
        }
    }
}
