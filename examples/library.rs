//! Generates a kernel's program for Zeonica, counts the multiplications on each tile, and runs it.
//!
//!     cargo run --example library -- examples/dot/mapped.mlir out

use std::collections::BTreeMap;

use tilerules::{Compiler, Error, Options};

fn main() -> Result<(), Error> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or("examples/dot/mapped.mlir".into());
    let folder = arguments.next().unwrap_or("out".into());

    // The architecture, the bindings and the source are found beside the input.
    let input = Compiler::new(Options::new().target("zeonica"))?.open(path)?;
    let unit = input.only()?;
    let generated = unit.generate()?;
    generated.warnings.iter().for_each(|warning| eprintln!("{warning}"));
    generated.write(&folder)?;
    println!("{}: II {}, written to {folder}", unit.name(), generated.program.ii());

    let mut multiplications = BTreeMap::new();
    for instruction in generated.program.instructions().filter(|it| it.opcode.contains("MUL")) {
        *multiplications.entry((instruction.tile.x, instruction.tile.y)).or_insert(0) += 1;
    }
    for ((x, y), count) in multiplications {
        println!("multiplications on ({x},{y}): {count}");
    }

    let run = unit.run()?;
    run.returned.iter().for_each(|value| println!("returned {value}"));
    println!("{} cycles", run.cycles);
    Ok(())
}
