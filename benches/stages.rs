//! Times each stage on kernels of three sizes, and the commands that answer questions.
//!
//! `generate` includes `check`; `check` alone is the proof of a finished program.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/support/mapping/mod.rs"]
mod mapping;

use std::process::Command;

use divan::Bencher;
use divan::counter::{BytesCount, ItemsCount};
use mapping::{Mapping, Shape};
use tilerules::{Architecture, Format, Kernel, Program};

/// Placed operations. The first is as large as the largest real kernels.
const SIZES: [usize; 3] = [100, 1_000, 10_000];

fn main() {
    divan::main();
}

fn random(operations: usize) -> Mapping {
    let side = (operations as f64 / 4.3).sqrt() as i32;
    mapping::generate(&Shape::mesh(side, operations), 0)
}

fn prepared(operations: usize) -> (Kernel, Architecture, Program) {
    let mapping = random(operations);
    let kernel = tilerules::parse("random.mlir", &mapping.mlir).unwrap().remove(0);
    let architecture = Architecture::parse("architecture.yaml", &mapping.architecture).unwrap();
    let program = tilerules::generate(&kernel, &architecture).unwrap().program;
    (kernel, architecture, program)
}

#[divan::bench(args = SIZES, max_time = 3)]
fn parse(bencher: Bencher, operations: usize) {
    let mlir = random(operations).mlir;
    bencher.counter(BytesCount::of_str(&mlir)).bench(|| tilerules::parse("k.mlir", &mlir).unwrap());
}

#[divan::bench(args = SIZES, max_time = 3)]
fn generate(bencher: Bencher, operations: usize) {
    let (kernel, architecture, _) = prepared(operations);
    bencher.bench(|| tilerules::generate(&kernel, &architecture).unwrap());
}

#[divan::bench(args = SIZES, max_time = 3)]
fn check(bencher: Bencher, operations: usize) {
    let (kernel, architecture, program) = prepared(operations);
    bencher.bench(|| tilerules::check(&kernel, &architecture, &program).unwrap());
}

#[divan::bench(args = SIZES, max_time = 3)]
fn write(bencher: Bencher, operations: usize) {
    let (_, _, program) = prepared(operations);
    let new_folder = || tempfile::tempdir().unwrap();
    bencher.with_inputs(new_folder).bench_refs(|folder| program.write(folder).unwrap());
}

#[divan::bench(args = SIZES, max_time = 3)]
fn read_program(bencher: Bencher, operations: usize) {
    let yaml = prepared(operations).2.render(Format::Yaml);
    bencher.counter(BytesCount::of_str(&yaml)).bench(|| Program::parse("p.yaml", &yaml).unwrap());
}

/// Whole runs of the binary, on the kernel that `KERNEL` names or else on the smallest size.
#[divan::bench(args = ["query deposit", "why 0"])]
fn answer(bencher: Bencher, question: &str) {
    let folder = tempfile::tempdir().unwrap();
    let own = folder.path().join("random.mlir");
    std::fs::write(&own, random(SIZES[0]).mlir).unwrap();
    let (verb, subject) = question.split_once(' ').unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tilerules"));
    command.arg(verb).arg(std::env::var_os("KERNEL").unwrap_or(own.into())).arg(subject);
    bencher.bench_local(|| assert!(command.output().unwrap().status.success()));
}

/// Whole runs of the binary on a matrix product with its data.
#[divan::bench(args = ["generate", "run"], sample_count = 200)]
fn gemm(bencher: Bencher, verb: &str) {
    let folder = tempfile::tempdir().unwrap();
    let kernel =
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/runs/gemm.edge_4x4/mapped.mlir");
    let mut command = Command::new(env!("CARGO_BIN_EXE_tilerules"));
    command.args([verb, kernel]).current_dir(&folder);
    bencher.bench_local(|| assert!(command.output().unwrap().status.success()));
}

/// Cycles a second, on the dot product with a counter that stands still, so that it never ends.
#[divan::bench(args = ["", "--target zeonica"], sample_count = 5)]
fn long_loop(bencher: Bencher, flags: &str) {
    const CYCLES: u64 = 5_000_000;
    let folder = tempfile::tempdir().unwrap();
    let endless = include_str!("../examples/dot/mapped.mlir")
        .replace("rhs_value = 1 : i64", "rhs_value = 0 : i64");
    std::fs::write(folder.path().join("k.mlir"), endless).unwrap();
    std::fs::write(folder.path().join("bindings.yaml"), "arg0: [3]\narg1: [5]").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tilerules"));
    command.args(["run", "k.mlir", "--max-cycles", &CYCLES.to_string()]);
    command.args(flags.split_whitespace()).current_dir(&folder);
    let ending = format!("stopped after {CYCLES} cycles\n");
    bencher
        .counter(ItemsCount::new(CYCLES))
        .bench_local(|| assert_eq!(command.output().unwrap().stdout, ending.as_bytes()));
}
