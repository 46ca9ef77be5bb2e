wtr_objects(wtr_core
    core/block.c core/catalog.c core/crc32c.c core/definition.c core/encoder.c core/escape.c
    core/event_format.c core/memory.c core/names.c core/perf_event.c core/perf_records.c
    core/reassembler.c core/record.c core/render.c core/ring_reader.c core/spec.c core/template.c
    core/text.c core/timeline.c core/walk.c)

if(NOT WRAPTRACE_FORMATTER)
    return()
endif()

wtr_objects(wtr_input
    input/core_file.c input/feeds.c input/lane.c input/merge.c input/moment.c input/reader.c
    input/rings.c input/scanner.c input/slice.c input/source.c input/trace.c input/trc.c
    input/trc_index.c input/where.c
    omr/dat.c omr/decoder.c omr/feed.c omr/layout.c omr/lines.c omr/template.c omr/walk.c)
target_sources(wtr_input PRIVATE
    input/perf_data.c perf/definitions.c perf/file.c perf/index.c
    analysis/table.c symbols/history.c symbols/modules.c symbols/regions.c symbols/symbols.c)
target_link_libraries(wtr_input PRIVATE PkgConfig::libelf PkgConfig::libdw)
wtr_library(NAME wraptrace-reader ALIAS reader MAP "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    OBJECTS wtr_core wtr_input LIBRARIES ${libdw_LINK_LIBRARIES} ${libelf_LINK_LIBRARIES} Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS analysis/*.c export/*.c gen/*.c output/*.c)
list(FILTER sources EXCLUDE REGEX analysis/table.c$)
wtr_objects(wtr_output ${sources})
target_link_libraries(wtr_output PUBLIC PkgConfig::libtraceevent)

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER sources EXCLUDE REGEX main.c$)
wtr_objects(wtr_cli ${sources})

function(wtr_command name export_name main)
    wtr_objects(wtr_main_${export_name} ${main})
    target_compile_definitions(wtr_main_${export_name} PRIVATE WTRI_VERSION="${PROJECT_VERSION}")
    set(target wraptrace-${export_name})
    add_executable(${target})
    add_executable(wraptrace::${export_name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${export_name})
    target_link_libraries(${target} PRIVATE
        wtr_main_${export_name} wtr_cli wtr_output wraptrace-reader-static wtr_jemalloc m Threads::Threads)
    target_link_options(${target} PRIVATE LINKER:--gc-sections)
    install(TARGETS ${target} EXPORT wraptrace)
endfunction()
wtr_command(wraptrace command cli/main.c)
wtr_command(wraptrace-traceformat traceformat cli/traceformat_main.c)

add_subdirectory(analyze)
