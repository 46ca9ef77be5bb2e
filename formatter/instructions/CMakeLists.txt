# Zydis has no pkg-config file, and its CMake package would be needed by every user of ours.
find_library(WRAPTRACE_ZYDIS Zydis REQUIRED)
find_path(WRAPTRACE_ZYDIS_INCLUDE Zydis/Zydis.h REQUIRED)
pkg_check_modules(capstone REQUIRED capstone)

# <wraptrace/analysis.h>. Nothing else in the reader library refers to these objects, so a static
# program that does not use them links without the two decoders.
target_sources(wtr_input PRIVATE
    aarch64.c batch.c cache.c code.c crew.c instruction.c runner.c x86_64.c)
target_include_directories(wtr_input SYSTEM PRIVATE
    "${WRAPTRACE_ZYDIS_INCLUDE}" ${capstone_INCLUDE_DIRS})
foreach(target wraptrace-reader wraptrace-reader-static)
    target_link_libraries(${target} PRIVATE "${WRAPTRACE_ZYDIS}" ${capstone_LINK_LIBRARIES})
endforeach()

# The tools of `wraptrace analyze`.
target_sources(wtr_output PRIVATE
    tools/annotate.c tools/boundaries.c tools/invariants.c tools/nesting.c tools/opcode_mix.c
    tools/page.c tools/tally.c tools/verdict.c tools/view.c)
