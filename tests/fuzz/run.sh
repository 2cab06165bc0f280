#!/usr/bin/env bash
# Fuzzes one reader, starting from the project's own files. Needs cargo-fuzz.
#
#     tests/fuzz/run.sh kernel|rules|program|folder [SECONDS]
#
# Copy a crash from tests/fuzz/artifacts/TARGET to tests/fuzz/findings/TARGET: `cargo test` replays those.
set -euo pipefail
cd "$(dirname "$0")/../.."

target=$1
corpus=tests/fuzz/corpus/$target
mkdir -p "$corpus"
cp tests/fuzz/manifest.toml tests/fuzz/Cargo.toml
case $target in
  # Small seeds, because each input goes through every command.
  kernel) seeds=(examples/dot/excerpt.mlir $(find tests/fixtures -name "*.mlir" -size -10k)) ;;
  rules) seeds=(examples/rules/*.dl rules/*/*.dl rules/targets/*/*.dl tests/fuzz/{queries,rules}/*) ;;
  program) seeds=(tests/fixtures/*/dot.*/{*.yaml,expected/*instructions.yaml}) ;;
  folder)
    seeds=()
    tail -n +2 tests/fuzz/folders.txt | while read -r path files; do
      (cd "$path" && tail -v -n +1 $files) >"$corpus/$(tr '/ ' __ <<<"$path$files")"
    done
    ;;
esac
for seed in "${seeds[@]}"; do
  [ ! -f "$seed" ] || cp "$seed" "$corpus/${seed//\//_}"
done

# The harness also runs the binary. The test profile keeps its assertions and overflow checks.
cargo build --profile test
binary=$(realpath "${CARGO_TARGET_DIR:-target}/debug/tilerules")

# libFuzzer sees no coverage of that binary, so it is told to keep every seed.
# The crate has no unsafe code, so no sanitizer is needed, and the stable toolchain will do.
CARGO_BIN_EXE_tilerules=$binary cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none "$target" -- \
  -max_total_time="${2:-600}" -keep_seed=1 -timeout=10 -max_len=32000 -print_final_stats=1
