//! Reads one entry of `mapping_locs`.

use std::sync::Arc;

use pest::iterators::Pair;

use super::Rule;
use super::attribute::{Attributes, dictionary};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::base::source::{Source, Span};
use crate::model::kernel::{LinkId, Resource, Step};

/// An entry in the printer's exact spelling. The grammar picks out all but its first and last number.
pub fn printed(source: &Arc<Source>, span: Span, pair: Pair<'_, Rule>) -> Result<Step, Diagnostic> {
    let usual = || {
        let fields = pair.as_str().strip_prefix("{id = ")?.strip_suffix(" : i32}")?;
        let number = |digits: &str| digits.parse::<u32>().ok();
        let is_digit = |c: char| c.is_ascii_digit();
        let id = number(&fields[..fields.len() - fields.trim_start_matches(is_digit).len()])?;
        let last = number(&fields[fields.trim_end_matches(is_digit).len()..])?;
        let mut others = pair.into_inner().map(|digits| number(digits.as_str()));
        Some(match (others.next(), others.next()) {
            (None, _) => (last, Resource::Link(LinkId(id))),
            (Some(register), None) => (last, Resource::Register(register?)),
            (Some(time), Some(x)) => (time?, Resource::Tile(Tile::new(x?.into(), last.into())?)),
        })
    };
    match usual() {
        Some((time, resource)) => Ok(Step { time: time.into(), resource, span }),
        None => read(source, span),
    }
}

/// An entry in any spelling.
pub fn read(source: &Arc<Source>, span: Span) -> Result<Step, Diagnostic> {
    let fields = Attributes { source, entries: &dictionary(source, span)? };
    let number = |name, largest| fields.require(name, span)?.integer(source, 0..=largest);
    let kind = fields.require("resource", span)?.quoted(source)?;
    let resource = match source.slice(kind) {
        "link" => Resource::Link(LinkId(number("id", u32::MAX.into())? as u32)),
        "register" | "reg" => {
            Resource::Register(number("per_tile_register_id", u32::MAX.into())? as u32)
        }
        "tile" => Resource::Tile(Tile {
            x: number("x", u16::MAX.into())? as u16,
            y: number("y", u16::MAX.into())? as u16,
        }),
        _ => Resource::Other(kind),
    };
    Ok(Step { time: number("time_step", bounds::NUMBER)?, resource, span })
}

/// Where a step states one of its fields, for a diagnostic to underline.
pub fn field_span(source: &Arc<Source>, step: Span, name: &str) -> Span {
    let entries = dictionary(source, step).unwrap_or_default();
    Attributes { source, entries: &entries }.get(name).map_or(step, |field| field.span())
}
