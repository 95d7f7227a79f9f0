#!/usr/bin/env bash
# The traces of bench/decode and bench/export, which source this. Each has $MILLIONS of events (4), and $SEED (7) chooses
# the random layouts. They are kept in target/bench-traces for the next run.
# shellcheck source=bench/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
count=$((${MILLIONS:-4} * 1000000)) seed=${SEED:-7}
traces=$target/bench-traces/$count-$seed

command -v babeltrace2 >/dev/null || { echo "babeltrace2 is missing: run scripts/install-tools" >&2 && exit 1; }
build tracefab bit_packed_trace byte_packed_trace

# make_trace NAME: makes $traces/NAME, unless it is there.
make_trace() {
  local partial=$traces/partial
  [[ -e $traces/$1 ]] && return
  mkdir -p "$traces" && rm -rf "$partial"
  case $1 in
    type1) "$examples/bit_packed_trace" "$partial" "$count" le type1 "$seed" ;;
    dense) "$examples/bit_packed_trace" "$partial" "$count" be dense "$((seed + 1))" ;;
    gigabyte) "$examples/bit_packed_trace" "$partial" 100000000 le dense 1 ;;
    plain | barectf | kernel | wide) "$examples/byte_packed_trace" "$partial" "$count" "$1" "$seed" ;;
    soc) "$tracefab" sim examples/soc.toml -o "$partial" --cycles "$((count * 436 / 100))" --load 0.7 >&2 ;;
    lttng) record_lttng "$partial" ;;
  esac
  mv "$partial" "$traces/$1"
}

# with_lttng: prints `lttng` if that can be recorded here.
with_lttng() {
  command -v lttng-sessiond >/dev/null && echo lttng && return
  echo "The LTTng trace is left out: it needs lttng-tools and liblttng-ust-dev." >&2
}

# Two processes, each on a processor of its own, make two streams. The session daemon is our own, and ends with us.
record_lttng() (
  export LTTNG_HOME=$work LTTNG_UST_ALLOW_BLOCKING=1
  cc -O2 -I bench/workloads/lttng bench/workloads/lttng/workload.c -o "$work/workload" -llttng-ust -ldl
  lttng-sessiond --no-kernel --quiet &
  daemon=$!
  trap 'kill "$daemon"; wait "$daemon"' EXIT
  sleep 2
  kill -0 "$daemon"
  lttng --quiet --no-sessiond create bench --output="$1"
  lttng --quiet enable-channel --userspace --blocking-timeout=inf events
  lttng --quiet add-context --userspace --type=vtid --type=procname
  lttng --quiet enable-event --userspace --channel=events 'bench:*'
  lttng --quiet start
  taskset -c 0 "$work/workload" "$((count / 2))" &
  first=$!
  taskset -c 1 "$work/workload" "$((count / 2))"
  wait "$first"
  lttng --quiet destroy
)

# on_one_and_two COMMAND…: its CPU time on two cores, and how many times faster it is on two than on one.
on_one_and_two() {
  local one two
  one=$(best taskset -c 0 "$@") && two=$(best taskset -c 0,1 "$@") || return
  awk '{ print $3, $2 / $4 }' <<<"$one $two"
}
