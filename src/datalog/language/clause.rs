//! Builds clauses from the grammar's tokens, resolving relations and numbering variables.

use std::iter::Peekable;
use std::sync::Arc;

use pest::iterators::Pair;

use super::syntax::{self, Rule, children, span_of};
use super::*;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Direction, Place, Tile};
use crate::base::source::{Source, Span};
use crate::base::wording::{closest, counted, shortened};

type Token<'a> = Pair<'a, Rule>;

/// One clause for each of the rule's heads.
pub fn rule(rules: &RuleSet, source: &Arc<Source>, rule: Token) -> Result<Vec<Clause>, Diagnostic> {
    let (heads, body): (Vec<_>, Vec<_>) = children(rule).partition(|it| it.as_rule() == Rule::atom);
    let clause = |head| {
        let mut builder = Builder { rules, source, variables: Vec::new() };
        let head = builder.atom(head)?;
        let body = builder.body(body.first().cloned(), head.span)?;
        let mut atoms =
            body.premises.iter().filter_map(Premise::atom).chain(std::iter::once(&head));
        if let Some(atom) = atoms.find(|atom| rules.relations[atom.relation].is_for_queries) {
            let name = &rules.relations[atom.relation].name;
            return Err(Diagnostic::error(format!("`{name}` is for queries only"))
                .at(source, atom.span)
                .help("it is made from what the rules derive, so no rule can use it"));
        }
        typing::check_head(rules, &head, &body)?;
        Ok(Clause { head, body })
    };
    heads.into_iter().map(clause).collect()
}

pub fn query(rules: &RuleSet, source: &Arc<Source>) -> Result<Body, Diagnostic> {
    let mut builder = Builder { rules, source, variables: Vec::new() };
    let span = Span::new(0, source.text.len());
    let word = source.text.trim().trim_end_matches([';', '.']);
    if word.is_empty() || !word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return builder.body(syntax::parse(Rule::query, source)?.next(), span);
    }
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
    })
}

struct Builder<'a> {
    rules: &'a RuleSet,
    source: &'a Arc<Source>,
    variables: Vec<Variable>,
}

impl Builder<'_> {
    fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source, span)
    }

    fn body(&mut self, body: Option<Token>, span: Span) -> Result<Body, Diagnostic> {
        let premises = body.into_iter().flat_map(children).map(|premise| self.premise(premise));
        let premises = premises.collect::<Result<_, _>>()?;
        let variables = std::mem::take(&mut self.variables);
        typing::check_body(
            self.rules,
            Body { premises, variables, source: self.source.clone(), span },
        )
    }

    fn premise(&mut self, premise: Token) -> Result<Premise, Diagnostic> {
        let parts: Vec<_> = children(premise.clone()).collect();
        Ok(match (premise.as_rule(), parts.as_slice()) {
            (Rule::negation, [atom]) => Premise::Absent(self.atom(atom.clone())?),
            (Rule::condition, [term]) => Premise::Condition(self.term(term.clone())?),
            (Rule::assignment, [name, term]) => {
                Premise::Let(self.variable_id(name.as_str()), self.term(term.clone())?)
            }
            (Rule::aggregate, [name, function, over @ .., atom]) => {
                Premise::Aggregate(self.aggregate(name, function, over.first(), atom)?)
            }
            _ => Premise::Holds(self.atom(premise)?),
        })
    }

    fn aggregate(
        &mut self,
        result: &Token,
        name: &Token,
        over: Option<&Token>,
        atom: &Token,
    ) -> Result<Aggregate, Diagnostic> {
        let result = self.variable_id(result.as_str());
        let function = Function::ALL.into_iter().find(|it| it.name() == name.as_str());
        let function = function.filter(|&it| (it == Function::Count) == over.is_none());
        let function = function.ok_or_else(|| {
            self.error(span_of(name), format!("cannot aggregate with this `{}`", name.as_str()))
                .help("the aggregates are `count()`, `min(x)`, `max(x)` and `sum(x)`")
        })?;
        let mut atom = self.atom(atom.clone())?;
        let Some(over) = over else {
            return Ok(Aggregate { result, function, column: None, atom });
        };
        let variable_id = Some(self.variable_id(over.as_str()));
        let mut columns =
            (0..atom.terms.len()).filter(|&at| atom.terms[at].as_variable() == variable_id);
        let (Some(column), None) = (columns.next(), columns.next()) else {
            let message =
                format!("`{}` must be exactly one column of this relation", over.as_str());
            return Err(self
                .error(atom.span, message)
                .help("write `agg t = max(x) in time(mov, _, x)`"));
        };
        atom.terms[column].kind = TermKind::Wildcard;
        Ok(Aggregate { result, function, column: Some(column), atom })
    }

    fn relation(&self, name: &str, span: Span) -> Result<RelationId, Diagnostic> {
        self.rules.find(name).ok_or_else(|| {
            let names = self.rules.visible().map(|(_, relation)| relation.name.as_str());
            let help = match closest(name, names) {
                Some(name) => format!("did you mean `{name}`?"),
                None => {
                    "`tilerules relations` lists them; `relation name(op: Op);` adds one".into()
                }
            };
            self.error(span, format!("unknown relation `{}`", shortened(name))).help(help)
        })
    }

    fn atom(&mut self, atom: Token) -> Result<Atom, Diagnostic> {
        let span = span_of(&atom);
        let parts: Vec<_> = children(atom).collect();
        let relation = self.relation(parts[0].as_str(), span_of(&parts[0]))?;
        let declaration = &self.rules.relations[relation];
        if parts.len() - 1 != declaration.columns.len() {
            let columns = counted(declaration.columns.len(), "column");
            let message = format!("`{}` has {columns}, not {}", declaration.name, parts.len() - 1);
            let help = "write `_` for a column that may be anything";
            return Err(self.error(span, message).note(declaration.reminder()).help(help));
        }
        let terms = parts.into_iter().skip(1).map(|term| self.term(term));
        Ok(Atom { relation, terms: terms.collect::<Result<_, _>>()?, span })
    }

    fn term(&mut self, term: Token) -> Result<Term, Diagnostic> {
        let tokens: Vec<_> = children(term).collect();
        self.operations(&mut tokens.iter().peekable(), 0)
    }

    /// Reads operands while the operators between them bind at least as tightly as `weakest`.
    fn operations(
        &mut self,
        tokens: &mut Peekable<std::slice::Iter<Token>>,
        weakest: u8,
    ) -> Result<Term, Diagnostic> {
        let mut left = self.operand(tokens)?;
        while let Some(operator) = tokens.peek().and_then(|it| Operator::from_symbol(it.as_str()))
            && operator.precedence() >= weakest
        {
            tokens.next();
            left =
                Term::binary(operator, left, self.operations(tokens, operator.precedence() + 1)?);
        }
        Ok(left)
    }

    fn operand(
        &mut self,
        tokens: &mut Peekable<std::slice::Iter<Token>>,
    ) -> Result<Term, Diagnostic> {
        let token = tokens.next().expect("the grammar puts an operand after each operator");
        let (text, span) = (token.as_str(), span_of(token));
        let constant = match token.as_rule() {
            Rule::term => return self.term(token.clone()),
            Rule::minus => {
                let zero = Term { kind: TermKind::Constant(Constant::Number(0)), span };
                return Ok(Term::binary(Operator::Subtract, zero, self.operand(tokens)?));
            }
            Rule::name => return Ok(Term { kind: self.word(text, span)?, span }),
            Rule::integer => number(token).map(Constant::Number),
            Rule::register => Place::parse(text).map(Constant::Place),
            Rule::tile => {
                let mut numbers = token.clone().into_inner().map(|it| number(&it));
                let (x, y) = (numbers.next().flatten(), numbers.next().flatten());
                x.zip(y).and_then(|(x, y)| Tile::new(x, y)).map(Constant::Tile)
            }
            Rule::ssa_name => text.split('#').next().map(|name| Constant::Name(name.into())),
            _ => Some(Constant::Text(unquote(text))),
        };
        let constant = constant.ok_or_else(|| {
            self.error(span, "this number is out of range").help("use a smaller one")
        })?;
        Ok(Term { kind: TermKind::Constant(constant), span })
    }

    fn word(&mut self, word: &str, span: Span) -> Result<TermKind, Diagnostic> {
        match Place::parse(word) {
            Some(port) => Ok(TermKind::Constant(Constant::Place(port))),
            None if word == "_" => Ok(TermKind::Wildcard),
            // As a variable, a misspelt port or an unquoted opcode would silently match anything.
            None if word.len() > 2
                && !word.contains(char::is_lowercase)
                && !word.starts_with('_') =>
            {
                let help = match closest(word, Direction::ALL.map(Direction::name)) {
                    Some(port) => format!("did you mean the port `{port}`?"),
                    None => {
                        format!("write text in quotes, \"{word}\", and variables in lower case")
                    }
                };
                Err(self.error(span, format!("unknown constant `{word}`")).help(help))
            }
            None => Ok(TermKind::Variable(self.variable_id(word))),
        }
    }

    fn variable_id(&mut self, name: &str) -> VariableId {
        self.variables.iter().position(|variable| variable.name == name).unwrap_or_else(|| {
            self.variables.push(Variable { name: name.into(), ty: None });
            self.variables.len() - 1
        })
    }
}

fn number(token: &Token) -> Option<i64> {
    token.as_str().replace('_', "").parse().ok()
}

fn unquote(quoted: &str) -> String {
    let mut characters = quoted[1..quoted.len() - 1].chars();
    let next = || match characters.next()? {
        '\\' => characters.next().map(|escaped| match escaped {
            'n' => '\n',
            't' => '\t',
            other => other,
        }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
