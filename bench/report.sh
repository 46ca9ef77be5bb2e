#!/usr/bin/env bash
# Times `report` beside `explain` on one trace, by default that of the example shop.
# Usage: report.sh BIN-DIRECTORY [SPAN TRACE [ROUNDS]]
set -euo pipefail
# shellcheck source=bench/ratio.sh
source "$(dirname "$0")/ratio.sh"
PATH=$(realpath "${1:?the directory of the programs is missing}"):$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
span=${2:-shop.checkout} trace=${3:-$scratch/shop.wtr} rounds=${4:-11}
(($# > 1)) || WRAPTRACE=output=$trace,wait=forever shop 3000000

explain() { wraptrace explain "$span" "$trace" >/dev/null; }
report() { wraptrace report "$trace" -o "$scratch/report.html"; }

wraptrace check "$trace"
TIMEFORMAT=%3R
for ((round = 0; round < rounds; round++)); do
    for verb in $(shuf -e explain report); do { time "$verb" 2>&3; } 3>&2 2>>"$scratch/$verb"; done
done
ratio "$scratch" report explain
echo "report: a median of $(sort -n "$scratch/report" | sed -n "$(((rounds + 1) / 2))p") s"
/usr/bin/time -f 'report: %M KiB of memory at most' wraptrace report "$trace" -o "$scratch/report.html"
stat -c 'report: a page of %s bytes' "$scratch/report.html"
