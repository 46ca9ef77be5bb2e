#!/usr/bin/env bash
# Times `report` beside `explain` on one trace, by default that of the example shop.
# Usage: report.sh BIN-DIRECTORY [SPAN TRACE]
set -euo pipefail
PATH=$(realpath "${1:?the directory of the programs is missing}"):$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
span=${2:-shop.checkout} trace=${3:-$scratch/shop.wtr}
(($# > 1)) || WRAPTRACE=output=$trace,wait=forever shop 10000000

wraptrace check "$trace"
hyperfine --shell none --warmup 1 --runs 10 --style basic \
    --command-name explain "wraptrace explain ${span@Q} ${trace@Q}" \
    --command-name report "wraptrace report ${trace@Q} -o $scratch/report.html"
/usr/bin/time -f 'report: %M KiB of memory at most' wraptrace report "$trace" -o "$scratch/report.html"
stat -c 'report: a page of %s bytes' "$scratch/report.html"
