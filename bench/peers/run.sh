#!/usr/bin/env bash
# run.sh BUILD-DIRECTORY [PART...]: wraptrace as installed, beside the other tracers.
#
# LTTng needs a session daemon. Ours runs without privileges and with a /run, /dev/shm and network
# of its own, so it never meets the machine's daemon or the machine's traced programs.
set -euo pipefail

if [[ $1 == --isolated ]]; then
    mount -t tmpfs none /run
    mount -t tmpfs none /dev/shm
    ((EUID != 0)) || nobody=(--reuid=65534 --regid=65534 --clear-groups)
    exec setpriv "${nobody[@]}" --inh-caps=-all --ambient-caps=-all bin/run.sh --unprivileged "${@:2}"
fi

if [[ $1 == --unprivileged ]]; then
    LD_LIBRARY_PATH=$(dirname "$(find "$PWD" -name libwraptrace.so)")
    export LD_LIBRARY_PATH PATH=$PWD/bin:$PATH HOME=$PWD LTTNG_HOME=$PWD LTTNG_UST_ALLOW_BLOCKING=1
    lttng-sessiond --no-kernel --quiet &
    daemon=$!
    trap 'kill $daemon && wait $daemon' EXIT
    for _ in {1..100}; do
        if lttng --no-sessiond list &>/dev/null; then break; fi
        sleep 0.1
    done
    echo "Medians; in brackets the quartiles of the ratio. Every output is read back."
    for part in "${@:2}"; do bench-peers "$part"; done
    exit
fi

build=$1
shift
(($#)) || set -- memory persist file reading
scratch=$(mktemp -d -p "${TMPDIR:-/var/tmp}")
trap 'rm -rf "$scratch"' EXIT
cmake --install "$build" --prefix "$scratch" >/dev/null
cp "$build/bin/bench-peers" "$0" "$scratch/bin"
if ((EUID == 0)); then chown -R 65534:65534 "$scratch"; else user=(--map-current-user --keep-caps); fi
(cd "$scratch" && unshare "${user[@]}" --mount --net --ipc bin/run.sh --isolated "$@")
