#!/usr/bin/env bash
# Measures what sampling at 1 kHz costs a CPU-bound program, beside perf record at the same rate.
# Usage: bench/sampling.sh BIN-DIRECTORY [ROUNDS [STEPS]]
set -euo pipefail
# shellcheck source=bench/ratio.sh
source "$(dirname "$0")/ratio.sh"
bin=${1:?give the directory that has wraptrace and bench-sampling}
rounds=${2:-101}
program=("$bin/bench-sampling" "${3:-100000000}")
command -v perf >/dev/null || { echo "perf is not installed" >&2 && exit 2; }
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
unset WRAPTRACE

alone() { "${program[@]}"; }
wraptrace() { WRAPTRACE="sample=cpu-clock@f1000,output=$scratch/t.wtr" "${program[@]}"; }
perf() { command perf record -q -N -B --no-bpf-event -e cpu-clock -F 1000 -o "$scratch/t.data" "${program[@]}"; }

# Many short rounds, each in an order of its own, so that neither drift nor the previous run favours one.
for ((round = 0; round < rounds; round++)); do
    for way in $(shuf -e alone wraptrace perf); do "$way" >>"$scratch/$way"; done
done

samples() {
    "$bin/wraptrace" format --select 'all{sample}' "$scratch/$1" | wc -l
}

echo "$rounds rounds; samples in the last: $(samples t.wtr) by wraptrace, $(samples t.data) by perf"
ratio "$scratch" wraptrace alone
ratio "$scratch" perf alone
ratio "$scratch" wraptrace perf
