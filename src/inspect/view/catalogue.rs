//! The operations that the page lists: those of the mapping that it draws, and then those of the
//! MLIR that this mapping has lost.
//!
//! After repairs the two differ. The mapping has the tiles, the cycles and the routes, and the
//! MLIR has the text and the names.

use rustc_hash::FxHashMap;

use crate::analysis::use_def::UseDef;
use crate::model::kernel::{Kernel, OpId, Operation, Role};

pub struct Catalogue<'a> {
    /// The unit as the MLIR states it.
    pub stated: &'a Kernel,
    pub operations: Vec<&'a Operation>,
    indices: FxHashMap<OpId, usize>,
    /// The MLIR's move behind each new route that brings the same value to the same operation.
    twins: FxHashMap<OpId, &'a Operation>,
}

impl<'a> Catalogue<'a> {
    pub fn new(stated: &'a Kernel, mapping: &'a Kernel) -> Self {
        let lost = stated.operations.iter().filter(|op| mapping.operation(op.id).is_none());
        let operations: Vec<_> = mapping.operations.iter().chain(lost).collect();
        let indices = operations.iter().map(|op| op.id).zip(0..).collect();
        let mut catalogue = Self { stated, operations, indices, twins: FxHashMap::default() };
        catalogue.find_twins(mapping);
        catalogue
    }

    pub fn index_of(&self, op: OpId) -> Option<usize> {
        self.indices.get(&op).copied()
    }

    /// The MLIR's operation that `op` is, or is one of several routes for.
    pub fn stated_as(&self, op: &Operation) -> Option<&'a Operation> {
        self.stated.operation(op.id).or_else(|| self.twins.get(&op.id).copied())
    }

    /// The same or, for anything else that the back end has added, the operation that it serves.
    pub fn text_of(&self, op: &'a Operation) -> &'a Operation {
        self.stated_as(op).or_else(|| self.stated_at(op.span.start())).unwrap_or(op)
    }

    /// The MLIR's operation whose text holds this offset.
    pub fn stated_at(&self, offset: usize) -> Option<&'a Operation> {
        let operations = &self.stated.operations;
        let before = operations.partition_point(|op| op.extent.start() <= offset);
        operations[..before].last().filter(|op| offset < op.extent.end())
    }

    /// A rewrite may read an operand twice, and only the first route keeps the move's id.
    fn find_twins(&mut self, mapping: &'a Kernel) {
        let use_def = UseDef::of(mapping);
        let (mut kept, mut added) = (FxHashMap::default(), Vec::new());
        for (consumer, _) in mapping.placed() {
            let served = self.text_of(consumer).id;
            for operand in &consumer.operands {
                let mov = operand.value.and_then(|value| mapping.operation(value.op));
                let mov = mov.filter(|mov| matches!(mov.role, Role::DataMove(_)));
                let Some((mov, value)) = mov.zip(use_def.named(operand)) else { continue };
                let key = (served, value.producer.id, value.result);
                match self.stated.operation(mov.id) {
                    Some(stated) => _ = kept.entry(key).or_insert(stated),
                    None => added.push((mov.id, key)),
                }
            }
        }
        self.twins = added.iter().filter_map(|(id, key)| Some((*id, *kept.get(key)?))).collect();
    }
}
