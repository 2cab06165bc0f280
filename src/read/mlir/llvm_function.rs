//! Reads a function of the LLVM-dialect source, as `mlir-translate` prints it, so that it can run.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::attribute::unquoted;
use super::pieces::{inside, items, pieces};
use super::regions::folder_name;
use super::typing::sizes::{DataLayout, Members};
use super::typing::types::Type;
use crate::base::diagnostic::Diagnostic;
use crate::base::source::{Source, Span};
use crate::base::wording::shortened;
use crate::model::bindings::{Origin, OwnArray};
use crate::model::kernel::Kernel;
use crate::model::literal::Literal;
use crate::model::llvm::{Block, Edge, Function, Instruction, Kind, Register, computation};
use crate::model::word::Scalar;

/// Instructions that tell the optimiser or the debugger something, and do nothing.
const HINTS: [&str; 4] =
    ["intr.assume", "intr.dbg.", "intr.lifetime.", "intr.experimental.noalias"];

/// The function from which `kernel` was made. An error says what keeps it from running.
pub fn read(text: &Arc<Source>, kernel: &Kernel) -> Result<Function, Diagnostic> {
    let name = kernel.name();
    let not_run = |cause: String| Diagnostic::error(format!("{} was not run: {cause}", text.name));
    let (arguments, body) = find(text, name)
        .ok_or_else(|| not_run(format!("it has no `llvm.func @{name}` with a body")))?;
    let mut reader = Reader {
        text,
        own_arrays: &kernel.types.own_arrays,
        layout: DataLayout::of(text),
        registers: Default::default(),
        labels: Default::default(),
    };
    let unknown = |piece: &str| {
        not_run(format!("`{}` is not known in this form", shortened(piece)))
            .at(text, span_in(text, piece))
    };

    let statements = statements(text, body);
    let labels =
        statements.iter().map(|statement| statement[0]).filter(|first| first.starts_with('^'));
    let first_number =
        usize::from(statements.first().is_none_or(|first| !first[0].starts_with('^')));
    reader.labels = labels.zip(first_number..).collect();

    let arguments = items(arguments);
    let argument_type = |argument: &Vec<&str>| {
        Type::after_colon(argument, &reader.layout.aliases)
            .scalar()
            .ok_or_else(|| unknown(argument[0]))
    };
    let argument_types = arguments.iter().map(argument_type).collect::<Result<_, _>>()?;
    let mut blocks = vec![reader.block(&arguments)];
    for statement in &statements {
        if statement[0].starts_with('^') {
            let parameters = statement.get(1).and_then(|group| inside(group, '('));
            blocks.push(reader.block(&items(parameters.unwrap_or_default())));
            continue;
        }
        let (result, statement) = match statement.as_slice() {
            [result, "=", rest @ ..] if !rest.is_empty() => (*result, rest),
            whole => ("", whole),
        };
        let name = statement[0].strip_prefix("llvm.").ok_or_else(|| unknown(statement[0]))?;
        if !HINTS.iter().any(|hint| name.starts_with(hint)) {
            let instruction = reader.instruction(result, name, statement);
            let block = blocks.last_mut().expect("there is an entry");
            block.instructions.push(instruction.ok_or_else(|| unknown(statement[0]))?);
        }
    }
    let ends = |block: &Block| {
        block
            .instructions
            .last()
            .is_some_and(|last| matches!(last.kind, Kind::Branch { .. } | Kind::Return(_)))
    };
    if first_number == 0 || !blocks.iter().all(ends) {
        return Err(not_run("one of its blocks does not end in a branch or a return".into()));
    }
    Ok(Function {
        text: Arc::clone(text),
        blocks,
        argument_types,
        registers: reader.registers.len(),
        pointer_bytes: reader.layout.scalar(Scalar::Pointer).size.min(8) as usize,
    })
}

/// The list of arguments and the body of the function that gives its name to a unit.
fn find<'a>(text: &'a Source, name: &str) -> Option<(&'a str, &'a str)> {
    text.lines().filter(|line| line.trim_start().starts_with("llvm.func ")).find_map(|line| {
        let mut header = pieces(line).skip_while(|piece| !piece.starts_with('@'));
        let symbol = header.next()?;
        let symbol = if symbol == "@" { unquoted(header.next()?) } else { &symbol[1..] };
        if folder_name(symbol) != name {
            return None;
        }
        let arguments = inside(header.next()?, '(')?;
        // The line ends with the brace that opens the body.
        let opening = header.last().filter(|last| last.starts_with('{'))?;
        let body = pieces(&text.text[span_in(text, opening).start()..]).next()?;
        Some((arguments, inside(body, '{').filter(|body| body.contains(['\n', '\r']))?))
    })
}

/// The pieces of each operation and each label, without locations. Each starts a line.
fn statements<'a>(text: &'a Source, body: &'a str) -> Vec<Vec<&'a str>> {
    let all: Vec<&str> = pieces(body).collect();
    let shares_line = |one: &&str, next: &&str| {
        let between = span_in(text, one).end()..span_in(text, next).start();
        !text.text[between].contains(['\n', '\r'])
    };
    let without_location = |statement: &[&'a str]| match statement {
        [rest @ .., "loc", _] if !rest.is_empty() => rest.to_vec(),
        whole => whole.to_vec(),
    };
    all.chunk_by(shares_line).map(without_location).collect()
}

fn span_in(text: &Source, piece: &str) -> Span {
    let start = piece.as_ptr().addr() - text.text.as_ptr().addr();
    Span::new(start, start + piece.len())
}

struct Reader<'a> {
    text: &'a Source,
    own_arrays: &'a [OwnArray],
    layout: DataLayout<'a>,
    registers: FxHashMap<&'a str, Register>,
    labels: FxHashMap<&'a str, usize>,
}

impl<'a> Reader<'a> {
    fn register(&mut self, name: &'a str) -> Register {
        let next = self.registers.len();
        *self.registers.entry(name).or_insert(next)
    }

    fn registers_among(&mut self, spelt: impl IntoIterator<Item = &'a str>) -> Vec<Register> {
        let names = spelt.into_iter().filter(|piece| piece.starts_with('%'));
        names.map(|name| self.register(name)).collect()
    }

    fn block(&mut self, parameters: &[Vec<&'a str>]) -> Block {
        let parameters = self.registers_among(parameters.iter().map(|parameter| parameter[0]));
        Block { parameters, ..Block::default() }
    }

    fn scalar(&self, spelt: &[&'a str]) -> Option<Scalar> {
        Type::read(spelt, &self.layout.aliases).scalar()
    }

    /// `None` for an operation, a type or a spelling that is not known.
    fn instruction(
        &mut self,
        result: &'a str,
        name: &str,
        statement: &[&'a str],
    ) -> Option<Instruction> {
        let colon = statement.iter().position(|&piece| piece == ":").unwrap_or(statement.len());
        let (head, types) = (&statement[1..colon], statement.get(colon + 1..).unwrap_or_default());
        let mut operands = self.registers_among(head.iter().copied());
        let (kind, needed) = match name {
            "mlir.constant" => {
                (Kind::Constant(self.constant(head.first()?, self.scalar(types)?)?), 0)
            }
            "mlir.zero" | "mlir.undef" | "mlir.poison" => {
                (self.scalar(types).map(|_| Kind::Constant(0))?, 0)
            }
            "mlir.addressof" => (Kind::AddressOf(head.first()?.to_string()), 0),
            "alloca" => {
                let line = self.text.line_number(span_in(self.text, statement[0]).start());
                let local =
                    self.own_arrays.iter().find(|own| own.origin == Origin::Local(Some(line)));
                (Kind::AddressOf(local?.array.name.clone()), 0)
            }
            "select" => (Kind::Select, 3),
            "getelementptr" => (self.gep(head, types, &mut operands)?, 1),
            "load" => (Kind::Load(self.scalar(after("->", types)?)?), 1),
            "store" => (Kind::Store(self.scalar(types)?), 2),
            "return" if operands.is_empty() => (Kind::Return(None), 0),
            "return" => (Kind::Return(Some(self.scalar(types)?)), 1),
            "br" => (Kind::Branch { cases: Vec::new(), default: self.edge(head)? }, 0),
            "cond_br" => {
                let mut edges = head.split(|&piece| piece == ",").skip(1);
                let cases = vec![(1, self.edge(edges.next()?)?)];
                (Kind::Branch { cases, default: self.edge(edges.next()?)? }, 1)
            }
            "switch" => (self.switch(types)?, 1),
            _ => (self.pure(name, head, types, &mut operands)?, 1),
        };
        let (result, span) = (self.register(result), span_in(self.text, statement[0]));
        (operands.len() >= needed).then_some(Instruction { kind, operands, result, span })
    }

    /// `(7 : i32)`, `(true)`, or a float in decimal or as its bits.
    fn constant(&self, group: &str, scalar: Scalar) -> Option<u64> {
        let spelt = inside(group, '(')?.split(':').next()?.trim();
        match (spelt, spelt.strip_prefix("0x")) {
            ("true", _) => Some(1),
            ("false", _) => Some(0),
            (_, Some(digits)) => u64::from_str_radix(digits, 16).ok(),
            _ => scalar.bits_of(&Literal::number(spelt)?),
        }
    }

    /// `%a, %b : i32`, `"slt" %a, %b : i32`, `%a : i32 to i64`, or `(%a, %b) : (f32, f32) -> f32`.
    fn pure(
        &mut self,
        name: &str,
        head: &[&'a str],
        types: &[&'a str],
        operands: &mut Vec<Register>,
    ) -> Option<Kind> {
        if let Some(listed) = head.first().and_then(|group| inside(group, '(')) {
            *operands = self.registers_among(pieces(listed));
        }
        let operand = match inside(types.first()?, '(') {
            Some(listed) => self.scalar(items(listed).first()?)?,
            None => self.scalar(types)?,
        };
        if let Some(predicate) = head.first().filter(|first| first.starts_with('"')) {
            let compute = computation(&format!("{name} {}", unquoted(predicate)))?;
            return Some(Kind::Pure { compute, operand, result: Scalar::Int(1) });
        }
        let stated = after("to", types).or_else(|| after("->", types));
        let result = stated.map_or(Some(operand), |stated| self.scalar(stated))?;
        Some(Kind::Pure { compute: computation(name)?, operand, result })
    }

    /// `%base[%i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.struct<(i32, i32)>`.
    fn gep(
        &mut self,
        head: &[&'a str],
        types: &[&'a str],
        operands: &mut Vec<Register>,
    ) -> Option<Kind> {
        let element = self.layout.shape(after(",", types)?)?;
        let mut index_types = items(inside(types.first()?, '(')?).into_iter().skip(1);
        let (mut shape, mut offset, mut strides) = (&element, 0_i64, Vec::new());
        for (depth, index) in
            items(head.iter().find_map(|piece| inside(piece, '['))?).iter().enumerate()
        {
            let constant = index[0].parse::<i64>().ok();
            match &shape.members {
                _ if depth == 0 => {}
                Members::Elements(inner) => shape = inner,
                Members::Fields(fields) => {
                    let (start, field) = fields.get(usize::try_from(constant?).ok()?)?;
                    (shape, offset) = (field, offset.wrapping_add(*start));
                    continue;
                }
                Members::None => return None,
            }
            match constant {
                Some(constant) => offset = offset.wrapping_add(constant.wrapping_mul(shape.size)),
                None => {
                    operands.push(self.register(index[0]));
                    strides.push((self.scalar(&index_types.next()?)?, shape.size));
                }
            }
        }
        Some(Kind::Gep { offset, strides })
    }

    /// `i32, ^default [0: ^first, 1: ^second(%a : i32)]`.
    fn switch(&mut self, types: &[&'a str]) -> Option<Kind> {
        let scalar = self.scalar(types)?;
        let default = self.edge(after(",", types)?)?;
        let listed = items(types.iter().find_map(|piece| inside(piece, '['))?);
        let case = |case: &Vec<&'a str>| {
            Some((scalar.bits_of(&Literal::number(case[0])?)?, self.edge(after(":", case)?)?))
        };
        Some(Kind::Branch { cases: listed.iter().map(case).collect::<Option<_>>()?, default })
    }

    /// `^bb1`, or `^bb1(%a, %b : i32, i64)`.
    fn edge(&mut self, spelt: &[&'a str]) -> Option<Edge> {
        let block = *self.labels.get(spelt.first()?)?;
        let arguments = spelt.get(1).and_then(|group| inside(group, '(')).unwrap_or_default();
        Some(Edge { block, arguments: self.registers_among(pieces(arguments)) })
    }
}

fn after<'s, 'a>(mark: &str, spelt: &'s [&'a str]) -> Option<&'s [&'a str]> {
    Some(&spelt[spelt.iter().position(|&piece| piece == mark)? + 1..])
}
