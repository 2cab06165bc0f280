//! Tests an instruction that is not just its operation against what the operation means.
//!
//! A *helper* is an instruction that is neither an operation nor a move. Walking back through
//! moves and helpers gives the operation an expression over its own operands, which is then
//! evaluated beside it, with the machine's meaning of each opcode.

mod action;
mod expression;
mod samples;
mod trial;
mod validity;

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

pub use action::meaning_of;
pub use expression::{Obstacle, is_helper, staged_literal};

use super::encoding::Spelling;
use super::{CheckInput, Proof};
use crate::model::kernel::Operation;
use expression::Builder;
use validity::Validity;

pub enum Failure {
    Obstacle(Obstacle),
    /// The values that tell, in words.
    Differs(String),
}

pub struct Rewrites<'a> {
    proof: &'a Proof<'a>,
    subject: &'a CheckInput<'a>,
    spelling: Spelling<'a>,
    describe: &'a dyn Fn(),
    validity: OnceCell<Validity>,
    /// The expressions that have passed, in print. Unrolled loops have many that are alike.
    passed: FxHashSet<String>,
}

impl<'a> Rewrites<'a> {
    pub fn new(
        proof: &'a Proof<'a>,
        subject: &'a CheckInput<'a>,
        spelling: Spelling<'a>,
        describe: &'a dyn Fn(),
    ) -> Self {
        let (validity, passed) = Default::default();
        Self { proof, subject, spelling, describe, validity, passed }
    }

    /// `index` is the instruction that writes the result of `op`.
    pub fn test(&mut self, index: usize, op: &'a Operation) -> Result<(), Failure> {
        let validity = self.validity.get_or_init(|| {
            (self.describe)();
            Validity::of(self.subject)
        });
        let (expression, names) = Builder::new(self.proof, self.subject, self.spelling, op)
            .and_then(|builder| builder.build(index, validity))
            .map_err(Failure::Obstacle)?;
        let key = format!("{expression:?}");
        if !self.passed.contains(&key) {
            if let Some(difference) = trial::first_difference(&expression) {
                return Err(Failure::Differs(difference.in_words(&expression, &names, self.proof)));
            }
            self.passed.insert(key);
        }
        Ok(())
    }
}
