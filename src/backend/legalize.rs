//! Legalization: expands each fused operation into the operations of its body.

use rustc_hash::FxHashMap;

use super::import;
use super::mapping::{Input, Mapping, OpRef, Value};
use super::repair::Note;
use crate::base::diagnostic::Diagnostic;
use crate::engine::{Context, Session, rows};
use crate::model::kernel::{self, OpId, Operation};
use crate::model::program::Program;
use crate::model::signature::Feed;

/// Whether the rules asked for that. The session's kernel is then the unfused one.
pub fn unfuse(
    session: &mut Session,
    program: &Program,
    mapping: &mut Mapping,
) -> Result<bool, Diagnostic> {
    let kernel = session.context.kernel;
    let asked = session.look_at_own(program).rows::<rows::Unfused>()?;
    let Some((row, unfused)) = asked.first().and_then(|row| Some((row, kernel.unfused()?))) else {
        return Ok(false);
    };
    let ids = unfused.operations.iter().map(|op| op.id.0 + 1);
    mapping.next_id = ids.fold(mapping.next_id, i64::max);
    mapping.first_new_id = mapping.next_id;

    let mut results = FxHashMap::default();
    let old_legs = mapping.legs.len();
    for op in mapping.ops() {
        let id = mapping[op].origin;
        let Some((whole, part)) = kernel.operation(id).zip(unfused.operation(id)) else { continue };
        let Some(body) = kernel.signature(id).and_then(|it| it.body.as_ref()) else { continue };
        if part.extent == whole.extent {
            continue;
        }
        let parts = Vec::from_iter(unfused.parts_of(whole));
        let added = expand(&session.context, mapping, op, whole, &parts);
        for (result, feed) in (0..).zip(&body.results) {
            if let Feed::Part(number) = *feed {
                let maker = Value { op: added[&parts[number].id], result: 0 };
                results.insert(Value { op, result }, maker);
            }
        }
        for &part in added.values() {
            let action = format!("is a part of {} {}", whole.opcode, whole.id);
            mapping[part].notes.push(Note::new(Some(&row.reason), action));
        }
    }
    for leg in &mut mapping.legs[..old_legs] {
        leg.value = results.get(&leg.value).copied().unwrap_or(leg.value);
    }
    mapping.prune();
    session.replace_kernel(unfused);
    Ok(true)
}

/// Puts `parts` in the place of `op`, which becomes the part that has its id.
fn expand(
    context: &Context,
    mapping: &mut Mapping,
    op: OpRef,
    whole: &Operation,
    parts: &[&Operation],
) -> FxHashMap<OpId, OpRef> {
    let outer =
        whole.inputs().zip(&mapping[op].inputs).filter_map(|(stated, input)| match stated {
            kernel::Input::Operand(_, operand) => Some((operand.value?, input.clone())),
            kernel::Input::Literal(_) => None,
        });
    let outer: FxHashMap<_, _> = outer.collect();

    let mut added: FxHashMap<OpId, OpRef> = FxHashMap::default();
    for part in parts {
        let Some(mut new) = import::operation(part) else { continue };
        let input = |input| match input {
            kernel::Input::Literal(folded) => Some(import::literal(context, folded)),
            kernel::Input::Operand(_, operand) => {
                let value = operand.value?;
                outer.get(&value).cloned().or_else(|| {
                    let made = Value { op: *added.get(&value.op)?, result: 0 };
                    Some(Input::Value(mapping.local_use(made)))
                })
            }
        };
        new.inputs = part.inputs().filter_map(input).collect();
        if part.id == whole.id {
            mapping[op] = new;
            added.insert(part.id, op);
        } else {
            mapping.ops.push(new);
            added.insert(part.id, OpRef(mapping.ops.len() - 1));
        }
    }
    added
}
