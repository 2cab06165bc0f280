#!/usr/bin/env bash
# Times whole runs of tilerules against mlir-opt, and prints the table in docs/performance.md.
#
#     MLIR_OPT=/path/to/mlir-opt benches/compare.sh
#
# Needs hyperfine, jq and GNU time. The inputs and outputs go under $TMPDIR.
set -euo pipefail
cd "$(dirname "$0")/.."

baseline="${MLIR_OPT:-mlir-opt} --allow-unregistered-dialect -o /dev/null"
cargo build --quiet --release --bin tilerules --example random_kernel
release="${CARGO_TARGET_DIR:-target}/release"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The median of one command, in milliseconds. Each run starts without an output folder.
milliseconds() {
  hyperfine --shell none --style none --warmup 1 --runs "$1" --prepare "rm -rf $work/out" \
    --export-json "$work/times.json" "$2" 2> /dev/null
  jq '.results[0].median * 1000' "$work/times.json"
}

megabytes() {
  # shellcheck disable=SC2086
  env time --format %M --output "$work/memory" $1 > /dev/null
  jq '. * 1024 / 1e6' "$work/memory"
}

# One row: its name, how many runs, our arguments, the baseline's input, and how often that runs.
row() {
  local ours="$release/tilerules $3 --quiet --out-dir $work/out" time theirs
  time=$(milliseconds "$2" "$ours")
  theirs=$(jq -n "$(milliseconds "$2" "$baseline $4") * ${5:-1}")
  printf '| %s | %.1f ms | %.0f ms | %.1f× | %.0f MB |\n' \
    "$1" "$time" "$theirs" "$(jq -n "$theirs / $time")" "$(megabytes "$ours")"
}

single() { row "$1, $(($(wc -c < "$3") / 1000)) KB" "$2" "generate $3" "$3"; }
random() { "$release/examples/random_kernel" "$work/$1" "${@:2}"; }

echo '| Work | tilerules | Baseline | Ratio | Peak memory |'
echo '|---|---|---|---|---|'
single 'dot product' 60 tests/fixtures/forms/generic.mlir
random small 4 100
single '100 operations on 4×4' 60 "$work/small/0.mlir"
random large 48 10000
single '10,000 operations on 48×48' 15 "$work/large/0.mlir"
random huge 152 100000
single '100,000 operations on 152×152' 5 "$work/huge/0.mlir"
for count in 100 1000; do
  random "suite$count" 4 50 "$count"
  size=$(($(cat "$work/suite$count"/*.mlir | wc -c) / count / 1000))
  row "\`batch\`, $count kernels of $size KB" 10 "batch $work/suite$count" "$work/suite$count/0.mlir" "$count"
done
