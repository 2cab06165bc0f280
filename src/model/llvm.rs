//! The function that Neura read, as blocks of LLVM instructions, and what each of those computes.
//!
//! These semantics are written apart from [`Meaning`](super::meaning::Meaning) on purpose: running
//! the source is the check on those.

use std::cmp::Ordering;
use std::sync::Arc;

use super::word::Scalar;
use crate::base::source::{Source, Span};

/// The number of an SSA value.
pub type Register = usize;

pub struct Function {
    pub text: Arc<Source>,
    /// The first is the entry, whose parameters are the function's arguments.
    pub blocks: Vec<Block>,
    pub argument_types: Vec<Scalar>,
    pub registers: usize,
    pub pointer_bytes: usize,
}

#[derive(Default)]
pub struct Block {
    pub parameters: Vec<Register>,
    /// The last is a branch or a return.
    pub instructions: Vec<Instruction>,
}

pub struct Instruction {
    pub kind: Kind,
    /// As many as its kind reads.
    pub operands: Vec<Register>,
    pub result: Register,
    pub span: Span,
}

pub enum Kind {
    Constant(u64),
    /// Of a global such as `@table`, or of a local array.
    AddressOf(String),
    Pure {
        compute: Compute,
        operand: Scalar,
        result: Scalar,
    },
    Select,
    /// Adds `offset` bytes to operand 0, and each further operand times its stride in bytes.
    Gep {
        offset: i64,
        strides: Vec<(Scalar, i64)>,
    },
    Load(Scalar),
    Store(Scalar),
    /// Takes the case that equals operand 0, or else the default.
    Branch {
        cases: Vec<(u64, Edge)>,
        default: Edge,
    },
    Return(Option<Scalar>),
}

pub struct Edge {
    pub block: usize,
    pub arguments: Vec<Register>,
}

/// What a pure instruction reads. Missing operands are 0.
#[derive(Clone, Copy)]
pub struct Operands {
    pub bits: [u64; 3],
    pub operand: Scalar,
    pub result: Scalar,
}

/// `None` is undefined behaviour. Overflow wraps, as it does in compiled C.
pub type Compute = fn(Operands) -> Option<u64>;

impl Operands {
    fn signed(self, position: usize) -> i64 {
        self.operand.signed(self.bits[position])
    }

    fn float(self, position: usize) -> f64 {
        self.operand.to_f64(self.bits[position])
    }

    fn rounded(self, value: f64) -> Option<u64> {
        Some(self.result.round(value))
    }

    fn signed_order(self) -> Ordering {
        self.signed(0).cmp(&self.signed(1))
    }

    fn unsigned_order(self) -> Ordering {
        self.bits[0].cmp(&self.bits[1])
    }

    /// `unordered` is the answer for a NaN.
    fn floats(self, holds: fn(Ordering) -> bool, unordered: bool) -> Option<u64> {
        Some(self.float(0).partial_cmp(&self.float(1)).map_or(unordered, holds).into())
    }

    fn shift(self) -> u32 {
        self.bits[1].min(64) as u32
    }

    fn quotient(self) -> Option<i64> {
        let quotient = self.signed(0).checked_div(self.signed(1))?;
        (self.operand.signed(quotient as u64) == quotient).then_some(quotient)
    }

    /// The float that is on `side` of the other. `-0.0` is below `0.0`.
    fn extreme(self, side: Ordering, keeps_nan: bool) -> Option<u64> {
        let takes_first = match (self.float(0), self.float(1)) {
            (first, _) if first.is_nan() => keeps_nan,
            (_, second) if second.is_nan() => !keeps_nan,
            (first, second) => first.total_cmp(&second) == side,
        };
        Some(self.bits[usize::from(!takes_first)])
    }
}

/// By an instruction's name without `llvm.`. A comparison's is followed by its predicate.
pub fn computation(name: &str) -> Option<Compute> {
    Some(match name {
        "add" => |x| Some(x.bits[0].wrapping_add(x.bits[1])),
        "sub" => |x| Some(x.bits[0].wrapping_sub(x.bits[1])),
        "mul" => |x| Some(x.bits[0].wrapping_mul(x.bits[1])),
        "sdiv" => |x| Some(x.quotient()? as u64),
        "srem" => |x| Some((x.signed(0) - x.quotient()? * x.signed(1)) as u64),
        "udiv" => |x| x.bits[0].checked_div(x.bits[1]),
        "urem" => |x| x.bits[0].checked_rem(x.bits[1]),
        "shl" => |x| Some(x.bits[0].unbounded_shl(x.shift())),
        "lshr" => |x| Some(x.bits[0].unbounded_shr(x.shift())),
        "ashr" => |x| Some(x.signed(0).unbounded_shr(x.shift()) as u64),
        "and" => |x| Some(x.bits[0] & x.bits[1]),
        "or" => |x| Some(x.bits[0] | x.bits[1]),
        "xor" => |x| Some(x.bits[0] ^ x.bits[1]),
        "intr.smax" => |x| Some(x.signed(0).max(x.signed(1)) as u64),
        "intr.smin" => |x| Some(x.signed(0).min(x.signed(1)) as u64),
        "intr.umax" => |x| Some(x.bits[0].max(x.bits[1])),
        "intr.umin" => |x| Some(x.bits[0].min(x.bits[1])),

        "icmp eq" => |x| Some(x.unsigned_order().is_eq().into()),
        "icmp ne" => |x| Some(x.unsigned_order().is_ne().into()),
        "icmp ult" => |x| Some(x.unsigned_order().is_lt().into()),
        "icmp ule" => |x| Some(x.unsigned_order().is_le().into()),
        "icmp ugt" => |x| Some(x.unsigned_order().is_gt().into()),
        "icmp uge" => |x| Some(x.unsigned_order().is_ge().into()),
        "icmp slt" => |x| Some(x.signed_order().is_lt().into()),
        "icmp sle" => |x| Some(x.signed_order().is_le().into()),
        "icmp sgt" => |x| Some(x.signed_order().is_gt().into()),
        "icmp sge" => |x| Some(x.signed_order().is_ge().into()),

        "fadd" => |x| x.rounded(x.float(0) + x.float(1)),
        "fsub" => |x| x.rounded(x.float(0) - x.float(1)),
        "fmul" => |x| x.rounded(x.float(0) * x.float(1)),
        "fdiv" => |x| x.rounded(x.float(0) / x.float(1)),
        "fneg" => |x| x.rounded(-x.float(0)),
        "intr.fabs" => |x| x.rounded(x.float(0).abs()),
        // LLVM lets it round once or twice, and Neura rounds twice.
        "intr.fmuladd" => {
            |x| x.rounded(x.result.to_f64(x.rounded(x.float(0) * x.float(1))?) + x.float(2))
        }
        "intr.maxnum" => |x| x.extreme(Ordering::Greater, false),
        "intr.minnum" => |x| x.extreme(Ordering::Less, false),
        "intr.maximum" => |x| x.extreme(Ordering::Greater, true),
        "intr.minimum" => |x| x.extreme(Ordering::Less, true),

        "fcmp oeq" => |x| x.floats(Ordering::is_eq, false),
        "fcmp one" => |x| x.floats(Ordering::is_ne, false),
        "fcmp olt" => |x| x.floats(Ordering::is_lt, false),
        "fcmp ole" => |x| x.floats(Ordering::is_le, false),
        "fcmp ogt" => |x| x.floats(Ordering::is_gt, false),
        "fcmp oge" => |x| x.floats(Ordering::is_ge, false),
        "fcmp ord" => |x| x.floats(|_| true, false),
        "fcmp ueq" => |x| x.floats(Ordering::is_eq, true),
        "fcmp une" => |x| x.floats(Ordering::is_ne, true),
        "fcmp ult" => |x| x.floats(Ordering::is_lt, true),
        "fcmp ule" => |x| x.floats(Ordering::is_le, true),
        "fcmp ugt" => |x| x.floats(Ordering::is_gt, true),
        "fcmp uge" => |x| x.floats(Ordering::is_ge, true),
        "fcmp uno" => |x| x.floats(|_| false, true),

        "zext" | "trunc" | "bitcast" | "freeze" => |x| Some(x.bits[0]),
        "sext" => |x| Some(x.signed(0) as u64),
        "fpext" | "fptrunc" | "fptosi" | "fptoui" => |x| x.rounded(x.float(0)),
        "sitofp" => |x| Some(x.result.wrap(x.signed(0).into())),
        "uitofp" => |x| Some(x.result.wrap(x.bits[0].into())),
        _ => return None,
    })
}
