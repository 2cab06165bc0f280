//! Finds the operands that Neura folded into attributes, and where each stood.

use std::sync::Arc;

use pest::Parser;

use super::grammar::{Grammar, Rule, span_of};
use super::statement::Statement;
use super::{alias, constant, queues};
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::{counted, shortened};
use crate::model::kernel::FoldedLiteral;
use crate::model::literal::Literal;

const LAST: usize = usize::MAX;

fn position(operation: &str, attribute: &str) -> Option<usize> {
    match (operation, attribute) {
        (_, "value" | "constant_value" | "lhs_value")
        | ("neura.counter", "lower_bound_value")
        | ("memref.get_global", "name") => Some(0),
        ("neura.store_indexed", "rhs_value")
        | ("neura.counter", "upper_bound_value")
        | ("neura.loop_control", "start") => Some(1),
        ("neura.counter", "step_value") | ("neura.loop_control", "end") => Some(2),
        ("neura.loop_control", "step") => Some(3),
        (_, "rhs_value") => Some(LAST),
        _ => {
            let index = attribute.strip_prefix("operand_")?.strip_suffix("_value")?;
            let is_number = !index.is_empty() && index.bytes().all(|byte| byte.is_ascii_digit());
            is_number.then(|| index.parse().unwrap_or(LAST - 1))
        }
    }
}

/// The operation's literals, ordered by their position among its sources.
pub fn literals(
    source: &Arc<Source>,
    op: &Statement,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<FoldedLiteral>, Diagnostic> {
    let name = op.name(source);
    let mut found: Vec<(usize, Span)> = op
        .attributes
        .iter()
        .filter_map(|attribute| Some((position(name, attribute.name(source))?, attribute.value)))
        .chain(printed_inline(source, op).map(|span| (0, span)))
        .collect();
    found.sort_by_key(|&(position, _)| position);
    let mut literals: Vec<FoldedLiteral> = Vec::with_capacity(found.len());
    for (position, span) in found {
        let sources = op.uses.len() + literals.len();
        let position = if position == LAST { sources } else { position };
        let problem = if position > sources {
            format!("this literal is source {position}, after only {}", counted(sources, "other"))
        } else if literals.last().is_some_and(|previous| previous.position == position) {
            format!("two literals claim source {position}")
        } else {
            let literal = constant::read(source, span, warnings)?;
            literals.push(FoldedLiteral { position, literal, span });
            continue;
        };
        let help = "each source needs exactly one operand or one literal attribute";
        return Err(Diagnostic::error(problem).at(source, span).help(help));
    }
    Ok(literals)
}

/// The number or the global's address that `op` gives, if it is a constant.
pub fn constant(source: &Arc<Source>, op: &Statement) -> Option<Literal> {
    let kinds = ["arith.constant", "llvm.mlir.constant", "memref.get_global"];
    let folded = kinds.contains(&op.name(source)).then(|| literals(source, op, &mut Vec::new()))?;
    Some(folded.ok()?.pop()?.literal).filter(|literal| !matches!(literal, Literal::Vector(_)))
}

/// A warning for each attribute that looks like a folded operand, and becomes no source.
pub fn unread(
    source: &Arc<Source>,
    op: &Statement,
    is_placed: bool,
) -> impl Iterator<Item = Diagnostic> {
    op.attributes.iter().filter_map(move |attribute| {
        let name = attribute.name(source);
        let is_read = match name {
            "dfg_id" | "mapping_locs" | "operandSegmentSizes" | "operand_segment_sizes" => true,
            "constants" => is_placed && queues::takes_constants(op.name(source)),
            _ => is_placed && position(op.name(source), name).is_some(),
        };
        let value = source.slice(attribute.value);
        let is_suspect = || names_operand(name) || alias::expand(source, value).starts_with("\"%");
        (!is_read && !value.is_empty() && is_suspect()).then(|| {
            let message = format!("`{}` may be an operand, but is ignored", shortened(name));
            let help = if is_placed {
                "if it is one, name it `lhs_value`, `rhs_value` or `operand_N_value`"
            } else {
                "a move or a marker takes no literal: fold it into the operation that reads it"
            };
            Diagnostic::warning(message).at(source, attribute.span()).help(help)
        })
    })
}

/// Whether a word of `addend_value` or `rhsConst` is one that compilers use for operands.
fn names_operand(attribute: &str) -> bool {
    const WORDS: [&str; 12] = [
        "value",
        "values",
        "val",
        "const",
        "constant",
        "constants",
        "imm",
        "immediate",
        "literal",
        "operand",
        "lhs",
        "rhs",
    ];
    let bytes = attribute.as_bytes();
    let words = bytes.chunk_by(|before, after| {
        before.is_ascii_alphabetic() && after.is_ascii_lowercase()
            || before.is_ascii_uppercase() && after.is_ascii_uppercase()
    });
    words
        .into_iter()
        .any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes())))
}

/// The value of a custom form that prints it outside the dictionary.
fn printed_inline(source: &Source, op: &Statement) -> Option<Span> {
    match op.name(source) {
        _ if op.is_generic(source) => None,
        "memref.get_global" => op.symbol,
        "arith.constant" | "llvm.mlir.constant" => {
            let rest = &source.text[op.name.end()..op.extent.end()];
            let value = Grammar::parse(Rule::inline_literal, rest).ok().and_then(Iterator::last);
            Some(value.map_or(op.name, |value| span_of(&value, op.name.end())))
        }
        _ => None,
    }
}

/// A `store_indexed` whose value was folded prints its next operand again in the value's place.
pub fn drop_reprinted_operand(source: &Arc<Source>, op: &mut Statement) -> Result<(), Diagnostic> {
    let is_reprinted = op.name(source) == "neura.store_indexed"
        && op.attributes(source).get("lhs_value").is_some()
        && (!op.is_generic(source) || op.segment_size(source, 0) == Some(1));
    match *op.uses {
        [first, second, ..] if is_reprinted && source.slice(first) != source.slice(second) => {
            Err(Diagnostic::error("this store has two values: an operand and `lhs_value`")
                .at(source, first)
                .help("remove `lhs_value`, or repeat the next operand here as Neura does"))
        }
        [_, ..] if is_reprinted => {
            op.uses.remove(0);
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Call it after [`drop_reprinted_operand`].
pub fn missing_base(source: &Arc<Source>, op: &Statement) -> Option<Diagnostic> {
    let has = |attribute| op.attributes(source).get(attribute).is_some();
    let (segment, folded_base, values_before) = match op.name(source) {
        "neura.load_indexed" => (0, "lhs_value", 0),
        "neura.store_indexed" => (1, "rhs_value", usize::from(!has("lhs_value"))),
        _ => return None,
    };
    let has_base = if op.is_generic(source) {
        op.segment_size(source, segment) != Some(0)
    } else {
        let indices = op.extent.start() + source.slice(op.extent).find('[')?;
        op.uses.iter().filter(|operand| operand.start() < indices).count() > values_before
    };
    (!has_base && !has(folded_base)).then(|| {
        Diagnostic::warning(format!("`{}` has no base address", op.name(source)))
            .at(source, op.name)
            .note("`--fuse-pattern` drops a folded base; the instruction is written as it stands")
            .help("fuse before folding constants, or map without `--fuse-pattern`")
    })
}
