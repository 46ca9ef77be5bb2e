#!/usr/bin/env bash
# product.sh PREFIX: uses each part of an installed copy, however it got there.
# shellcheck source=tests/packaging/install/common.sh
source "$(dirname "$0")/common.sh"
use_prefix "$build"

read -ra both < <(pkg-config --cflags --libs wraptrace wraptrace-reader)
cc "$here/reading.c" "${both[@]}" -o reading
expect "pkg-config, both libraries" "$(./reading)" answer=42
read -ra both < <(pkg-config --static --cflags --libs wraptrace wraptrace-reader)
quietly cc -static "$here/reading.c" "${both[@]}" -o reading
expect "pkg-config, all static" "$(./reading)" answer=42
expect "compress, all static" "$(WRAPTRACE="compress" ./reading 2>&1)" \
    "wraptrace: 'compress' loads libzstd, which a static program cannot do; the output is not compressed"$'\nanswer=42'
quietly cmake -S "$here" -B user
quietly cmake --build user
expect "find_package" "$(user/reading && user/reading-static)" $'answer=42\nanswer=42'

read -ra hooks < <(pkg-config --cflags --libs wraptrace-functions)
cc -finstrument-functions "$here/instrumented.c" "${hooks[@]}" -o linked
for program in ./linked user/instrumented; do
    WRAPTRACE='functions=*,output=calls.wtr' $program
    expect "function hooks, $program" "$(wraptrace format calls.wtr | awk '{ printf "%s%s", $4, $5 }')" '>main>work<work<main'
done
wraptrace report calls.wtr -o calls.html
expect "report" "$(grep -c '^"spans":.*{"name":"work",' calls.html)" 1
expect "top" "$(wraptrace top -d 10ms -n 1 calls.wtr | grep -c '^work ')" 1

read -ra analysis < <(pkg-config --static --cflags --libs wraptrace-analysis |
    sed 's/-lwraptrace-reader/-l:libwraptrace-reader.a/')
cc "$source/examples/lengths.c" "${analysis[@]}" -o lengths-static
for tool in user/lengths user/lengths-static ./lengths-static; do
    expect "analysis.h, $tool" "$($tool "$source/tests/formatter/wtr/released/v1-perf.wtr")" $' 2 bytes: 4\n unknown: 2'
done
expect "the static ones are" "$(needed_by ./*-static user/*-static | grep -c wraptrace)" 0

wraptrace record -o t.wtr -- user/generated >/dev/null
expect "wraptrace_gen and wraptrace-traceformat" "$(wraptrace-traceformat t.wtr - | grep -c 'shop.0 .* shop opened')" 1
if command -v python3 >/dev/null; then
    expect "the Python package finds its library" "$(LD_LIBRARY_PATH='' PATH=/usr/bin:/bin PYTHONPATH=$prefix/lib/python3/dist-packages \
        python3 -B -c 'import wraptrace; print(*(r.text for r in wraptrace.open("t.wtr", select="shop.0")))')" 'shop opened'
else
    echo "skip python: it is not installed"
fi
if [[ -e $lib/libwraptrace-jvm.so ]]; then
    LD_LIBRARY_PATH='' quietly "${JAVA_HOME:+$JAVA_HOME/bin/}java" -agentpath:"$lib/libwraptrace-jvm.so=output=jvm.wtr" -version
    expect "the JVM agent finds its library" "$(wraptrace format --select 'jvm.*' --limit 1 jvm.wtr | wc -l)" 1
    quietly "${JAVA_HOME:+$JAVA_HOME/bin/}java" -agentpath:"$lib/libwraptrace-jvm.so=output=shop.wtr" \
        -cp "$prefix/share/java/wraptrace.jar" "$source/examples/jvm/Shop.java" 50
    expect "wraptrace.jar" "$(wraptrace spans --select shop.checkout --json shop.wtr | wc -l)" 100
else
    echo "skip jvm: the agent was not built"
fi

expect "libwraptrace needs only libc" "$(needed_by "$lib/libwraptrace.so")" libc.so.6
expect "its TLS is at most 128 bytes" "$(($(readelf -lW "$lib/libwraptrace.so" | awk '$1 == "TLS" { print $6 }') <= 128))" 1
expect "the command runs on jemalloc" "$(needed_by "$prefix/bin/wraptrace" | grep -c jemalloc)" 1
expect "nothing leads back to the checkout" \
    "$(grep -rIlF "$source" "$prefix"; objdump -p "$prefix"/bin/* "$lib"/*.so | grep "R.*PATH.*$source")" ''
