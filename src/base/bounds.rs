//! The sizes beyond which input is refused. `docs/sizes.md` lists them for users.

use super::diagnostic::Diagnostic;

pub const INPUT_BYTES: u64 = 512 << 20;
/// `grammar/mlir.pest` repeats this number, because a grammar cannot name a constant.
pub const NESTING: usize = 100;
/// A map is evaluated for each `neura.mac`, so a long one would cost quadratic time.
pub const AFFINE_MAP_BYTES: usize = 4 << 10;
pub const SKETCH_BYTES: usize = 1 << 20;
/// The cycles of one step or one operation in a sketch.
pub const SKETCH_STAY: i64 = 100;
pub const GRID_SIDE: u16 = 256;
pub const II: i64 = 1_000_000;
/// Ids and cycles: small enough that `dfg_id × 10000` and sums of cycles fit 64 bits.
pub const NUMBER: i64 = 1_000_000_000_000;
/// Premises and terms in one rule, which bounds the evaluator's recursion.
pub const RULE_SIZE: usize = 500;
pub const COLUMNS: usize = 64;
/// The parts of one term that a rule builds.
pub const TERM_SIZE: usize = 1_000;
/// One text that a rule builds, and all of them together.
pub const TEXT_BYTES: usize = 1 << 20;
pub const ALL_TEXT_BYTES: usize = 256 << 20;
pub const DEFAULT_MAX_ROWS: usize = 2_000_000;
pub const DEFAULT_MAX_CYCLES: i64 = 10_000_000;
/// The rows of `metric` for one unit, each of which is a column of a table.
pub const METRICS: usize = 1_000;
/// The words of all bound arrays together.
pub const ARRAY_WORDS: usize = 1 << 24;
/// One word of a file that rules derive.
pub const WORD_BITS: i64 = 1 << 16;

/// How far aliases may expand a file of `bytes`.
pub fn expanded_bytes(bytes: usize) -> u64 {
    (16 * bytes as u64).clamp(16 << 20, INPUT_BYTES)
}

/// The error for a file of more than [`INPUT_BYTES`].
pub fn too_large(name: &str) -> Diagnostic {
    let limit = INPUT_BYTES >> 20;
    Diagnostic::error(format!("{name} is larger than the limit of {limit} MiB"))
        .help("a real kernel is under 1 MiB: is this the right file?")
}

/// The dependences through memory that the back end repairs for. Their number is quadratic in the
/// accesses that may meet, and so many would need an II beyond any control memory.
pub const DEPENDENCES: usize = 20_000;
