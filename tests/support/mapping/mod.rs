//! Makes random legal mappings, for the property tests and the benchmarks.
//!
//! It shares no code with the product: it numbers links, and keeps resources apart, by itself.

mod fabric;
mod print;
mod runnable;
mod schedule;

use fastrand::Rng;
use proptest::test_runner::{Config, RngSeed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topology {
    Mesh,
    KingMesh,
    Ring,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub columns: i32,
    pub rows: i32,
    pub topology: Topology,
    pub removed_tiles: usize,
    pub link_overrides: usize,
    pub ii: i64,
    /// Placed operations. A crowded array gets fewer.
    pub operations: usize,
    pub longest_route: usize,
}

impl Shape {
    /// A small array of any kind.
    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            columns: rng.i32(1..=5),
            rows: rng.i32(1..=5),
            topology: [Topology::Mesh, Topology::KingMesh, Topology::Ring][rng.usize(..3)],
            removed_tiles: rng.usize(..3),
            link_overrides: rng.usize(..6),
            ii: rng.i64(1..=8),
            operations: rng.usize(2..=30),
            longest_route: rng.usize(1..=9),
        }
    }

    /// A plain square mesh, filled about as densely as Neura fills one.
    pub fn mesh(side: i32, operations: usize) -> Self {
        Self {
            columns: side,
            rows: side,
            topology: Topology::Mesh,
            removed_tiles: 0,
            link_overrides: 0,
            ii: 16,
            operations,
            longest_route: 7,
        }
    }
}

pub struct Mapping {
    /// In generic form, which any MLIR tool reads.
    pub mlir: String,
    pub architecture: String,
}

pub fn generate(shape: &Shape, seed: u64) -> Mapping {
    let mut rng = Rng::with_seed(seed);
    let fabric = fabric::Fabric::random(shape, &mut rng);
    let operations = schedule::random(shape, &fabric, rng);
    let spellings: Vec<_> = operations.iter().enumerate().map(print::simplest).collect();
    Mapping { mlir: print::mlir(shape, &operations, &spellings), architecture: fabric.yaml }
}

/// A mapping that computes and returns, with the text of its `bindings.yaml`.
pub fn with_data(shape: &Shape, seed: u64) -> Option<(Mapping, String)> {
    let mut rng = Rng::with_seed(seed);
    let fabric = fabric::Fabric::random(shape, &mut rng);
    let operations = schedule::random(shape, &fabric, rng.fork());
    let (spellings, bindings) = runnable::spell(&operations, &mut rng)?;
    let mlir = print::mlir(shape, &operations, &spellings);
    Some((Mapping { mlir, architecture: fabric.yaml }, bindings))
}

/// Property tests draw the same seeds on every run, unless `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |more| more.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
