//! Prints a program as `tmp-generated-instructions.asm`.

use std::io;

use super::Out;
use crate::base::grid::Place;
use crate::model::program::{Instruction, Operand, Program, slots};

pub fn print(program: &Program, out: &mut Out) -> io::Result<()> {
    out.text("# Compiled II: ").number(program.ii).text("\n\n");
    for core in program.tiles() {
        out.text("PE(").number(core[0].tile.x).text(",").number(core[0].tile.y).text("):\n");
        for slot in slots(core) {
            out.text("{\n");
            slot.iter().for_each(|instruction| print_instruction(instruction, out));
            out.text("} (idx_per_ii=").number(slot[0].slot).text(")\n").end_record()?;
        }
        out.text("\n");
    }
    Ok(())
}

fn print_instruction(instruction: &Instruction, out: &mut Out) {
    out.text("  ").escaped(&instruction.opcode);
    for source in &instruction.sources {
        print_operand(source, out.text(", "));
    }
    for (index, destination) in instruction.destinations.iter().enumerate() {
        print_operand(destination, out.text(if index == 0 { " -> " } else { ", " }));
    }
    out.text(" (t=").number(instruction.time);
    out.text(", inv_iters=").number(instruction.invalid_iterations).text(")\n");
}

fn print_operand(operand: &Operand, out: &mut Out) {
    out.text("[").operand(operand);
    if let Some(Place::Port(_)) = operand.place() {
        out.text(", ").text(operand.colour.name());
    }
    out.text("]");
    if operand.result > 0 {
        out.text("#").number(operand.result);
    }
}
