//! Copies a kernel and its array into the relations of `rules/route/facts.dl`. It decides no routing.

use crate::base::grid::Place;
use crate::datalog::Texts;
use crate::engine::{Derived, Relations, compiled};
use crate::model::array::{Array, Link};
use crate::model::kernel::{Kernel, Operation, Resource, Step, Value};
use crate::model::machine::Machine;

pub fn load(kernel: &Kernel, array: &Array, machine: &Machine) -> Derived {
    let mut facts =
        Derived { relations: Relations::default(), texts: Texts::with_hasher(Default::default()) };
    for text in compiled::TEXTS {
        facts.texts.get_or_intern_static(text);
    }
    facts.relations.ii.push((kernel.ii,));
    facts.relations.mapping_mode.push((facts.texts.get_or_intern(&kernel.mapping_mode),));
    for op in &kernel.operations {
        load_operation(&mut facts, kernel, op);
        load_route(&mut facts, kernel, op, op.route().unwrap_or_default());
    }
    let relations = &mut facts.relations;
    array.for_each_link(|Link { id, from, to }| {
        match machine.ports().find(|&port| from.towards(port) == Some(to)) {
            Some(out) => {
                relations.link.push((id, from, to, Place::Port(out), Place::Port(out.opposite())))
            }
            None => relations.express_link.push((id, from, to)),
        }
    });
    facts
}

fn load_operation(Derived { relations, texts }: &mut Derived, kernel: &Kernel, op: &Operation) {
    relations.opcode.push((op.id, texts.get_or_intern(&*op.opcode)));
    if let Some(placement) = op.placement() {
        relations.tile.push((op.id, placement.tile));
        relations.starts.push((op.id, placement.start));
        relations.finishes.push((op.id, placement.finish()));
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
    Derived { relations, texts }: &mut Derived,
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
            Resource::Register(number) => {
                relations.reg.push((mov.id, index, Place::Register(number)))
            }
            Resource::Tile(_) => other("tile"),
            Resource::Other(name) => other(kernel.source.slice(name)),
        }
    }
    if !route.is_empty() {
        relations.last_step.push((mov.id, route.len() as i64 - 1));
    }
}
