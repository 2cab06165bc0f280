//! The figures by which a sweep compares programs, from the rows of `rules/analysis/`.

use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, Error};
use crate::engine::{Context, Rules, Session, rows};
use crate::model::program::Program;
use crate::pipeline::Unit;

#[derive(Clone, Copy)]
pub struct Figures {
    /// The most that one tile holds at once.
    pub registers: i64,
    /// Of the slots of all the array's links, the share in which a link takes a word.
    pub link_use: f64,
}

/// The built-in rules alone, so that no rule file changes what a figure means.
pub struct Metrics(Rules);

impl Metrics {
    pub fn new() -> Result<Self, Error> {
        // These rules make a few rows for each instruction, which needs no limit.
        Ok(Self(Rules::load(None, &[], usize::MAX)?.with_analysis()?))
    }

    pub fn measure(&self, unit: Unit, program: &Program) -> Result<Figures, Diagnostic> {
        let Unit { kernel, array, .. } = unit;
        let context = Context::new(kernel, array, Arc::clone(&program.machine), Default::default());
        let mut session = Session::new(context, &self.0, false);
        session.route(None)?;
        let view = &mut session.look_at_own(program);
        let (pressures, links) = (view.rows::<rows::Pressure>()?, view.rows::<rows::LinkUse>()?);
        let words: i64 = links.iter().map(|row| row.slots).sum();
        let mut slots = 0;
        array.for_each_link(|_| slots += program.ii);
        Ok(Figures {
            registers: pressures.iter().map(|row| row.registers).max().unwrap_or(0),
            link_use: to_four_digits(words as f64 / slots.max(1) as f64),
        })
    }
}

fn to_four_digits(share: f64) -> f64 {
    format!("{share:.3e}").parse().unwrap_or(share)
}
