//! Range restriction and type checking of a rule body.
//!
//! Invariant: the premises come out in an order in which each variable is bound before it is
//! needed, and each variable has one type.

use super::*;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;

pub fn check_body(rules: &RuleSet, mut body: Body) -> Result<Body, Diagnostic> {
    let mut waiting = std::mem::take(&mut body.premises);
    blank_local_variables(&mut waiting);
    let integers = integer_variables(rules, &waiting);
    while !waiting.is_empty() {
        let missing = |premise: &Premise| {
            premise.missing_input(|variable_id| body.variables[variable_id].ty.is_some())
        };
        let Some(ready) = waiting.iter().position(|premise| missing(premise).is_none()) else {
            let (variable_id, span) = missing(&waiting[0]).unwrap_or_default();
            return Err(unbound(&body, variable_id, span));
        };
        let premise = waiting.remove(ready);
        bind(rules, &mut body, &premise, &integers)?;
        body.premises.push(premise);
    }
    Ok(body)
}

pub fn check_head(rules: &RuleSet, head: &Atom, body: &Body) -> Result<(), Diagnostic> {
    for (term, column) in head.terms.iter().zip(&rules.relations[head.relation].columns) {
        if term.is_wildcard() && term.span == head.span {
            return Err(Diagnostic::error(format!("column `{}` has no value", column.name))
                .at(&body.source, head.span)
                .help("a head gives every column"));
        }
        if let Some((variable_id, span)) =
            term.unbound(&|variable_id| body.variables[variable_id].ty.is_some())
        {
            return Err(unbound(body, variable_id, span));
        }
        type_of(body, term, Role::Value)?;
    }
    check_columns(rules, body, head)
}

/// A name that only an aggregate's relation mentions, once, is treated as `_`.
fn blank_local_variables(premises: &mut [Premise]) {
    let outer: Vec<VariableId> = premises.iter().flat_map(Premise::outputs).collect();
    for premise in premises {
        let Premise::Aggregate(Aggregate { atom, .. }) = premise else { continue };
        let mut named = Vec::new();
        atom.terms.iter().for_each(|term| term.add_matched(&mut named));
        let is_local = |variable_id| {
            named.iter().filter(|&&other| other == variable_id).count() == 1
                && !outer.contains(&variable_id)
        };
        atom.terms.iter_mut().for_each(|term| blank(term, &is_local));
    }
}

fn blank(term: &mut Term, is_local: &dyn Fn(VariableId) -> bool) {
    match &mut term.kind {
        TermKind::Variable(variable_id) if is_local(*variable_id) => term.kind = TermKind::Wildcard,
        TermKind::Apply(_, arguments) => {
            arguments.iter_mut().for_each(|part| blank(part, is_local))
        }
        TermKind::Leaf(value) => blank(value, is_local),
        _ => {}
    }
}

/// The variables that some premise makes integers. In `ADD(a, k)` such a `k` stands for a literal,
/// whether that premise comes before the pattern or after it.
fn integer_variables(rules: &RuleSet, premises: &[Premise]) -> Vec<VariableId> {
    fn add_leaves(term: &Term, integers: &mut Vec<VariableId>) {
        match &term.kind {
            TermKind::Leaf(value) => integers.extend(value.as_variable()),
            _ => term.parts().for_each(|part| add_leaves(part, integers)),
        }
    }
    let mut integers = Vec::new();
    let mut patterns = premises.iter().flat_map(Premise::patterns);
    if !patterns.any(|term| matches!(term.kind, TermKind::Apply(..))) {
        return integers;
    }
    for premise in premises {
        premise.patterns().iter().for_each(|term| add_leaves(term, &mut integers));
        match premise {
            Premise::Holds(atom) => {
                let columns = atom.terms.iter().zip(rules.relations[atom.relation].types());
                let columns = columns.filter(|(_, ty)| *ty == Type::Int);
                integers.extend(columns.filter_map(|(term, _)| term.as_variable()));
            }
            Premise::Let(variable_id, term) => match term.kind {
                TermKind::Binary(..) | TermKind::Constant(Constant::Number(_)) => {
                    integers.push(*variable_id);
                }
                _ => {}
            },
            Premise::Range(variable_id, _) => integers.push(*variable_id),
            Premise::Aggregate(aggregate) if aggregate.function != Function::Join => {
                integers.push(aggregate.result);
            }
            _ => {}
        }
    }
    integers
}

/// Gives the variables of a pattern that have no type yet that of what they match.
fn type_pattern(body: &mut Body, pattern: &Term, ty: Type, integers: &[VariableId]) {
    match &pattern.kind {
        TermKind::Variable(variable_id) => _ = body.variables[*variable_id].ty.get_or_insert(ty),
        TermKind::Leaf(value) => type_pattern(body, value, Type::Int, integers),
        TermKind::Apply(_, arguments) => {
            for argument in arguments {
                let is_integer = argument.as_variable().is_some_and(|id| integers.contains(&id));
                type_pattern(
                    body,
                    argument,
                    if is_integer { Type::Int } else { Type::Term },
                    integers,
                );
            }
        }
        _ => {}
    }
}

fn unbound(body: &Body, variable_id: VariableId, span: Span) -> Diagnostic {
    Diagnostic::error(format!("unbound variable `{}`", body.variables[variable_id].name))
        .at(&body.source, span)
        .help("name it as a whole column of a relation that is not negated, or write `_` for any")
}

/// Checks one premise whose inputs are bound, and gives its outputs their types.
fn bind(
    rules: &RuleSet,
    body: &mut Body,
    premise: &Premise,
    integers: &[VariableId],
) -> Result<(), Diagnostic> {
    let assigned = match premise {
        Premise::Holds(atom) => {
            for (term, ty) in atom.terms.iter().zip(rules.relations[atom.relation].types()) {
                type_pattern(body, term, ty, integers);
            }
            None
        }
        Premise::Absent(_) => None,
        Premise::Match(pattern, term) => {
            expect(body, term, |ty| ty == Type::Term, Type::Term.in_words())?;
            type_pattern(body, pattern, Type::Term, integers);
            return type_of(body, pattern, Role::Pattern).map(|_| ());
        }
        Premise::Condition(term) => {
            return expect(body, term, |ty| ty == Type::Truth, "a comparison");
        }
        Premise::Let(variable_id, term) => {
            expect(body, term, |ty| ty != Type::Truth, "a value")?;
            Some((*variable_id, type_of(body, term, Role::Value)?, term.span))
        }
        Premise::Range(variable_id, bounds) => {
            bounds
                .iter()
                .try_for_each(|bound| expect(body, bound, Type::is_number, "an integer"))?;
            Some((*variable_id, Type::Int, bounds[0].span))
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
        _ if aggregate.function == Function::Join => Ok(Type::Text),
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
        let ty = type_of(body, term, Role::Pattern)?;
        if ty != column.ty {
            return Err(mismatch(body, term.span, column.ty.in_words(), ty)
                .label(format!("this is column `{}` of `{}`", column.name, relation.name))
                .note(relation.reminder()));
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Value,
    /// A term's arguments may be `_`.
    Pattern,
}

fn type_of(body: &Body, term: &Term, role: Role) -> Result<Type, Diagnostic> {
    match &term.kind {
        TermKind::Apply(..) | TermKind::Leaf(_) => {
            let takes_terms = matches!(term.kind, TermKind::Apply(..));
            for part in term.parts().filter(|part| role == Role::Value || !part.is_wildcard()) {
                let ty = type_of(body, part, role)?;
                if !(ty == Type::Int || takes_terms && ty == Type::Term) {
                    let expected = if takes_terms { "a term or an integer" } else { "an integer" };
                    return Err(mismatch(body, part.span, expected, ty));
                }
            }
        }
        TermKind::Styled(style, value) if style.needs_a_number() => {
            expect(body, value, Type::is_number, "an integer")?
        }
        TermKind::Styled(_, value) => expect(body, value, |ty| ty != Type::Truth, "a value")?,
        TermKind::Format(parts) => {
            parts
                .iter()
                .try_for_each(|part| expect(body, part, |ty| ty != Type::Truth, "a value"))?;
        }
        TermKind::Binary(operator, left, right) => {
            let (first, second) =
                (type_of(body, left, Role::Value)?, type_of(body, right, Role::Value)?);
            check_operands(body, *operator, (left, first), (right, second))?;
        }
        TermKind::Wildcard | TermKind::Variable(_) | TermKind::Constant(_) => {}
    }
    body.type_of(term).ok_or_else(|| match term.as_variable() {
        Some(variable_id) => unbound(body, variable_id, term.span),
        None => Diagnostic::error("`_` has no value to use here")
            .at(&body.source, term.span)
            .help("`_` may only be a premise's column, or part of a pattern; write a variable or a constant"),
    })
}

fn check_operands(
    body: &Body,
    operator: Operator,
    (left, first): (&Term, Type),
    (right, second): (&Term, Type),
) -> Result<(), Diagnostic> {
    let (is_allowed, expected): (fn(Type) -> bool, _) = match operator {
        Operator::And | Operator::Or => (|ty| ty == Type::Truth, "a comparison"),
        Operator::Equal | Operator::NotEqual => (|ty| ty != Type::Truth, "a value"),
        _ if operator.is_arithmetic() => (Type::is_number, "an integer"),
        _ => {
            (|ty| !matches!(ty, Type::Text | Type::Term | Type::Truth), "a value that has an order")
        }
    };
    if !is_allowed(first) {
        Err(mismatch(body, left.span, expected, first))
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
    expected: &str,
) -> Result<(), Diagnostic> {
    let ty = type_of(body, term, Role::Value)?;
    if is_allowed(ty) { Ok(()) } else { Err(mismatch(body, term.span, expected, ty)) }
}

fn mismatch(body: &Body, span: Span, expected: &str, found: Type) -> Diagnostic {
    let help = if matches!(found, Type::Op | Type::Link) && expected.contains("an integer") {
        "add 0 to an operation or a link to get its number, as in `id + 0`"
    } else if found == Type::Term || expected.contains("a term") {
        "`#k` is the term for the integer `k`, and as a pattern takes the integer out of a literal"
    } else {
        "write an operation as `7` or `%5`, a tile as `(1,2)`, a place as `$0` or `EAST`"
    };
    Diagnostic::error(format!("wrong type: expected {expected}, found {}", found.in_words()))
        .at(&body.source, span)
        .help(help)
}
