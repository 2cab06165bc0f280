//! Builds clauses from the grammar's tokens, resolving relations and numbering variables.

use std::sync::Arc;

use super::syntax::{self, Rule, Token, children, span_of, unquote};
use super::vocabulary::Vocabulary;
use super::*;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::{closest, counted, shortened};

/// One clause for each of the rule's heads, and the warnings about the rule.
pub fn rule(
    rules: &RuleSet,
    source: &Arc<Source>,
    rule: Token,
    layer: usize,
) -> Result<(Vec<Clause>, Vec<Diagnostic>), Diagnostic> {
    let (mut mends, mut heads, mut premises) = (None, Vec::new(), None);
    for part in children(rule.clone()) {
        match part.as_rule() {
            Rule::marker => mends = Some(mended_code(source, part, mends.is_some())?),
            Rule::atom => heads.push(part),
            _ => premises = Some(part),
        }
    }
    let (mut clauses, mut mentions) = (Vec::new(), Vec::new());
    for head in heads {
        let mut builder = Builder::new(rules, source, Some(rule.clone()));
        let head = builder.atom(head)?;
        let body = builder.body(premises.clone(), head.span)?;
        typing::check_head(rules, &head, &body)?;
        let relation = &rules.relations[head.relation];
        let is_of_facts = || {
            let is_stated = |atom: &Atom| rules.relations[atom.relation].is_stated;
            body.relations().next().is_some()
                && body.premises.iter().filter_map(Premise::atom).all(is_stated)
        };
        if relation.is_stated && premises.is_some() && !is_of_facts() {
            return Err(builder
                .error(head.span, format!("`{}` takes only plain facts", relation.name))
                .note("the check trusts its rows, so no rule may derive them, except from other such facts")
                .help(format!("state each row without a body: `{}(...);`", relation.name)));
        }
        if layer > 0 {
            mentions.extend(lint::mentions(&body, &builder.mentions));
        }
        clauses.push(Clause { head, body, mends: mends.clone(), layer });
    }
    let warnings = if layer > 0 { lint::rule(rules, &clauses, mentions) } else { Vec::new() };

    Ok((clauses, warnings))
}

fn mended_code(source: &Arc<Source>, marker: Token, is_second: bool) -> Result<String, Diagnostic> {
    match children(marker.clone()).collect::<Vec<_>>().as_slice() {
        [name, code] if name.as_str() == "mends" && !is_second => Ok(unquote(code.as_str())),
        _ => Err(Diagnostic::error("a rule cannot have this marker")
            .at(source, span_of(&marker))
            .help("a rule takes one `#[mends(\"CODE\")]`, and no other")),
    }
}

pub fn query(rules: &RuleSet, source: &Arc<Source>) -> Result<Body, Diagnostic> {
    let span = Span::new(0, source.text.len());
    let word = source.text.trim().trim_end_matches([';', '.']);
    if word.is_empty() || !word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let premises = syntax::query(source)?;
        let mut builder = Builder::new(rules, source, Some(premises.clone()));
        let body = builder.body(Some(premises), span)?;
        let mut warnings = lint::query(rules, &body, lint::mentions(&body, &builder.mentions));
        warnings.extend(Vocabulary::of(rules).iter().flat_map(|known| known.check(None, &body)));
        return Ok(Body { warnings, ..body });
    }
    let builder = Builder::new(rules, source, None);
    let relation = builder.relation(word, span)?;
    let columns = &rules.relations[relation].columns;
    let terms =
        (0..columns.len()).map(|variable_id| Term { kind: TermKind::Variable(variable_id), span });
    Ok(Body {
        premises: vec![Premise::Holds(Atom { relation, terms: terms.collect(), span })],
        variables: columns
            .iter()
            .map(|it| Variable { name: it.name.clone(), ty: Some(it.ty) })
            .collect(),
        source: Arc::clone(source),
        span,
        names_an_operation: false,
        warnings: Vec::new(),
    })
}

pub(super) struct Builder<'a> {
    pub rules: &'a RuleSet,
    pub source: &'a Arc<Source>,
    /// The rule or the query that is being built.
    pub whole: Option<Token<'a>>,
    pub names_an_operation: bool,
    variables: Vec<Variable>,
    mentions: Vec<(VariableId, Span)>,
}

impl<'a> Builder<'a> {
    fn new(rules: &'a RuleSet, source: &'a Arc<Source>, whole: Option<Token<'a>>) -> Self {
        let (variables, mentions) = (Vec::new(), Vec::new());
        Self { rules, source, whole, names_an_operation: false, variables, mentions }
    }

    pub(super) fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source, span)
    }

    fn body(&mut self, body: Option<Token>, span: Span) -> Result<Body, Diagnostic> {
        let premises = body.into_iter().flat_map(children).map(|premise| self.premise(premise));
        let body = Body {
            premises: premises.collect::<Result<_, _>>()?,
            variables: std::mem::take(&mut self.variables),
            source: Arc::clone(self.source),
            span,
            names_an_operation: self.names_an_operation,
            warnings: Vec::new(),
        };
        typing::check_body(self.rules, body)
    }

    fn premise(&mut self, premise: Token) -> Result<Premise, Diagnostic> {
        if premise.as_rule() == Rule::atom {
            return Ok(Premise::Holds(self.atom(premise)?));
        }
        let parts: Vec<_> = children(premise.clone()).collect();
        Ok(match (premise.as_rule(), parts.as_slice()) {
            (Rule::negation, [atom]) => Premise::Absent(self.atom(atom.clone())?),
            (Rule::condition, [term]) => Premise::Condition(self.term(term.clone())?),
            (Rule::assignment, [name, term]) if name.as_rule() == Rule::name => {
                let variable_id = self.variable_id(name.as_str(), span_of(name));
                Premise::Let(variable_id, self.term(term.clone())?)
            }
            (Rule::assignment, [pattern, term]) => {
                Premise::Match(self.value(pattern.clone())?, self.term(term.clone())?)
            }
            (Rule::aggregate, [name, function, over @ .., atom]) => {
                Premise::Aggregate(self.aggregate(name, function, over, atom)?)
            }
            (Rule::range, [name, first, dots, last]) => {
                let (first, mut end) = (self.term(first.clone())?, self.term(last.clone())?);
                if dots.as_str() == "..=" {
                    let one =
                        Term { kind: TermKind::Constant(Constant::Number(1)), span: end.span };
                    end = Term::binary(Operator::Add, end, one);
                }
                Premise::Range(self.variable_id(name.as_str(), span_of(name)), [first, end])
            }
            _ => unreachable!("the grammar has no other premise"),
        })
    }

    fn aggregate(
        &mut self,
        result: &Token,
        name: &Token,
        arguments: &[Token],
        atom: &Token,
    ) -> Result<Aggregate, Diagnostic> {
        let result = self.variable_id(result.as_str(), span_of(result));
        let function = Function::ALL.into_iter().find(|it| it.name() == name.as_str());
        let function = function.filter(|function| match function {
            Function::Count => arguments.is_empty(),
            Function::Join => arguments.len() >= 2,
            _ => arguments.len() == 1,
        });
        let function = function.ok_or_else(|| {
            self.error(span_of(name), format!("cannot aggregate with this `{}`", name.as_str()))
                .help("the aggregates are `count()`, `min(x)`, `max(x)`, `sum(x)` and `join(x, \", \")`")
        })?;
        let mut atom = self.atom(atom.clone())?;
        let separator = arguments.get(1).map(|text| unquote(text.as_str())).unwrap_or_default();
        let mut column =
            |name: Option<&Token>| name.map(|name| self.folded_column(name, &mut atom)).transpose();
        let (column, order) = (column(arguments.first())?, column(arguments.get(2))?);
        Ok(Aggregate { result, function, column, separator, order, atom })
    }

    /// The column of `atom` that has the variable `name`, which then matches anything.
    fn folded_column(&mut self, name: &Token, atom: &mut Atom) -> Result<usize, Diagnostic> {
        let variable_id = Some(self.variable_id(name.as_str(), span_of(name)));
        let mut columns =
            (0..atom.terms.len()).filter(|&at| atom.terms[at].as_variable() == variable_id);
        let (Some(column), None) = (columns.next(), columns.next()) else {
            let message =
                format!("`{}` must be exactly one column of this relation", name.as_str());
            return Err(self
                .error(atom.span, message)
                .help("write `agg t = max(x) in time(mov, _, x)`"));
        };
        atom.terms[column].kind = TermKind::Wildcard;
        Ok(column)
    }

    fn relation(&self, name: &str, span: Span) -> Result<RelationId, Diagnostic> {
        self.rules.find(name).ok_or_else(|| {
            let help = self.rules.suggestion(&shortened(name));
            self.error(span, format!("unknown relation `{}`", shortened(name))).help(help)
        })
    }

    /// Where some columns are named, they may come in any order, and the others count as `_`.
    fn atom(&mut self, atom: Token) -> Result<Atom, Diagnostic> {
        let span = span_of(&atom);
        let mut parts = children(atom);
        let name = parts.next().expect("an atom starts with a name");
        let relation = self.relation(name.as_str(), span_of(&name))?;
        let declaration = &self.rules.relations[relation];
        let arity = declaration.columns.len();
        let (mut terms, mut count, mut has_labels) = (vec![None; arity], 0, false);
        while let Some(mut part) = parts.next() {
            let mut column = count;
            if part.as_rule() == Rule::label {
                column = self.labelled_column(declaration, &part, count)?;
                part = parts.next().expect("a term follows a label");
                has_labels = true;
            }
            count += 1;
            let Some(slot) = terms.get_mut(column) else { continue };
            if let Some(Term { span, .. }) = slot.replace(self.term(part)?) {
                let message =
                    format!("column `{}` is given twice", declaration.columns[column].name);
                return Err(self
                    .error(span, message)
                    .note(declaration.reminder())
                    .help("remove one"));
            }
        }
        if count > arity || count < arity && !has_labels {
            let message =
                format!("`{}` has {}, not {count}", declaration.name, counted(arity, "column"));
            let help = "write `_` for a column that may be anything";
            return Err(self.error(span, message).note(declaration.reminder()).help(help));
        }
        let any = Term { kind: TermKind::Wildcard, span };
        let terms = terms.into_iter().map(|term| term.unwrap_or_else(|| any.clone()));
        Ok(Atom { relation, terms: terms.collect(), span })
    }

    fn labelled_column(
        &self,
        relation: &Declaration,
        label: &Token,
        position: usize,
    ) -> Result<usize, Diagnostic> {
        let name = label.as_str().trim_end_matches([':', ' ']);
        let is_named =
            |&at: &usize| relation.columns.get(at).is_some_and(|field| field.name == name);
        // Its own position comes first, since two columns may have one name.
        std::iter::once(position).chain(0..relation.columns.len()).find(is_named).ok_or_else(|| {
            let guess = closest(name, relation.columns.iter().map(|field| &*field.name));
            let message = format!("`{}` has no column `{}`", relation.name, shortened(name));
            self.error(span_of(label), message).note(relation.reminder()).help(
                guess.map_or("leave the name out".into(), |name| format!("did you mean `{name}`?")),
            )
        })
    }

    pub(super) fn variable_id(&mut self, name: &str, span: Span) -> VariableId {
        let known = self.variables.iter().position(|variable| variable.name == name);
        let variable_id = known.unwrap_or_else(|| {
            self.variables.push(Variable { name: name.to_owned().into(), ty: None });
            self.variables.len() - 1
        });
        self.mentions.push((variable_id, span));
        variable_id
    }
}
