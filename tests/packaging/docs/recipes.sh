#!/usr/bin/env bash
# recipes.sh BUILD-DIRECTORY: runs the blocks of docs/recipes.md, as written, on `host service`.
if [[ ! ${HAS_OWN_MOUNTS-} ]]; then
    unshare -rm true || { echo "skip: namespaces cannot be made here" && exit 77; }
    HAS_OWN_MOUNTS=1 exec unshare -rm "$0" "$@"
fi
# shellcheck source=tests/packaging/install/common.sh
source "$(dirname "$0")/../install/common.sh"
require jq gcore prlimit
PATH=$build/bin:$PATH
page=$source/docs/recipes.md
mount -t tmpfs none /var/lib
mkdir /var/lib/app
ulimit -Sc 0

# block HEADING NUMBER: prints that block of the section.
block() {
    echo "$1 $2" >>"$scratch/used"
    awk -v heading="## $1" -v wanted="$2" '
        /^## / { is_here = $0 == heading }
        is_here && /^```/ { fences++; next }
        is_here && fences == 2 * wanted - 1' "$page"
}

# follow HEADING NUMBER PATTERN...: runs the block, whose output must match each pattern.
follow() {
    pid=$pid bash -e -c "$(block "$1" "$2")" >out 2>&1 || { cat out && exit 1; }
    for pattern in "${@:3}"; do
        grep -qE -- "$pattern" out || { echo "FAILED $1 $2: no '$pattern' in:" && cat out && exit 1; }
    done
    echo "ok $1 $2"
}

await() {
    for _ in {1..3000}; do
        "$@" >/dev/null 2>&1 && return
        sleep 0.02
    done
    echo "FAILED: $* never succeeded" && exit 1
}

# start HEADING WORD...: starts the service with that section's options. It ends with its input.
start() {
    rm -rf /var/lib/app/* input said
    mkfifo input
    WRAPTRACE=$(block "$1" 1 | sed -n 's/%%/%/g; s/^.*WRAPTRACE=//p') host service "${@:2}" <input >said &
    pid=$!
    exec 3>input
    await grep -q ready said
}

has_snap() {
    wraptrace check /var/lib/app/snaps/Snap.* | grep ': ok'
}

crash() {
    echo crash >&3
    status=0
    wait "$pid" 2>/dev/null || status=$?
    expect "it dies of the fault" "$status" 139
}

start "Always on: a service" serve spike
await has_snap
follow "A latency spike" 1 'ms .* app.request verb=get' 'app.query table=users' 'app.query'
expect "the report has the request" "$(grep -c '^"spans":.*{"name":"app.request",' spike.html)" 1
exec 3>&-
wait "$pid"

start "Always on: a service" serve hang
follow "A hang" 1 '^Thread [0-9]+ left' 'app.lock account=1'
await has_snap
follow "A hang" 2 '[0-9] s ago +app.request verb=transfer from=0'
follow "Getting a core" 1 'app.lock account=1'
expect "the export has the records" "$(wraptrace format --select app.lock shared.wtr | wc -l)" 2

echo own_handler >&3
await grep -q own_handler said
follow "A crash" 2 '^displaced$'
follow "Getting a core" 2 .
crash
follow "A crash" 1 'CRASHED with SIGSEGV' '#0  store_reply' 'wtr.crash signal=11'
if [[ $(</proc/sys/kernel/core_pattern) == core* ]]; then
    expect "the core has the crash" "$(wraptrace threads core* | grep -c CRASHED)" 1
else
    echo "skip core: the kernel does not put core files into the current directory here"
fi

start "Always on: a container" hang
kill -9 "$pid"
wait "$pid" 2>/dev/null || true
follow "Always on: a container" 2 'app.lock account=1'

expect "each block was used" "$(sort -u used | wc -l)" "$(grep -c '^```[a-z]' "$page")"
