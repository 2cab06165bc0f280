//! Orders a body so that every variable is bound before it is needed, and checks its types.

use super::*;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;

pub fn check_body(rules: &RuleSet, mut body: Body) -> Result<Body, Diagnostic> {
    let mut waiting = std::mem::take(&mut body.premises);
    blank_local_variables(&mut waiting);
    while !waiting.is_empty() {
        let missing = |premise: &Premise| {
            premise.missing_input(|variable_id| body.variables[variable_id].ty.is_some())
        };
        let Some(ready) = waiting.iter().position(|premise| missing(premise).is_none()) else {
            let (variable_id, span) = missing(&waiting[0]).unwrap_or_default();
            return Err(unbound(&body, variable_id, span));
        };
        let premise = waiting.remove(ready);
        bind(rules, &mut body, &premise)?;
        body.premises.push(premise);
    }
    Ok(body)
}

pub fn check_head(rules: &RuleSet, head: &Atom, body: &Body) -> Result<(), Diagnostic> {
    for term in &head.terms {
        if let Some((variable_id, span)) =
            term.unbound(&|variable_id| body.variables[variable_id].ty.is_some())
        {
            return Err(unbound(body, variable_id, span));
        }
        type_of(body, term)?;
    }
    check_columns(rules, body, head)
}

/// A name that only an aggregate's relation mentions, once, is a `_` with a helpful spelling.
fn blank_local_variables(premises: &mut [Premise]) {
    let outer: Vec<VariableId> = premises.iter().flat_map(Premise::outputs).collect();
    for premise in premises {
        let Premise::Aggregate(Aggregate { atom, .. }) = premise else { continue };
        let named: Vec<_> = atom.terms.iter().map(Term::as_variable).collect();
        for (term, variable_id) in atom.terms.iter_mut().zip(&named) {
            let is_alone = named.iter().filter(|other| *other == variable_id).count() == 1;
            if is_alone && variable_id.is_some_and(|variable_id| !outer.contains(&variable_id)) {
                term.kind = TermKind::Wildcard;
            }
        }
    }
}

fn unbound(body: &Body, variable_id: VariableId, span: Span) -> Diagnostic {
    Diagnostic::error(format!("unbound variable `{}`", body.variables[variable_id].name))
        .at(&body.source, span)
        .help("name it as a whole column of a relation that is not negated, or write `_` for any")
}

/// Checks one premise whose inputs are bound, and gives its outputs their types.
fn bind(rules: &RuleSet, body: &mut Body, premise: &Premise) -> Result<(), Diagnostic> {
    let assigned = match premise {
        Premise::Holds(atom) => {
            for (term, ty) in atom.terms.iter().zip(rules.relations[atom.relation].types()) {
                if let Some(variable_id) = term.as_variable() {
                    body.variables[variable_id].ty.get_or_insert(ty);
                }
            }
            None
        }
        Premise::Absent(_) => None,
        Premise::Condition(term) => {
            return expect(body, term, |ty| ty == Type::Truth, "a comparison");
        }
        Premise::Let(variable_id, term) => {
            expect(body, term, |ty| ty != Type::Truth, "a value")?;
            Some((*variable_id, type_of(body, term)?, term.span))
        }
        Premise::Aggregate(aggregate) => {
            Some((aggregate.result, aggregate_type(rules, body, aggregate)?, aggregate.atom.span))
        }
    };
    if let Some((variable_id, ty, span)) = assigned {
        let earlier = *body.variables[variable_id].ty.get_or_insert(ty);
        if earlier != ty {
            return Err(mismatch(body, span, earlier.in_words(), ty));
        }
    }
    premise.atom().map_or(Ok(()), |atom| check_columns(rules, body, atom))
}

fn aggregate_type(rules: &RuleSet, body: &Body, aggregate: &Aggregate) -> Result<Type, Diagnostic> {
    let Some(column) = aggregate.column else { return Ok(Type::Int) };
    let relation = &rules.relations[aggregate.atom.relation];
    match relation.columns[column].ty {
        Type::Int => Ok(Type::Int),
        ty if ty.is_number() && aggregate.function != Function::Sum => Ok(ty),
        ty => {
            let span = aggregate.atom.terms[column].span;
            Err(mismatch(body, span, "an integer", ty).note(relation.reminder()))
        }
    }
}

fn check_columns(rules: &RuleSet, body: &Body, atom: &Atom) -> Result<(), Diagnostic> {
    let relation = &rules.relations[atom.relation];
    for (term, column) in atom.terms.iter().zip(&relation.columns) {
        let is_number = matches!(term.kind, TermKind::Constant(Constant::Number(_)));
        if term.is_wildcard() || is_number && column.ty.is_number() {
            continue;
        }
        let ty = type_of(body, term)?;
        if ty != column.ty {
            return Err(mismatch(body, term.span, column.ty.in_words(), ty)
                .label(format!("this is column `{}` of `{}`", column.name, relation.name))
                .note(relation.reminder()));
        }
    }
    Ok(())
}

fn type_of(body: &Body, term: &Term) -> Result<Type, Diagnostic> {
    Ok(match &term.kind {
        TermKind::Wildcard => {
            return Err(Diagnostic::error("`_` has no value to use here")
                .at(&body.source, term.span)
                .help(
                    "`_` may only be a whole column of a premise; write a variable or a constant",
                ));
        }
        TermKind::Variable(variable_id) => {
            body.variables[*variable_id].ty.ok_or_else(|| unbound(body, *variable_id, term.span))?
        }
        TermKind::Constant(Constant::Number(_)) => Type::Int,
        TermKind::Constant(Constant::Text(_)) => Type::Text,
        TermKind::Constant(Constant::Tile(_)) => Type::Tile,
        TermKind::Constant(Constant::Place(_)) => Type::Place,
        TermKind::Constant(Constant::Name(_)) => Type::Op,
        TermKind::Binary(operator, left, right) => {
            let (first, second) = (type_of(body, left)?, type_of(body, right)?);
            check_operands(body, *operator, (left, first), (right, second))?;
            if operator.is_arithmetic() { Type::Int } else { Type::Truth }
        }
    })
}

fn check_operands(
    body: &Body,
    operator: Operator,
    (left, first): (&Term, Type),
    (right, second): (&Term, Type),
) -> Result<(), Diagnostic> {
    let (is_allowed, wanted): (fn(Type) -> bool, _) = match operator {
        Operator::And | Operator::Or => (|ty| ty == Type::Truth, "a comparison"),
        Operator::Equal | Operator::NotEqual => (|ty| ty != Type::Truth, "a value"),
        _ if operator.is_arithmetic() => (Type::is_number, "an integer"),
        _ => (|ty| !matches!(ty, Type::Text | Type::Truth), "a value that has an order"),
    };
    if !is_allowed(first) {
        Err(mismatch(body, left.span, wanted, first))
    } else if first != second && !(first.is_number() && second.is_number()) {
        Err(mismatch(body, right.span, first.in_words(), second))
    } else {
        Ok(())
    }
}

fn expect(
    body: &Body,
    term: &Term,
    is_allowed: fn(Type) -> bool,
    wanted: &str,
) -> Result<(), Diagnostic> {
    let ty = type_of(body, term)?;
    if is_allowed(ty) { Ok(()) } else { Err(mismatch(body, term.span, wanted, ty)) }
}

fn mismatch(body: &Body, span: Span, wanted: &str, found: Type) -> Diagnostic {
    Diagnostic::error(format!("wrong type: expected {wanted}, found {}", found.in_words()))
        .at(&body.source, span)
        .help("write an operation as `7` or `%5`, a tile as `(1,2)`, a place as `$0` or `EAST`")
}
