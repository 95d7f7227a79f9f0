#!/usr/bin/env bash
# What the benchmark scripts share. Each sources it first, which moves to the project's root.
set -euo pipefail
caller=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
# shellcheck disable=SC2034
examples=$target/release/examples tracefab=${TRACEFAB:-$target/release/tracefab}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# build PROGRAM…: each is `tracefab`, which $TRACEFAB may name instead, or one of bench/examples.
build() {
  local program targets=()
  for program; do
    if [[ $program != tracefab ]]; then targets+=(--example="$program"); elif [[ -z ${TRACEFAB:-} ]]; then targets+=(--bin=tracefab); fi
  done
  ((${#targets[@]} == 0)) || cargo build --quiet --release --package tracefab --package tracefab-bench "${targets[@]}"
}

# from_caller PATH: a path on the command line, made absolute.
from_caller() (cd "$caller" && realpath -m "$1")

# best COMMAND…: the least CPU time and the least wall time of $RUNS runs (3), in seconds. Status 3, which tells of a
# loss or a breach, is no failure.
best() {
  local TIMEFORMAT='%3U %3S %3R' run
  for ((run = 0; run < ${RUNS:-3}; run++)); do
    { time "$@" >/dev/null 2>"$work/messages"; } 2>&1 || (($? == 3)) || { cat "$work/messages" >&2 && exit 1; }
  done | awk 'NR == 1 || $1 + $2 < cpu { cpu = $1 + $2 } NR == 1 || $3 < wall { wall = $3 } END { print cpu, wall }'
}

# events TRACE: how many it has.
events() {
  "$tracefab" stats --json "$1" 2>/dev/null | sed -n 's/^  "total": \([0-9]*\),$/\1/p'
}

# table HEADING…: the first two lines of a Markdown table.
table() {
  printf '| %s ' "$@" && echo '|'
  printf '|---%.0s' "$@" && echo '|'
}

# run_dhrystone: leaves dhrystone.elf, and the logs of a PicoRV32 that has run it, in the current folder.
run_dhrystone() {
  local cpu
  cpu=$("$root/build/venv/bin/python" -c 'import pythondata_cpu_picorv32 as cpu; print(cpu.data_location)')
  "$root/examples/picorv32/build-dhrystone"
  sed '1,/picorv32 #(/d; /) cpu (/,$d' "$root/examples/picorv32/testbench.v" >cpu_parameters.vh
  iverilog -o testbench "$root/bench/workloads/dhrystone_axi.v" "$cpu/picorv32.v"
  vvp testbench >/dev/null
}
