//! Matches regions with their operations, finds the units among them, and names the units.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::attribute::{Attribute, unescape};
use super::inputs::Header;
use super::names::base_name;
use super::statement::{Kind, Statement};
use super::task::Surroundings;
use super::{alias, inputs, stream, syntax_error, unit};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::model::kernel::Kernel;
use crate::model::literal::is_symbol_char;

const KERNEL: &str = "neura.kernel";

/// Leaves room for a suffix within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;

#[derive(Default)]
pub struct Outline {
    pub units: Vec<Kernel>,
    /// The text of each unit.
    pub extents: Vec<Span>,
    /// The longest run of mapped operations that no unit encloses.
    pub loose: Vec<Statement>,
    pub errors: Vec<Diagnostic>,
}

/// An operation whose region is open.
#[derive(Default)]
pub struct Frame<'a> {
    pub owner: Statement,
    /// The arguments of its first block.
    pub arguments: Vec<Span>,
    /// What follows the region, once that has closed.
    tail: Span,
    pub body: Vec<Statement>,
    /// What a unit inside may name: the region's arguments, and the results of `body[..indexed]`.
    pub names: FxHashSet<&'a str>,
    indexed: usize,
    /// The operations of `body[..indexed]` that have no operands, by their results.
    pub leaves: FxHashMap<&'a str, usize>,
    /// How many units had been found when the region opened.
    earlier_units: usize,
    kernels_seen: usize,
}

struct Walk<'a> {
    source: &'a Arc<Source>,
    /// The file itself, then each open region.
    frames: Vec<Frame<'a>>,
    /// The units whose function has not closed yet, and so may not have stated its name.
    unnamed: Vec<usize>,
    /// Warnings for functions and kernels that are mapped in part, and so are no units.
    passed_over: Vec<Diagnostic>,
    outline: Outline,
}

pub fn outline(source: &Arc<Source>, tolerated_errors: usize) -> Outline {
    let outline = Outline::default();
    let mut walk = Walk {
        source,
        frames: vec![Frame::default()],
        unnamed: Vec::new(),
        passed_over: Vec::new(),
        outline,
    };
    let mut misplaced = None;
    let syntax_errors = stream::for_each_statement(source, tolerated_errors, |statement| {
        misplaced = misplaced.take().or_else(|| walk.take(statement).err());
    });
    walk.outline.errors.splice(0..0, syntax_errors);
    walk.outline.errors.extend(misplaced);
    walk.finish()
}

impl<'a> Walk<'a> {
    fn take(&mut self, statement: Statement) -> Result<(), Diagnostic> {
        match statement.kind {
            Kind::Operation if !statement.opens_region => self.innermost().body.push(statement),
            Kind::Operation if self.frames.len() > bounds::NESTING => {
                return Err(syntax_error::too_deep(self.source, statement.name));
            }
            Kind::Operation => {
                let earlier_units = self.outline.units.len();
                // A custom form lists its region's arguments among its uses.
                let names = self.names(&statement.uses).collect();
                self.frames.push(Frame {
                    owner: statement,
                    names,
                    earlier_units,
                    ..Frame::default()
                });
            }
            Kind::RegionEnd if self.frames.len() == 1 => {
                return Err(Diagnostic::error("syntax error: this `}` closes nothing")
                    .at(self.source, Span::at(statement.extent.start()))
                    .help("remove it, or restore the line that opened its region"));
            }
            Kind::RegionEnd => {
                self.declare(&statement.uses);
                self.innermost().tail = statement.extent;
                let owner = &mut self.innermost().owner;
                owner.resume(statement);
                if !owner.opens_region {
                    self.close();
                }
            }
            Kind::BlockLabel => {
                self.declare(&statement.uses);
                let frame = self.innermost();
                if frame.body.is_empty() && frame.arguments.is_empty() {
                    frame.arguments = statement.uses.into_vec();
                }
            }
            Kind::Skipped | Kind::EndOfInput => {}
        }
        Ok(())
    }

    fn innermost(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("the file's own frame is never closed")
    }

    fn names<'s>(&self, spans: &'s [Span]) -> impl Iterator<Item = &'a str> + use<'a, 's> {
        let source = self.source;
        spans.iter().map(move |&name| base_name(source, name))
    }

    fn declare(&mut self, arguments: &[Span]) {
        let names = self.names(arguments);
        self.innermost().names.extend(names);
    }

    /// Each result is indexed once, however many units follow it.
    fn unit(&mut self, info: Attribute, body: Vec<Statement>) -> Result<Kernel, Diagnostic> {
        let source = self.source;
        for Frame { body, names, indexed, leaves, .. } in &mut self.frames {
            let new = body.iter().enumerate().skip(*indexed).filter(|(_, op)| op.uses.is_empty());
            leaves
                .extend(new.filter_map(|(at, op)| Some((source.slice(*op.results.first()?), at))));
            let results = body.iter().skip(*indexed).flat_map(|op| &op.results);
            names.extend(results.map(|&name| base_name(source, name)));
            *indexed = body.len();
        }
        let is_outer = |name: &str| self.frames.iter().any(|frame| frame.names.contains(name));
        let kernel = self.frames.last().filter(|frame| frame.owner.name(source) == KERNEL);
        let header = kernel.map(|Frame { owner, arguments, tail, .. }| Header {
            kernel: owner,
            arguments,
            tail: *tail,
        });
        let operands =
            header.iter().flat_map(|it| inputs::operand_names(source, it).zip(&it.kernel.uses));
        let around = Surroundings { source, frames: &self.frames[..self.frames.len() - 1] };
        let constant_inputs = operands
            .filter_map(|(name, &operand)| Some((name, around.constant(operand)?)))
            .collect();
        let kernel = unit::kernel(source, header, info, body, is_outer)?;
        Ok(Kernel { constant_inputs, unused_loops: around.unused_loops(&kernel), ..kernel })
    }

    fn is_function(&self, frame: &Frame) -> bool {
        matches!(frame.owner.name(self.source), "func.func" | "llvm.func" | "func")
    }

    fn close(&mut self) {
        let source = self.source;
        let body = std::mem::take(&mut self.innermost().body);
        let is_kernel = self.innermost().owner.name(source) == KERNEL;
        let suffix = if is_kernel { format!(".{}", self.count_kernel()) } else { String::new() };
        match self.innermost().owner.attributes(source).get("mapping_info") {
            Some(info) => match self.unit(info, body) {
                Ok(kernel) => {
                    let Statement { extent, opens_region, .. } = self.innermost().owner;
                    let end = if opens_region { source.text.len() } else { extent.end() };
                    self.outline.extents.push(Span::new(extent.start(), end));
                    self.unnamed.push(self.outline.units.len());
                    self.outline.units.push(Kernel { name: suffix, ..kernel });
                }
                Err(error) => self.outline.errors.push(error),
            },
            None => {
                self.note_if_mapped(&body, is_kernel);
                self.keep_if_loose(body);
            }
        }
        let frame = self.frames.pop().unwrap_or_default();
        if self.is_function(&frame) {
            self.name_units(frame.earlier_units, &function_name(source, &frame.owner));
        }
        self.innermost().body.push(frame.owner);
    }

    /// The number of the kernel that is closing, within its function.
    fn count_kernel(&mut self) -> usize {
        let function = self.frames.iter().rposition(|frame| self.is_function(frame));
        let seen = &mut self.frames[function.unwrap_or(0)].kernels_seen;
        *seen += 1;
        *seen - 1
    }

    fn name_units(&mut self, first: usize, function: &str) {
        while let Some(unit) = self.unnamed.pop_if(|unit| *unit >= first) {
            self.outline.units[unit].name.insert_str(0, function);
        }
    }

    fn note_if_mapped(&mut self, body: &[Statement], is_kernel: bool) {
        let frame = self.frames.last().filter(|frame| is_kernel || self.is_function(frame));
        if let Some(frame) = frame
            && body.iter().any(|op| op.steps.is_some())
        {
            let message = "this has mapped operations but no `mapping_info`, and gets no program";
            let warning = Diagnostic::warning(message).at(self.source, frame.owner.name);
            self.passed_over.push(warning.help("restore the attribute, or map the kernel again"));
        }
    }

    fn keep_if_loose(&mut self, body: Vec<Statement>) {
        let mapped = |body: &[Statement]| body.iter().filter(|op| op.steps.is_some()).count();
        if mapped(&body) > 0 && mapped(&body) > mapped(&self.outline.loose) {
            self.outline.loose = body;
        }
    }

    fn finish(mut self) -> Outline {
        if self.frames.len() > 1 && self.outline.errors.is_empty() {
            let source = self.source;
            let line = source.line_number(self.innermost().owner.name.start());
            let place = format!("before the region opened on line {line} is closed");
            self.outline.errors.push(syntax_error::ends_early(source, &place));
        }
        while self.frames.len() > 1 {
            self.close();
        }
        let top_level = std::mem::take(&mut self.innermost().body);
        self.keep_if_loose(top_level);
        self.name_units(0, "kernel");
        make_names_distinct(&mut self.outline.units);
        if let Some(first) = self.outline.units.first_mut() {
            first.diagnostics.extend(self.passed_over);
        }
        self.outline
    }
}

fn function_name(source: &Arc<Source>, function: &Statement) -> String {
    let stated = function.attributes(source).get("sym_name").map(|name| name.value);
    let symbol = function.symbol.or(stated).map_or("kernel", |span| source.slice(span));
    folder_name(alias::expand(source, symbol))
}

/// A function's symbol, reduced to what is safe as the name of a folder.
pub fn folder_name(symbol: &str) -> String {
    let symbol = unescape(symbol.trim_start_matches('@').trim_matches('"'));
    let safe = |c: char| if is_symbol_char(c) { c } else { '_' };
    let name: String = symbol.chars().take(LONGEST_NAME).map(safe).collect();
    let is_path_step = name.bytes().all(|byte| byte == b'.');
    if is_path_step || name.starts_with("tmp-generated-") { format!("_{name}") } else { name }
}

/// Case is ignored, as some file systems ignore it. No symbol keeps a `~`, so no suffix collides.
fn make_names_distinct(units: &mut [Kernel]) {
    let mut uses = FxHashMap::default();
    for unit in units {
        let count = uses.entry(unit.name.to_lowercase()).and_modify(|n| *n += 1).or_insert(1);
        if *count > 1 {
            unit.name = format!("{}~{count}", unit.name);
        }
    }
}
