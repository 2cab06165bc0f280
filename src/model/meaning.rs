//! What each operation means. The proof's tests of rewrites and both runs share this one copy.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;

use super::word::{Scalar, Word};

/// Declares each meaning with its name and the number of sources that it needs.
macro_rules! meanings {
    ($($(#[$doc:meta])* $variant:ident $name:literal $sources:literal,)*) => {
        /// Named as Neura's opcodes are.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Meaning { $($(#[$doc])* $variant,)* }

        impl Meaning {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// How many sources it needs. A `PHI`, an address and a fused operation may have more.
            pub fn arity(self) -> usize {
                match self { $(Self::$variant => $sources,)* }
            }
        }
    };
}

meanings! {
    Copy "COPY" 1, Constant "CONSTANT" 1,
    Add "ADD" 2, Sub "SUB" 2, Mul "MUL" 2, MulAdd "MUL_ADD" 3,
    Div "DIV" 2, Rem "REM" 2, Udiv "UDIV" 2, Urem "UREM" 2,
    Shl "SHL" 2, Lrs "LRS" 2, Ars "ARS" 2,
    And "AND" 2, Or "OR" 2, Xor "XOR" 2,
    /// Whether the source is zero.
    Not "NOT" 1,
    /// Source 1 if source 0 is 1, and otherwise source 2.
    Sel "SEL" 3,
    IcmpEq "ICMP_EQ" 2, IcmpNe "ICMP_NE" 2,
    IcmpSlt "ICMP_SLT" 2, IcmpSle "ICMP_SLE" 2, IcmpSgt "ICMP_SGT" 2, IcmpSge "ICMP_SGE" 2,
    IcmpUlt "ICMP_ULT" 2, IcmpUle "ICMP_ULE" 2, IcmpUgt "ICMP_UGT" 2, IcmpUge "ICMP_UGE" 2,
    FcmpOeq "FCMP_OEQ" 2, FcmpOne "FCMP_ONE" 2, FcmpOrd "FCMP_ORD" 2,
    FcmpOlt "FCMP_OLT" 2, FcmpOle "FCMP_OLE" 2, FcmpOgt "FCMP_OGT" 2, FcmpOge "FCMP_OGE" 2,
    FcmpUeq "FCMP_UEQ" 2, FcmpUne "FCMP_UNE" 2, FcmpUno "FCMP_UNO" 2,
    FcmpUlt "FCMP_ULT" 2, FcmpUle "FCMP_ULE" 2, FcmpUgt "FCMP_UGT" 2, FcmpUge "FCMP_UGE" 2,
    FcmpFalse "FCMP__FALSE" 2, FcmpTrue "FCMP__TRUE" 2,
    Fadd "FADD" 2, Fsub "FSUB" 2, Fmul "FMUL" 2, Fdiv "FDIV" 2, Fneg "FNEG" 1,
    /// Passes over a NaN, as `FMIN` does.
    Fmax "FMAX" 2, Fmin "FMIN" 2,
    /// Gives NaN if either source is, as `FMINIMUM` does.
    Fmaximum "FMAXIMUM" 2, Fminimum "FMINIMUM" 2,
    /// Rounds after each of its two steps, as `FADD_FADD` does.
    FmulFadd "FMUL_FADD" 3, FaddFadd "FADD_FADD" 3,
    Sext "SEXT" 1, Zext "ZEXT" 1, Trunc "CAST_TRUNC" 1,
    /// From any float to any other.
    Extf "CAST_EXTF" 1,
    Fptosi "CAST_FPTOSI" 1, Fptoui "CAST_FPTOUI" 1, Sitofp "CAST_SITOFP" 1, Uitofp "CAST_UITOFP" 1,
    Phi "PHI" 2,
    /// A `PHI` whose first firing takes source 0, and does not read source 1.
    PhiStart "PHI_START" 2,
    GrantOnce "GRANT_ONCE" 1, GrantAlways "GRANT_ALWAYS" 1, GrantPredicate "GRANT_PREDICATE" 2,
    /// Whether the source is valid.
    ExtractPredicate "EXTRACT_PREDICATE" 1,
    /// One loop of a nest, from its lower bound, its upper bound and its step. Only the whole nest
    /// tells its value.
    Counter "COUNTER" 3,
    /// The sum of its sources. An operation's signature adds the strides.
    Gep "GEP" 2,
    Load "LOAD" 1, LoadIndexed "LOAD_INDEXED" 1,
    /// Takes the value, then the address.
    Store "STORE" 2, StoreIndexed "STORE_INDEXED" 2,
    ReturnValue "RETURN_VALUE" 1, ReturnVoid "RETURN_VOID" 1,
    /// What its signature's body does.
    Fused "FUSED_OP" 0,
}

/// Why an input has no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undefined {
    ZeroDivisor,
    TwoValidSources,
    /// Only a machine meets this: the kernel's conditions are one bit wide.
    WideCondition,
    MissingSource,
    OutsideMemory(i64),
}

impl Meaning {
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "CAST_EXTUI" => Some(Self::Zext),
            "CAST_EXTSI" | "CAST_INDEX_TO_INT" | "CAST_INT_TO_INDEX" => Some(Self::Sext),
            "CAST_TRUNCI" => Some(Self::Trunc),
            "CAST_TRUNCF" => Some(Self::Extf),
            _ if is_integer_cast(name) => Some(Self::Sext),
            _ => Self::ALL.iter().copied().find(|meaning| meaning.name() == name),
        }
    }

    pub fn is_comparison(self) -> bool {
        (Self::IcmpEq..=Self::FcmpTrue).contains(&self)
    }

    pub fn reads_floats(self) -> bool {
        (Self::FcmpOeq..=Self::FaddFadd).contains(&self)
            || matches!(self, Self::Extf | Self::Fptosi | Self::Fptoui)
    }

    pub fn gives_float(self) -> bool {
        (Self::Fadd..=Self::FaddFadd).contains(&self)
            || matches!(self, Self::Extf | Self::Sitofp | Self::Uitofp)
    }

    pub fn is_cast(self) -> bool {
        (Self::Sext..=Self::Uitofp).contains(&self)
    }

    pub fn is_division(self) -> bool {
        (Self::Div..=Self::Urem).contains(&self)
    }

    pub fn is_load(self) -> bool {
        matches!(self, Self::Load | Self::LoadIndexed)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::StoreIndexed)
    }

    pub fn is_return(self) -> bool {
        matches!(self, Self::ReturnValue | Self::ReturnVoid)
    }

    /// The result, from sources whose bits above their width may be anything.
    ///
    /// `operand` is the type of source 0. What needs memory or a body gives source 0, as a return
    /// does: [`Signature::evaluate`](super::signature::Signature::evaluate) carries those out.
    #[inline]
    pub fn evaluate(
        self,
        operand: Scalar,
        result: Scalar,
        sources: &[Word],
        is_first: bool,
    ) -> Result<Word, Undefined> {
        if sources.len() < self.arity().max(1) || self == Self::Counter {
            return Err(Undefined::MissingSource);
        }
        let first = sources[0];
        let all_valid = sources.iter().all(|source| source.is_valid);
        let (bits, is_valid) = match self {
            Self::PhiStart if is_first => (first.bits, first.is_valid),
            Self::Phi | Self::PhiStart => {
                let mut valid = sources.iter().filter(|source| source.is_valid);
                match (valid.next(), valid.next()) {
                    (Some(_), Some(_)) => return Err(Undefined::TwoValidSources),
                    (Some(only), None) => (only.bits, true),
                    _ => (if self == Self::Phi { 0 } else { sources[1].bits }, false),
                }
            }
            Self::GrantOnce => (first.bits, first.is_valid && is_first),
            Self::GrantAlways => (first.bits, true),
            Self::GrantPredicate => (first.bits, all_valid && sources[1].bits != 0),
            Self::ExtractPredicate => (first.is_valid.into(), true),
            _ if self.is_division() && operand.unsigned(sources[1].bits) == 0 => {
                return if all_valid { Err(Undefined::ZeroDivisor) } else { Ok(Word::ABSENT) };
            }
            _ if self.reads_floats() => (self.of_floats(operand, result, sources), all_valid),
            _ => (self.of_integers(operand, result, sources), all_valid),
        };
        Ok(Word { bits: result.unsigned(bits), is_valid })
    }

    #[inline]
    fn of_integers(self, operand: Scalar, result: Scalar, sources: &[Word]) -> u64 {
        let unsigned = |position: usize| operand.unsigned(sources[position].bits);
        let signed = |position: usize| operand.signed(sources[position].bits);
        let count = || u32::try_from(unsigned(1)).unwrap_or(u32::MAX);
        let first = unsigned(0);
        match self {
            Self::Add => first.wrapping_add(unsigned(1)),
            Self::Gep => sources.iter().fold(0, |sum, source| source.bits.wrapping_add(sum)),
            Self::Sub => first.wrapping_sub(unsigned(1)),
            Self::Mul => first.wrapping_mul(unsigned(1)),
            Self::MulAdd => first.wrapping_mul(unsigned(1)).wrapping_add(unsigned(2)),
            Self::Div => signed(0).wrapping_div(signed(1)) as u64,
            Self::Rem => signed(0).wrapping_rem(signed(1)) as u64,
            Self::Udiv => first / unsigned(1),
            Self::Urem => first % unsigned(1),
            Self::Shl => first.unbounded_shl(count()),
            Self::Lrs => first.unbounded_shr(count()),
            Self::Ars => signed(0).unbounded_shr(count()) as u64,
            Self::And => first & unsigned(1),
            Self::Or => first | unsigned(1),
            Self::Xor => first ^ unsigned(1),
            Self::Not => (first == 0).into(),
            Self::Sel => sources[if first == 1 { 1 } else { 2 }].bits,
            Self::IcmpEq => (first == unsigned(1)).into(),
            Self::IcmpNe => (first != unsigned(1)).into(),
            Self::IcmpSlt => (signed(0) < signed(1)).into(),
            Self::IcmpSle => (signed(0) <= signed(1)).into(),
            Self::IcmpSgt => (signed(0) > signed(1)).into(),
            Self::IcmpSge => (signed(0) >= signed(1)).into(),
            Self::IcmpUlt => (first < unsigned(1)).into(),
            Self::IcmpUle => (first <= unsigned(1)).into(),
            Self::IcmpUgt => (first > unsigned(1)).into(),
            Self::IcmpUge => (first >= unsigned(1)).into(),
            Self::Sext => signed(0) as u64,
            Self::Sitofp => result.wrap(signed(0).into()),
            Self::Uitofp => result.wrap(first.into()),
            _ => first,
        }
    }

    /// An f64 has more than twice the digits of each narrower float, so rounding twice is exact.
    fn of_floats(self, operand: Scalar, result: Scalar, sources: &[Word]) -> u64 {
        let value = |position: usize| operand.to_f64(sources[position].bits);
        let rounded = |value: f64| result.to_f64(result.round(value));
        let first = value(0);
        if self.is_comparison() {
            return self.accepts(first.partial_cmp(&value(1))).into();
        }
        result.round(match self {
            Self::Fneg => return sources[0].bits ^ 1 << (operand.width() - 1),
            Self::Fadd => first + value(1),
            Self::Fsub => first - value(1),
            Self::Fmul => first * value(1),
            Self::Fdiv => first / value(1),
            Self::FmulFadd => rounded(first * value(1)) + value(2),
            Self::FaddFadd => rounded(first + value(1)) + value(2),
            Self::Fmax | Self::Fmin | Self::Fmaximum | Self::Fminimum => {
                self.extreme(first, value(1))
            }
            _ => first,
        })
    }

    /// `None` is the order of a NaN.
    fn accepts(self, order: Option<Ordering>) -> bool {
        let Some(order) = order else {
            return (Self::FcmpUeq..=Self::FcmpUge).contains(&self) || self == Self::FcmpTrue;
        };
        match self {
            Self::FcmpOeq | Self::FcmpUeq => order == Equal,
            Self::FcmpOne | Self::FcmpUne => order != Equal,
            Self::FcmpOlt | Self::FcmpUlt => order == Less,
            Self::FcmpOle | Self::FcmpUle => order != Greater,
            Self::FcmpOgt | Self::FcmpUgt => order == Greater,
            Self::FcmpOge | Self::FcmpUge => order != Less,
            _ => matches!(self, Self::FcmpOrd | Self::FcmpTrue),
        }
    }

    fn extreme(self, first: f64, second: f64) -> f64 {
        let wants_nan = matches!(self, Self::Fmaximum | Self::Fminimum);
        let wants_greater = matches!(self, Self::Fmax | Self::Fmaximum);
        let takes_first = if first.is_nan() || second.is_nan() {
            first.is_nan() == wants_nan
        } else {
            first.total_cmp(&second).is_gt() == wants_greater
        };
        if takes_first { first } else { second }
    }
}

/// `CAST_I64_TO_I32` or `CAST_INDEX_CAST`. Its types tell whether it extends or truncates.
fn is_integer_cast(name: &str) -> bool {
    let widths = name.strip_prefix("CAST_I").and_then(|rest| rest.split_once("_TO_I"));
    name == "CAST_INDEX_CAST"
        || widths.is_some_and(|(from, to)| from.parse::<u8>().and(to.parse::<u8>()).is_ok())
}

impl fmt::Display for Meaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Undefined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroDivisor => f.write_str("divides by zero"),
            Self::TwoValidSources => f.write_str("has two valid sources"),
            Self::WideCondition => f.write_str("has a condition that is neither 0 nor 1"),
            Self::MissingSource => f.write_str("lacks a source"),
            Self::OutsideMemory(address) => {
                write!(f, "touches word {address}, outside every array")
            }
        }
    }
}

#[cfg(test)]
mod tests;
