//! One unit's database in the evaluator. Routing's rows stay, while programs come and go.

use std::sync::Arc;

use super::facts::instructions::{self, ProgramFacts, Role};
use super::facts::{self, Context, Loader, put};
use super::row::Row;
use super::rules::{Rules, is_users};
use super::{Derived, Relations, origin};
use crate::analysis::flow::Flow;
use crate::base::diagnostic::Diagnostic;
use crate::datalog::language::{Declaration, RelationId, Type};
use crate::datalog::term::Tree;
use crate::datalog::{Cell, Database, Depth, Provenance};
use crate::model::kernel::{Kernel, OpId};
use crate::model::program::{Instruction, Program};

pub struct Session<'a> {
    pub context: Context<'a>,
    pub rules: Rules,
    pub database: Database,
    /// Set where `why` will ask about edits, whose premises are gone by then.
    pub explains: Option<Depth>,
    /// By relation, whether its rows are those of the present kernel and program.
    is_loaded: Vec<bool>,
}

impl<'a> Session<'a> {
    /// `routed` holds all of routing's rows. Without it, the evaluator derives them.
    pub fn new(context: Context<'a>, rules: &Rules, routed: Option<&Derived>) -> Self {
        let Context { kernel, array, machine, .. } = &context;
        let groups = kernel
            .operations
            .iter()
            .flat_map(|op| op.results.iter().map(move |group| (group, op.id.0)));
        let names =
            groups.map(|(group, id)| (kernel.source.slice(group.name).to_owned(), id)).collect();
        let loaded;
        let rows = match routed {
            Some(routed) => routed,
            None => {
                loaded = facts::routes::load(kernel, array, machine);
                &loaded
            }
        };
        let mut database =
            Database::new(Arc::clone(&rules.set), rows.texts.clone(), names, rules.max_rows);
        database.tally.clone_from(&rules.tally);
        let is_read_later = |relation| {
            rules.set.readers(relation).iter().any(|&reader| reader >= rules.route_relations)
        };
        let is_wanted: Vec<_> = (0..rules.route_relations)
            .map(|relation| routed.is_none() || is_read_later(relation))
            .collect();
        rows.relations.for_each_row(|relation, row| {
            if is_wanted[relation] {
                database.load(relation, row);
            }
        });
        (0..rules.route_relations)
            .filter(|_| routed.is_some())
            .for_each(|relation| database.assume(relation));
        let is_loaded = vec![false; rules.set.relations.len()];
        Self { context, rules: rules.clone(), database, explains: None, is_loaded }
    }

    /// Routes with the evaluator.
    pub fn route(&mut self) -> Result<Relations, Diagnostic> {
        let routing = Vec::from_iter(0..self.rules.route_relations);
        self.load_context(&self.rules.set.dependencies(&routing));
        self.database.require(&routing)?;
        let mut relations = Relations::default();
        for relation in routing {
            self.database.rows(relation).for_each(|row| relations.push_row(relation, row));
        }
        Ok(relations)
    }

    /// For each of routing's rows that a user's rule derived: the operation that it is about, and
    /// the rule's `file:line`.
    pub fn users_routing(&self) -> impl Iterator<Item = (Option<i64>, String)> {
        let Self { rules, database, .. } = self;
        (0..rules.route_relations).flat_map(move |relation| {
            let is_of_operation = rules.set.relations[relation].types().next() == Some(Type::Op);
            database.rows(relation).enumerate().filter_map(move |(number, row)| {
                let clause = &rules.set.clauses[database.deriver(relation, number)?];
                is_users(clause).then(|| (is_of_operation.then(|| row[0]), clause.cite()))
            })
        })
    }

    /// Puts `kernel` in the place of the one that was routed, for all but routing's rows.
    pub fn replace_kernel(&mut self, kernel: &'a Kernel) {
        self.context.kernel = kernel;
        for (name, _) in facts::operations::LOADERS {
            self.is_loaded[self.rules.set.built_in_id(name)] = false;
        }
    }

    /// Shows the rules a program, in place of the last.
    pub fn look_at<'v>(&'v mut self, scene: ProgramFacts<'v>) -> View<'v, 'a> {
        let applies = self.rules.set.built_in_id("applies");
        for relation in self.rules.program_facts().into_iter().chain([applies]) {
            self.is_loaded[relation] = false;
        }
        View { session: self, scene, has_lasting_facts: false }
    }

    /// The same, for a program whose instructions know their origins.
    pub fn look_at_own<'v>(
        &'v mut self,
        program: &'v Program,
        flow: Option<&'v Flow>,
    ) -> View<'v, 'a> {
        let is_placed =
            |op: OpId| self.context.kernel.operation(op).is_some_and(|op| op.placement().is_some());
        let role = |instruction: &Instruction| match instruction.origin {
            Some(op) if op.0 == instruction.id && is_placed(op) => Role::Performs(op),
            Some(op) => Role::Serves(op),
            None => Role::Unknown,
        };
        let roles = program.instructions.iter().map(role).collect();
        self.look_at(ProgramFacts::new(program, roles, flow))
    }

    fn load_context(&mut self, needed: &[bool]) {
        self.load(facts::array::LOADERS, &(), needed);
        self.load(facts::operations::LOADERS, &(), needed);

        if self.rules.has_analysis() {
            self.load(facts::analysis::LOADERS, &(), needed);
        }
    }

    fn load<T>(&mut self, loaders: &[Loader<T>], from: &T, needed: &[bool]) {
        for (name, loader) in loaders {
            let relation = self.rules.set.built_in_id(name);
            if needed[relation] && !std::mem::replace(&mut self.is_loaded[relation], true) {
                let rows =
                    facts::collect(&mut self.database, |sink| loader(&self.context, from, sink));
                self.database.reload(relation, &rows);
            }
        }
    }

    /// Runs `work` with what explains the rows.
    pub fn explain<T>(&mut self, depth: Depth, work: impl FnOnce(&mut Provenance) -> T) -> T {
        let (context, rules) = (&self.context, &self.rules);
        let origin =
            |relation: &Declaration, row: &[Cell]| origin::of_fact(context, rules, relation, row);
        work(&mut Provenance::new(&mut self.database, &origin, depth))
    }
}

/// A session with a program in sight.
pub struct View<'v, 'a> {
    pub session: &'v mut Session<'a>,
    pub scene: ProgramFacts<'v>,
    has_lasting_facts: bool,
}

impl View<'_, '_> {
    /// Loads the facts that `wanted` depend on. Any other relation may still tell of an earlier program.
    pub fn prepare(&mut self, wanted: &[RelationId]) {
        let session = &mut *self.session;
        let set = Arc::clone(&session.rules.set);
        let mut needed = set.dependencies(wanted);
        let [computes, applies] = ["computes", "applies"].map(|name| set.built_in_id(name));
        needed[computes] |= needed[applies];
        session.load_context(&needed);
        session.load(&instructions::loaders(), &self.scene, &needed);
        if session.rules.has_analysis() {
            session.load(&facts::analysis::program_loaders(), &self.scene, &needed);
        }
        for (name, loader) in instructions::lasting_loaders() {
            let relation = set.built_in_id(name);
            if needed[relation] && !std::mem::replace(&mut self.has_lasting_facts, true) {
                let Session { database, context, .. } = session;
                let rows = facts::collect(database, |sink| loader(context, &self.scene, sink));
                rows.iter().for_each(|row| database.load(relation, row));
            }
        }
        if needed[applies] && !std::mem::replace(&mut session.is_loaded[applies], true) {
            let terms: Vec<_> = session
                .database
                .loaded_rows(computes)
                .map(|row| (row[0], session.database.tree(row[1])))
                .collect();
            self.compute(terms.iter().map(|(id, term)| (*id, term)));
        }
    }

    /// Runs every rule of the user's files, so that a faulty one is noticed even if nothing needs it.
    pub fn try_users_rules(&mut self) -> Result<(), Diagnostic> {
        let Rules { set, machine, .. } = &self.session.rules;
        let own = set.clauses.iter().filter(|clause| clause.layer > machine.is_target.into());
        let heads: Vec<_> = own.map(|clause| clause.head.relation).collect();
        self.prepare(&heads);
        self.session.database.require(&heads)
    }

    /// The rows of some built-in relations.
    pub fn rows<const N: usize>(&mut self, names: [&str; N]) -> Result<[Vec<Row>; N], Diagnostic> {
        let relations = names.map(|name| self.session.rules.set.built_in_id(name));
        self.prepare(&relations);
        self.session.database.require(&relations)?;
        let mut all = relations.map(|relation| Row::all(&self.session.database, relation));
        if let Some(depth) = self.session.explains {
            for (rows, relation) in all.iter_mut().zip(relations) {
                for (number, row) in rows.iter_mut().enumerate() {
                    row.derivation =
                        Some(self.session.explain(depth, |provenance| {
                            provenance.derivation(relation, number)
                        })?);
                }
            }
        }
        Ok(all)
    }

    /// Replaces the rows of `computes` and `applies`.
    pub fn compute<'t>(&mut self, terms: impl Iterator<Item = (i64, &'t Tree)> + Clone) {
        let Session { database, rules, is_loaded, .. } = self.session;
        let computes = facts::collect(database, |sink| {
            terms.clone().for_each(|(id, term)| put!(sink, id, term))
        });
        let applies = facts::collect(database, |sink| {
            for (id, term) in terms {
                if let Tree::Apply(meaning, arguments) = term {
                    put!(sink, id, &**meaning, arguments.len());
                }
            }
        });
        for (name, rows) in [("computes", computes), ("applies", applies)] {
            let relation = rules.set.built_in_id(name);
            database.reload(relation, &rows);
            is_loaded[relation] = true;
        }
    }

    pub fn tree(&self, cell: Cell) -> Tree {
        self.session.database.tree(cell)
    }
}
