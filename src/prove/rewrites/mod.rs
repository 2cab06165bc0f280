//! Differential testing of a rewritten operation against the operation's meaning.
//!
//! A *helper* is an instruction that is neither an operation nor a move. Walking back through
//! moves and helpers gives the operation an expression over its own operands, which is then
//! evaluated beside it, with the machine's meaning of each opcode.
//!
//! Invariant: an accepted rewrite reads only the operation's operands, literals and its own steps,
//! and agrees with the operation on every sample. The first is proved; the second is only tested.

mod action;
mod expression;
mod samples;
mod trial;

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

pub use action::meaning_of;
pub use expression::{Obstacle, is_helper, staged_literal};
pub use trial::content;

use super::encoding::Encoding;
use super::{CheckInput, Proof};
use crate::analysis::dataflow::Dataflow;
use crate::analysis::validity::KnownValidities;
use crate::model::kernel::Operation;
use expression::Builder;

pub enum Failure {
    Obstacle(Obstacle),
    /// A counterexample, in words.
    Differs(String),
}

pub struct Rewrites<'a> {
    proof: &'a Proof<'a>,
    input: &'a CheckInput<'a>,
    encoding: Encoding<'a>,
    validity: OnceCell<KnownValidities>,
    /// The `Debug` text of each expression that has passed. An unrolled loop repeats many.
    passed: FxHashSet<String>,
}

impl<'a> Rewrites<'a> {
    pub fn new(proof: &'a Proof<'a>, input: &'a CheckInput<'a>, encoding: Encoding<'a>) -> Self {
        let (validity, passed) = Default::default();
        Self { proof, input, encoding, validity, passed }
    }

    /// `index` is the instruction that writes the result of `op`.
    pub fn test(&mut self, index: usize, op: &'a Operation) -> Result<(), Failure> {
        let validity =
            self.validity.get_or_init(|| KnownValidities::of(&Dataflow::of(self.input.kernel)));
        let (expression, names) = Builder::new(self.proof, self.input, self.encoding, op)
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
