//! Legalization: takes fused operations apart and spells counters out, where the rules ask for that.
//!
//! Each step gives another kernel, which the verifier then holds the program to. The mapping is
//! carried over to it: what is left of Neura's operations keeps its tile, its cycle and its routes.

use rustc_hash::FxHashMap;

use super::expand::expansion;
use super::import;
use super::mapping::{Input, Mapping, Op, OpRef, Use, Value};
use super::repair::Note;
use crate::analysis::use_def::UseDef;
use crate::base::diagnostic::Diagnostic;
use crate::engine::{Reason, Session, rows};
use crate::model::kernel::{self, Kernel, Operation};
use crate::model::program::Program;

/// Whether anything changed. The session's kernel is then the new one.
pub fn legalize(
    session: &mut Session,
    program: &Program,
    mapping: &mut Mapping,
) -> Result<bool, Diagnostic> {
    let stated = session.context.kernel;
    if let Some(row) = session.look_at_own(program).rows::<rows::Unfused>()?.first()
        && let Some(unfused) = stated.unfused()
    {
        carry_over(session, mapping, unfused, &row.reason);
    }
    if let Some((expanded, reason)) = expansion(session, program)? {
        carry_over(session, mapping, expanded, &reason);
    }
    Ok(!std::ptr::eq(stated, session.context.kernel))
}

fn carry_over<'a>(
    session: &mut Session<'a>,
    mapping: &mut Mapping,
    new: &'a Kernel,
    reason: &Reason,
) {
    let old = session.context.kernel;
    session.replace_kernel(new);
    mapping.next_id = new.operations.iter().map(|op| op.id.0 + 1).fold(mapping.next_id, i64::max);
    mapping.first_new_id = mapping.next_id;

    let routes = routes(old, mapping);
    let mut kept: FxHashMap<_, _> = mapping.ops.drain(..).map(|op| (op.origin, op)).collect();
    let wholes = Vec::from_iter(old.placed().map(|(op, _)| op));
    let op = |(op, _): (&Operation, _)| {
        let earlier = kept.remove(&op.id).filter(|it| *it.opcode == *op.plain_opcode());
        earlier.or_else(|| {
            let before = wholes.partition_point(|it| it.extent.start() <= op.extent.start());
            let whole = old.operation(op.id).unwrap_or(wholes[before.saturating_sub(1)]);
            let note =
                Note::new(Some(reason), format!("is a part of {} {}", whole.opcode, whole.id));
            Some(Op { notes: vec![note], ..import::operation(op)? })
        })
    };
    mapping.ops = new.placed().filter_map(op).collect();

    let refs: FxHashMap<_, _> = mapping.ops().map(|op| (mapping[op].origin, op)).collect();
    let use_def = UseDef::of(new);
    // The legs that stay in use get their values below.
    mapping.legs.iter_mut().for_each(|leg| leg.value.op = OpRef(0));
    for (op, _) in new.placed() {
        let input = |input| match input {
            kernel::Input::Literal(folded) => Some(import::literal(&session.context, folded)),
            kernel::Input::Operand(_, operand) => {
                let expected = use_def.expected(operand)?;
                let value = Value { op: refs[&expected.producer.id], result: expected.result };
                let fresh = |mapping: &mut Mapping| Use {
                    distance: expected.distance,
                    ..mapping.local_use(value)
                };
                let used = routes.get(&operand.value?).copied().unwrap_or_else(|| fresh(mapping));
                for leg in Vec::from_iter(mapping.ancestry(used.leg)) {
                    mapping[leg].value = value;
                }
                Some(Input::Value(used))
            }
        };
        let inputs = op.inputs().filter_map(input).collect();
        mapping[refs[&op.id]].inputs = inputs;
    }
    mapping.prune();
}

/// The end of each route, by the value that its reader names.
fn routes(kernel: &Kernel, mapping: &Mapping) -> FxHashMap<kernel::Value, Use> {
    let ops = mapping.ops.iter().filter_map(|op| Some((kernel.operation(op.origin)?, op)));
    let inputs = ops.flat_map(|(stated, op)| stated.inputs().zip(&op.inputs));
    let routes = inputs.filter_map(|pair| match pair {
        (kernel::Input::Operand(_, operand), Input::Value(used)) => Some((operand.value?, *used)),
        _ => None,
    });
    routes.collect()
}
