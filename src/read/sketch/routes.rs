//! Follows the steps of a sketched route over the array, to find their links and cycles.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::syntax::{self, Rule, Token, error, numbers, part, parts, span_of};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Cycle, Tile};
use crate::base::source::Source;
use crate::base::wording::{closest, shortened};
use crate::model::array::Array;
use crate::model::kernel::{LinkId, Resource, Step};
use crate::model::machine::Machine;

/// Where and when a value is written, or can be read.
#[derive(Clone, Copy)]
pub struct Position {
    pub tile: Tile,
    pub time: Cycle,
}

pub struct Network<'a> {
    source: &'a Arc<Source>,
    array: &'a Array,
    machine: &'a Machine,
    links: FxHashMap<(Tile, Tile), LinkId>,
}

impl<'a> Network<'a> {
    pub fn new(source: &'a Arc<Source>, array: &'a Array, machine: &'a Machine) -> Self {
        let mut links = FxHashMap::default();
        array.for_each_link(|link| _ = links.insert((link.from, link.to), link.id));
        Self { source, array, machine, links }
    }

    pub fn tile(&self, token: &Token) -> Result<Tile, Diagnostic> {
        let tile = syntax::tile(self.source, token)?;
        if self.array.has_tile(tile) {
            return Ok(tile);
        }
        Err(error(self.source, token, format!("tile {tile} is not in the array"))
            .help(format!("the array is a {}; `grid 8x8` sets its size", self.array.describe())))
    }

    /// The steps of a value that is written at `start`, one a cycle, and where it arrives.
    pub fn follow(
        &self,
        route: &Token,
        start: Position,
    ) -> Result<(Vec<Step>, Position), Diagnostic> {
        let (mut steps, Position { mut tile, mut time }) = (Vec::new(), start);
        for step in parts(route, Rule::step) {
            let place = step.clone().into_inner().next().expect("a step names a place");
            let resource = match place.as_rule() {
                Rule::register => {
                    Resource::Register(numbers(self.source, &place, 0..=u32::MAX.into())?[0] as u32)
                }
                Rule::resource if !self.is_miscased_port(&place) => {
                    Resource::Other(span_of(&place), None)
                }
                _ => Resource::Link(self.cross(&place, &mut tile)?),
            };
            for _ in 0..numbers(self.source, &step, 1..=bounds::SKETCH_STAY)?.pop().unwrap_or(1) {
                steps.push(Step { time, resource, span: span_of(&step) });
                time += 1;
            }
            if let Some(taker) = part(&step, Rule::taker).and_then(|it| part(&it, Rule::tile)) {
                tile = self.tile(&taker)?;
            }
        }
        if steps.is_empty() {
            let help = "say how the value travels, such as `EAST`, or where it waits, such as `$0`";
            return Err(error(self.source, route, "this route has no step").help(help));
        }
        Ok((steps, Position { tile, time }))
    }

    fn is_miscased_port(&self, word: &Token) -> bool {
        self.machine.ports().any(|port| port.name().eq_ignore_ascii_case(word.as_str()))
    }

    /// Moves `tile` to the far end of the link that leaves it by `port`.
    fn cross(&self, port: &Token, tile: &mut Tile) -> Result<LinkId, Diagnostic> {
        let (name, from) = (port.as_str(), *tile);
        let Some(direction) = self.machine.ports().find(|own| own.name() == name) else {
            let help = match closest(name, self.machine.ports().map(|port| port.name())) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => {
                    "a step is a port, a register such as `$1`, or a resource in lower case".into()
                }
            };
            let unknown =
                error(self.source, port, format!("there is no port `{}`", shortened(name)));
            return Err(unknown.note("a rule file can declare more ports").help(help));
        };
        let to = self.machine.across(from, direction, self.array.size());
        let to = to.filter(|&to| self.array.has_tile(to));
        let link = to.and_then(|to| self.links.get(&(from, to)));
        *tile = to.unwrap_or(from);
        link.copied().ok_or_else(|| {
            let help = match to {
                Some(to) => format!("add the line `link {from} {to}`"),
                None => "x grows to the east and y to the north; `grid 8x8` sets the size".into(),
            };
            error(self.source, port, format!("no link leaves tile {from} by {name}"))
                .note(format!("the array is a {}", self.array.describe()))
                .help(help)
        })
    }
}
