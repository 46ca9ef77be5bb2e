#!/usr/bin/env bash
# run.sh BUILD-DIRECTORY [LAUNCHES]: what the JVMTI agent costs, beside no agent and beside JFR.
#
# One warm JVM for each variant takes its turn in every round, and a figure is the median of the
# rounds' ratios to the JVM without an agent. Two JVMs never compile quite the same code, so all are
# launched several times, and a second one without an agent shows how much is noise.
set -euo pipefail
agent=-agentpath:$(realpath "${1:?usage: run.sh BUILD-DIRECTORY [LAUNCHES]}")/lib/libwraptrace-jvm.so
launches=${2:-8}
seconds=20 # of rounds in each launch
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
javac -d "$scratch" "$(dirname "$0")/Load.java"
cd "$scratch"

names=("no agent" "no agent, again" "agent, default set" "JFR, default settings"
    "agent, maximal=all" "agent, methods=Load.*")
flags=(-Dplain -Dplain "$agent" -XX:StartFlightRecording "$agent=maximal=all" "$agent=methods=Load.*")
interpreted=5 # this one gets less work, or it would take all the time
to=() from=()

launch() {
    local i in out
    for i in "${!flags[@]}"; do
        rm -f "in$i" "out$i"
        mkfifo "in$i" "out$i"
        java -XX:+UseG1GC -Xms256m -Xmx256m -Xmn16m -XX:+AlwaysPreTouch -Xlog:disable -Djava.io.tmpdir=. \
            "${flags[i]}" Load <"in$i" >"out$i" &
    done
    for i in "${!flags[@]}"; do
        exec {in}>"in$i" {out}<"out$i"
        to[i]=$in from[i]=$out
    done
}

finish() {
    local fd
    for fd in "${to[@]}"; do exec {fd}>&-; done
    wait
    for fd in "${from[@]}"; do exec {fd}<&-; done
}

# round LABEL WORKLOAD COUNT: prints LABEL, the variant, its time for one count, and the first's.
round() {
    local i turn count time times=() first=$((RANDOM % ${#flags[@]})) step=$((RANDOM % 2 * 2 - 1))
    for turn in "${!flags[@]}"; do
        i=$(((first + step * turn + ${#flags[@]}) % ${#flags[@]}))
        count=$((i == interpreted ? $3 / 100 : $3))
        echo "$2 $count" >&"${to[i]}"
        time=
        until [[ $time =~ ^[0-9]+$ ]]; do read -r -u "${from[i]}" time; done # JFR has a greeting
        times[i]=$((time * 1000 / count))
    done
    for i in "${!flags[@]}"; do echo "$1 $i ${times[i]} ${times[0]}"; done
}

# summarise LABEL OPERATIONS-FOR-EACH-COUNT
summarise() {
    local i nanoseconds
    for i in "${!flags[@]}"; do
        nanoseconds=$(awk -v key="$1 $i" -v each="$2" '$1 " " $2 == key { print $3 / 1000 / each }' results |
            sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }')
        awk -v key="$1 $i" '$1 " " $2 == key { print $3 / $4 }' results | sort -g |
            awk -v name="${names[i]}" -v nanoseconds="$nanoseconds" '
                function at(rank) { return all[rank < 1 ? 1 : rank > NR ? NR : int(rank)] }
                { all[NR] = $1 }
                END { printf "  %-24s %9.1f ns %8.3f (%.3f-%.3f) [%.3f-%.3f]\n", name, nanoseconds,
                      at((NR + 1) / 2), at(NR / 4), at(NR * 3 / 4),
                      at(NR / 2 - sqrt(NR)), at(NR / 2 + sqrt(NR) + 1) }'
    done
}

for ((number = 0; number < launches; number++)); do
    launch
    for _ in {1..8}; do round warm-up lock 30000; done
    for ((end = SECONDS + seconds; SECONDS < end;)); do round lock lock 30000; done
    for _ in {1..4}; do round warm-up throw 10000; done
    for _ in {1..4}; do round throw throw 10000; done
    finish
done >results

java -version 2>&1 | head -n 1
echo "Medians: time, ratio to no agent, (its quartiles), [95% interval of the median]."
echo "Four threads allocate and contend for one lock; a step, over $(grep -c '^lock 0' results) rounds:"
summarise lock 4
echo "One thread throws and catches; an exception, over $(grep -c '^throw 0' results) rounds:"
summarise throw 1
