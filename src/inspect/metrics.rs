//! The figures by which a sweep compares programs, from the rows of `rules/analysis/`.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::datalog::language::{Clause, Constant, TermKind};
use crate::engine::{Context, Rules, Session, rows};
use crate::model::program::Program;
use crate::model::run_counts::RunCounts;
use crate::pipeline::{self, Outcome, Unit};
use crate::prove::CheckInput;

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

/// The firings of all instructions but moves, over the array's tiles times the cycles.
pub fn utilisation(unit: Unit, program: &Program, counts: &RunCounts) -> f64 {
    let instructions = program.instructions.iter().zip(&counts.firings);
    let operations = instructions.filter(|(it, _)| !program.machine.is_move(&it.opcode));
    let firings: u64 = operations.map(|(_, count)| count).sum();
    let capacity = unit.array.tiles().count() as f64 * counts.cycles as f64;
    to_four_digits(firings as f64 / capacity.max(1.0))
}

fn metric_rules(Rules { set, .. }: &Rules) -> impl Iterator<Item = &Clause> {
    let metric = set.has_built_in("metric").then(|| set.built_in_id("metric"));
    metric.into_iter().flat_map(|metric| set.deriving(metric))
}

/// The names that the rules of `metric` spell out, in their order.
pub fn stated_names(rules: &Rules) -> impl Iterator<Item = String> {
    metric_rules(rules).filter_map(|clause| match &clause.head.terms[0].kind {
        TermKind::Constant(Constant::Text(name)) => Some(name.to_string()),
        _ => None,
    })
}

/// The rows of `metric` for a finished program. A name must have one value.
pub fn derived(unit: Unit, outcome: &mut Outcome) -> Result<BTreeMap<String, i64>, Diagnostic> {
    let Outcome { kernel, program: Some(program), derived: Some(derived), counts, .. } = outcome
    else {
        return Ok(BTreeMap::new());
    };
    let session = &mut derived.session;
    if metric_rules(&session.rules).next().is_none() {
        return Ok(BTreeMap::new());
    }
    session.context.run.clone_from(counts);
    let facts = pipeline::program_facts(&CheckInput::new(kernel, unit.array, program));
    let rows = session.look_at(facts).rows::<rows::Metric>()?;
    if let Some([first, second]) = rows.array_windows().find(|[one, next]| one.name == next.name) {
        let help = "a metric has one value: add the parts up with `agg total = sum(x) in ...`";
        return Err(first.reason.contradicts(&second.reason).help(help));
    }
    if let Some(excess) = rows.get(bounds::METRICS) {
        let why = format!("that passes the limit of {} metrics", bounds::METRICS);
        return Err(excess.reason.refused(&why));
    }
    Ok(rows.iter().map(|row| (row.name.clone(), row.value)).collect())
}

fn to_four_digits(share: f64) -> f64 {
    format!("{share:.3e}").parse().unwrap_or(share)
}
