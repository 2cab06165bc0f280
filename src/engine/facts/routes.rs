//! Copies a kernel and its array into the relations of `rules/route/facts.dl`. It decides no routing.

use std::sync::Arc;

use super::{Context, Loader, put};
use crate::base::grid::Place;
use crate::datalog::Texts;
use crate::engine::Relations;
use crate::model::array::Link;
use crate::model::kernel::{Kernel, Operation, Resource, Step, Value};

/// These also tell of what the back end's mapping, if there is one, has added.
pub const LOADERS: &[Loader<Option<Arc<Kernel>>>] = &[("in_words", |context, remapped, sink| {
    let kernel = context.kernel;
    let added = remapped.iter().flat_map(|mapping| &mapping.operations);
    let added = added.filter(|op| kernel.operation(op.id).is_none());
    for op in kernel.operations.iter().chain(added) {
        put!(sink, op.id, kernel.describe(op).as_str());
    }
})];

struct Facts<'a> {
    relations: Relations,
    texts: &'a mut Texts,
}

pub fn load(
    kernel: &Kernel,
    Context { array, machine, .. }: &Context,
    texts: &mut Texts,
) -> Relations {
    let mut facts = Facts { relations: Relations::default(), texts };
    facts.relations.ii.push((kernel.ii,));
    facts.relations.mapping_mode.push((facts.texts.get_or_intern(&kernel.mapping_mode),));
    for op in &kernel.operations {
        load_operation(&mut facts, kernel, op);
        load_route(&mut facts, kernel, op, op.route().unwrap_or_default());
    }
    let relations = &mut facts.relations;
    array.for_each_link(|Link { id, from, to }| {
        match machine.port_between(from, to, array.size()) {
            Some(out) => {
                relations.link.push((id, from, to, Place::Port(out), Place::Port(out.opposite())))
            }
            None => relations.express_link.push((id, from, to)),
        }
    });
    facts.relations
}

fn load_operation(Facts { relations, texts }: &mut Facts, kernel: &Kernel, op: &Operation) {
    relations.opcode.push((op.id, texts.get_or_intern(&*op.opcode)));
    if let Some(placement) = op.placement() {
        relations.tile.push((op.id, placement.tile));
        relations.starts.push((op.id, placement.start));
        relations.finishes.push((op.id, placement.finish()));
    }
    // An ordering token carries nothing, so its route says where it starts.
    if op.route().is_some() && op.operands.is_empty() {
        relations.uses_omitted.push((op.id, 0));
    }
    for (operand, index) in op.operands.iter().zip(0..) {
        match operand.value {
            Some(Value { op: producer, result }) => {
                relations.uses.push((op.id, index, producer, result.into()));
            }
            None if kernel.is_excerpt => relations.uses_omitted.push((op.id, index)),
            None => relations.uses_argument.push((op.id, index)),
        }
    }
}

fn load_route(
    Facts { relations, texts }: &mut Facts,
    kernel: &Kernel,
    mov: &Operation,
    route: &[Step],
) {
    for (step, index) in route.iter().zip(0..) {
        relations.time.push((mov.id, index, step.time));
        let mut other =
            |name| relations.other_step.push((mov.id, index, texts.get_or_intern(name)));
        match step.resource {
            Resource::Link(link) => relations.hop.push((mov.id, index, link)),
            Resource::InFlight(link) => {
                relations.hop.push((mov.id, index, link));
                relations.in_flight.push((mov.id, index));
            }
            Resource::Register(number) => {
                relations.reg.push((mov.id, index, Place::Register(number)))
            }
            Resource::Tile(_) => other("tile"),
            Resource::Other(name, id) => {
                other(kernel.source.slice(name));
                relations.other_step_id.extend(id.map(|id| (mov.id, index, id.into())));
            }
        }
    }
    if !route.is_empty() {
        relations.last_step.push((mov.id, route.len() as i64 - 1));
    }
}
