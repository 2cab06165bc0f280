//! Walks back from an operation's instruction through its helpers, down to operands and literals.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::action::{Action, knows_first_firing, meaning_of, working_types};
use super::validity::{KnownValidity, Validity};
use crate::model::configured::{Access, Configured};
use crate::model::kernel::{Input, Operation};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::signature::Signature;
use crate::model::word::Scalar;
use crate::prove::encoding::Spelling;
use crate::prove::trace::{Origin, Read};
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

/// All that decides a test, and nothing that tells one operation from its like.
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
    Stray(usize, usize),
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
    let origin @ Origin::Result { instruction, .. } = proof.tracer.steady(read).origin else {
        return None;
    };
    let stage = proof.instruction(instruction);
    let [source] = &stage.sources[..] else { return None };
    let meaning = meaning_of(&proof.program.machine, &stage.opcode);
    let is_staged = is_helper(proof, instruction)
        && matches!(meaning, Some(Meaning::Constant | Meaning::Copy))
        && proof.start_up.first_miss(read, origin).is_none();
    // A queue moves on with its own instruction, so no other can read it in its stead.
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
    subject: &'a CheckInput<'a>,
    spelling: Spelling<'a>,
    op: &'a Operation,
    expression: Expression<'a>,
    names: Names,
    /// What each variable stands for.
    leaves: Vec<Leaf<'a>>,
    /// For each helper met: its step, and whether that gives the same in every iteration.
    helpers: FxHashMap<usize, (usize, bool)>,
    begun: usize,
}

impl<'a> Builder<'a> {
    pub fn new(
        proof: &'a Proof<'a>,
        subject: &'a CheckInput<'a>,
        spelling: Spelling<'a>,
        op: &'a Operation,
    ) -> Result<Self, Obstacle> {
        let unknown = || Obstacle::Untestable(format!("the meaning of {} is not known", op.opcode));
        let signature = subject.kernel.signature(op.id).ok_or_else(unknown)?;
        if signature.results.len() > 1 {
            return Err(Obstacle::Untestable(format!("{} has several results", op.opcode)));
        }
        let is_on_target = spelling.machine.is_target;
        let signature =
            if is_on_target { Cow::Owned(signature.on_target()) } else { Cow::Borrowed(signature) };
        let (variables, inputs, steps, names, leaves, helpers) = Default::default();
        let expression = Expression { signature, is_on_target, variables, inputs, steps };
        Ok(Self { proof, subject, spelling, op, expression, names, leaves, helpers, begun: 0 })
    }

    pub fn build(
        mut self,
        root: usize,
        validity: &Validity,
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

    fn add_inputs(&mut self, validity: &Validity) -> Result<(), Obstacle> {
        let kernel = self.subject.kernel;
        let scalars = self.expression.signature.sources.clone();
        for (input, scalar) in self.op.inputs().zip(scalars) {
            let term = match input {
                Input::Literal(folded) => self.kernel_literal(&folded.literal, scalar)?,
                Input::Operand(_, operand) => {
                    let name = kernel.source.slice(operand.span);
                    let wanted = self.subject.use_def.wanted(operand).ok_or_else(|| {
                        Obstacle::Untestable(format!("no one placed operation produces {name}"))
                    })?;
                    self.variable(Leaf::Operand(wanted), name, scalar, validity.of_operand(wanted))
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
        let bits = match (self.spelling.rewritten(literal), literal) {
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
            (Some(word @ Literal::Integer(_)), _) if self.spelling.machine.reads_float_bits => {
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
        self.begun += 1;
        if self.begun > MOST_STEPS {
            return Err(Obstacle::Untestable(format!("it takes over {MOST_STEPS} instructions")));
        }
        let (machine, instruction) = (self.spelling.machine, self.proof.instruction(index));
        let signature = &self.expression.signature;
        let is_own = self.proof.operation(index).is_some()
            && !machine.is_target
            && !machine.opcodes.contains_key(&*instruction.opcode)
            && *instruction.opcode == *self.op.plain_opcode()
            && instruction.sources.len() == signature.sources.len();
        let action = match is_own {
            true => Action::Own,
            false => Action::of(machine, instruction, signature).map_err(Obstacle::Untestable)?,
        };
        let offered = machine.opcodes.get(&*instruction.opcode);
        let has_state = knows_first_firing(action.meaning(signature))
            || offered.is_some_and(|opcode| opcode.forces_first_valid);
        let (mut sources, mut is_timeless) = (SmallVec::new(), !has_state);
        for position in 0..instruction.sources.len() {
            let source = match staged_literal(self.proof, index, position) {
                Some(literal) => self.literal(literal, action, position).map(|term| (term, true)),
                None => self.value(index, position)?,
            };
            let (term, stays) = source.ok_or(Obstacle::Stray(index, position))?;
            sources.push(term);
            is_timeless &= stays;
        }
        self.expression.steps.push(Step { action, sources, has_state });
        self.names.steps.push(index);
        Ok((self.expression.steps.len() - 1, is_timeless))
    }

    fn literal(&self, written: &Literal, reader: Action, position: usize) -> Option<Term> {
        let (machine, signature) = (self.spelling.machine, &self.expression.signature);
        let rewritten = self.spelling.rewritten(written);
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
        let origin = proof.tracer.steady(read).origin;
        let Origin::Result { instruction, fired, .. } = origin else { return Ok(None) };
        if !is_helper(proof, instruction) {
            return Ok(self.operand(read).map(|term| (term, false)));
        }
        // A helper that passes this has started before its reader, so the walk ends.
        if proof.comes_from_fault(origin) || proof.start_up.first_miss(read, origin).is_some() {
            return Ok(None);
        }
        let (step, is_timeless) = match self.helpers.get(&instruction) {
            Some(&known) => known,
            None => self.add_step(instruction)?,
        };
        self.helpers.insert(instruction, (step, is_timeless));
        let is_in_step = fired == proof.instruction(instruction).time;
        Ok((is_in_step || is_timeless).then_some((Term::Step(step), is_timeless)))
    }

    fn operand(&mut self, read: Read) -> Option<Term> {
        let is_delivered = |leaf: &Leaf| matches!(*leaf, Leaf::Operand(wanted) if self.proof.delivers(read, wanted));
        let variable = self.leaves.iter().position(is_delivered)?;
        // A `PHI_START` never looks at what a back edge holds at first. What replaces it may.
        if self.expression.signature.meaning == Meaning::PhiStart
            && matches!(self.leaves[variable], Leaf::Operand(wanted) if wanted.distance > 0)
            && !matches!(self.proof.start_up.gets(read).origin, Origin::Nothing(_))
        {
            self.expression.variables[variable].is_stale_at_first = true;
        }
        Some(Term::Variable(variable))
    }
}
