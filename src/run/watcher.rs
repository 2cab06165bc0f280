//! How a run shows its firings and its progress to whoever asks.

use std::ops::ControlFlow::{self, Continue};

use super::memory::{Actor, Touch};
use super::step::Step;
use super::values::Typed;
use crate::base::grid::Cycle;

/// The cycles between two looks at the progress.
pub const STRETCH: Cycle = 1 << 12;

pub struct Firing<'a> {
    pub cycle: Cycle,
    /// The instruction's position in the program, and how often it has fired before.
    pub actor: Actor,
    pub step: &'a Step<'a>,
    pub sources: &'a [Typed],
    pub results: &'a [Typed],
    pub touches: &'a [Touch],
}

pub trait Watcher {
    /// Whether it wants to see the firings, which slows the run.
    fn is_watching(&self) -> bool {
        false
    }

    /// `fired` is how often each instruction has fired. A break ends the run.
    fn fired(&mut self, _firing: &Firing, _fired: &[u64]) -> ControlFlow<()> {
        Continue(())
    }

    /// Told now and then how many cycles have passed.
    fn progressed(&mut self, _cycles: Cycle) {}
}

pub struct Unwatched;

impl Watcher for Unwatched {}
