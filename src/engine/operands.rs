//! Which placed operation each SSA operand is a result of. The proof works this out for itself.

use rustc_hash::FxHashMap;

use crate::model::kernel::{Input, Kernel, OpId, Role, Use, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Produced {
    pub value: Value,
    /// 1 on a back edge.
    pub distance: i64,
}

pub struct Producers<'a> {
    kernel: &'a Kernel,
    /// What each `reserve` stands for.
    reserves: FxHashMap<OpId, &'a Use>,
}

impl<'a> Producers<'a> {
    pub fn of(kernel: &'a Kernel) -> Self {
        let back_edges =
            kernel.operations.iter().filter(|op| matches!(op.role, Role::ControlMove(_)));
        let reserves =
            back_edges.filter_map(|op| Some((op.operands.get(1)?.value?.op, op.operands.first()?)));
        Self { kernel, reserves: reserves.collect() }
    }

    /// The rules refuse a kernel in which more than one move lies between two placed operations.
    pub fn behind(&self, operand: &Use) -> Option<Produced> {
        let carrier = self.kernel.operation(operand.value?.op)?;
        let (carried, distance) = match carrier.role {
            Role::Placed(_) => (operand, 0),
            Role::DataMove(_) => (carrier.operands.first()?, 0),
            Role::Reserve => (*self.reserves.get(&carrier.id)?, 1),
            _ => return None,
        };
        Some(Produced { value: carried.value?, distance })
    }
}

/// Each source that is no literal, as its operation, its position and what it is.
pub fn produced(kernel: &Kernel) -> Vec<(OpId, usize, Produced)> {
    let producers = Producers::of(kernel);
    let sources = kernel.placed().flat_map(|(op, _)| {
        op.inputs().enumerate().map(|(position, input)| (op.id, position, input))
    });
    let operands = sources.filter_map(|(op, position, input)| match input {
        Input::Operand(_, operand) => Some((op, position, producers.behind(operand)?)),
        Input::Literal(_) => None,
    });
    operands.collect()
}
