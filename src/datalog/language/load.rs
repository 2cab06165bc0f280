//! Adds the files of one layer to a rule set, and gathers every error in them.

use std::collections::HashSet;
use std::sync::Arc;

use super::syntax::{self, Rule, Token, span_of};
use super::vocabulary::Vocabulary;
use super::{Clause, Declaration, RelationId, RuleSet, clause, declaration, strata};
use crate::base::diagnostic::{Diagnostic, Error, Location};
use crate::base::source::{Source, Span};

/// A file with more errors than this is probably no rule file.
const MOST_ERRORS: usize = 100;

struct Loader<'a> {
    rules: RuleSet,
    layer: usize,
    /// Each with the number of its file, and its offset there.
    errors: Vec<((usize, usize), Diagnostic)>,
    /// The names that faulty items may have meant to declare. A rule that uses one is skipped, to
    /// avoid follow-on errors.
    maybe_declared: HashSet<&'a str>,
    /// Each declaration that repeats a public relation's name and types, with that relation.
    repeats: Vec<(RelationId, RelationId)>,
}

pub fn layer(rules: RuleSet, files: &[Arc<Source>], layer: usize) -> Result<RuleSet, Error> {
    let mut loader = Loader {
        rules,
        layer,
        errors: Vec::new(),
        maybe_declared: HashSet::new(),
        repeats: Vec::new(),
    };
    let (earlier, mut clauses) = (loader.rules.clauses.len(), Vec::new());
    for (file, source) in files.iter().enumerate() {
        clauses.extend(loader.declare_all(file, source).into_iter().map(|item| (file, item)));
    }
    loader.resolve_repeats(&clauses);
    for (file, item) in clauses {
        if loader.uses_maybe_declared(&item) || loader.errors.len() > MOST_ERRORS {
            continue;
        }
        let start = item.as_span().start();
        match clause::rule(&loader.rules, &files[file], item, layer) {
            Ok((clauses, warnings)) => {
                loader.rules.clauses.extend(clauses);
                loader.rules.warnings.extend(warnings);
            }
            Err(error) => loader.errors.push(((file, start), error)),
        }
    }
    let mut rules = loader.finish()?;
    if layer > 0 {
        rules.warnings.extend(unknown_opcodes(&rules, &rules.clauses[earlier..]));
    }
    Ok(rules)
}

/// Only a whole layer tells which opcodes there are.
fn unknown_opcodes(rules: &RuleSet, clauses: &[Clause]) -> Vec<Diagnostic> {
    let Some(vocabulary) = Vocabulary::of(rules) else { return Vec::new() };
    let all = clauses.iter().flat_map(|clause| vocabulary.check(Some(&clause.head), &clause.body));
    // Each head of a rule reports its body again.
    let mut seen = HashSet::new();
    let place = |at: &Location| (Arc::as_ptr(&at.source), at.span.start());
    all.filter(|warning| seen.insert(warning.details.location.as_ref().map(place))).collect()
}

impl<'a> Loader<'a> {
    /// Takes a file's declarations, and returns its rules.
    fn declare_all(&mut self, file: usize, source: &'a Arc<Source>) -> Vec<Token<'a>> {
        let items = syntax::items(source).map_err(|error| {
            self.errors.push(((file, 0), error));
            self.note_maybe_declared(&source.text);
        });
        let (mut clauses, mut last_end) = (Vec::new(), 0);
        for item in items.into_iter().flatten() {
            if self.errors.len() > MOST_ERRORS {
                break;
            }
            let span = span_of(&item);
            let gap = Span::new(std::mem::replace(&mut last_end, span.end()), span.start());
            let outcome = syntax::check(source, &item).and_then(|()| {
                match item.as_rule() {
                    Rule::declaration => {
                        let doc = syntax::doc_comment(source, gap);
                        let new = declaration::relation(source, item, doc, self.layer);
                        self.declare(new?)?;
                    }
                    Rule::port | Rule::place => {
                        let places = declaration::places(&self.rules, source, item)?;
                        self.rules.places.extend(places);
                    }
                    Rule::clause => clauses.push(item),
                    _ => {}
                }
                Ok(())
            });
            if let Err(error) = outcome {
                self.errors.push(((file, span.start()), error));
                self.note_maybe_declared(source.slice(span));
            }
        }
        clauses
    }

    /// Notes the names that a faulty item may declare: each word that directly follows another,
    /// since the keyword itself may be misspelt.
    fn note_maybe_declared(&mut self, faulty: &'a str) {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let code = faulty.lines().map(|line| line.split("//").next().unwrap_or(line));
        let words: Vec<_> = code.flat_map(str::split_whitespace).collect();
        for pair in words.windows(2) {
            if pair[0].ends_with(is_word) && !matches!(pair[0], "if" | "let" | "agg" | "in") {
                self.maybe_declared.extend(pair[1].split(|c| !is_word(c)).next());
            }
        }
    }

    fn uses_maybe_declared(&self, rule: &Token) -> bool {
        !self.maybe_declared.is_empty()
            && rule.clone().into_inner().flatten().any(|token| {
                let name = match token.as_rule() {
                    Rule::atom => token.into_inner().next(),
                    Rule::name => {
                        Some(token).filter(|name| !name.as_str().contains(char::is_lowercase))
                    }
                    _ => None,
                };
                name.is_some_and(|name| self.maybe_declared.contains(name.as_str()))
            })
    }

    /// A relation hides any of an earlier layer, so that a release or a target which adds one
    /// breaks nobody's rule file.
    fn declare(&mut self, new: Declaration) -> Result<(), Diagnostic> {
        let RuleSet { relations, names, .. } = &mut self.rules;
        let is_alike = |earlier: &Declaration| earlier.types().eq(new.types());
        let visible = names.get(&new.name).copied();
        if let Some(earlier) = visible.map(|id| &relations[id])
            && earlier.layer == self.layer
        {
            if self.layer > 0 && is_alike(earlier) {
                return Ok(());
            }
            let manner = if is_alike(earlier) { "" } else { ", differently" };
            return Err(Diagnostic::error(format!("`{}` is declared twice{manner}", new.name))
                .at(&new.source, new.span)
                .note(earlier.reminder())
                .help("choose another name"));
        }
        if let Some(public) = visible
            && relations[public].is_public
            && is_alike(&relations[public])
        {
            self.repeats.push((relations.len(), public));
        }
        names.insert(new.name.clone(), relations.len());
        relations.push(new);
        Ok(())
    }

    /// Warns of each repeated declaration. One that the layer only reads would stay empty if it hid
    /// the public relation, so it is ignored.
    fn resolve_repeats(&mut self, clauses: &[(usize, Token)]) {
        if self.repeats.is_empty() {
            return;
        }
        let parts = clauses.iter().flat_map(|(_, clause)| clause.clone().into_inner());
        let heads = parts.filter(|part| part.as_rule() == Rule::atom);
        let derived: HashSet<_> =
            heads.filter_map(|head| Some(head.into_inner().next()?.as_str())).collect();
        let RuleSet { relations, names, warnings, .. } = &mut self.rules;
        for &(repeat, public) in &self.repeats {
            let Declaration { name, source, span, .. } = &relations[repeat];
            let warning = if derived.contains(name.as_str()) {
                Diagnostic::warning(format!("this declaration hides the public relation `{name}`"))
                    .help("remove it to add rows to that relation, or rename yours to keep them apart")
            } else {
                names.insert(name.clone(), public);
                Diagnostic::warning(format!("the public relation `{name}` needs no declaration"))
                    .help("remove it")
            };
            warnings.push(warning.at(source, *span).note(relations[public].reminder()));
        }
    }

    fn finish(self) -> Result<RuleSet, Error> {
        let Self { mut rules, mut errors, .. } = self;
        errors.sort_by_key(|(position, _)| *position);
        let mut errors: Vec<_> = errors.into_iter().map(|(_, error)| error).collect();
        if errors.len() > MOST_ERRORS {
            errors.truncate(MOST_ERRORS);
            errors.push(Diagnostic::error(format!("stopped after {MOST_ERRORS} errors")));
            return Err(Error(errors));
        }
        match strata::stratify(&rules) {
            Ok(strata) => rules.strata = strata,
            Err(cycles) => errors.extend(cycles),
        }
        rules.index_clauses();
        Error::unless_clean(errors).map(|_| rules)
    }
}
