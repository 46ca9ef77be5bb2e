#!/usr/bin/env bash
# fetching.sh BUILD-DIRECTORY: builds wraptrace anew from a git repository, as a part of another
# project and alone, on what looks like a machine without the dependencies. The build's command
# reads the traces.
# shellcheck source=tests/packaging/install/common.sh
source "$(dirname "$0")/common.sh"
require git g++ ninja
export CMAKE_GENERATOR=Ninja

# Of the working tree, so that what is tested need not be committed.
unset "${!GIT_@}"
export GIT_CONFIG_GLOBAL=/dev/null
mkdir repository
cp -r "$source"/{CMakeLists.txt,cmake,formatter,include,runtime} repository
git -C repository init -q -b main
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.invalid commit -qm 'The product'
parent=(cmake -S "$here/parent" -B parent -DREPOSITORY="file://$scratch/repository")

# No find_ call finds anything, pkg-config is gone, and the headers of dependencies are errors.
for header in libelf.h gelf.h elfutils/libdw{,fl}.h {traceevent/,}event-parse.h Zydis/Zydis.h \
    {capstone/,}capstone.h jemalloc/jemalloc.h zstd.h curses.h criterion/criterion.h jvmti.h; do
    mkdir -p "absent/$(dirname "$header")"
    echo "#error $header is not installed" >"absent/$header"
done
blind=(-DCMAKE_FIND_ROOT_PATH="$scratch/nowhere" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}"=ONLY"
    -DPKG_CONFIG_EXECUTABLE=/bin/false -DCMAKE_C_FLAGS="-I$scratch/absent")
expect "the formatter cannot be built there" \
    "$(cmake -S repository -B control "${blind[@]}" 2>&1 | grep -c 'Could NOT find PkgConfig')" 1

text_of() {
    rm -f t.wtr
    WRAPTRACE=output=t.wtr "$@"
    "$build/bin/wraptrace" format t.wtr | grep -o 'parent.ran.*'
}

quietly "${parent[@]}" "${blind[@]}" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
quietly cmake --build parent
for program in traced traced-static; do
    expect "FetchContent, $program" "$(text_of parent/$program)" 'parent.ran answer=42'
done
expect "the parent's own files get our headers and no flag" \
    "$(grep '"command".*traced' parent/compile_commands.json | grep -o ' -[DWfOIg][^ ]*' | sort -u)" \
    " -I$scratch/parent/_deps/wraptrace-src/include"
expect "the parent gets no package and no tests" "$(find parent -name 'CPack*' -o -name 'CTest*')" ''

quietly cmake -S repository -B alone "${blind[@]}" -DWRAPTRACE_FORMATTER=OFF -DWRAPTRACE_JVM=OFF -DCMAKE_BUILD_TYPE=None
quietly cmake --build alone
quietly cmake --install alone --prefix prefix
(
    use_prefix prefix
    read -ra flags < <(PKG_CONFIG_LIBDIR=/nowhere pkg-config --cflags --libs wraptrace)
    g++ -std=c++17 "$here/parent/traced.cpp" "${flags[@]}" -o traced
    expect "the library alone, installed" "$(text_of ./traced)" 'parent.ran answer=42'
    expect "it needs only libc" "$(needed_by "$lib/libwraptrace.so")" libc.so.6
)
if command -v dpkg-shlibdeps file >/dev/null; then
    quietly cpack --config alone/CPackConfig.cmake -B packed
    expect "so does its package" "$(dpkg-deb --field packed/libwraptrace_*.deb Depends | sed 's/ ([^)]*)//g')" libc6
else
    echo "skip package: dpkg-shlibdeps is not installed"
fi

rm -r parent
quietly "${parent[@]}" -DWRAPTRACE_FORMATTER=ON
quietly cmake --build parent
expect "FetchContent, the reader" "$(parent/lengths "$source/tests/formatter/wtr/released/v1-perf.wtr")" $' 2 bytes: 4\n unknown: 2'
PATH=$scratch/parent/_deps/wraptrace-build/bin:$PATH
wraptrace record -o t.wtr -- parent/generated >/dev/null
expect "FetchContent, the command and wraptrace_gen" "$(wraptrace format t.wtr | grep -c 'shop opened')" 1
