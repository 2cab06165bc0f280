//! Reads one entry of `mapping_locs`.

use std::sync::Arc;

use pest::iterators::Pair;
use smallvec::SmallVec;

use super::Rule;
use super::attribute::{Attributes, dictionary};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::base::source::{Source, Span};
use crate::model::kernel::{LinkId, Resource, Step};

/// An entry in the printer's exact spelling, whose numbers the grammar has picked out.
pub fn printed(source: &Arc<Source>, span: Span, pair: Pair<'_, Rule>) -> Result<Step, Diagnostic> {
    let numbers: Option<SmallVec<[u32; 4]>> =
        pair.into_inner().map(|digits| digits.as_str().parse().ok()).collect();
    let usual = match numbers.as_deref() {
        Some(&[link, time]) => Some((time, Resource::Link(LinkId(link)))),
        Some(&[_, register, time]) => Some((time, Resource::Register(register))),
        Some(&[_, time, x, y]) => {
            Tile::new(x.into(), y.into()).map(|tile| (time, Resource::Tile(tile)))
        }
        _ => None,
    };
    match usual {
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
