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

rows=()
# A row: its name, its runs in each round, our arguments, the baseline's input, how often that runs, and
# the least ratio that the row aims for, if it has a budget.
# Each row has one folder for all its runs, so that they replace earlier files, as people's do.
row() { rows+=("$1;$2;$release/tilerules $3 --quiet --out-dir $work/out${#rows[@]};$baseline $4;${5:-1};${6:-}"); }
random() { "$release/examples/random_kernel" "$work/$1" "${@:2}"; }
kilobytes() { echo $(($(cat "$@" | wc -c) / $# / 1000)); }
single() { row "$1, $(kilobytes "$3") KB" "$2" "generate $3" "$3"; }

# mlir-opt lacks Neura's dialect, so it gets the same kernel with every operation in generic form.
generic() {
  sed -E 's/ neura\.(reserve) (\{.*\}) : (.*) loc/ "neura.\1"() \2 : () -> \3 loc/
    s/ neura\.(yield) (\{.*\}) loc/ "neura.\1"() \2 : () -> () loc/
    s/ neura\.(phi_start|grant_predicate) (%[^{]*) (\{.*\}) : (.*) -> / "neura.\1"(\2) \3 : (\4) -> /
    s/ neura\.(ctrl_mov) (%\S*) -> (%\S*) (\{.*\}) : (.*>) (!.*) loc/ "neura.\1"(\2, \3) \4 : (\5, \6) -> () loc/
    s/ neura\.(return_void) (%\S*) : (.*>) (\{.*\}) loc/ "neura.\1"(\2) \4 : (\3) -> () loc/' "$1"
}

gemm=tests/fixtures/runs/gemm.edge_4x4/mapped.mlir
generic $gemm > "$work/gemm.mlir"
cp $gemm "$work/bare-gemm.mlir"
cp "$(dirname $gemm)/architecture.yaml" "$work"
random small 4 100
random large 48 10000
random huge 152 100000
single 'dot product' 30 tests/fixtures/forms/generic.mlir
row "gemm, $(kilobytes $gemm) KB" 30 "generate $work/bare-gemm.mlir" "$work/gemm.mlir" 1 7×
for target in zeonica vectorcgra; do
  row "gemm with its source and data, \`--target $target\`" 30 "generate $gemm --target $target" "$work/gemm.mlir" 1 0.25×
done
single '100 operations on 4×4' 30 "$work/small/0.mlir"
single '10,000 operations on 48×48' 4 "$work/large/0.mlir"
single '100,000 operations on 152×152' 1 "$work/huge/0.mlir"
for count in 100 1000; do
  suite=$work/suite$count
  random "suite$count" 4 50 "$count"
  row "\`batch\`, $count kernels of $(kilobytes "$suite"/*.mlir) KB" 3 "batch $suite" "$suite/0.mlir" "$count"
done

for index in "${!rows[@]}"; do
  IFS=';' read -r _ _ ours _ <<< "${rows[index]}"
  # shellcheck disable=SC2086
  env time --format %M --output "$work/memory-$index" $ours 2> /dev/null
done

# Every round runs every command, so that a machine whose speed drifts favours none of them.
for round in $(seq "${ROUNDS:-5}"); do
  for index in "${!rows[@]}"; do
    IFS=';' read -r _ runs ours theirs _ <<< "${rows[index]}"
    hyperfine --shell none --style none --runs "$runs" \
      --export-json "$work/times-$index-$round.json" "$ours" "$theirs" 2> /dev/null
  done
done

echo '| Work | tilerules | Baseline | Ratio | Peak memory | Budget |'
echo '|---|---|---|---|---|---|'
for index in "${!rows[@]}"; do
  IFS=';' read -r name _ _ _ repeats budget <<< "${rows[index]}"
  # shellcheck disable=SC2046
  printf '| %s | %.1f ms | %.0f ms | %.1f× | %.0f MB | %s |\n' "$name" $(jq --slurp "
    def median(command): [.[].results[command].times[]] | sort | .[length / 2 | floor] * 1000;
    median(0), median(1) * $repeats, median(1) * $repeats / median(0), $(cat "$work/memory-$index") * 1024 / 1e6
  " "$work/times-$index"-*.json) "$budget"
done
