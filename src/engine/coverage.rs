//! How often each rule has fired, over every unit of a run.

use super::rules::{Rules, embedded};
use crate::datalog::language::Clause;

#[derive(Clone, Copy, PartialEq)]
pub enum Layer {
    BuiltIn,
    Target,
    User,
}

pub struct RuleCount<'a> {
    pub layer: Layer,
    pub file: &'a str,
    pub line: usize,
    /// The relation that it derives. A rule with two heads counts as two.
    pub head: &'a str,
    /// How often its body has held, whether or not the row was new.
    pub firings: u64,
    /// It is one of `rules/analysis/` that no rule file needs, so only a question can make it fire.
    pub awaits_question: bool,
}

impl Rules {
    /// From now on, every session of these rules or of a clone adds to one tally.
    pub fn count_firings(&mut self) {
        self.tally.get_or_insert_default();
    }

    pub fn counts_firings(&self) -> bool {
        self.tally.is_some()
    }

    /// Every rule in the order of loading. Plain facts are left out, and so are the rules that derive
    /// stated ones, which run before any counting.
    pub fn coverage(&self) -> Vec<RuleCount<'_>> {
        let Self { set, tally, machine, .. } = self;
        let added = set.clauses.iter().filter(|clause| clause.layer > 0);
        let needed = set.dependencies(&Vec::from_iter(added.map(|clause| clause.head.relation)));
        let is_optional = |clause: &Clause| {
            !needed[clause.head.relation]
                && embedded::ANALYSIS.iter().any(|(name, _)| *name == clause.body.source.name)
        };
        let counts = set.clauses.iter().enumerate().filter_map(|(number, clause)| {
            let Clause { head, body, layer, .. } = clause;
            let firings = tally.as_ref().map_or(0, |tally| tally.of(number));
            (!body.premises.is_empty() && !set.relations[head.relation].is_stated).then(|| {
                RuleCount {
                    layer: match layer {
                        0 => Layer::BuiltIn,
                        1 if machine.is_target => Layer::Target,
                        _ => Layer::User,
                    },
                    file: &body.source.name,
                    line: body.source.line_number(body.span.start()),
                    head: &set.relations[head.relation].name,
                    firings,
                    awaits_question: is_optional(clause),
                }
            })
        });
        counts.collect()
    }
}
