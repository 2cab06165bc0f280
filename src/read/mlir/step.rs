//! Reads the entries of `mapping_locs`.

use std::sync::Arc;

use pest::iterators::Pair;
use smallvec::SmallVec;

use super::attribute::{Attributes, dictionary};
use super::grammar::Rule;
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::base::source::{Source, Span};
use crate::model::kernel::{LinkId, Resource, Step};

/// Reads the `step` token that is at `span`.
pub fn read(source: &Arc<Source>, span: Span, step: Pair<'_, Rule>) -> Result<Step, Diagnostic> {
    from_tokens(span, step).map_or_else(|| from_dictionary(source, span), Ok)
}

/// `None` if the step is not in the printer's spelling, or has a number that is out of range.
fn from_tokens(span: Span, step: Pair<'_, Rule>) -> Option<Step> {
    use Rule::{step_id, step_register, step_time, step_x, step_y};
    let field = |token: Pair<'_, Rule>| Some((token.as_rule(), token.as_str().parse().ok()?));
    let fields: SmallVec<[(Rule, u32); 4]> = step.into_inner().map(field).collect::<Option<_>>()?;
    let (time, resource) = match fields[..] {
        [(step_id, id), (step_time, time)] => (time, Resource::Link(LinkId(id))),
        [_, (step_register, number), (step_time, time)] => (time, Resource::Register(number)),
        [_, (step_time, time), (step_x, x), (step_y, y)] => {
            (time, Resource::Tile(Tile::new(x.into(), y.into())?))
        }
        _ => return None,
    };
    Some(Step { time: time.into(), resource, span })
}

fn from_dictionary(source: &Arc<Source>, span: Span) -> Result<Step, Diagnostic> {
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
        _ => Resource::Other(kind, number("id", u32::MAX.into()).ok().map(|id| id as u32)),
    };
    Ok(Step { time: number("time_step", bounds::NUMBER)?, resource, span })
}

/// Where a step states one of its fields, for a diagnostic to underline.
pub fn field_span(source: &Arc<Source>, step: Span, name: &str) -> Span {
    let entries = dictionary(source, step).unwrap_or_default();
    Attributes { source, entries: &entries }.get(name).map_or(step, |field| field.span())
}

#[cfg(test)]
mod tests {
    use pest::Parser;
    use pretty_assertions::assert_eq;

    use super::*;
    use crate::read::mlir::grammar::Grammar;

    #[test]
    fn a_printed_entry_is_read_as_any_dictionary_is() {
        let entry = |id: &str, fields: &str| {
            format!(
                "{{id = {id} : i32, index_per_ii = 1 : i32, invalid_iterations = 0 : i32, {fields} : i32}}"
            )
        };
        let mut accepted = 0;
        for n in ["0", "007", "65535", "65536", "4294967295", "4294967296", "", "-1", "0x10", "1.5"]
        {
            for text in [
                entry(n, "resource = \"link\", time_step = 2"),
                entry("3", &format!("resource = \"link\", time_step = {n}")),
                entry(
                    "3",
                    &format!(
                        "per_tile_register_id = {n} : i32, resource = \"register\", time_step = 2"
                    ),
                ),
                entry(
                    "3",
                    &format!("resource = \"tile\", time_step = 2 : i32, x = {n} : i32, y = 4"),
                ),
                entry(
                    "3",
                    &format!("resource = \"tile\", time_step = 2 : i32, x = 4 : i32, y = {n}"),
                ),
            ] {
                let (source, span) = (Source::new("k.mlir", &text), Span::new(0, text.len()));
                let token = Grammar::parse(Rule::step, &text).unwrap().next().unwrap();
                let Some(step) = from_tokens(span, token) else { continue };
                let general = from_dictionary(&source, span).unwrap();
                assert_eq!(format!("{step:?}"), format!("{general:?}"));
                accepted += 1;
            }
        }
        assert_eq!(accepted, 21);
    }
}
