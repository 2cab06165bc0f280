//! The binary operators, as both engines compute them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    /// Each with its symbol and how tightly it binds, as in Rust.
    const TABLE: [(Self, &str, u8); 18] = [
        (Self::Or, "||", 0),
        (Self::And, "&&", 1),
        (Self::Equal, "==", 2),
        (Self::NotEqual, "!=", 2),
        (Self::Less, "<", 2),
        (Self::LessOrEqual, "<=", 2),
        (Self::Greater, ">", 2),
        (Self::GreaterOrEqual, ">=", 2),
        (Self::BitOr, "|", 3),
        (Self::BitXor, "^", 4),
        (Self::BitAnd, "&", 5),
        (Self::ShiftLeft, "<<", 6),
        (Self::ShiftRight, ">>", 6),
        (Self::Add, "+", 7),
        (Self::Subtract, "-", 7),
        (Self::Multiply, "*", 8),
        (Self::Divide, "/", 8),
        (Self::Remainder, "%", 8),
    ];

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        Self::TABLE.iter().find(|row| row.1 == symbol).map(|row| row.0)
    }

    pub fn symbol(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub fn precedence(self) -> u8 {
        Self::TABLE[self as usize].2
    }

    pub fn is_arithmetic(self) -> bool {
        self.precedence() >= Self::BitOr.precedence()
    }

    /// Truth is 1 or 0. `None` on overflow or division by zero.
    #[inline]
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        let truth = match self {
            Self::BitOr => return Some(left | right),
            Self::BitXor => return Some(left ^ right),
            Self::BitAnd => return Some(left & right),
            Self::ShiftLeft => {
                let shifted = left.checked_shl(right.try_into().ok()?)?;
                return (shifted >> right == left).then_some(shifted);
            }
            Self::ShiftRight => return left.checked_shr(right.try_into().ok()?),
            Self::Add => return left.checked_add(right),
            Self::Subtract => return left.checked_sub(right),
            Self::Multiply => return left.checked_mul(right),
            Self::Divide => return left.checked_div(right),
            Self::Remainder => return left.checked_rem(right),
            Self::Or => left != 0 || right != 0,
            Self::And => left != 0 && right != 0,
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::LessOrEqual => left <= right,
            Self::Greater => left > right,
            Self::GreaterOrEqual => left >= right,
        };
        Some(truth.into())
    }
}
