//! Which literals of a program stand for a literal of the kernel.

use std::mem::discriminant;

use crate::model::bindings::Bindings;
use crate::model::literal::Literal;
use crate::model::machine::Machine;

#[derive(Clone, Copy)]
pub struct Encoding<'a> {
    pub machine: &'a Machine,
    pub bindings: &'a Bindings,
}

impl Encoding<'_> {
    /// A name's value, or a float's bits on a machine that reads those.
    pub fn rewritten(self, literal: &Literal) -> Option<Literal> {
        let bound = self.bindings.value_of(literal).cloned();
        match bound.as_ref().unwrap_or(literal) {
            Literal::Float(float) if self.machine.reads_float_bits => {
                Some(i64::from(float.binary32_bits()).into())
            }
            _ => bound,
        }
    }

    /// A program may keep the kernel's literal, or hold what it is rewritten to.
    pub fn denotes(self, written: &Literal, literal: &Literal) -> bool {
        let rewritten = self.rewritten(literal);
        let expected = rewritten.as_ref().unwrap_or(literal);
        let is_word = self.machine.is_target || matches!(literal, Literal::Float(_));
        let word = |literal: &Literal| literal.as_integer().map(|value| value as u32);
        expected.is_denoted_by(written)
            || is_word && word(expected).is_some_and(|bits| word(written) == Some(bits))
            || discriminant(literal) == discriminant(written) && literal.is_denoted_by(written)
    }
}
