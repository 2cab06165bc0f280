//! Replaces the instruction of each fused operation by one for each part of its body.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::draft::{Draft, Input, Kind, PortWords};
use super::repair::Log;
use crate::analysis::flow::Supply;
use crate::engine::{Context, Row};
use crate::model::kernel::{self, Kernel, OpId, Operation};
use crate::model::program::{Operand, OperandKind};
use crate::model::signature::Feed;

/// `setting` has the kernel as it was mapped, and `unfused` is that in parts.
pub fn unfuse(draft: &mut Draft, log: &mut Log, cause: &Row, context: &Context, unfused: &Kernel) {
    draft.reserve_ids(unfused);
    let is_apart =
        |op: &&Operation| unfused.operation(op.id).is_some_and(|part| part.extent != op.extent);
    for whole in context.kernel.operations.iter().filter(is_apart) {
        let Some(index) = draft.index_of(whole.id.0) else { continue };
        let parts: Vec<_> = unfused.parts_of(whole).collect();
        let indices = add_instructions(draft, index, &parts);
        hand_out_results(draft, index, context.kernel, whole, &parts, &indices);
        connect(draft, index, context, whole, &parts, &indices);
        for part in parts {
            log.add(part.id.0, cause, format!("is a part of {} {}", whole.opcode, whole.id));
        }
    }
}

/// The index of each part's instruction. That of the whole becomes the part with its id.
fn add_instructions(
    draft: &mut Draft,
    whole: usize,
    parts: &[&Operation],
) -> FxHashMap<OpId, usize> {
    let own = draft.instruction(whole).id;
    let add = |part: &&Operation| {
        let index = if part.id.0 == own {
            whole
        } else {
            draft.insert_as(part.id.0, whole, Kind::Operation)
        };
        let instruction = &mut draft.program.instructions[index];
        (instruction.opcode, instruction.origin) = (Arc::clone(&part.opcode), Some(part.id));
        (instruction.latency, instruction.annotations) = (1, Box::default());
        (part.id, index)
    };
    parts.iter().map(add).collect()
}

fn hand_out_results(
    draft: &mut Draft,
    index: usize,
    kernel: &Kernel,
    whole: &Operation,
    parts: &[&Operation],
    indices: &FxHashMap<OpId, usize>,
) {
    let results = kernel
        .signature(whole.id)
        .and_then(|signature| signature.body.as_ref())
        .map_or(&[][..], |body| &body.results);
    let hand_out = |to: Operand| {
        let writer = match results.get(to.result as usize) {
            Some(&Feed::Part(number)) => indices[&parts[number].id],
            _ => index,
        };
        (writer, Operand { result: 0, ..to })
    };
    let handed: Vec<_> = std::mem::take(&mut draft.program.instructions[index].destinations)
        .into_iter()
        .map(hand_out)
        .collect();
    let outlets: Vec<_> =
        handed.into_iter().map(|(writer, to)| draft.add_destination(writer, to)).collect();
    draft.redirect(index, |outlet| outlets[outlet.destination]);
}

fn connect(
    draft: &mut Draft,
    index: usize,
    context: &Context,
    whole: &Operation,
    parts: &[&Operation],
    indices: &FxHashMap<OpId, usize>,
) {
    let outer = whole.inputs().enumerate().filter_map(|(position, input)| match input {
        kernel::Input::Operand(_, operand) => Some((operand.value?, draft.input(index, position)?)),
        kernel::Input::Literal(_) => None,
    });
    let outer: FxHashMap<_, _> = outer.collect();
    let mut ports = PortWords::default();
    for (step, part) in parts.iter().enumerate() {
        let input = |input| match input {
            kernel::Input::Literal(folded) => {
                let literal =
                    context.written(&folded.literal).unwrap_or_else(|| folded.literal.clone());
                Some(Input { operand: OperandKind::Literal(literal.into()).into(), supply: None })
            }
            kernel::Input::Operand(_, operand) => Some(match outer.get(&operand.value?) {
                Some(input) => ports.share(draft, index, step, input.clone()),
                None => {
                    let writer = *indices.get(&operand.value?.op)?;
                    let outlet = draft.register_outlet(writer, 0);
                    draft.reading(Supply { outlet, distance: 0 })
                }
            }),
        };
        let inputs: Vec<_> = part.inputs().filter_map(input).collect();
        draft.set_inputs(indices[&part.id], inputs);
    }
}
