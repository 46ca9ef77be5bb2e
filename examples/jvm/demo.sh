#!/usr/bin/env bash
# demo.sh BUILD-DIRECTORY: traces Shop.java with the JVMTI agent, and prints the trace.
set -euo pipefail
build=$(realpath "${1:?usage: demo.sh BUILD-DIRECTORY}")
agent=$build/lib/libwraptrace-jvm.so trace=$build/jvm-demo.wtr wraptrace=$build/bin/wraptrace
if [[ ! -f $agent ]]; then
    echo "There is no $agent. Install a JDK (openjdk-17-jdk-headless) and configure again." >&2
    exit 2
fi
javac -d "$build/jvm-demo" "$(dirname "$0")/Shop.java"

options="output={{$trace}},maximal=all,methods={com/acme/*.*,!*.<init>}"
options+=",trigger=tpnid{jvm.exception,jstacktrace}"
echo "\$ java '-agentpath:$agent=$options' com.acme.Shop"
java "-agentpath:$agent=$options" -cp "$build/jvm-demo" com.acme.Shop
echo
"$wraptrace" format --indent "$trace" | grep -v ' jvm\.\(class_load\|code_load\|code_unload\) '
echo
echo "Left out above:"
"$wraptrace" format "$trace" | grep -o ' jvm\.\(class_load\|code_load\|code_unload\) ' | sort | uniq -c
echo "The trace is $trace; try: $wraptrace --help"
