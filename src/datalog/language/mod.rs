//! Parses and checks rules. Both engines run the [`RuleSet`] that comes out.
//!
//! Invariant: every clause of a `RuleSet` is well typed, its body is in an order in which each
//! premise's inputs are already bound, and no negation or aggregate is part of a recursion.

mod ast;
mod clause;
mod declaration;
mod expression;
mod lint;
mod load;
mod operator;
mod search;
mod snapshot;
mod strata;
mod style;
mod syntax;
mod typing;
mod vocabulary;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use ast::*;
pub use operator::Operator;
pub use style::Style;
#[allow(unused_imports, reason = "the build script has no use for it")]
pub use syntax::quote;

use crate::base::diagnostic::{Diagnostic, Error};
use crate::base::grid::{Direction, Place};
use crate::base::source::Source;

/// Rules in layers: the built-in ones, and then those of each call of [`Self::with`].
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct RuleSet {
    pub relations: Vec<Declaration>,
    pub clauses: Vec<Clause>,
    /// Groups of mutually recursive relations, each after those it depends on.
    pub strata: Vec<Vec<RelationId>>,
    /// The declared places, and both ends of each declared port.
    pub places: Vec<Place>,
    /// About the files that are not built in.
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
    /// What each name means to the last layer.
    names: FxHashMap<String, RelationId>,
    built_ins: FxHashMap<String, RelationId>,
    last_layer: usize,
    neighbours: Vec<Neighbours>,
}

/// One relation's edges in the dependency graph.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Neighbours {
    /// The clauses that derive it.
    clauses: Vec<usize>,
    /// The relations that those read.
    inputs: Vec<RelationId>,
    /// The relations whose clauses read it.
    readers: Vec<RelationId>,
}

impl RuleSet {
    #[cfg_attr(not(test), allow(dead_code, reason = "the build script calls it"))]
    pub fn built_in(files: &[Arc<Source>]) -> Result<Self, Error> {
        Self::default().with_built_in(files)
    }

    /// More built-in files, which see the earlier built-in ones and no other layer.
    pub fn with_built_in(mut self, files: &[Arc<Source>]) -> Result<Self, Error> {
        let visible = std::mem::replace(&mut self.names, self.built_ins.clone());
        let mut rules = load::layer(self, files, 0)?;
        rules.built_ins = rules.names.clone();
        rules.names.extend(visible);
        Ok(rules)
    }

    /// A new layer, whose files may use each other's relations in any order. Its declarations hide
    /// those of earlier layers, whose rules keep their own.
    pub fn with(mut self, files: &[Arc<Source>]) -> Result<Self, Error> {
        self.last_layer += 1;
        self.amended(files)
    }

    /// More files in the last layer, as if they had been loaded with it.
    pub fn amended(mut self, files: &[Arc<Source>]) -> Result<Self, Error> {
        self.last_layer = self.last_layer.max(1);
        let layer = self.last_layer;
        if files.is_empty() { Ok(self) } else { load::layer(self, files, layer) }
    }

    /// Reads a rule body, or a bare relation name, which stands for all its columns.
    pub fn query(&self, source: &Arc<Source>) -> Result<Body, Diagnostic> {
        clause::query(self, source)
    }

    /// The relation that `name` means in the last layer. Rust code should use
    /// [`Self::built_in_id`].
    pub fn find(&self, name: &str) -> Option<RelationId> {
        self.names.get(name).copied()
    }

    /// The built-in relation `name`, whatever hides it. Panics if there is none.
    pub fn built_in_id(&self, name: &str) -> RelationId {
        *self.built_ins.get(name).unwrap_or_else(|| panic!("no built-in file declares `{name}`"))
    }

    pub fn has_built_in(&self, name: &str) -> bool {
        self.built_ins.contains_key(name)
    }

    /// The relations that a name still refers to, in declaration order.
    pub fn visible(&self) -> impl Iterator<Item = (RelationId, &Declaration)> {
        let all = self.relations.iter().enumerate();
        all.filter(|(id, relation)| self.find(&relation.name) == Some(*id))
    }

    /// The compass, and what is declared.
    pub fn named_places(&self) -> impl Iterator<Item = Place> {
        Direction::ALL.into_iter().map(Place::Port).chain(self.places.iter().copied())
    }

    /// The port or the declared place of that name.
    pub fn place(&self, name: &str) -> Option<Place> {
        self.named_places().find(|place| match place {
            Place::Port(port) => port.name() == name,
            Place::Named(place) => place.name() == name,
            Place::Register(_) => false,
        })
    }

    /// The clauses that derive rows of `relation`.
    pub fn deriving(&self, relation: RelationId) -> impl Iterator<Item = &Clause> {
        self.clause_numbers(relation).iter().map(|&number| &self.clauses[number])
    }

    /// The same, as indices into `clauses`.
    pub fn clause_numbers(&self, relation: RelationId) -> &[usize] {
        &self.neighbours[relation].clauses
    }

    /// The relations that have a rule which reads `relation`.
    pub fn readers(&self, relation: RelationId) -> &[RelationId] {
        &self.neighbours[relation].readers
    }

    /// For each relation, whether `roots` includes it or depends on it.
    pub fn dependencies(&self, roots: &[RelationId]) -> Vec<bool> {
        self.dependencies_until(roots, |_| false)
    }

    /// The same, without looking at the rules of the relations that are complete.
    pub fn dependencies_until(
        &self,
        roots: &[RelationId],
        is_complete: impl Fn(RelationId) -> bool,
    ) -> Vec<bool> {
        let (mut reached, mut waiting) = (vec![false; self.relations.len()], roots.to_vec());
        while let Some(relation) = waiting.pop() {
            if !std::mem::replace(&mut reached[relation], true) && !is_complete(relation) {
                waiting.extend(&self.neighbours[relation].inputs);
            }
        }
        reached
    }

    fn index_clauses(&mut self) {
        self.neighbours = vec![Neighbours::default(); self.relations.len()];
        for (number, Clause { head, body, .. }) in self.clauses.iter().enumerate() {
            self.neighbours[head.relation].clauses.push(number);
            for input in body.relations() {
                self.neighbours[head.relation].inputs.push(input);
                self.neighbours[input].readers.push(head.relation);
            }
        }
    }
}
