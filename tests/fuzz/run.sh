#!/bin/bash
# usage: run.sh FUZZER SECONDS [TARGET...]
# An input that fails is left in tests/fuzz/corpus/TARGET, where the unit tests replay it.
set -uo pipefail
corpus=$(dirname "$0")/corpus fuzzer=$1 seconds=$2 status=0
shift 2
(($#)) || set -- "$corpus"/*

# The longest input is longer than the longest buffer, which holds a line of a trace.
for target in "${@##*/}"; do
    grown=$(dirname "$fuzzer")/corpus/$target
    mkdir -p "$grown"
    FUZZ_TARGET=$target "$fuzzer" "-max_total_time=$seconds" -timeout=20 -max_len=40000 \
        "-artifact_prefix=$corpus/$target/" "$grown" "$corpus/$target" >"$grown.log" 2>&1 ||
        { status=1 && grep -A12 -E 'ERROR|runtime error' "$grown.log"; }
    echo "$target: $(grep -E '^#[0-9]+.*cov:' "$grown.log" | tail -n 1 | awk '{print substr($1, 2), "inputs,", $4, "edges"}')"
done
exit "$status"
