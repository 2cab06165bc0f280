//! Programs written by hand, for machines built by hand.

mod machines;
mod rewrites;

use std::sync::Arc;

use super::{CheckInput, Given, Verdict};
use crate::base::diagnostic::Diagnostic;
use crate::base::grid::{Place, Tile};
use crate::base::source::Source;
use crate::model::architecture::Architecture;
use crate::model::array::Array;
use crate::model::bindings::Bindings;
use crate::model::kernel::Kernel;
use crate::model::literal::Literal;
use crate::model::machine::Machine;
use crate::model::program::{Colour, Instruction, Operand, OperandKind, Program};
use crate::read::mlir;

/// One operation a line, whose number is its `dfg_id`: `%c = add(%a, %b) {…} @ 0,0 2 : (i32, i32) -> i32`.
///
/// The proof looks at no route, so there are none. An `input` has no meaning, so it may be anything.
fn kernel(ii: i64, lines: &str) -> Kernel {
    let operation = |(line, id): (&str, usize)| {
        let (line, types) = line.trim().rsplit_once(" : (").unwrap();
        let (line, place) = line.split_once(" @ ").unwrap_or((line, ""));
        let (line, stated) = line.split_once(" {").unwrap_or((line, "}"));
        let (head, operands) = line.split_once('(').unwrap();
        let (result, name) = head.rsplit_once(' ').unwrap_or(("", head));
        let mut attributes = vec![format!("dfg_id = {id}"), stated[..stated.len() - 1].to_owned()];
        if let [x, y, time] = place.split([',', ' ']).collect::<Vec<_>>()[..] {
            let step = format!("resource = \"tile\", x = {x}, y = {y}, time_step = {time}");
            attributes.push(format!("mapping_locs = [{{{step}}}]"));
        }
        attributes.retain(|attribute| !attribute.is_empty());
        format!("{result} \"neura.{name}\"({operands} {{{}}} : ({types}\n", attributes.join(", "))
    };
    let body: String = lines.trim().lines().zip(1..).map(operation).collect();
    let text = format!(
        "func.func @k(%arg0: !llvm.ptr, %arg1: !llvm.ptr) attributes {{mapping_info = \
         {{compiled_ii = {ii}, x_tiles = 4, y_tiles = 4}}}} {{\n{body}}}"
    );
    let mut kernel = mlir::salvage(&Source::new("k.mlir", &text)).unwrap().remove(0);
    mlir::typing::infer_types(&mut kernel, None);
    kernel
}

/// One instruction a line: `3 0,0 2 ADD $0 #1 -> EAST:BLUE` has the id 3 and fires at cycle 2.
fn program(machine: &Machine, ii: i64, lines: &str) -> Program {
    let operand = |text: &str| {
        let (name, colour) = text.split_once(':').unwrap_or((text, "RED"));
        let declared = machine.places.iter().copied().find(|place| place.to_string() == name);
        let literal = || OperandKind::Literal(Literal::parse(name).unwrap().into());
        let kind = declared.or_else(|| Place::parse(name)).map_or_else(literal, OperandKind::Place);
        Operand { colour: Colour::parse(colour), ..kind.into() }
    };
    let instruction = |line: &str| {
        let (line, destinations) = line.split_once("->").unwrap_or((line, ""));
        let words: Vec<_> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
        let [id, x, y, time] = std::array::from_fn(|at| words[at].parse().unwrap());
        Instruction {
            id,
            opcode: words[4].into(),
            tile: Tile::new(x, y).unwrap(),
            time,
            slot: time % ii,
            invalid_iterations: time / ii,
            latency: 1,
            annotations: Box::default(),
            sources: words[5..].iter().copied().map(operand).collect(),
            destinations: destinations.split_whitespace().map(operand).collect(),
            origin: None,
        }
    };
    let empty = format!("array_config: {{columns: 4, rows: 4, compiled_ii: {ii}}}");
    let mut program = Program::parse("p.yaml", &empty).unwrap();
    program.instructions = lines.trim().lines().map(instruction).collect();
    program.instructions.sort_by_key(|listed| (listed.tile.row_major(), listed.slot));
    program.machine = Arc::new(machine.clone());
    program
}

fn prove_on(architecture: &Architecture, kernel: &Kernel, program: &Program) -> Verdict {
    let dependences = &crate::analysis::dependence::dependences(kernel, &Bindings::default());
    let given = Given { dependences, bindings: &Default::default(), is_foreign: true };
    CheckInput::new(kernel, &Array::new(architecture, kernel), program).verdict(&given)
}

fn prove(kernel: &Kernel, program: &Program) -> Verdict {
    prove_on(&Architecture::default(), kernel, program)
}

fn in_words(findings: &[Diagnostic]) -> String {
    findings.iter().map(|finding| format!("{finding}\n")).collect()
}

impl Verdict {
    #[track_caller]
    fn holds(self, tested: usize) {
        assert!(self.findings.is_empty(), "{}", in_words(&self.findings));
        assert_eq!(self.tested, tested);
    }

    /// The first finding is an error with these words.
    #[track_caller]
    fn fails(self, words: &str) {
        let first = self.findings.first().filter(|finding| finding.is_error());
        let is_said = first.is_some_and(|finding| finding.to_string().contains(words));
        assert!(is_said, "`{words}` is not first in:\n{}", in_words(&self.findings));
    }
}
