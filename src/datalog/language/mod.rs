//! Parses and checks rules. Both engines run the [`RuleSet`] that comes out.
//!
//! Invariant: every clause of a `RuleSet` is well typed, its body is in an order in which each
//! premise's inputs are already bound, and no negation or aggregate is part of a recursion.

mod ast;
mod clause;
mod strata;
mod syntax;
mod typing;

use std::collections::HashMap;
use std::sync::Arc;

use pest::iterators::Pair;

pub use ast::*;
use syntax::{Rule, children, span_of};

use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Source;
use crate::base::wording::{closest, joined};

#[derive(Clone, Default)]
pub struct RuleSet {
    pub relations: Vec<Declaration>,
    pub clauses: Vec<Clause>,
    /// Groups of mutually recursive relations, each after those it depends on.
    pub strata: Vec<Vec<RelationId>>,
    names: HashMap<String, RelationId>,
    /// How many of the relations are built in. They come first.
    built_in: usize,
}

impl RuleSet {
    pub fn built_in(files: &[Arc<Source>]) -> Result<Self, Diagnostic> {
        let rules = Self::default().with(files)?;
        Ok(Self { built_in: rules.relations.len(), ..rules })
    }

    /// These rules and those of `files`, which may use each other's relations in any order.
    pub fn with(mut self, files: &[Arc<Source>]) -> Result<Self, Diagnostic> {
        let mut rules = Vec::new();
        for source in files {
            for item in syntax::parse(Rule::file, source)? {
                match item.as_rule() {
                    Rule::declaration => self.declare(declaration(source, item)?)?,
                    Rule::clause => rules.push((source, item)),
                    _ => {}
                }
            }
        }
        for (source, rule) in rules {
            let clauses = clause::rule(&self, source, rule)?;
            self.clauses.extend(clauses);
        }
        self.strata = strata::stratify(&self)?;
        Ok(self)
    }

    /// Reads a rule body, or a bare relation name, which stands for all its columns.
    pub fn query(&self, source: &Arc<Source>) -> Result<Body, Diagnostic> {
        clause::query(self, source)
    }

    pub fn find(&self, name: &str) -> Option<RelationId> {
        self.names.get(name).copied()
    }

    /// The relations that a name still refers to, in declaration order.
    pub fn visible(&self) -> impl Iterator<Item = (RelationId, &Declaration)> {
        let all = self.relations.iter().enumerate();
        all.filter(|(id, relation)| self.find(&relation.name) == Some(*id))
    }

    /// The clauses that derive rows of `relation`.
    pub fn deriving(&self, relation: RelationId) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(move |clause| clause.head.relation == relation)
    }

    /// A user's relation hides an internal one of the same name, so that a release which
    /// adds a relation breaks nobody's rule file.
    fn declare(&mut self, new: Declaration) -> Result<(), Diagnostic> {
        let earlier = self.find(&new.name).map(|id| (id, &self.relations[id]));
        match earlier.filter(|&(id, earlier)| earlier.is_public || id >= self.built_in) {
            Some((_, earlier)) if earlier.types().eq(new.types()) => Ok(()),
            Some((_, earlier)) => {
                Err(Diagnostic::error(format!("`{}` is declared twice, differently", new.name))
                    .at(&new.source, new.span)
                    .note(earlier.reminder())
                    .help("choose another name"))
            }
            None => {
                self.names.insert(new.name.clone(), self.relations.len());
                self.relations.push(new);
                Ok(())
            }
        }
    }
}

fn declaration(source: &Arc<Source>, item: Pair<'_, Rule>) -> Result<Declaration, Diagnostic> {
    let mut declaration = Declaration {
        name: String::new(),
        columns: Vec::new(),
        doc: syntax::doc_comment(source, span_of(&item)),
        is_public: false,
        is_for_queries: false,
        source: Arc::clone(source),
        span: span_of(&item),
    };
    for part in children(item) {
        match part.as_rule() {
            Rule::name => {
                (declaration.name, declaration.span) = (part.as_str().into(), span_of(&part))
            }
            Rule::column => {
                let column = column(source, part, declaration.columns.len())?;
                declaration.columns.push(column);
            }
            _ if part.as_str() == "#[public]" => declaration.is_public = true,
            _ if part.as_str() == "#[for_queries]" => declaration.is_for_queries = true,
            _ => {
                let error = Diagnostic::error("unknown marker").at(source, span_of(&part));
                return Err(error.help("remove it"));
            }
        }
    }
    if declaration.columns.len() > bounds::COLUMNS {
        let message = format!("a relation has at most {} columns", bounds::COLUMNS);
        return Err(Diagnostic::error(message)
            .at(source, declaration.span)
            .help("split it in two"));
    }
    Ok(declaration)
}

fn column(source: &Arc<Source>, pair: Pair<'_, Rule>, index: usize) -> Result<Field, Diagnostic> {
    let names: Vec<_> = children(pair).collect();
    let stated = &names[names.len() - 1];
    let known = Type::NAMES.iter().find(|(name, _)| *name == stated.as_str());
    let &(type_name, ty) = known.ok_or_else(|| {
        let all = Type::NAMES.map(|(name, _)| name);
        let guess = closest(stated.as_str(), all).map(|name| format!("did you mean `{name}`? "));
        Diagnostic::error(format!("unknown type `{}`", stated.as_str()))
            .at(source, span_of(stated))
            .help(format!("{}the types are {}", guess.unwrap_or_default(), joined(all, ", ")))
    })?;
    // ascent's own declarations have no column names.
    let name = if names.len() > 1 { names[0].as_str().into() } else { format!("column{index}") };
    Ok(Field { name, ty, type_name })
}
