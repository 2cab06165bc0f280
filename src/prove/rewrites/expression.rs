//! Walks back from an operation's instruction through its helpers, down to operands and literals.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::action::{Action, knows_first_firing, meaning_of, working_types};
use crate::analysis::validity::{KnownValidities, KnownValidity};
use crate::model::configured::{Access, Configured};
use crate::model::kernel::{Input, Operation};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::signature::Signature;
use crate::model::word::Scalar;
use crate::prove::encoding::Encoding;
use crate::prove::trace::{Read, Symbolic};
use crate::prove::{CheckInput, ExpectedValue, Proof};

/// The most instructions for one operation. It bounds the recursion, and the cost of a test.
const MOST_STEPS: usize = 200;

#[derive(Clone, Copy, Debug)]
pub enum Term {
    Variable(usize),
    Literal(u64),
    Step(usize),
}

/// An operand, or a name without a value.
#[derive(Debug)]
pub struct Variable {
    pub scalar: Scalar,
    pub validity: KnownValidity,
    /// An index in bytes is taken to be a multiple of the element's size.
    pub multiple_of: i64,
    /// A back edge whose register holds some other value when it is first read.
    pub is_stale_at_first: bool,
}

#[derive(Debug)]
pub struct Step {
    pub action: Action,
    pub sources: SmallVec<[Term; 3]>,
    /// Its first firing differs from the others.
    pub has_state: bool,
}

/// Everything that a test depends on. It has no ids or names, so equal rewrites share one test.
#[derive(Debug)]
pub struct Expression<'a> {
    pub signature: Cow<'a, Signature>,
    pub is_on_target: bool,
    pub variables: Vec<Variable>,
    /// What the operation takes: its sources, then its body's literals.
    pub inputs: Vec<Term>,
    /// Each reads only earlier ones, and the last writes the result.
    pub steps: Vec<Step>,
}

/// What to call the parts of an [`Expression`].
#[derive(Default)]
pub struct Names {
    pub variables: Vec<String>,
    /// The instruction of each step.
    pub steps: Vec<usize>,
}

/// Why an operation has no expression that could be tested.
pub enum Obstacle {
    /// A source, given by its instruction and position, that is none of the operation's own.
    OutsideSource(usize, usize),
    Untestable(String),
}

pub fn is_helper(proof: &Proof, index: usize) -> bool {
    proof.operation(index).is_none()
        && !proof.program.machine.is_move(&proof.instruction(index).opcode)
}

/// The literal that a source holds, itself or by way of a `CONSTANT` helper.
pub fn staged_literal<'a>(proof: &Proof<'a>, index: usize, position: usize) -> Option<&'a Literal> {
    let Some(read) = proof.tracer.read(index, position) else {
        return proof.instruction(index).sources.get(position)?.literal();
    };
    let value @ Symbolic::Result { instruction, .. } = proof.tracer.steady(read).value else {
        return None;
    };
    let stage = proof.instruction(instruction);
    let [source] = &stage.sources[..] else { return None };
    let meaning = meaning_of(&proof.program.machine, &stage.opcode);
    let is_staged = is_helper(proof, instruction)
        && matches!(meaning, Some(Meaning::Constant | Meaning::Copy))
        && proof.start_up.first_miss(read, value).is_none();
    // An address queue advances when its own instruction fires, so a helper cannot read it.
    let is_queue =
        |literal: &Literal| literal.as_configured().and_then(Configured::queue_length).is_some();
    source.literal().filter(|literal| is_staged && !is_queue(literal))
}

#[derive(PartialEq)]
enum Leaf<'a> {
    Operand(ExpectedValue<'a>),
    Name(&'a str),
    Stationary(&'a Configured),
}

pub struct Builder<'a> {
    proof: &'a Proof<'a>,
    input: &'a CheckInput<'a>,
    encoding: Encoding<'a>,
    op: &'a Operation,
    expression: Expression<'a>,
    names: Names,
    /// What each variable stands for.
    leaves: Vec<Leaf<'a>>,
    /// For each helper met: its step, and whether that gives the same in every iteration.
    helpers: FxHashMap<usize, (usize, bool)>,
    steps_begun: usize,
}

impl<'a> Builder<'a> {
    pub fn new(
        proof: &'a Proof<'a>,
        input: &'a CheckInput<'a>,
        encoding: Encoding<'a>,
        op: &'a Operation,
    ) -> Result<Self, Obstacle> {
        let unknown = || Obstacle::Untestable(format!("the meaning of {} is not known", op.opcode));
        let signature = input.kernel.signature(op.id).ok_or_else(unknown)?;
        if signature.meaning == Meaning::Counter {
            return Err(Obstacle::Untestable("a counter has state".into()));
        } else if signature.results.len() > 1 {
            return Err(Obstacle::Untestable(format!("{} has several results", op.opcode)));
        }
        let is_on_target = encoding.machine.is_target;
        let signature =
            if is_on_target { Cow::Owned(signature.on_target()) } else { Cow::Borrowed(signature) };
        let (variables, inputs, steps, names, leaves, helpers) = Default::default();
        let expression = Expression { signature, is_on_target, variables, inputs, steps };
        Ok(Self { proof, input, encoding, op, expression, names, leaves, helpers, steps_begun: 0 })
    }

    pub fn build(
        mut self,
        root: usize,
        validity: &KnownValidities,
    ) -> Result<(Expression<'a>, Names), Obstacle> {
        self.add_inputs(validity)?;
        self.add_step(root)?;
        // `m[i][j]` is not `m[j][i]`, though it is with every stride taken as one word.
        let mut formulas = self.expression.signature.plain_parts().flat_map(|part| &part.address);
        if matches!(self.expression.steps[..], [Step { action: Action::Own, .. }])
            && formulas.any(|formula| formula.is_assumed)
        {
            return Err(Obstacle::Untestable("its strides are not known".into()));
        }
        drop(formulas);
        Ok((self.expression, self.names))
    }

    fn add_inputs(&mut self, validity: &KnownValidities) -> Result<(), Obstacle> {
        let kernel = self.input.kernel;
        let scalars = self.expression.signature.sources.clone();
        for (input, scalar) in self.op.inputs().zip(scalars) {
            let term = match input {
                Input::Literal(folded) => self.kernel_literal(&folded.literal, scalar)?,
                Input::Operand(_, operand) => {
                    let name = kernel.source.slice(operand.span);
                    let expected = self.input.use_def.expected(operand).ok_or_else(|| {
                        Obstacle::Untestable(format!("no one placed operation produces {name}"))
                    })?;
                    self.variable(
                        Leaf::Operand(expected),
                        name,
                        scalar,
                        validity.of_operand(expected),
                    )
                }
            };
            self.expression.inputs.push(term);
        }
        let body = kernel.signature(self.op.id).and_then(|signature| signature.body.as_ref());
        for inner in body.iter().flat_map(|body| &body.literals) {
            let is_on_target = self.expression.is_on_target;
            let scalar = if is_on_target { inner.scalar.on_target() } else { inner.scalar };
            let term = self.kernel_literal(&inner.literal, scalar)?;
            self.expression.inputs.push(term);
        }
        let Expression { signature, variables, inputs, .. } = &mut self.expression;
        for index in signature.address.iter().flat_map(|formula| &formula.indices) {
            if let Some(&Term::Variable(variable)) = inputs.get(index.source) {
                variables[variable].multiple_of = index.divisor;
            }
        }
        Ok(())
    }

    fn kernel_literal(&mut self, literal: &'a Literal, scalar: Scalar) -> Result<Term, Obstacle> {
        let bits = match (self.encoding.rewritten(literal), literal) {
            (None, Literal::Name(name)) => {
                return Ok(self.variable(Leaf::Name(name), name, scalar, KnownValidity::ALWAYS));
            }
            (_, Literal::Configured(held)) if held.access == Access::Value => {
                let name = held.to_string();
                return Ok(self.variable(
                    Leaf::Stationary(held),
                    &name,
                    scalar,
                    KnownValidity::ALWAYS,
                ));
            }
            (_, Literal::Configured(queue)) => {
                return Err(Obstacle::Untestable(format!("it takes its addresses from {queue}")));
            }
            // A float has become its bits.
            (Some(word @ Literal::Integer(_)), _) if self.encoding.machine.reads_float_bits => {
                Scalar::Int(scalar.width() as u8).bits_of(&word)
            }
            (rewritten, _) => scalar.bits_of(rewritten.as_ref().unwrap_or(literal)),
        };
        let unfit = || Obstacle::Untestable(format!("its literal {literal} is no {scalar}"));
        bits.map(Term::Literal).ok_or_else(unfit)
    }

    fn variable(
        &mut self,
        leaf: Leaf<'a>,
        name: &str,
        scalar: Scalar,
        validity: KnownValidity,
    ) -> Term {
        Term::Variable(self.leaves.iter().position(|known| *known == leaf).unwrap_or_else(|| {
            let variable = Variable { scalar, validity, multiple_of: 1, is_stale_at_first: false };
            self.expression.variables.push(variable);
            self.names.variables.push(name.into());
            self.leaves.push(leaf);
            self.leaves.len() - 1
        }))
    }

    /// Returns the step's number, and whether it gives the same in every iteration.
    fn add_step(&mut self, index: usize) -> Result<(usize, bool), Obstacle> {
        self.steps_begun += 1;
        if self.steps_begun > MOST_STEPS {
            return Err(Obstacle::Untestable(format!("it takes over {MOST_STEPS} instructions")));
        }
        let (machine, instruction) = (self.encoding.machine, self.proof.instruction(index));
        let signature = &self.expression.signature;
        let is_own = self.proof.operation(index).is_some()
            && !machine.is_target
            && !machine.opcodes.contains_key(&*instruction.opcode)
            && *instruction.opcode == *self.op.plain_opcode()
            && instruction.sources.len() == signature.sources.len();
        let action = if is_own {
            Action::Own
        } else {
            Action::of(machine, instruction, signature).map_err(Obstacle::Untestable)?
        };
        let offered = machine.opcodes.get(&*instruction.opcode);
        let has_state = knows_first_firing(action.meaning(signature))
            || offered.is_some_and(|opcode| opcode.forces_first_valid);
        let (mut sources, mut is_invariant) = (SmallVec::new(), !has_state);
        for position in 0..instruction.sources.len() {
            let source = match staged_literal(self.proof, index, position) {
                Some(literal) => self.literal(literal, action, position).map(|term| (term, true)),
                None => self.value(index, position)?,
            };
            let (term, stays) = source.ok_or(Obstacle::OutsideSource(index, position))?;
            sources.push(term);
            is_invariant &= stays;
        }
        self.expression.steps.push(Step { action, sources, has_state });
        self.names.steps.push(index);
        Ok((self.expression.steps.len() - 1, is_invariant))
    }

    fn literal(&self, written: &Literal, reader: Action, position: usize) -> Option<Term> {
        let (machine, signature) = (self.encoding.machine, &self.expression.signature);
        let rewritten = self.encoding.rewritten(written);
        let literal = rewritten.as_ref().unwrap_or(written);
        let unknown = match literal {
            Literal::Name(name) => Some(Leaf::Name(name)),
            _ => literal.as_configured().map(Leaf::Stationary),
        };
        if let Some(unknown) = unknown {
            return self.leaves.iter().position(|leaf| *leaf == unknown).map(Term::Variable);
        }
        let (integer, float) = working_types(machine, signature);
        // Only a machine that reads floats as bits makes `#2` anything but 2.0 for a float.
        let is_float = matches!(literal, Literal::Float(_))
            || reader.meaning(signature).reads_floats() && !machine.reads_float_bits;
        let scalar = match reader {
            Action::Own if !machine.reads_float_bits => signature.sources[position],
            _ if is_float => float,
            _ => integer,
        };
        scalar.bits_of(literal).map(Term::Literal)
    }

    /// What a place holds, if that is an operand, or a helper's result for the same iteration.
    fn value(&mut self, index: usize, position: usize) -> Result<Option<(Term, bool)>, Obstacle> {
        let proof = self.proof;
        let Some(read) = proof.tracer.read(index, position) else { return Ok(None) };
        let value = proof.tracer.steady(read).value;
        let Symbolic::Result { instruction, fired, .. } = value else { return Ok(None) };
        if !is_helper(proof, instruction) {
            return Ok(self.operand(read).map(|term| (term, false)));
        }
        // A helper that passes this has started before its reader, so the walk ends.
        if proof.comes_from_fault(value) || proof.start_up.first_miss(read, value).is_some() {
            return Ok(None);
        }
        let (step, is_invariant) = match self.helpers.get(&instruction) {
            Some(&known) => known,
            None => self.add_step(instruction)?,
        };
        self.helpers.insert(instruction, (step, is_invariant));
        let is_in_step = fired == proof.instruction(instruction).time;
        Ok((is_in_step || is_invariant).then_some((Term::Step(step), is_invariant)))
    }

    fn operand(&mut self, read: Read) -> Option<Term> {
        let is_delivered = |leaf: &Leaf| matches!(*leaf, Leaf::Operand(expected) if self.proof.delivers(read, expected));
        let variable = self.leaves.iter().position(is_delivered)?;
        // A `PHI_START` never looks at what a back edge holds at first. What replaces it may.
        if self.expression.signature.meaning == Meaning::PhiStart
            && matches!(self.leaves[variable], Leaf::Operand(expected) if expected.distance > 0)
            && !matches!(self.proof.start_up.gets(read).value, Symbolic::Nothing(_))
        {
            self.expression.variables[variable].is_stale_at_first = true;
        }
        Some(Term::Variable(variable))
    }
}
