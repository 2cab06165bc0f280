//! Instruction selection: replaces each operation that the machine cannot run as it stands by the
//! cheapest tree of opcodes that computes its term.
//!
//! The root of the tree keeps the operation's id and its routes. The rest starts on the same tile,
//! for placement to spread.

mod forms;
mod parts;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::mapping::{Input, Mapping, Op, OpRef, Value};
use super::repair::Note;
use crate::base::diagnostic::Diagnostic;
use crate::datalog::term::Tree;
use crate::engine::{Reason, View, rows};
use crate::model::machine::Machine;
use forms::{Form, Forms, simplified, steps};
use parts::Parts;

/// What an operation may become.
struct Choices {
    /// The row that says that it must go.
    cause: Reason,
    /// Whether `becomes` rows name the terms, so that one of them must be taken.
    are_demanded: bool,
    /// Each with the rewrite that gives it, unless it is the operation's own.
    terms: Vec<(Tree, Option<Reason>)>,
}

/// Whether it replaced any operation. An unfit one that has no form stays, for a limit to report.
pub fn select(view: &mut View, mapping: &mut Mapping) -> Result<bool, Diagnostic> {
    let machine = Arc::clone(&view.session.context.machine);
    let mut choices = gather(view, mapping)?;
    if choices.is_empty() {
        return Ok(false);
    }
    let (mut roots, mut parts) = (Vec::new(), Parts::read(view)?);
    for (term, _) in choices.values_mut().flat_map(|choices| &mut choices.terms) {
        *term = as_instruction(simplified(&parts.numbered(term), &machine));
        roots.push(term.clone());
    }
    parts.terms.iter_mut().for_each(|term| *term = simplified(term, &machine));
    roots.extend(parts.terms.iter().cloned());
    let forms = Forms::search(view, &machine, &roots)?;

    let mut has_replaced = false;
    for (op, Choices { cause, are_demanded, terms }) in choices {
        let found = terms.iter().filter_map(|(term, rule)| whole_form(&forms, term, rule.as_ref()));
        let useful = found.filter(|form| are_demanded || !is_unchanged(&mapping[op], &form.tree));
        let whole = useful.filter_map(|form| Some((parts.forms_for(&form.tree, &forms)?, form)));
        match whole.min_by_key(|(parts, form)| (parts.len(), form.cost, form.rules.len())) {
            Some((parts, form)) => replace(mapping, op, &parts, &form, &cause)?,
            None if are_demanded => {
                let reason = "the machine cannot run that, in any form that the rules know";
                return Err(cause.refused(reason));
            }
            None => continue,
        }
        has_replaced = true;
    }
    mapping.prune();
    Ok(has_replaced)
}

/// The machine's opcode for a meaning that the back end inserts. If it has none, a limit says so.
pub fn opcode_for(machine: &Machine, meaning: &str) -> Arc<str> {
    machine.opcodes_for(meaning).next().unwrap_or(meaning).into()
}

fn gather(view: &mut View, mapping: &Mapping) -> Result<BTreeMap<OpRef, Choices>, Diagnostic> {
    let ops: FxHashMap<_, _> = mapping.ops().map(|op| (mapping[op].id, op)).collect();
    let mut choices = BTreeMap::new();
    let fresh = |cause: &Reason, are_demanded| Choices {
        cause: cause.clone(),
        are_demanded,
        terms: Vec::new(),
    };

    for row in view.rows::<rows::Becomes>()? {
        let &op = ops.get(&row.id).ok_or_else(|| no_operation(view, &row.reason, row.id))?;
        let choices = choices.entry(op).or_insert_with(|| fresh(&row.reason, true));
        choices.terms.push((row.term.clone(), Some(row.reason)));
    }
    for row in view.rows::<rows::Unfit>()? {
        match ops.get(&row.id) {
            Some(&op) => _ = choices.entry(op).or_insert_with(|| fresh(&row.reason, false)),
            None if view.program.ids.contains(&row.id) => {}
            None => return Err(row.reason.no_instruction(row.id)),
        }
    }
    if choices.is_empty() {
        return Ok(choices);
    }

    let own = view.rows::<rows::Computes>()?.into_iter().map(|it| (it.id, it.term.clone(), None));
    let rewritten = view.rows::<rows::MayBecome>()?.into_iter();
    for (id, term, rule) in own.chain(rewritten.map(|it| (it.id, it.term.clone(), Some(it.reason))))
    {
        let choices = ops.get(&id).and_then(|op| choices.get_mut(op));
        if let Some(choices) = choices.filter(|choices| !choices.are_demanded) {
            choices.terms.push((term, rule));
        }
    }
    Ok(choices)
}

fn no_operation(view: &View, reason: &Reason, id: i64) -> Diagnostic {
    if view.program.ids.contains(&id) {
        reason.refused("that is a move of a route, and no operation")
    } else {
        reason.no_instruction(id)
    }
}

/// The best form of `term` that is at least one instruction.
fn whole_form(forms: &Forms, term: &Tree, rule: Option<&Reason>) -> Option<Form> {
    let form = rule.map_or_else(|| forms.best(term), |rule| forms.by_rule(term, rule))?;
    if matches!(form.tree, Tree::Apply(..)) {
        return Some(form);
    }
    let opcode = forms.opcode(&as_instruction(form.tree.clone()))?;
    Some(Form { tree: Tree::Apply(opcode, vec![form.tree.clone()]), ..form })
}

/// Something must write the result, even where there is nothing to compute.
fn as_instruction(term: Tree) -> Tree {
    match term {
        Tree::Literal(_) => Tree::Apply("CONSTANT".into(), vec![term]),
        Tree::Source(_) => Tree::Apply("COPY".into(), vec![term]),
        Tree::Apply(..) => term,
    }
}

fn is_unchanged(op: &Op, tree: &Tree) -> bool {
    let Tree::Apply(opcode, arguments) = tree else { return false };
    let is_same = |(position, argument): (usize, &Tree)| match (argument, &op.inputs[position]) {
        (Tree::Literal(value), Input::Literal(own)) => own.as_integer() == Some(*value),
        _ => *argument == Tree::Source(position),
    };
    *opcode == op.opcode
        && arguments.len() == op.inputs.len()
        && arguments.iter().enumerate().all(is_same)
}

/// `parts` are the named parts that `form` reads, each after those that it reads itself.
fn replace(
    mapping: &mut Mapping,
    op: OpRef,
    parts: &[(Tree, Form)],
    form: &Form,
    cause: &Reason,
) -> Result<(), Diagnostic> {
    let Op { id, opcode: was, inputs: sources, .. } = mapping[op].clone();
    let note = |action| Note { rewrites: form.rules.clone(), ..Note::new(Some(cause), action) };
    let mut made: FxHashMap<&Tree, Input> = FxHashMap::default();
    let input = |made: &FxHashMap<&Tree, Input>, argument: &Tree| {
        let input = made.get(argument).cloned().or_else(|| match argument {
            Tree::Literal(value) => Some(Input::Literal((*value).into())),
            Tree::Source(position) => sources.get(*position).cloned(),
            Tree::Apply(..) => None,
        });
        input.ok_or_else(|| cause.refused("its term has a source of another instruction"))
    };
    let named = parts.iter().map(|(leaf, part)| (Some(leaf), &part.tree));
    for (leaf, tree) in named.chain([(None, &form.tree)]) {
        for step in steps(tree) {
            let Tree::Apply(opcode, arguments) = step else { continue };
            let inputs = arguments.iter().map(|it| input(&made, it)).collect::<Result<_, _>>()?;
            if leaf.is_none() && step == tree {
                (mapping[op].opcode, mapping[op].inputs) = (Arc::clone(opcode), inputs);
                let spelling = if parts.is_empty() {
                    tree.to_string()
                } else {
                    format!("in {} instructions", made.len() - parts.len() + 1)
                };
                mapping[op].notes.push(note(format!("was {was}, and is spelt {spelling}")));
            } else if !made.contains_key(step) {
                let part = mapping.insert_op(op, Arc::clone(opcode), inputs);
                mapping[part].notes.push(note(format!("is inserted, as part of {was} {id}")));
                made.insert(step, Input::Value(mapping.local_use(Value { op: part, result: 0 })));
            }
        }
        if let Some(leaf) = leaf {
            let value = input(&made, tree)?;
            made.insert(leaf, value);
        }
    }
    Ok(())
}
