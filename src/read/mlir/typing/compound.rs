//! The bodies of the operations that Neura gives no region: `loop_control` and `alloca`.

use smallvec::smallvec;

use super::plain::{self, Stated};
use super::types::Type;
use crate::base::wording::counted;
use crate::model::kernel::{AnnotationValue, Operation};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::signature::{Body, BodyLiteral, Feed, Formula, Index, Part, Signature};
use crate::model::word::Scalar;

/// A counter, and whether that is valid. Its sources are its parent's predicate, and then the counter's.
pub fn loop_control(
    op: &Operation,
    sources: &[Stated],
    results: &[Type],
) -> Result<Signature, String> {
    let [_, bounds @ ..] = sources else { return Err("it has no sources".into()) };
    if bounds.len() != 3 {
        return Err(format!("it takes 4 sources, and has {}", counted(sources.len(), "source")));
    }
    if op.annotation("iteration_type") != Some(&AnnotationValue::Text("increment".into())) {
        return Err("its `iterationType` is not \"increment\"".into());
    }
    let counter =
        plain::signature("COUNTER", &[], bounds, results.first().unwrap_or(&Type::Missing))?;
    let index = Stated { of_type: Type::Scalar(counter.results[0]), is_literal: false };
    let predicate = plain::signature("EXTRACT_PREDICATE", &[], &[index], &Type::Missing)?;
    let scalars = [&[Scalar::Int(1)], &*counter.sources].concat();
    let parts =
        vec![part(op, counter, (1..4).map(Feed::Source)), part(op, predicate, [Feed::Part(0)])];
    Ok(whole(
        &scalars,
        Body { parts, literals: Vec::new(), results: vec![Feed::Part(0), Feed::Part(1)] },
    ))
}

/// One address, which is valid whenever the sizes are.
pub fn alloca(op: &Operation, name: &str, sizes: &[Stated]) -> Signature {
    let scalars =
        Vec::from_iter(sizes.iter().map(|size| size.of_type.scalar().unwrap_or(Scalar::I32)));
    let indices = (1..=sizes.len()).map(|source| Index { source, multiplier: 0, divisor: 1 });
    let address = Signature {
        meaning: Meaning::Gep,
        sources: [&[Scalar::Pointer], &*scalars].concat().into(),
        results: smallvec![Scalar::Pointer],
        address: Some(Formula { indices: indices.collect(), ..Formula::default() }),
        body: None,
        is_sign_assumed: false,
    };
    let feeds = std::iter::once(Feed::Literal(0)).chain((0..sizes.len()).map(Feed::Source));
    let base =
        BodyLiteral { literal: Literal::Name(name.into()), scalar: Scalar::Pointer, span: op.span };
    whole(
        &scalars,
        Body {
            parts: vec![part(op, address, feeds)],
            literals: vec![base],
            results: vec![Feed::Part(0)],
        },
    )
}

fn part(op: &Operation, signature: Signature, sources: impl IntoIterator<Item = Feed>) -> Part {
    Part { signature, sources: sources.into_iter().collect(), span: op.span, extent: op.extent }
}

/// Each part of `body` gives one result.
fn whole(sources: &[Scalar], body: Body) -> Signature {
    Signature {
        meaning: Meaning::Fused,
        sources: sources.into(),
        results: body.parts.iter().map(|part| part.signature.results[0]).collect(),
        address: None,
        body: Some(body),
        is_sign_assumed: false,
    }
}
