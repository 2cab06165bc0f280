//! Replaces each instruction that cannot stay by the shortest sequence that computes its term.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::draft::{Draft, Input, Kind, PortWords};
use super::forms::{Form, Forms, simplified, steps};
use super::repair::Log;
use crate::analysis::flow::Supply;
use crate::base::diagnostic::Diagnostic;
use crate::datalog::term::Tree;
use crate::engine::{Row, View};
use crate::model::literal::Literal;
use crate::model::program::OperandKind;

/// An instruction, the row that says that it must go, and what replaces it.
pub struct Replacement {
    index: usize,
    cause: Row,
    form: Form,
}

/// What an instruction may become, each with the row that says so.
struct Choices {
    cause: Row,
    /// Whether a `becomes` row names them.
    are_demanded: bool,
    terms: Vec<(Tree, Option<Row>)>,
}

/// An unfit instruction that has no form stays, for a limit to report.
pub fn choose(view: &mut View, draft: &Draft) -> Result<Vec<Replacement>, Diagnostic> {
    let machine = &draft.program.machine;
    let mut choices = gather(view, draft)?;
    let terms = choices.values_mut().flat_map(|choices| &mut choices.terms);
    let simplify = |(term, _): &mut (Tree, _)| {
        *term = as_instruction(simplified(term, machine));
        term.clone()
    };
    let roots: Vec<_> = terms.map(simplify).collect();
    let forms = Forms::search(view, machine, &roots)?;
    let mut replacements = Vec::new();
    for (index, Choices { cause, are_demanded, terms }) in choices {
        let found = terms.iter().filter_map(|(term, row)| {
            let form =
                row.as_ref().map_or_else(|| forms.best(term), |row| forms.by_rule(term, row))?;
            let whole = as_instruction(form.tree.clone());
            let (Tree::Apply(_, leaf), false) = (&whole, whole == form.tree) else {
                return Some(form);
            };
            Some(Form { tree: Tree::Apply(forms.opcode(&whole)?, leaf.clone()), ..form })
        });
        match found
            .filter(|form| are_demanded || !is_unchanged(draft, index, &form.tree))
            .min_by_key(|form| (form.cost, form.rules.len()))
        {
            Some(form) => replacements.push(Replacement { index, cause, form }),
            None if are_demanded => {
                return Err(
                    cause.refused("the machine cannot run that, in any form that the rules know")
                );
            }
            None => {}
        }
    }
    Ok(replacements)
}

fn gather(view: &mut View, draft: &Draft) -> Result<BTreeMap<usize, Choices>, Diagnostic> {
    let [computes, becomes, unfit, may_become] =
        view.rows(["computes", "becomes", "unfit", "may_become"])?;
    let mut choices = BTreeMap::new();
    let index = |row: &Row| draft.index_of(row.get(0)).ok_or_else(|| row.no_instruction(0));
    for (rows, are_demanded) in [(&becomes, true), (&unfit, false)] {
        for row in rows {
            let fresh = || Choices { cause: row.clone(), are_demanded, terms: Vec::new() };
            let choices: &mut Choices = choices.entry(index(row)?).or_insert_with(fresh);
            choices.terms.extend(are_demanded.then(|| (view.tree(row.get(1)), Some(row.clone()))));
        }
    }
    for (rows, is_rewrite) in [(computes, false), (may_become, true)] {
        for row in rows {
            if let Some(choices) =
                choices.get_mut(&index(&row)?).filter(|choices| !choices.are_demanded)
            {
                choices.terms.push((view.tree(row.get(1)), is_rewrite.then_some(row)));
            }
        }
    }
    Ok(choices)
}

/// Something must write the result, even where there is nothing to compute.
fn as_instruction(term: Tree) -> Tree {
    match term {
        Tree::Literal(_) => Tree::Apply("CONSTANT".into(), vec![term]),
        Tree::Source(_) => Tree::Apply("COPY".into(), vec![term]),
        Tree::Apply(..) => term,
    }
}

fn is_unchanged(draft: &Draft, index: usize, tree: &Tree) -> bool {
    let (instruction, Tree::Apply(opcode, arguments)) = (draft.instruction(index), tree) else {
        return false;
    };
    let is_same = |(position, argument): (usize, &Tree)| match argument {
        Tree::Literal(value) => {
            instruction.sources[position].literal().and_then(Literal::as_integer) == Some(*value)
        }
        _ => *argument == Tree::Source(position),
    };
    *opcode == instruction.opcode
        && arguments.len() == instruction.sources.len()
        && arguments.iter().enumerate().all(is_same)
}

pub fn apply(
    draft: &mut Draft,
    log: &mut Log,
    Replacement { index, cause, form }: Replacement,
) -> Result<(), Diagnostic> {
    let (id, was, first_inserted) = (
        draft.instruction(index).id,
        Arc::clone(&draft.instruction(index).opcode),
        draft.anchors.len(),
    );
    let mut sequence =
        Sequence { draft, index, made: FxHashMap::default(), ports: PortWords::default() };
    for (number, step) in steps(&form.tree).into_iter().enumerate() {
        let Tree::Apply(opcode, arguments) = step else { continue };
        let inputs = arguments.iter().map(|argument| sequence.input(argument, number));
        let inputs: Vec<_> = inputs
            .collect::<Option<_>>()
            .ok_or_else(|| cause.refused("its term has a source of another instruction"))?;
        if *step == form.tree {
            sequence.draft.program.instructions[index].opcode = Arc::clone(opcode);
            sequence.draft.set_inputs(index, inputs);
        } else {
            let outlet = sequence.draft.insert(index, Kind::Inserted, Arc::clone(opcode), inputs);
            sequence.made.insert(step, Supply { outlet, distance: 0 });
        }
    }
    let mut note = |instruction, action| {
        let rules = &mut log.add(instruction, &cause, action).rules;
        for rule in &form.rules {
            rules.extend((!rules.contains(rule)).then(|| rule.clone()));
        }
    };
    note(id, format!("was {was}, and is spelt {}", form.tree));
    for inserted in &draft.program.instructions[first_inserted..] {
        note(inserted.id, format!("is inserted, as part of {was} {id}"));
    }
    Ok(())
}

/// The instructions that replace one, as they are made.
struct Sequence<'a> {
    draft: &'a mut Draft,
    index: usize,
    made: FxHashMap<&'a Tree, Supply>,
    ports: PortWords,
}

impl Sequence<'_> {
    fn input(&mut self, argument: &Tree, step: usize) -> Option<Input> {
        let input = match argument {
            Tree::Literal(value) => Input {
                operand: OperandKind::Literal(Box::new((*value).into())).into(),
                supply: None,
            },
            Tree::Apply(..) => self.draft.reading(self.made[argument]),
            Tree::Source(position) => self.draft.input(self.index, *position)?,
        };
        Some(self.ports.share(self.draft, self.index, step, input))
    }
}
