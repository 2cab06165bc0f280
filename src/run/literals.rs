//! The words of literals, and of the sources that are configured before launch.

use crate::analysis::nest::Count;
use crate::model::bindings::Bindings;
use crate::model::configured::{Access, Configured};
use crate::model::kernel::Kernel;
use crate::model::literal::Literal;
use crate::model::word::{Scalar, Word};

/// A queue of addresses, one for each iteration.
#[derive(Clone, Copy)]
pub struct Addresses<'a> {
    base: i64,
    offsets: &'a [i64],
}

impl<'a> Addresses<'a> {
    pub fn of(literal: &'a Literal, bindings: &Bindings) -> Option<Self> {
        let configured = literal.as_configured().filter(|own| own.access != Access::Value)?;
        Some(Self { base: base(configured, bindings)?, offsets: &configured.offsets })
    }

    /// Absent once the queue has run out.
    pub fn word(self, iteration: u64) -> Word {
        let offset = self.offsets.get(iteration as usize);
        offset.map_or(Word::ABSENT, |&offset| Word::valid(self.base.wrapping_add(offset) as u64))
    }
}

fn base(configured: &Configured, bindings: &Bindings) -> Option<i64> {
    configured.input().map_or(Some(0), |name| bindings.address_of(name))
}

/// What a literal gives in iteration 0, if it is a number of this type or is bound to one.
pub fn bits(literal: &Literal, scalar: Scalar, bindings: &Bindings) -> Option<u64> {
    let Some(configured) = literal.as_configured() else {
        return scalar.bits_of(bindings.resolved(literal));
    };
    let address = base(configured, bindings)?.checked_add(*configured.offsets.first()?)?;
    if configured.access != Access::Value {
        return Some(address as u64);
    }
    let array = bindings.arrays.iter().find(|array| bindings.extent(array).contains(&address))?;
    Some(array.number((address - bindings.extent(array).start) as usize).bits(scalar))
}

/// The iterations of a kernel that ends when its queues of addresses do, or its counters.
pub fn trip_count(kernel: &Kernel, count: Option<&Count>) -> Option<u64> {
    let lengths = kernel.configured().filter_map(|(_, _, configured)| configured.queue_length());
    let counted = count.filter(|count| count.ends_kernel && !kernel.has_return());
    lengths.max().map(|length| length as u64).or(counted.map(|count| count.total))
}
