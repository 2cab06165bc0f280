//! Uses tilerules as a library: generates a kernel's program, writes it, and proves the file.
//!
//!     cargo run --example library -- examples/dot out

use std::error::Error;
use std::fs::read_to_string;
use std::path::Path;

use tilerules::{Architecture, Format, Program};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let input = arguments.next().unwrap_or("examples/dot".into());
    let output = arguments.next().unwrap_or("out".into());
    let read = |name| read_to_string(Path::new(&input).join(name));

    let architecture = Architecture::parse("architecture.yaml", &read("architecture.yaml")?)?;
    for kernel in tilerules::parse("mapped.mlir", &read("mapped.mlir")?)? {
        let generated = tilerules::generate(&kernel, &architecture)?;
        generated.warnings.iter().for_each(|warning| eprintln!("{warning}"));
        let folder = Path::new(&output).join(kernel.name());
        generated.program.write(&folder)?;

        // `check` takes a program from anywhere, such as one that was edited by hand.
        let name = Format::Yaml.file_name();
        let written = Program::parse(name, &read_to_string(folder.join(name))?)?;
        tilerules::check(&kernel, &architecture, &written)?;
        println!("{}: {} instructions, proved", folder.display(), written.instruction_count());
    }
    Ok(())
}
