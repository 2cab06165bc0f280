//! What an operation computes, as a term for rewrites to match.
//!
//! Without a target that is its meaning, applied to its sources. Under one it is spelt on 32-bit
//! words: a narrow source is extended where its upper bits would matter, and an address has
//! its strides.

use super::Context;
use crate::datalog::term::Tree;
use crate::model::kernel::{Input, Operation};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::signature::{Formula, Signature};
use crate::model::word::Scalar;

pub struct Spelling<'a> {
    context: &'a Context<'a>,
    op: &'a Operation,
    /// An integer literal is its value, and any other source is its position.
    leaves: Vec<Tree>,
}

fn apply(name: &str, arguments: impl IntoIterator<Item = Tree>) -> Tree {
    Tree::Apply(name.into(), arguments.into_iter().collect())
}

impl<'a> Spelling<'a> {
    pub fn of(context: &'a Context<'a>, op: &'a Operation) -> Self {
        let leaf = |(position, input)| match input {
            Input::Literal(folded) => {
                literal(context, &folded.literal).unwrap_or(Tree::Source(position))
            }
            Input::Operand(..) => Tree::Source(position),
        };
        Self { context, op, leaves: op.inputs().enumerate().map(leaf).collect() }
    }

    pub fn term(&self, signature: Option<&Signature>) -> Tree {
        let is_spelt = |signature: &&Signature| {
            self.context.machine.is_target
                && signature.body.is_none()
                && signature.sources.len() == self.leaves.len()
        };
        let spelt =
            signature.filter(is_spelt).map(|signature| on_words(signature, self.leaves.clone()));
        match spelt {
            Some(term @ Tree::Apply(..)) => term,
            Some(value @ Tree::Literal(_)) if self.leaves != [value.clone()] => {
                apply("CONSTANT", [value])
            }
            Some(leaf) => apply("COPY", [leaf]),
            None => apply(self.op.plain_opcode(), self.leaves.clone()),
        }
    }

    /// Whether the term is one instruction on the operation's own sources.
    pub fn is_plain(&self, meaning: &str, arguments: &[Tree]) -> bool {
        arguments == self.leaves
            && Meaning::from_name(meaning).is_none_or(|meaning| arguments.len() <= meaning.arity())
    }
}

fn literal(context: &Context, literal: &Literal) -> Option<Tree> {
    let value = context.written(literal).as_ref().unwrap_or(literal).as_integer()?;
    Some(Tree::Literal(if context.machine.is_target { (value as i32).into() } else { value }))
}

fn on_words(signature: &Signature, sources: Vec<Tree>) -> Tree {
    use Meaning::*;
    let meaning = signature.meaning;
    let extended = |is_signed: bool, position: usize| {
        extend(sources[position].clone(), signature.sources[position], is_signed)
    };
    let all_extended =
        |is_signed| (0..sources.len()).map(move |position| extended(is_signed, position));
    let term = match (meaning, &signature.address) {
        (Gep, Some(formula)) => return address(formula, &Vec::from_iter(all_extended(true))),
        (Load | LoadIndexed, Some(formula)) => {
            return apply("LOAD", [address(formula, &Vec::from_iter(all_extended(true)))]);
        }
        (_, Some(formula)) => {
            return apply(
                "STORE",
                [sources[0].clone(), address(formula, &Vec::from_iter(all_extended(true)))],
            );
        }
        (Sext | Zext, _) => return extended(meaning == Sext, 0),
        (Trunc | Extf, _) => sources[0].clone(),
        (Div | Rem | IcmpSlt | IcmpSle | IcmpSgt | IcmpSge | Sitofp, _) => {
            apply(meaning.name(), all_extended(true))
        }
        (
            Udiv | Urem | Lrs | Not | IcmpEq | IcmpNe | IcmpUlt | IcmpUle | IcmpUgt | IcmpUge
            | Uitofp,
            _,
        ) => apply(meaning.name(), all_extended(false)),
        (Ars, _) => apply("ARS", [extended(true, 0), extended(false, 1)]),
        (Shl, _) => apply("SHL", [sources[0].clone(), extended(false, 1)]),
        _ => apply(meaning.name(), sources.iter().cloned()),
    };
    // An `i1` is 0 or 1 in a word, and these could leave more.
    let may_overflow =
        matches!(meaning, Trunc | Add | Sub | MulAdd | Div | Rem | Shl | Ars | Fptosi);
    if may_overflow && signature.results[0] == Scalar::Int(1) {
        apply("AND", [term, Tree::Literal(1)])
    } else {
        term
    }
}

fn extend(source: Tree, scalar: Scalar, is_signed: bool) -> Tree {
    match (source, scalar) {
        (Tree::Literal(value), Scalar::Int(..32)) if is_signed => {
            Tree::Literal(scalar.signed(value as u64))
        }
        (Tree::Literal(value), Scalar::Int(..32)) => {
            Tree::Literal(scalar.unsigned(value as u64) as i64)
        }
        (source, Scalar::Int(1)) if !is_signed => source,
        (source, Scalar::Int(bits @ ..32)) => apply(
            if is_signed { "SIGNED" } else { "UNSIGNED" },
            [source, Tree::Literal(bits.into())],
        ),
        (source, _) => source,
    }
}

fn address(formula: &Formula, sources: &[Tree]) -> Tree {
    let base = sources[formula.base].clone();
    if let ([index], 0) = (formula.indices.as_slice(), formula.offset)
        && (index.multiplier, index.divisor) == (1, 1)
    {
        return apply("ADD", [base, sources[index.source].clone()]);
    }
    let (mut constant, mut scaled, mut unscaled) = (formula.offset, Vec::new(), Vec::new());
    match base {
        Tree::Literal(value) => constant = constant.wrapping_add(value),
        variable => unscaled.push(variable),
    }
    for index in &formula.indices {
        let by = |name, term, factor| {
            if factor == 1 { term } else { apply(name, [term, Tree::Literal(factor)]) }
        };
        match sources[index.source].clone() {
            Tree::Literal(value) => constant = constant.wrapping_add(index.words(value)),
            variable if (index.multiplier, index.divisor) == (1, 1) => unscaled.push(variable),
            variable => {
                scaled.push(by("MUL", by("EXACT_DIV", variable, index.divisor), index.multiplier))
            }
        }
    }
    // The constant joins the first product, where one instruction may do for both.
    let mut summands: Vec<_> = scaled.into_iter().chain(unscaled).collect();
    if constant as i32 != 0 || summands.is_empty() {
        summands.insert(summands.len().min(1), Tree::Literal((constant as i32).into()));
    }
    summands
        .into_iter()
        .reduce(|sum, summand| apply("ADD", [sum, summand]))
        .unwrap_or(Tree::Literal(0))
}
