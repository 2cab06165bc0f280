//! What each SSA operand should receive, read from the kernel's use-def chains alone.

use rustc_hash::FxHashMap;

use crate::model::kernel::{Kernel, OpId, Operation, Role, Use};

/// A result of a placed operation, from this iteration or an earlier one.
#[derive(Clone, Copy)]
pub struct ExpectedValue<'a> {
    pub producer: &'a Operation,
    pub result: u32,
    /// How many iterations before the consumer's it is made: 1 on a back edge.
    pub distance: i64,
}

impl ExpectedValue<'_> {
    fn is_handed_on(self) -> bool {
        self.producer.handed_on(self.result).is_some()
    }

    fn earlier(self, iterations: i64) -> Self {
        Self { distance: self.distance + iterations, ..self }
    }
}

impl PartialEq for ExpectedValue<'_> {
    fn eq(&self, other: &Self) -> bool {
        let key = |value: &Self| (value.producer.id, value.result, value.distance);
        key(self) == key(other)
    }
}

pub struct UseDef<'a> {
    kernel: &'a Kernel,
    /// What each `reserve` stands for, unless several `ctrl_mov`s claim it.
    reserves: FxHashMap<OpId, Option<&'a Use>>,
    /// What each `mac` hands on, traced back to the operation that computes it.
    handed_on: FxHashMap<OpId, Result<ExpectedValue<'a>, Untraceable>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Untraceable {
    Unstated,
    Circle,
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
        let mut use_def = Self { kernel, reserves, handed_on: FxHashMap::default() };
        kernel.operations.iter().filter(|op| op.is_mac()).for_each(|mac| use_def.trace_back(mac));
        use_def
    }

    /// Visits each `mac` once, however long the chain is.
    fn trace_back(&mut self, mut mac: &'a Operation) {
        let mut chain = Vec::new();
        let mut traced = loop {
            if let Some(&known) = self.handed_on.get(&mac.id) {
                break known;
            }
            // Marks it as in progress: meeting it again means that the chain is a cycle.
            self.handed_on.insert(mac.id, Err(Untraceable::Circle));
            let input = mac.handed_on(Operation::HANDED_ON).and_then(|operand| self.named(operand));
            chain.push((mac.id, input.map_or(0, |input| input.distance)));
            match input {
                Some(input) if input.is_handed_on() => mac = input.producer,
                Some(input) => break Ok(ExpectedValue { distance: 0, ..input }),
                None => break Err(Untraceable::Unstated),
            }
        };
        for (id, distance) in chain.into_iter().rev() {
            traced = traced.map(|traced| traced.earlier(distance));
            self.handed_on.insert(id, traced);
        }
    }

    /// `None` if the kernel itself does not say.
    pub fn expected(&self, operand: &'a Use) -> Option<ExpectedValue<'a>> {
        let named = self.named(operand)?;
        if named.is_handed_on() {
            Some(self.handed_on[&named.producer.id].ok()?.earlier(named.distance))
        } else {
            Some(named)
        }
    }

    /// The last `mac` that hands the operand's value on, if any does.
    pub fn last_mac(&self, operand: &'a Use) -> Option<&'a Operation> {
        self.named(operand).filter(|named| named.is_handed_on()).map(|named| named.producer)
    }

    /// Whether `mac`s only hand the operand's value round, and nothing computes it.
    pub fn is_circular(&self, operand: &'a Use) -> bool {
        self.last_mac(operand)
            .is_some_and(|mac| self.handed_on[&mac.id] == Err(Untraceable::Circle))
    }

    /// The result that the operand names, through moves and back edges.
    pub fn named(&self, mut operand: &'a Use) -> Option<ExpectedValue<'a>> {
        // The mapper puts one move between two placed operations. Hand-written MLIR may chain a few.
        const LONGEST_CHAIN: usize = 16;
        let mut distance = 0;
        for _ in 0..LONGEST_CHAIN {
            let value = operand.value?;
            let producer = self.kernel.operation(value.op)?;
            operand = match &producer.role {
                Role::Placed(_) => {
                    return Some(ExpectedValue { producer, result: value.result, distance });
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

    pub fn describe(&self, expected: ExpectedValue) -> String {
        self.kernel.describe_result(expected.producer, expected.result)
            + &iteration_in_words(expected.distance)
    }
}

/// A suffix for a value's name. It is empty for the reader's own iteration.
pub fn iteration_in_words(distance: i64) -> String {
    match distance {
        0 => String::new(),
        1 => " from the iteration before".into(),
        -1 => " from the next iteration".into(),
        2.. => format!(" from {distance} iterations before"),
        _ => format!(" from {} iterations later", -distance),
    }
}
