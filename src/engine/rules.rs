//! The rules of one run, in layers: the built-in ones, a target's, and a user's.

use std::sync::Arc;

use super::facts::{analysis, instructions};
use super::machine;
use super::row::{Row, rows};
use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::source::Source;
use crate::datalog::language::{Clause, Premise, RelationId, RuleSet};
use crate::datalog::{Database, Tally, Texts};
use crate::model::machine::Machine;

/// The rule files that are part of the binary: each one's name and text, and snapshots of them.
pub mod embedded {
    include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
}

#[derive(Clone)]
pub struct Rules {
    pub set: Arc<RuleSet>,
    pub machine: Arc<Machine>,
    /// The codes of the declared limits.
    pub limits: Vec<String>,
    pub max_rows: usize,
    /// The relations of `rules/route/` are the first so many.
    pub(super) route_relations: usize,
    /// A rule beyond that folder derives one of those, so the compiled engine cannot route.
    pub(super) reroutes: bool,

    /// Set where the firings of the rules are counted.
    pub(super) tally: Option<Arc<Tally>>,
}

fn sources(files: &[(&str, &'static str)]) -> Vec<Arc<Source>> {
    files.iter().map(|&(name, text)| Source::embedded(name, text)).collect()
}

/// The files of a built-in target.
pub fn built_in_target(name: &str) -> Option<Vec<Arc<Source>>> {
    let mut targets = embedded::TARGETS.iter();
    targets.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, files)| sources(files))
}

/// The snapshot of the built-in target that has just these files.
fn snapshot_of(target: &[Arc<Source>]) -> Option<&'static [u8]> {
    let given = target.iter().map(|file| (file.name.as_str(), &*file.text));
    let mut targets = embedded::TARGETS.iter();
    let found = targets.position(|(_, files)| given.clone().eq(files.iter().copied()));
    found.map(|number| embedded::WITH_TARGET[number])
}

fn restored(snapshot: &'static [u8]) -> RuleSet {
    let targets = embedded::TARGETS.iter().map(|&(_, files)| files);
    let folders = [embedded::ROUTE, embedded::SHARED, embedded::ANALYSIS].into_iter();
    let files = folders.chain(targets).flatten();
    RuleSet::from_snapshot(snapshot, |name| {
        files.clone().find(|(known, _)| *known == name).expect("the build embeds every file").1
    })
}

impl Rules {
    /// With no target and no rule file.
    pub fn built_in(max_rows: usize) -> Self {
        Self::load(None, &[], max_rows).expect("the build has checked the built-in rules")
    }

    /// `rules/analysis/` is loaded only if some file is the user's, and so may use it.
    pub fn load(
        target: Option<&[Arc<Source>]>,
        user_files: &[Arc<Source>],
        max_rows: usize,
    ) -> Result<Self, Error> {
        let whole = target.map_or(Some(embedded::PLAIN), snapshot_of);
        let set = match (whole.filter(|_| user_files.is_empty()), target) {
            (Some(snapshot), _) => restored(snapshot),
            (None, Some(files)) => restored(embedded::WITH_ANALYSIS).with(files)?,
            (None, None) => restored(embedded::WITH_ANALYSIS),
        };
        Self::of(set.with(user_files)?, embedded::ROUTE_RELATIONS, target.is_some(), max_rows)
    }

    /// These rules, and more files in their last layer.
    pub fn amended(&self, files: &[Arc<Source>]) -> Result<Self, Error> {
        self.with_set(RuleSet::clone(&self.set).amended(files)?)
    }

    /// These rules, with those of `rules/analysis/` among them.
    pub fn with_analysis(self) -> Result<Self, Error> {
        if self.has_analysis() {
            return Ok(self);
        }
        self.with_set(RuleSet::clone(&self.set).with_built_in(&sources(embedded::ANALYSIS))?)
    }

    pub(super) fn has_analysis(&self) -> bool {
        has_analysis(&self.set)
    }

    /// `set` has all of these rules, under the same numbers.
    fn with_set(&self, set: RuleSet) -> Result<Self, Error> {
        let rules = Self::of(set, self.route_relations, self.machine.is_target, self.max_rows)?;
        Ok(Self { tally: self.tally.clone(), ..rules })
    }

    pub(super) fn of(
        set: RuleSet,
        route_relations: usize,
        is_target: bool,
        max_rows: usize,
    ) -> Result<Self, Error> {
        let set = Arc::new(set);
        refuse_routing_from_the_program(&set, route_relations)?;
        refuse_edits_from_the_run(&set)?;
        let mut database = Database::new(
            Arc::clone(&set),
            Texts::with_hasher(Default::default()),
            Default::default(),
            usize::MAX,
        );
        let machine = machine::stated(&mut database, is_target)?;
        let mut limits = Vec::new();
        for row in Row::<rows::Limit>::stated(&mut database)? {
            if !matches!(&*row.severity, "error" | "warning") {
                return Err(row.reason.refused("a severity is \"error\" or \"warning\"").into());
            }
            limits.push(row.code.clone());
        }
        let mut added = set.clauses.iter().filter(|clause| clause.layer > 0);
        Ok(Self {
            reroutes: added.any(|clause| clause.head.relation < route_relations),
            machine: Arc::new(machine),
            limits,
            tally: None,
            max_rows,
            route_relations,
            set,
        })
    }

    /// Whether there is a target or a rule file. Otherwise no rule asks for a repair, so a sound
    /// mapping needs only the routing rules.
    pub fn is_custom(&self) -> bool {
        self.machine.is_target || self.set.clauses.iter().any(|clause| clause.layer > 0)
    }

    /// Whether one of `wanted` depends on the facts of a run.
    pub fn need_a_run(&self, wanted: &[RelationId]) -> bool {
        fact_of_a_run(&self.set, wanted).is_some()
    }

    pub fn users_clauses(&self) -> impl Iterator<Item = &Clause> {
        self.set.clauses.iter().filter(|clause| is_users(clause))
    }

    /// The relations that are loaded from a program.
    pub fn program_facts(&self) -> Vec<RelationId> {
        program_facts(&self.set)
    }
}

/// Whether it is from a rule file, or from a target that is not built in.
pub(super) fn is_users(clause: &Clause) -> bool {
    let mut built_in = embedded::TARGETS.iter().flat_map(|(_, files)| *files);
    clause.layer > 0 && built_in.all(|(name, _)| *name != clause.body.source.name)
}

fn program_facts(set: &RuleSet) -> Vec<RelationId> {
    let optional = analysis::program_loaders().into_iter().filter(|_| has_analysis(set));
    let loaders = instructions::loaders().into_iter().chain(optional);
    loaders.map(|(name, _)| set.built_in_id(name)).collect()
}

fn has_analysis(set: &RuleSet) -> bool {
    set.has_built_in(analysis::LOADERS[0].0)
}

fn fact_of_a_run(set: &RuleSet, wanted: &[RelationId]) -> Option<&'static str> {
    let needed = has_analysis(set).then(|| set.dependencies(wanted))?;
    analysis::OF_A_RUN.into_iter().find(|name| needed[set.built_in_id(name)])
}

/// The back end would see no rows, because only its finished program is run.
fn refuse_edits_from_the_run(set: &RuleSet) -> Result<(), Diagnostic> {
    for Clause { head, body, .. } in set.clauses.iter().filter(|clause| is_users(clause)) {
        let edit = &set.relations[head.relation];
        if edit.source.name.starts_with("rules/backend/")
            && let Some(fact) = fact_of_a_run(set, &Vec::from_iter(body.relations()))
        {
            let message =
                format!("`{}` cannot depend on `{fact}`, which is about a run", edit.name);
            let help =
                "only the finished program is run; derive a `metric`, a `warning` or an `error`";
            return Err(Diagnostic::error(message).at(&body.source, head.span).help(help));
        }
    }
    Ok(())
}

fn refuse_routing_from_the_program(
    set: &RuleSet,
    route_relations: usize,
) -> Result<(), Diagnostic> {
    let facts = program_facts(set);
    let routing = set
        .clauses
        .iter()
        .filter(|clause| clause.layer > 0 && clause.head.relation < route_relations);
    for clause in routing {
        for atom in clause.body.premises.iter().filter_map(Premise::atom) {
            let needed =
                set.dependencies_until(&[atom.relation], |relation| relation < route_relations);
            if let Some(&fact) = facts.iter().find(|&&fact| needed[fact]) {
                let [head, fact] =
                    [clause.head.relation, fact].map(|relation| &set.relations[relation].name);
                return Err(Diagnostic::error(format!("`{head}` cannot depend on `{fact}`, which is about the finished program"))
                    .at(&clause.body.source, atom.span)
                    .help("the program is made from routing's rows; to change an instruction, derive an edit such as `staged`"));
            }
        }
    }
    Ok(())
}
