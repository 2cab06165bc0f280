//! One unit's database in the evaluator. The kernel stays, while mappings and programs come and go.
//!
//! A relation's facts are loaded only when a wanted relation depends on them.

use std::sync::Arc;

use super::facts::instructions::{self, ProgramFacts, Role};
use super::facts::{self, Context, Loader, put};
use super::row::{FromRow, Row};
use super::rules::{Rules, is_users};
use super::{Relations, compiled, origin};
use crate::base::diagnostic::Diagnostic;
use crate::datalog::language::{Declaration, RelationId, Type};
use crate::datalog::term::Tree;
use crate::datalog::{Cell, Cells, Database, Depth, Provenance, Texts};
use crate::model::kernel::{Kernel, OpId};
use crate::model::program::{Instruction, Program};

pub struct Session<'a> {
    pub context: Context<'a>,
    pub rules: Rules,
    pub database: Database,
    /// Set where `why` will ask about edits, whose premises are gone by then.
    pub explains: Option<Depth>,
    /// The kernel as Neura has mapped it.
    mapped: &'a Kernel,
    /// The back end's mapping, if that is the one that was last routed.
    remapped: Option<Arc<Kernel>>,
    routes_in_the_evaluator: bool,
    /// Routing's rows, if the compiled engine has derived them.
    compiled: Option<Arc<Relations>>,
    /// By relation, whether its rows are those of the present kernel, mapping and program.
    is_loaded: Vec<bool>,
}

impl<'a> Session<'a> {
    /// Only the evaluator can explain a row, so with `explains_routes` it does the routing too.
    pub fn new(context: Context<'a>, rules: &Rules, explains_routes: bool) -> Self {
        let kernel = context.kernel;
        let groups =
            kernel.operations.iter().flat_map(|op| op.results.iter().map(|it| (it, op.id.0)));
        let names =
            groups.map(|(group, id)| (kernel.source.slice(group.name).to_owned(), id)).collect();
        let mut texts = Texts::with_hasher(Default::default());
        compiled::TEXTS.iter().for_each(|text| _ = texts.get_or_intern_static(text));
        let mut database = Database::new(Arc::clone(&rules.set), texts, names, rules.max_rows);
        database.tally.clone_from(&rules.tally);

        let routes_in_the_evaluator = explains_routes || rules.reroutes || rules.tally.is_some();
        if !routes_in_the_evaluator {
            (0..rules.route_relations).for_each(|relation| database.assume(relation));
        }
        Self {
            context,
            rules: rules.clone(),
            database,
            explains: None,
            mapped: kernel,
            remapped: None,
            routes_in_the_evaluator,
            compiled: None,
            is_loaded: vec![false; rules.set.relations.len()],
        }
    }

    /// The mapping that routing's rows tell of.
    pub fn mapping(&self) -> &Kernel {
        self.remapped.as_deref().unwrap_or(self.mapped)
    }

    /// Runs the routing rules on the back end's mapping or, with `None`, on Neura's.
    pub fn route(&mut self, remapped: Option<Arc<Kernel>>) -> Result<Arc<Relations>, Diagnostic> {
        self.remapped = remapped;
        let mapping = self.remapped.as_deref().unwrap_or(self.mapped);
        let facts = facts::routes::load(mapping, &self.context, &mut self.database.texts);
        let routing = Vec::from_iter(0..self.rules.route_relations);
        self.is_loaded[..routing.len()].fill(false);
        self.is_loaded[self.rules.set.built_in_id("in_words")] = false;
        if !self.routes_in_the_evaluator {
            return Ok(Arc::clone(self.compiled.insert(Arc::new(compiled::run(facts)?))));
        }

        let needed = self.rules.set.dependencies(&routing);
        self.load_routes(&facts, &needed);
        self.load_context(&needed);
        self.database.require(&routing)?;
        let mut relations = Relations::default();
        for relation in routing {
            self.database.rows(relation).for_each(|row| relations.push_row(relation, row));
        }
        Ok(Arc::new(relations))
    }

    fn load_routes(&mut self, rows: &Relations, needed: &[bool]) {
        let is_stale = |relation: usize| needed[relation] && !self.is_loaded[relation];
        let mut tables: Vec<Option<Vec<Cells>>> =
            (0..self.rules.route_relations).map(|it| is_stale(it).then(Vec::new)).collect();
        if tables.iter().all(Option::is_none) {
            return;
        }
        rows.for_each_row(|relation, row| {
            tables[relation].iter_mut().for_each(|it| it.push(row.into()))
        });
        for (relation, rows) in
            tables.iter().enumerate().filter_map(|(id, it)| Some((id, it.as_ref()?)))
        {
            self.database.reload(relation, rows);
            self.is_loaded[relation] = true;
        }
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
        self.context.dependences.take();
        for name in facts::operations::LOADERS.iter().map(|&(name, _)| name).chain(["in_words"]) {
            self.is_loaded[self.rules.set.built_in_id(name)] = false;
        }
    }

    /// Shows the rules a program, in place of the last.
    pub fn look_at<'v>(&'v mut self, program: ProgramFacts<'v>) -> View<'v, 'a> {
        let applies = self.rules.set.built_in_id("applies");
        for relation in self.rules.program_facts().into_iter().chain([applies]) {
            self.is_loaded[relation] = false;
        }
        View { session: self, program, has_lasting_facts: false }
    }

    /// The same, for a program whose instructions know their origins.
    pub fn look_at_own<'v>(&'v mut self, program: &'v Program) -> View<'v, 'a> {
        let is_placed =
            |op: OpId| self.context.kernel.operation(op).is_some_and(|op| op.placement().is_some());
        let role = |instruction: &Instruction| match instruction.origin {
            Some(op) if op.0 == instruction.id && is_placed(op) => Role::Performs(op),
            Some(op) => Role::Serves(op),
            None => Role::Unknown,
        };
        let roles = program.instructions.iter().map(role).collect();
        self.look_at(ProgramFacts::new(program, roles))
    }

    fn load_context(&mut self, needed: &[bool]) {
        self.load(facts::array::LOADERS, &(), needed);
        self.load(facts::operations::LOADERS, &(), needed);
        self.load(facts::routes::LOADERS, &self.remapped.clone(), needed);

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
        let (array, rules) = (self.context.array, &self.rules);
        let mapping = self.remapped.as_deref().unwrap_or(self.mapped);
        let origin = |relation: &Declaration, row: &[Cell]| {
            origin::of_fact(mapping, array, rules, relation, row)
        };
        work(&mut Provenance::new(&mut self.database, &origin, depth))
    }
}

/// A session with a program in sight.
pub struct View<'v, 'a> {
    pub session: &'v mut Session<'a>,
    pub program: ProgramFacts<'v>,
    has_lasting_facts: bool,
}

impl View<'_, '_> {
    /// Loads the facts that `wanted` depend on. Any other relation may still tell of an earlier program.
    pub fn prepare(&mut self, wanted: &[RelationId]) {
        let session = &mut *self.session;
        let set = Arc::clone(&session.rules.set);
        let routing = if session.compiled.is_some() { session.rules.route_relations } else { 0 };
        let mut needed = set.dependencies_until(wanted, |relation| relation < routing);
        let [computes, applies] = ["computes", "applies"].map(|name| set.built_in_id(name));
        needed[computes] |= needed[applies];
        if let Some(routes) = session.compiled.clone() {
            session.load_routes(&routes, &needed);
        }
        session.load_context(&needed);
        session.load(&instructions::loaders(), &self.program, &needed);
        if session.rules.has_analysis() {
            session.load(&facts::analysis::program_loaders(), &self.program, &needed);
        }
        for (name, loader) in instructions::lasting_loaders() {
            let relation = set.built_in_id(name);
            if needed[relation] && !std::mem::replace(&mut self.has_lasting_facts, true) {
                let Session { database, context, .. } = session;
                let rows = facts::collect(database, |sink| loader(context, &self.program, sink));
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

    /// The rows of a built-in relation, sorted.
    pub fn rows<T: FromRow>(&mut self) -> Result<Vec<Row<T>>, Diagnostic> {
        self.rows_of(T::RELATION)
    }

    /// The same, for a relation that has the columns of `T`.
    pub(super) fn rows_of<T: FromRow>(&mut self, name: &str) -> Result<Vec<Row<T>>, Diagnostic> {
        let relation = self.session.rules.set.built_in_id(name);
        self.prepare(&[relation]);
        self.session.database.require(&[relation])?;
        let numbers = 0..self.session.database.rows(relation).count();
        let derivations = match self.session.explains {
            None => Vec::new(),
            Some(depth) => self.session.explain(depth, |provenance| {
                numbers
                    .map(|number| provenance.derivation(relation, number))
                    .collect::<Result<_, _>>()
            })?,
        };
        Ok(Row::all(&self.session.database, relation, &derivations))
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
}
