//! Runs the rules on a kernel's facts, with either engine.
//!
//! The compiled ascent program serves `generate`. The evaluator serves run-time rules and the
//! debugging commands. Both fill the same [`Relations`], so later stages cannot tell them apart.

mod assemble;
mod compiled;
mod facts;
mod faults;
mod index;
mod moves;
mod near_hash;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use lasso::Rodeo;

pub use assemble::assemble;
pub use compiled::Relations;
pub use faults::{report, stated_by_rules};

use crate::base::bounds;
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::datalog::Database;
use crate::datalog::language::RuleSet;
use crate::model::array::Array;
use crate::model::kernel::Kernel;

/// The rows of the built-in relations, and the text that they refer to.
pub struct Derived {
    pub relations: Relations,
    pub texts: Rodeo,
}

/// The built-in rules and a user's, as the evaluator runs them.
#[derive(Clone)]
pub struct Rules {
    pub set: Arc<RuleSet>,
    pub max_rows: usize,
}

impl Rules {
    pub fn load(user_files: &[Arc<Source>], max_rows: usize) -> Result<Self, Error> {
        let built_in = compiled::FILES.map(|(name, text)| Source::new(name, text));
        Ok(Self { set: Arc::new(RuleSet::built_in(&built_in)?.with(user_files)?), max_rows })
    }

    /// These rules, and more files in their last layer.
    pub fn amended(&self, files: &[Arc<Source>]) -> Result<Self, Error> {
        Ok(Self { set: Arc::new(RuleSet::clone(&self.set).amended(files)?), ..*self })
    }

    pub fn evaluate(&self, kernel: &Kernel, array: &Array) -> Result<Database, Diagnostic> {
        let facts = facts::load(kernel, array, facts::Links::All);
        let names = kernel.operations.iter().flat_map(|op| {
            op.results.iter().map(|group| (kernel.source.slice(group.name).to_owned(), op.id.0))
        });
        let rules = Arc::clone(&self.set);
        let mut database = Database::new(rules, facts.texts, names.collect(), self.max_rows);
        facts.relations.for_each_row(|relation, row| database.load(relation, row));
        database.evaluate()?;
        Ok(database)
    }
}

impl From<&Database> for Derived {
    fn from(database: &Database) -> Self {
        let mut relations = Relations::default();
        for relation in 0..database.rules.relations.len() {
            database.rows(relation).for_each(|row| relations.push_row(relation, row));
        }
        Self { relations, texts: database.texts.clone() }
    }
}

/// Without `rules`, runs the compiled program and parses no rule.
pub fn derive(
    kernel: &Kernel,
    array: &Array,
    rules: Option<&Rules>,
) -> Result<Derived, Diagnostic> {
    if let Some(rules) = rules {
        return Ok(Derived::from(&rules.evaluate(kernel, array)?));
    }
    let links = if compiled::READS_UNUSED_LINKS { facts::Links::All } else { facts::Links::Used };
    let Derived { relations, texts } = facts::load(kernel, array, links);
    match compiled::run(relations) {
        Ok(relations) => Ok(Derived { relations, texts }),
        // Only the evaluator can say which rule it was.
        Err(compiled::ArithmeticFailed) => {
            let rules = Rules::load(&[], bounds::DEFAULT_MAX_ROWS);
            derive(kernel, array, Some(&rules.expect("the build has checked these")))
        }
    }
}
