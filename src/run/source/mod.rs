//! Runs the source: block by block, at its real types, on memory that is addressed in bytes.
//!
//! It uses neither the kernel's operations nor their recovered strides and signs, so it catches a
//! fault in those as well as one of Neura's front end.

mod heap;

use heap::{Heap, Value};

use super::values::{Contents, Typed};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::model::bindings::Bindings;
use crate::model::llvm::{Edge, Function, Instruction, Kind, Operands};
use crate::model::word::Scalar;

pub struct SourceRun<'a> {
    function: &'a Function,
    bindings: &'a Bindings,
    heap: Heap<'a>,
    registers: Vec<Value>,
    /// The block to run next, until the function returns.
    next: Option<usize>,
    pub blocks_run: u64,
    pub returned: Option<Typed>,
    /// Of the latest block.
    pub stores: Vec<Store>,
}

/// A store in the kernel's terms.
#[derive(Clone, Copy)]
pub struct Store {
    pub address: i64,
    pub value: Typed,
    pub span: Span,
}

impl<'a> SourceRun<'a> {
    /// An argument that is not bound is 0: the kernel does not read it.
    pub fn new(function: &'a Function, bindings: &'a Bindings) -> Self {
        let heap = Heap::new(bindings, function.pointer_bytes);
        let mut registers = vec![Value::default(); function.registers];
        let arguments = function.blocks[0].parameters.iter().zip(&function.argument_types);
        for (number, (&register, &scalar)) in arguments.enumerate() {
            let name = format!("arg{number}");
            let number = || scalar.bits_of(&bindings.values.get(&name)?.value).map(plain);
            let value = if scalar == Scalar::Pointer { heap.pointer(&name) } else { number() };
            registers[register] = value.unwrap_or_default();
        }
        let (returned, stores) = (None, Vec::new());
        Self { function, bindings, heap, registers, next: Some(0), blocks_run: 0, returned, stores }
    }

    pub fn has_ended(&self) -> bool {
        self.next.is_none()
    }

    pub fn contents(&self) -> Contents<'a> {
        Contents::with_words(self.bindings, self.heap.words())
    }

    /// Runs one block. Fails on undefined behaviour.
    pub fn step(&mut self) -> Result<(), Diagnostic> {
        self.stores.clear();
        let Some(block) = self.next.take() else { return Ok(()) };
        self.blocks_run += 1;
        let Function { text, blocks, .. } = self.function;
        blocks[block].instructions.iter().try_for_each(|instruction| {
            self.execute(instruction).map_err(|cause| {
                Diagnostic::error(format!("on this data, the source {cause}"))
                    .at(text, instruction.span)
                    .help("it has no meaning then: correct the data, or bind lists that are long enough")
            })
        })
    }

    /// An error completes "the source …".
    fn execute(&mut self, instruction: &Instruction) -> Result<(), String> {
        let Instruction { kind, operands, result, span } = instruction;
        let operand =
            |position: usize| operands.get(position).map_or(plain(0), |&own| self.registers[own]);
        self.registers[*result] = match *kind {
            Kind::Constant(bits) => plain(bits),
            Kind::AddressOf(ref name) => self.heap.pointer(name).unwrap_or_default(),
            Kind::Pure { compute, operand: scalar, result } => {
                let bits = [0, 1, 2].map(|position| scalar.unsigned(operand(position).bits));
                let computed = compute(Operands { bits, operand: scalar, result });
                let cause =
                    if bits[1] == 0 { "divides by zero" } else { "overflows in a division" };
                plain(result.unsigned(computed.ok_or(cause)?))
            }
            Kind::Select => operand(if operand(0).bits == 1 { 1 } else { 2 }),
            Kind::Gep { offset, ref strides } => {
                let steps = strides.iter().zip(1..).map(|(&(scalar, stride), position)| {
                    scalar.signed(operand(position).bits).wrapping_mul(stride)
                });
                let bytes = steps.fold(offset, i64::wrapping_add);
                Value { bits: operand(0).bits.wrapping_add_signed(bytes), ..operand(0) }
            }
            Kind::Load(scalar) => {
                plain(self.heap.load(operand(0), scalar).map_err(|place| format!("reads {place}"))?)
            }
            Kind::Store(scalar) => {
                let (value, pointer) = (operand(0), operand(1));
                self.heap
                    .store(pointer, scalar, value.bits)
                    .map_err(|place| format!("writes {place}"))?;
                let address = self.heap.in_words(pointer.bits, Scalar::Pointer) as i64;
                self.stores.push(Store { address, value: self.typed(value, scalar), span: *span });
                return Ok(());
            }
            Kind::Branch { ref cases, ref default } => {
                let taken = cases.iter().find(|(value, _)| *value == operand(0).bits);
                self.follow(taken.map_or(default, |(_, edge)| edge));
                return Ok(());
            }
            Kind::Return(scalar) => {
                self.returned = scalar.map(|scalar| self.typed(operand(0), scalar));
                return Ok(());
            }
        };
        Ok(())
    }

    /// The arguments are read before any parameter is written, since a loop may swap two.
    fn follow(&mut self, Edge { block, arguments }: &Edge) {
        let values: smallvec::SmallVec<[Value; 8]> =
            arguments.iter().map(|&own| self.registers[own]).collect();
        for (&parameter, value) in self.function.blocks[*block].parameters.iter().zip(values) {
            self.registers[parameter] = value;
        }
        self.next = Some(*block);
    }

    fn typed(&self, value: Value, scalar: Scalar) -> Typed {
        Typed::valid(self.heap.in_words(value.bits, scalar), scalar)
    }
}

fn plain(bits: u64) -> Value {
    Value { bits, provenance: None }
}
