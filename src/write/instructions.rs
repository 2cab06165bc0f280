//! Prints a program as `tmp-generated-instructions.yaml`.

use std::io;

use super::Out;
use crate::model::kernel::{Annotation, AnnotationValue};
use crate::model::literal::Literal;
use crate::model::program::{Instruction, Operand, Program, slots};

pub fn print(program: &Program, out: &mut Out) -> io::Result<()> {
    out.text("array_config:\n  columns: ").number(program.columns);
    out.text("\n  rows: ").number(program.rows);
    out.text("\n  compiled_ii: ").number(program.ii).text("\n  cores:\n");
    for core in program.tiles() {
        let tile = core[0].tile;
        out.text("    - column: ").number(tile.x).text("\n      row: ").number(tile.y);
        let core_id = i128::from(tile.y) * i128::from(program.columns) + i128::from(tile.x);
        out.text("\n      core_id: \"").number(core_id);
        out.text("\"\n      entries:\n        - entry_id: \"entry0\"\n          instructions:\n");
        for slot in slots(core) {
            out.text("            - index_per_ii: ").number(slot[0].slot);
            out.text("\n              operations:\n");
            for instruction in slot {
                print_instruction(instruction, out);
                out.end_record()?;
            }
        }
    }
    Ok(())
}

fn print_instruction(instruction: &Instruction, out: &mut Out) {
    out.text("                - opcode: \"").escaped(&instruction.opcode);
    out.text("\"\n                  id: ").number(instruction.id);
    let is_early = |annotation: &&Annotation| annotation.key == Annotation::REDUCE_ID;
    print_annotations(instruction.annotations.iter().filter(is_early), out);
    out.text("\n                  time_step: ").number(instruction.time);
    out.text("\n                  invalid_iterations: ").number(instruction.invalid_iterations);
    if instruction.latency > 1 {
        out.text("\n                  latency: ").number(instruction.latency);
    }
    print_annotations(
        instruction.annotations.iter().filter(|annotation| !is_early(annotation)),
        out,
    );
    out.text("\n");
    print_operands("                  src_operands:\n", &instruction.sources, out);
    print_operands("                  dst_operands:\n", &instruction.destinations, out);
}

fn print_annotations<'a>(annotations: impl Iterator<Item = &'a Annotation>, out: &mut Out) {
    for annotation in annotations {
        out.text("\n                  ").text(annotation.key).text(": ");
        match &annotation.value {
            AnnotationValue::Number(number) => out.number(*number),
            AnnotationValue::Text(text) => out.text("\"").escaped(text).text("\""),
        };
    }
}

fn print_operands(heading: &str, operands: &[Operand], out: &mut Out) {
    if !operands.is_empty() {
        out.text(heading);
    }
    for operand in operands {
        let configured = operand.literal().and_then(Literal::as_configured);
        out.text("                    - operand: \"");
        match configured {
            Some(configured) => out.text(&configured.name),
            None => out.operand(operand),
        };
        out.text("\"\n                      color: \"").text(operand.colour.name()).text("\"\n");
        if let Some(configured) = configured {
            out.text("                      access: \"").text(configured.access.name());
            out.text("\"\n                      offsets: [");
            for (index, &offset) in configured.offsets.iter().enumerate() {
                out.text(if index == 0 { "" } else { ", " }).number(offset);
            }
            out.text("]\n");
        }
        if operand.result > 0 {
            out.text("                      result: ").number(operand.result).text("\n");
        }
    }
}
