//! What each SSA operand should receive, read from the kernel's use-def chains alone.

use rustc_hash::FxHashMap;

use crate::model::kernel::{Kernel, OpId, Operation, Role, Use};

/// A result of a placed operation, from this iteration or an earlier one.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub producer: &'a Operation,
    pub result: u32,
    /// How many iterations before the consumer's it is made: 1 on a back edge.
    pub distance: i64,
}

impl PartialEq for Wanted<'_> {
    fn eq(&self, other: &Self) -> bool {
        let key = |wanted: &Self| (wanted.producer.id, wanted.result, wanted.distance);
        key(self) == key(other)
    }
}

pub struct UseDef<'a> {
    kernel: &'a Kernel,
    /// What each `reserve` stands for, unless several `ctrl_mov`s claim it.
    reserves: FxHashMap<OpId, Option<&'a Use>>,
}

impl<'a> UseDef<'a> {
    pub fn of(kernel: &'a Kernel) -> Self {
        let mut reserves = FxHashMap::default();
        for op in &kernel.operations {
            if let (Role::ControlMove(_), [value, target]) = (&op.role, op.operands.as_slice())
                && let Some(reserve) = target.value
            {
                reserves.entry(reserve.op).and_modify(|claim| *claim = None).or_insert(Some(value));
            }
        }
        Self { kernel, reserves }
    }

    /// `None` if the kernel itself does not say.
    pub fn wanted(&self, mut operand: &'a Use) -> Option<Wanted<'a>> {
        // The mapper puts one move between two placed operations. Hand-written MLIR may chain a few.
        const LONGEST_CHAIN: usize = 16;
        let mut distance = 0;
        for _ in 0..LONGEST_CHAIN {
            let value = operand.value?;
            let producer = self.kernel.operation(value.op)?;
            operand = match &producer.role {
                Role::Placed(_) => {
                    return Some(Wanted { producer, result: value.result, distance });
                }
                Role::DataMove(_) => producer.operands.first()?,
                Role::Reserve => {
                    distance += 1;
                    (*self.reserves.get(&producer.id)?)?
                }
                _ => return None,
            };
        }
        None
    }

    pub fn describe(&self, wanted: Wanted) -> String {
        self.kernel.describe_result(wanted.producer, wanted.result)
            + &iteration_in_words(wanted.distance)
    }
}

/// Nothing for the reader's own iteration.
pub fn iteration_in_words(distance: i64) -> String {
    match distance {
        0 => String::new(),
        1 => " from the iteration before".into(),
        -1 => " from the next iteration".into(),
        2.. => format!(" from {distance} iterations before"),
        _ => format!(" from {} iterations later", -distance),
    }
}
