//! Reads `kernel_metadata.template.stationary`, which gives each `neura.mac` its factor.

use std::sync::Arc;

use super::attribute::{Attribute, Attributes, dictionary};
use super::inputs::{ADDRESSABLE, Inputs};
use super::statement::Statement;
use super::{affine, alias};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::base::source::{Source, Span};
use crate::base::wording::counted;
use crate::model::kernel::FoldedLiteral;
use crate::model::literal::Literal;
use crate::model::stationary::Stationary;

pub const MAC: &str = "neura.mac";

pub fn read(
    source: &Arc<Source>,
    kernel: &Statement,
    inputs: &Inputs,
) -> Result<Stationary, Diagnostic> {
    let number = entry(source, kernel, "kernel_input")?;
    let stated_map = entry(source, kernel, "map")?;
    let input = number.integer(source, i64::MIN..=i64::MAX)?;
    let error = |message: String| Diagnostic::error(message).at(source, number.span());
    let shape = usize::try_from(input).ok().and_then(|input| inputs.shapes.get(input));
    let shape = shape.ok_or_else(|| {
        let count = counted(inputs.shapes.len(), "input");
        error(format!("`kernel_input` is {input}, and the kernel has {count}"))
            .help("name an entry of `inputs(…)`, counting from 0")
    })?;
    let shape = shape.clone().map_err(|fault| {
        error(format!("the stationary input, arg{input}, {fault}")).help(ADDRESSABLE)
    })?;
    let span = alias::resolve(source, stated_map.value)?;
    let fitting = affine::read(source.slice(span)).and_then(|map| {
        if map.dimensions != 2 {
            Err(format!("has {}, and needs a tile's x and y", counted(map.dimensions, "variable")))
        } else if map.results.len() != shape.len() {
            let (results, rank) = (counted(map.results.len(), "result"), shape.len());
            Err(format!("has {results}, and arg{input} has {}", counted(rank, "dimension")))
        } else {
            Ok(map)
        }
    });
    let map = fitting.map_err(|fault| {
        Diagnostic::error(format!("the stationary map {fault}"))
            .at(source, span)
            .help("write `affine_map<(x, y) -> (…)>`, with one index for each dimension")
    })?;
    Ok(Stationary { input: input as usize, shape, map, span })
}

/// The entry `key` of the kernel's `stationary` dictionary.
fn entry(source: &Arc<Source>, kernel: &Statement, key: &str) -> Result<Attribute, Diagnostic> {
    let missing = |name: &str, within: Span| {
        Diagnostic::error(format!("a kernel with a `{MAC}` needs a stationary `{key}`"))
            .at(source, within)
            .label(format!("this has no `{name}`"))
            .help("state it in `kernel_metadata = {template = {stationary = {…}}}`")
    };
    let metadata = kernel.attributes(source).get("kernel_metadata");
    let metadata = metadata.ok_or_else(|| missing("kernel_metadata", kernel.name))?;
    ["template", "stationary", key].into_iter().try_fold(metadata, |outer, name| {
        let entries = dictionary(source, outer.value)?;
        Attributes { source, entries: &entries }.get(name).ok_or_else(|| missing(name, outer.key))
    })
}

pub fn outside_kernel(source: &Arc<Source>, mac: &Statement) -> Diagnostic {
    Diagnostic::error(format!("`{MAC}` is not in a mapped `neura.kernel`"))
        .at(source, mac.name)
        .label("only a kernel's metadata gives it a stationary value")
        .help("put it in a kernel, or use `neura.mul` or `neura.mul_add`")
}

/// The stationary value of the `mac` on `tile`, which stands after its first operand.
pub fn factor(
    source: &Arc<Source>,
    stationary: &Stationary,
    mac: &Statement,
    tile: Tile,
) -> Result<FoldedLiteral, Diagnostic> {
    let operand = stationary.operand(tile).map_err(|fault| {
        Diagnostic::error(format!("on tile {tile}, the stationary map {fault}"))
            .at(source, mac.name)
            .note(format!("the map is on line {}", source.line_number(stationary.span.start())))
            .help("correct the map, or place the operation on a tile that it covers")
    })?;
    Ok(FoldedLiteral { position: 1, literal: Literal::Configured(operand.into()), span: mac.name })
}

pub fn check_form(
    source: &Arc<Source>,
    mac: &Statement,
    literals: &[FoldedLiteral],
) -> Result<(), Diagnostic> {
    let (message, span) = match (literals.first(), mac.uses.len()) {
        (Some(folded), _) => (format!("`{MAC}` takes no literal"), folded.span),
        (None, 1 | 2) => return Ok(()),
        (None, count) => (format!("`{MAC}` takes 1 or 2 operands, not {count}"), mac.name),
    };
    let help = "route a value to it, and perhaps a partial sum; its factor is the stationary value";
    Err(Diagnostic::error(message).at(source, span).help(help))
}
