//! Writes a random legal mapping of a chosen size, as the benchmarks use.
//!
//!     cargo run --release --example random_kernel -- FOLDER SIDE OPERATIONS [COUNT]

#[allow(dead_code)]
#[path = "../tests/support/mapping/mod.rs"]
mod mapping;

use std::error::Error;
use std::fs;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, side, operations, count @ ..] = arguments.as_slice() else {
        return Err("usage: random_kernel FOLDER SIDE OPERATIONS [COUNT]".into());
    };
    let shape = mapping::Shape::mesh(side.parse()?, operations.parse()?);
    let folder = Path::new(folder);
    fs::create_dir_all(folder)?;
    for seed in 0..count.first().map_or(Ok(1), |count| count.parse())? {
        let mapping = mapping::generate(&shape, seed);
        fs::write(folder.join(format!("{seed}.mlir")), mapping.mlir)?;
        fs::write(folder.join("architecture.yaml"), mapping.architecture)?;
    }
    Ok(())
}
