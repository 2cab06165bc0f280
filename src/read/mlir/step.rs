//! Reads the entries of `mapping_locs`.

use std::sync::Arc;

use super::attribute::{Attributes, dictionary};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::Tile;
use crate::base::source::{Source, Span};
use crate::model::kernel::{LinkId, Resource, Step};

/// The entries of a list, brackets included, if all are in the printer's exact spelling.
pub fn printed_route(source: &Source, list: Span) -> Option<Vec<Step>> {
    let mut fields = Printed::new(source, list);
    let (mut steps, mut opening) = (Vec::new(), "[");
    while fields.rest != "]" {
        fields.rest = fields.rest.strip_prefix(opening)?;
        steps.push(fields.step()?);
        opening = ", ";
    }
    Some(steps)
}

/// What is left of a text that ends at `end` in its source.
struct Printed<'a> {
    rest: &'a str,
    end: usize,
}

impl<'a> Printed<'a> {
    fn new(source: &'a Source, span: Span) -> Self {
        Self { rest: source.slice(span), end: span.end() }
    }

    fn step(&mut self) -> Option<Step> {
        let start = self.end - self.rest.len();
        let id = self.field("{id = ")?;
        self.field(", index_per_ii = ")?;
        self.field(", invalid_iterations = ")?;
        let (time, resource) = if let Some(number) = self.field(", per_tile_register_id = ") {
            (self.field(", resource = \"register\", time_step = ")?, Resource::Register(number))
        } else if let Some(time) = self.field(", resource = \"link\", time_step = ") {
            (time, Resource::Link(LinkId(id)))
        } else {
            let time = self.field(", resource = \"tile\", time_step = ")?;
            let (x, y) = (self.field(", x = ")?, self.field(", y = ")?);
            (time, Resource::Tile(Tile::new(x.into(), y.into())?))
        };
        self.rest = self.rest.strip_prefix('}')?;
        let span = Span::new(start, self.end - self.rest.len());
        Some(Step { time: time.into(), resource, span })
    }

    /// Takes `label` and the `i32` after it, or nothing.
    #[inline(always)]
    fn field(&mut self, label: &str) -> Option<u32> {
        let value = self.rest.strip_prefix(label)?;
        let (digits, after) = value.split_at(value.bytes().take_while(u8::is_ascii_digit).count());
        let number = digits.parse().ok()?;
        self.rest = after.strip_prefix(" : i32")?;
        Some(number)
    }
}

/// An entry in any spelling.
pub fn read(source: &Arc<Source>, span: Span) -> Result<Step, Diagnostic> {
    Printed::new(source, span).step().map_or_else(|| from_dictionary(source, span), Ok)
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
        _ => Resource::Other(kind),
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
    use pretty_assertions::assert_eq;

    use super::*;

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
                let (source, end) = (Source::new("k.mlir", format!("[{text}]")), text.len() + 2);
                let Some(steps) = printed_route(&source, Span::new(0, end)) else { continue };
                let general = from_dictionary(&source, Span::new(1, end - 1)).unwrap();
                assert_eq!(format!("{steps:?}"), format!("{:?}", [general]));
                accepted += 1;
            }
        }
        assert_eq!(accepted, 21);
    }
}
