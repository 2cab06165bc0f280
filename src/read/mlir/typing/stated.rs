//! The signatures that the mapped kernel states by itself.

use rustc_hash::FxHashMap;

use super::aliases::Aliases;
use super::compound;
use super::plain::{self, Stated};
use super::types::{self, Type};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::Span;
use crate::model::configured::Access;
use crate::model::kernel::{FoldedLiteral, Input, Kernel, Operation, Role, Value};
use crate::model::literal::Literal;
use crate::model::meaning::Meaning;
use crate::model::signature::{Body, BodyLiteral, Feed, Part, Signature, Signatures};
use crate::model::word::Scalar;
use crate::read::mlir::pieces::{inside, items, pieces};
use crate::read::mlir::unmapped;

struct Reader<'a> {
    kernel: &'a Kernel,
    aliases: &'a Aliases<'a>,
    arguments: Vec<Type>,
    values: FxHashMap<Value, Type>,
}

pub fn signatures<'a>(kernel: &'a Kernel, aliases: &'a Aliases<'a>) -> Signatures {
    let arguments = types::arguments(kernel, aliases);
    let mut reader = Reader { kernel, aliases, arguments, values: FxHashMap::default() };
    let mut signatures = Signatures::default();
    for op in &kernel.operations {
        let sources: Vec<Stated> = op.inputs().map(|input| reader.source(input)).collect();
        let results = if let (Role::DataMove(_), [moved]) = (&op.role, &*sources) {
            vec![moved.of_type.clone()]
        } else {
            let pieces = reader.pieces(op.extent);
            let mut results = Type::of_results(&pieces, aliases);
            if op.placement().is_some() {
                let signature = match &*op.opcode {
                    "FUSED_OP" => reader.fused(op, &sources),
                    "LOOP_CONTROL" => compound::loop_control(op, &sources, &results)
                        .map_err(|reason| reader.unknown(op, reason)),
                    _ if let Some(name) = op.local_name() => {
                        Ok(compound::alloca(op, &name, &sources))
                    }
                    _ => reader.plain(op, &pieces, &sources, &results),
                };
                if let (Ok(signature), true) =
                    (&signature, matches!(*results, [] | [Type::Missing]))
                {
                    results = signature.results.iter().copied().map(Type::Scalar).collect();
                }
                signatures.insert(op.id.0, signature);
            }
            results
        };
        let values = (0..).map(|result| Value { op: op.id, result });
        reader.values.extend(values.zip(results));
    }
    signatures
}

impl<'a> Reader<'a> {
    fn pieces(&self, span: Span) -> Vec<&'a str> {
        pieces(self.kernel.source.slice(span)).collect()
    }

    fn source(&self, input: Input<'_>) -> Stated {
        match input {
            Input::Literal(literal) => self.literal(literal),
            Input::Operand(_, operand) => {
                let stated = operand.value.and_then(|value| self.values.get(&value));
                Stated { of_type: stated.cloned().unwrap_or_default(), is_literal: false }
            }
        }
    }

    fn literal(&self, folded: &FoldedLiteral) -> Stated {
        if let Some(configured) = folded.literal.as_configured() {
            let is_value = configured.access == Access::Value;
            let scalar = if is_value { Scalar::I32 } else { Scalar::Pointer };
            return Stated { of_type: Type::Scalar(scalar), is_literal: true };
        }
        let spelt = self.aliases.expand(&self.pieces(folded.span));
        let of_type = match (&folded.literal, Type::after_colon(&spelt, self.aliases)) {
            (Literal::Name(name), _) if name.starts_with('@') => Type::Scalar(Scalar::Pointer),
            (Literal::Name(name), _) => {
                let number = name.strip_prefix("arg").and_then(|number| number.parse().ok());
                let argument = number.and_then(|number: usize| self.arguments.get(number));
                argument.cloned().unwrap_or_default()
            }
            (Literal::Float(_), Type::Missing) => Type::Scalar(Scalar::F32),
            (_, stated) => stated,
        };
        Stated { of_type, is_literal: true }
    }

    fn unknown(&self, op: &Operation, reason: impl std::fmt::Display) -> Diagnostic {
        let message = format!("the meaning of `{}` is not known: {reason}", op.opcode);
        let help = match &*op.opcode {
            "MEMSET" => "compile with `-fno-builtin`",
            "TRUE_STEER" | "FALSE_STEER" | "CARRY" | "MERGE" | "INVARIANT" => {
                "map the kernel without `--transform-to-steer-control`"
            }
            _ if message.ends_with(plain::NO_BASE) => "map the kernel without `--fuse-pattern`",
            _ if self.kernel.source.slice(op.extent).contains("vector<") => {
                "compile with `-fno-vectorize -fno-slp-vectorize`, and without a vectorize pragma"
            }
            _ => "`run` knows Neura's scalar operations; `generate` needs none",
        };
        self.kernel.error_at(op.span, message).help(help)
    }

    fn plain(
        &self,
        op: &Operation,
        pieces: &[&str],
        sources: &[Stated],
        results: &[Type],
    ) -> Result<Signature, Diagnostic> {
        let result = results.first().unwrap_or(&Type::Missing);
        plain::signature(op.plain_opcode(), pieces, sources, result)
            .map_err(|reason| self.unknown(op, reason))
    }

    fn fused(&self, op: &Operation, sources: &[Stated]) -> Result<Signature, Diagnostic> {
        let text = &self.kernel.source;
        let region = unmapped::region(text, op.extent)?;
        if region.arguments.len() != sources.len() {
            return Err(self.unknown(op, "its block does not have one argument for each source"));
        }
        let label = self.pieces(region.label);
        let arguments = items(label.iter().find_map(|piece| inside(piece, '(')).unwrap_or(""));
        let mut named: FxHashMap<&str, (Feed, Type)> = FxHashMap::default();
        let mut scalars = Vec::new();
        for (position, (&name, spelt)) in region.arguments.iter().zip(&arguments).enumerate() {
            let stated = Type::after_colon(spelt, self.aliases);
            scalars.push(stated.scalar().unwrap_or(Scalar::I32));
            named.insert(text.slice(name), (Feed::Source(position), stated));
        }
        let mut body = Body::default();
        for (inner, literals) in &region.operations {
            let mut fed = Vec::new();
            for operand in &inner.operands {
                let known = named.get(text.slice(operand.span)).cloned();
                let outside = || self.unknown(inner, "it reads a value from outside its body");
                let (feed, of_type) = known.ok_or_else(outside)?;
                fed.push((feed, Stated { of_type, is_literal: false }));
            }
            if matches!(inner.role, Role::Yield) {
                body.results = fed.into_iter().map(|(feed, _)| feed).collect();
                break;
            }
            for (number, literal) in (body.literals.len()..).zip(literals) {
                fed.insert(literal.position, (Feed::Literal(number), self.literal(literal)));
            }
            let (feeds, stated): (Vec<_>, Vec<_>) = fed.into_iter().unzip();
            let pieces = self.pieces(inner.extent);
            let results = Type::of_results(&pieces, self.aliases);
            let signature = self.plain(inner, &pieces, &stated, &results)?;
            body.literals.extend(literals.iter().map(|folded| BodyLiteral {
                literal: folded.literal.clone(),
                scalar: signature.sources[folded.position],
                span: folded.span,
            }));
            if let Some(result) = inner.results.first() {
                let stated = results.into_iter().next();
                let of_type = stated.unwrap_or(Type::Scalar(signature.results[0]));
                named.insert(text.slice(result.name), (Feed::Part(body.parts.len()), of_type));
            }
            let (span, extent) = (inner.span, inner.extent);
            body.parts.push(Part { signature, sources: feeds.into(), span, extent });
        }
        let declared: u64 = op.results.iter().map(|group| u64::from(group.count)).sum();
        if body.parts.is_empty() || body.results.len() as u64 != declared {
            return Err(self.unknown(op, "its body does not yield each of its results"));
        }
        // Without a result of its own it gives its last part's, as a store does.
        if body.results.is_empty() {
            body.results.push(Feed::Part(body.parts.len() - 1));
        }
        let results = body.results.iter().map(|&feed| match feed {
            Feed::Source(position) => scalars[position],
            Feed::Literal(number) => body.literals[number].scalar,
            Feed::Part(number) => body.parts[number].signature.results[0],
        });
        Ok(Signature {
            meaning: Meaning::Fused,
            results: results.collect(),
            sources: scalars.into(),
            address: None,
            body: Some(body),
            is_sign_assumed: false,
        })
    }
}
