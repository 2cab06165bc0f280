//! A kernel with each fused operation replaced by the operations of its body.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::kernel::{
    FoldedLiteral, Input, Kernel, OpId, Operation, Placement, ResultGroup, Role, Types, Use, Value,
};
use super::signature::{Body, Feed, Signatures};
use crate::base::source::{Source, Span};

impl Kernel {
    /// `None` if no operation has a body that can be taken apart.
    ///
    /// The parts keep their operation's tile and cycle, for the back end to spread. The
    /// one that gives result 0 keeps its id, and the others get ids above any that a move can have.
    pub(crate) fn unfused(&self) -> Option<&Self> {
        self.unfused.get_or_init(|| unfuse(self).map(Box::new)).as_deref()
    }
}

/// A body whose parts, in any order that their sources allow, do what it does.
fn separable<'a>(kernel: &'a Kernel, op: &Operation) -> Option<&'a Body> {
    let body = kernel.signature(op.id)?.body.as_ref()?;
    let meanings = body.parts.iter().map(|part| part.signature.meaning);
    let mut after_a_store = meanings.skip_while(|meaning| !meaning.is_store()).skip(1);
    let is_ordered = after_a_store.any(|meaning| meaning.is_load() || meaning.is_store());
    let makes_its_results = body.results.iter().all(|result| matches!(result, Feed::Part(_)));
    (makes_its_results && !is_ordered && !body.parts.is_empty()).then_some(body)
}

fn unfuse(kernel: &Kernel) -> Option<Kernel> {
    kernel.placed().find(|(op, _)| separable(kernel, op).is_some())?;
    let largest = kernel.operations.iter().map(|op| op.id.0).max()?;
    let mut spare_ids = ((largest + 1) * OpId::STRIDE..).map(OpId);
    let mut signatures: Signatures = kernel.types.signatures.clone();
    let (mut operations, mut makers) = (Vec::new(), FxHashMap::default());
    for op in &kernel.operations {
        let Some((body, placement)) = separable(kernel, op).zip(op.placement()) else {
            operations.push(op.clone());
            continue;
        };
        let keeper = body.results.first().copied().unwrap_or(Feed::Part(body.parts.len() - 1));
        let id = |number| if Feed::Part(number) == keeper { Some(op.id) } else { spare_ids.next() };
        let ids: Vec<_> = (0..body.parts.len()).map(id).collect::<Option<_>>()?;
        for (result, feed) in (0..).zip(&body.results) {
            makers.extend(made_by(*feed, &ids).map(|value| (Value { op: op.id, result }, value)));
        }
        for (number, part) in body.parts.iter().enumerate() {
            signatures.insert(ids[number].0, Ok(part.signature.clone()));
            operations.push(part_of(&kernel.source, op, placement, body, &ids, number)?);
        }
    }
    // Only a move takes the result of another operation.
    for operand in
        operations.iter_mut().filter(|op| op.route().is_some()).flat_map(|op| &mut op.operands)
    {
        operand.value = operand.value.map(|value| makers.get(&value).copied().unwrap_or(value));
    }
    let types = Types { signatures, ..Types::default() };
    Some(Kernel { types, ..kernel.remapped(kernel.ii, operations) })
}

fn made_by(feed: Feed, ids: &[OpId]) -> Option<Value> {
    let Feed::Part(number) = feed else { return None };
    Some(Value { op: ids[number], result: 0 })
}

fn part_of(
    source: &Source,
    whole: &Operation,
    placement: &Placement,
    body: &Body,
    ids: &[OpId],
    number: usize,
) -> Option<Operation> {
    let part = &body.parts[number];
    let (mut operands, mut literals) = (SmallVec::new(), Vec::new());
    for (position, &feed) in part.sources.iter().enumerate() {
        match feed {
            Feed::Part(_) => operands.push(Use { span: part.span, value: made_by(feed, ids) }),
            Feed::Literal(number) => {
                let stated = &body.literals[number];
                literals.push(FoldedLiteral {
                    position,
                    literal: stated.literal.clone(),
                    span: stated.span,
                });
            }
            Feed::Source(source) => match whole.inputs().nth(source)? {
                Input::Operand(_, operand) => operands.push(*operand),
                Input::Literal(folded) => {
                    literals.push(FoldedLiteral { position, ..folded.clone() })
                }
            },
        }
    }
    let placement = Placement { latency: 1, literals, annotations: Vec::new(), ..*placement };
    let name = source
        .slice(part.span)
        .split_once('=')
        .map(|(name, _)| Span::new(part.span.start(), part.span.start() + name.trim_end().len()));
    // Parts that have no text of their own take the names of the results that they give.
    let result = body.results.iter().position(|&feed| feed == Feed::Part(number));
    let name = match part.span == whole.span {
        true => result.and_then(|result| whole.results.get(result)).map(|group| group.name),
        false => name,
    };
    Some(Operation {
        id: ids[number],
        opcode: part.signature.meaning.name().into(),
        span: part.span,
        extent: part.extent,
        results: name.map(|name| ResultGroup { name, count: 1 }).into_iter().collect(),
        operands,
        role: Role::Placed(Box::new(placement)),
    })
}
