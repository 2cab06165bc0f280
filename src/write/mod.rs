//! Prints a program in each of its four formats. Formatting only.
//!
//! The writers are direct: serde_yaml cannot reproduce Neura's quoting and indentation, and
//! `format!` costs several times as much as appending the pieces.

mod asm;
pub mod derived;
pub mod files;
mod graph;
mod instructions;
pub mod manifest;
pub mod memory;
pub mod npy;

use std::cell::OnceCell;
use std::io::{self, Write};

use crate::analysis::reaching_defs::ReachingDefs;
use crate::base::grid::Place;
use crate::model::program::{Operand, OperandKind, Program};

/// One of the files that make up a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The instructions as the simulator and the RTL load them.
    Yaml,
    /// The instructions as people read them.
    Asm,
    /// Which instruction reads which, for Zeonica's debugger.
    DfgYaml,
    /// The same graph, for Graphviz.
    DfgDot,
}

impl Format {
    pub(crate) const ALL: [Self; 4] = [Self::Yaml, Self::Asm, Self::DfgYaml, Self::DfgDot];

    /// The name that Neura gives the file.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Yaml => "tmp-generated-instructions.yaml",
            Self::Asm => "tmp-generated-instructions.asm",
            Self::DfgYaml => "tmp-generated-dfg.yaml",
            Self::DfgDot => "tmp-generated-dfg.dot",
        }
    }
}

/// Prints one program, and builds its graph once for both formats that need it.
pub struct Printer<'a> {
    program: &'a Program,
    reaching_defs: Option<&'a ReachingDefs>,
    graph: OnceCell<graph::Graph<'a>>,
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program, reaching_defs: Option<&'a ReachingDefs>) -> Self {
        Self { program, reaching_defs, graph: OnceCell::new() }
    }

    pub fn print(&self, format: Format, sink: &mut dyn Write) -> io::Result<()> {
        let out = &mut Out { buffer: Vec::with_capacity(Out::CHUNK / 4), sink };
        let graph = || {
            self.graph.get_or_init(|| match self.reaching_defs {
                Some(reaching_defs) => graph::Graph::of(self.program, reaching_defs),
                None => graph::Graph::of(self.program, &ReachingDefs::of(self.program)),
            })
        };
        match format {
            Format::Yaml => instructions::print(self.program, out)?,
            Format::Asm => asm::print(self.program, out)?,
            Format::DfgYaml => graph().print_yaml(out)?,
            Format::DfgDot => graph().print_dot(out)?,
        }
        out.sink.write_all(&out.buffer)
    }
}

/// A buffer that takes text piece by piece, and is emptied between records.
struct Out<'a> {
    buffer: Vec<u8>,
    sink: &'a mut dyn Write,
}

impl Out<'_> {
    const CHUNK: usize = 256 << 10;

    fn text(&mut self, text: &str) -> &mut Self {
        self.buffer.extend_from_slice(text.as_bytes());
        self
    }

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// Text for the inside of double quotes, in YAML or DOT.
    fn escaped(&mut self, text: &str) -> &mut Self {
        let is_plain = |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        if text.bytes().all(is_plain) {
            return self.text(text);
        }
        for c in text.chars() {
            match c {
                '"' | '\\' => self.text(&format!("\\{c}")),
                '\n' => self.text("\\n"),
                // YAML forbids these raw, or folds them as line breaks.
                _ if c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c) => {
                    self.text(&format!("\\u{:04X}", u32::from(c)))
                }
                _ => self.text(c.encode_utf8(&mut [0; 4])),
            };
        }
        self
    }

    fn operand(&mut self, operand: &Operand) -> &mut Self {
        match &operand.kind {
            OperandKind::Place(Place::Port(port)) => self.text(port.name()),
            OperandKind::Place(Place::Register(number)) => self.text("$").number(*number),
            OperandKind::Place(Place::Named(place)) => self.text(place.name()),
            OperandKind::Literal(literal) => self.text(&format!("{literal:#}")),
            OperandKind::Unknown(text) => self.escaped(text),
        }
    }

    fn end_record(&mut self) -> io::Result<()> {
        if self.buffer.len() >= Self::CHUNK {
            self.sink.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }
}
