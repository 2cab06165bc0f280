//! The bound arrays as bytes, which is how the source sees them.

use crate::model::bindings::{Bindings, BoundArray};
use crate::model::word::Scalar;

/// The address of word 0. It is far from null, so a pointer may step below the first array.
const ORIGIN: u64 = 1 << 28;

/// The bits of an SSA value.
#[derive(Clone, Copy, Default)]
pub struct Value {
    pub bits: u64,
    /// The allocation that a pointer was derived from, where that is known.
    pub provenance: Option<usize>,
}

/// The arrays lie in the order of their words, and those that touch there touch here.
pub struct Heap<'a> {
    bindings: &'a Bindings,
    /// Ascending.
    allocations: Vec<Allocation<'a>>,
    pointer_bytes: usize,
}

struct Allocation<'a> {
    array: &'a BoundArray,
    first_word: i64,
    start: u64,
    element_bytes: usize,
    bytes: Vec<u8>,
}

impl Allocation<'_> {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl<'a> Heap<'a> {
    pub fn new(bindings: &'a Bindings, pointer_bytes: usize) -> Self {
        let mut heap = Self { bindings, allocations: Vec::new(), pointer_bytes };
        let mut arrays = Vec::from_iter(&bindings.arrays);
        arrays.sort_by_key(|array| (bindings.extent(array).start, array.length));
        for array in arrays {
            let first_word = bindings.extent(array).start;
            let sizes = array.scalars.iter().map(|&scalar| heap.size_of(scalar));
            let element_bytes = sizes.max().unwrap_or(1);
            let (start, bytes) =
                (heap.address_of(first_word), vec![0; array.length * element_bytes]);
            heap.allocations.push(Allocation { array, first_word, start, element_bytes, bytes });
        }
        // A pointer among the elements may lead into any array, so all are laid out first.
        for number in 0..heap.allocations.len() {
            let Allocation { array, element_bytes, .. } = heap.allocations[number];
            for (element, (value, scalar)) in array.elements().enumerate() {
                let bits = match value.bits(scalar) {
                    word @ 1.. if scalar == Scalar::Pointer => heap.address_of(word as i64),
                    bits => bits,
                };
                let bytes = &mut heap.allocations[number].bytes[element * element_bytes..];
                bytes[..element_bytes].copy_from_slice(&bits.to_le_bytes()[..element_bytes]);
            }
        }
        heap
    }

    /// What a name is bound to, as a pointer.
    pub fn pointer(&self, name: &str) -> Option<Value> {
        let provenance = self.allocations.iter().position(|own| own.array.name == name);
        let word = self.bindings.address_of(name)?;
        let is_null = word == 0 && self.bindings.array_at(name).is_none();
        let bits = match provenance {
            Some(own) => self.allocations[own].start,
            None if is_null => 0,
            None => self.address_of(word),
        };
        Some(Value { bits, provenance })
    }

    /// An error completes a sentence that starts with a verb such as "reads".
    pub fn load(&self, pointer: Value, scalar: Scalar) -> Result<u64, String> {
        let (number, offset) = self.locate(pointer, scalar)?;
        Ok(scalar.unsigned(self.read(number, offset, scalar)))
    }

    pub fn store(&mut self, pointer: Value, scalar: Scalar, bits: u64) -> Result<(), String> {
        let ((number, offset), size) = (self.locate(pointer, scalar)?, self.size_of(scalar));
        self.allocations[number].bytes[offset..][..size]
            .copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
    }

    /// A value as the kernel would have it, which counts addresses in words.
    pub fn in_words(&self, bits: u64, scalar: Scalar) -> u64 {
        if scalar == Scalar::Pointer && bits != 0 {
            self.word_at(bits) as u64
        } else {
            scalar.unsigned(bits)
        }
    }

    /// The elements of all arrays, in the order of the bindings.
    pub fn words(&self) -> Vec<u64> {
        let mut numbers = Vec::from_iter(0..self.allocations.len());
        numbers.sort_by_key(|&number| {
            self.bindings.values[&self.allocations[number].array.name].array
        });
        let elements = numbers.into_iter().flat_map(|number| {
            let Allocation { array, element_bytes, .. } = self.allocations[number];
            (0..array.length).map(move |element| {
                let scalar = array.scalar(element);
                self.in_words(self.read(number, element * element_bytes, scalar), scalar)
            })
        });
        elements.collect()
    }

    fn size_of(&self, scalar: Scalar) -> usize {
        match scalar {
            Scalar::Pointer => self.pointer_bytes,
            _ => scalar.width().div_ceil(8).next_power_of_two() as usize,
        }
    }

    fn read(&self, allocation: usize, offset: usize, scalar: Scalar) -> u64 {
        let (mut bytes, size) = ([0; 8], self.size_of(scalar));
        bytes[..size].copy_from_slice(&self.allocations[allocation].bytes[offset..][..size]);
        u64::from_le_bytes(bytes)
    }

    /// Between the arrays, a word takes one byte.
    fn address_of(&self, word: i64) -> u64 {
        let before = self.allocations.partition_point(|own| own.first_word <= word);
        let Some(own) = self.allocations[..before].last() else {
            return ORIGIN.wrapping_add_signed(word);
        };
        let elements = word.abs_diff(own.first_word);
        let inside = elements.min(own.array.length as u64);
        own.start + inside * own.element_bytes as u64 + (elements - inside)
    }

    fn word_at(&self, address: u64) -> i64 {
        let before = self.allocations.partition_point(|own| own.start <= address);
        let Some(own) = self.allocations[..before].last() else {
            return address.wrapping_sub(ORIGIN) as i64;
        };
        let inside = (address.min(own.end()) - own.start) / own.element_bytes as u64;
        own.first_word.wrapping_add_unsigned(inside + address.saturating_sub(own.end()))
    }

    /// The allocation of an access, and its offset there.
    fn locate(&self, pointer: Value, scalar: Scalar) -> Result<(usize, usize), String> {
        let nearest =
            self.allocations.partition_point(|own| own.start <= pointer.bits).checked_sub(1);
        let number = pointer.provenance.or(nearest).ok_or("outside every array")?;
        let Allocation { array, start, element_bytes, ref bytes, .. } = self.allocations[number];
        let offset = pointer.bits.wrapping_sub(start) as i64;
        if (0..=bytes.len() as i64 - self.size_of(scalar) as i64).contains(&offset) {
            return Ok((number, offset as usize));
        }
        let (BoundArray { name, length, .. }, element) =
            (array, offset.div_euclid(element_bytes as i64));
        Err(format!("{name}[{element}], and the length of {name} is {length}"))
    }
}
