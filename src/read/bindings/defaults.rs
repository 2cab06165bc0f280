//! Binds what the user has left out and the kernel's own file states: constant inputs, the initial
//! values of globals, and local arrays.

use crate::analysis::addresses::Access;
use crate::base::bounds;
use crate::model::bindings::{Bindings, Bound, Origin, OwnArray};
use crate::model::kernel::Kernel;
use crate::model::literal::Literal;

pub fn has_defaults(kernel: &Kernel) -> bool {
    !kernel.constant_inputs.is_empty() || !kernel.types.own_arrays.is_empty()
}

/// The arrays go after the user's.
pub fn add_defaults(bindings: &mut Bindings, kernel: &Kernel, accesses: &[Access]) {
    // An array that is bound by its address alone may reach anywhere, so no word is known to be free.
    let has_no_extent =
        |name: &&str| bindings.values.contains_key(*name) && bindings.array_at(name).is_none();
    if !accesses.iter().flat_map(|access| &access.names).any(has_no_extent) {
        for own in
            kernel.types.own_arrays.iter().filter(|own| is_read_as_stated(own, kernel, accesses))
        {
            add_array(bindings, own);
        }
    }
    for (name, constant) in &kernel.constant_inputs {
        let value = match constant {
            Literal::Name(_) => bindings.value_of(constant),
            number => Some(number),
        };
        if let Some(value) = value.filter(|_| !bindings.values.contains_key(name)).cloned() {
            bindings.values.insert(name.clone(), Bound { value, span: None, array: None });
            bindings.origins.insert(name.clone(), Origin::Constant);
        }
    }
}

/// Each element takes one word, so the numbers hold only for accesses of their own type.
fn is_read_as_stated(
    OwnArray { array, .. }: &OwnArray,
    kernel: &Kernel,
    accesses: &[Access],
) -> bool {
    let is_its_name = |name: &&str| {
        let mut inputs = kernel.constant_inputs.iter();
        *name == array.name
            || inputs.any(|(input, it)| input == name && it.host_name() == Some(&array.name))
    };
    let mut touching = accesses.iter().filter(|access| access.names.iter().any(is_its_name));
    touching.all(|access| array.scalars.iter().all(|&scalar| scalar == access.scalar))
}

fn add_array(bindings: &mut Bindings, OwnArray { array, origin }: &OwnArray) {
    let words: usize = bindings.arrays.iter().map(|array| array.length).sum();
    if bindings.values.contains_key(&array.name) || words + array.length > bounds::ARRAY_WORDS {
        return;
    }
    let address = bindings.end();
    let bound = Bound { value: address.into(), span: None, array: Some(bindings.arrays.len()) };
    bindings.values.insert(array.name.clone(), bound);
    bindings.origins.insert(array.name.clone(), *origin);
    bindings.arrays.push(array.clone());
}
