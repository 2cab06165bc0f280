//! Matches regions with their operations, finds the units among them, and names the units.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::attribute::unescape;
use super::statement::{Kind, Statement};
use super::{stream, syntax_error, unit};
use crate::base::bounds;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::model::kernel::Kernel;
use crate::model::literal::is_symbol_char;

/// Leaves room for a suffix within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;

pub struct Outline {
    pub units: Vec<Kernel>,
    /// The longest run of mapped operations that no unit encloses.
    pub loose: Vec<Statement>,
    pub errors: Vec<Diagnostic>,
}

/// An operation whose region is open.
#[derive(Default)]
pub struct Frame {
    pub owner: Statement,
    pub body: Vec<Statement>,
    pub block_arguments: Vec<Span>,
    /// How many units had been found when the region opened.
    earlier_units: usize,
    kernels_seen: usize,
}

struct Walk<'a> {
    source: &'a Arc<Source>,
    /// The file itself, then each open region.
    frames: Vec<Frame>,
    /// The units whose function has not closed yet, and so may not have stated its name.
    unnamed: Vec<usize>,
    outline: Outline,
}

pub fn outline(source: &Arc<Source>, tolerated_errors: usize) -> Outline {
    let (statements, errors) = stream::statements(source, tolerated_errors);
    let outline = Outline { units: Vec::new(), loose: Vec::new(), errors };
    let mut walk = Walk { source, frames: vec![Frame::default()], unnamed: Vec::new(), outline };
    for statement in statements {
        if let Err(error) = walk.take(statement) {
            walk.outline.errors.push(error);
            break;
        }
    }
    walk.finish()
}

impl Walk<'_> {
    fn take(&mut self, statement: Statement) -> Result<(), Diagnostic> {
        match statement.kind {
            Kind::Operation if !statement.opens_region => self.innermost().body.push(statement),
            Kind::Operation if self.frames.len() > bounds::NESTING => {
                return Err(syntax_error::too_deep(self.source, statement.name));
            }
            Kind::Operation => {
                let earlier_units = self.outline.units.len();
                self.frames.push(Frame { owner: statement, earlier_units, ..Frame::default() });
            }
            Kind::RegionEnd if self.frames.len() == 1 => {
                return Err(Diagnostic::error("syntax error: this `}` closes nothing")
                    .at(self.source, Span::at(statement.extent.start()))
                    .help("remove it, or restore the line that opened its region"));
            }
            Kind::RegionEnd => {
                let owner = &mut self.innermost().owner;
                owner.resume(statement);
                if !owner.opens_region {
                    self.close();
                }
            }
            Kind::BlockLabel => self.innermost().block_arguments.extend(statement.uses),
            Kind::Skipped | Kind::EndOfInput => {}
        }
        Ok(())
    }

    fn innermost(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the file's own frame is never closed")
    }

    fn is_function(&self, frame: &Frame) -> bool {
        matches!(frame.owner.name(self.source), "func.func" | "llvm.func" | "func")
    }

    fn close(&mut self) {
        let source = self.source;
        let body = std::mem::take(&mut self.innermost().body);
        let is_kernel = self.innermost().owner.name(source) == "neura.kernel";
        let suffix = if is_kernel { format!(".{}", self.count_kernel()) } else { String::new() };
        match self.innermost().owner.attributes(source).get("mapping_info") {
            Some(info) => match unit::kernel(source, info, body, &self.frames) {
                Ok(kernel) => {
                    self.unnamed.push(self.outline.units.len());
                    self.outline.units.push(Kernel { name: suffix, ..kernel });
                }
                Err(error) => self.outline.errors.push(error),
            },
            None => self.keep_if_loose(body),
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
        self.outline
    }
}

/// The function's symbol, reduced to what is safe as the name of a folder.
fn function_name(source: &Arc<Source>, function: &Statement) -> String {
    let stated = function.attributes(source).get("sym_name").map(|name| name.value);
    let symbol = function.symbol.or(stated).map_or("kernel", |span| source.slice(span));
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
