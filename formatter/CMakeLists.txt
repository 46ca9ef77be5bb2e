wtr_objects(wtr_core
    core/block.c core/catalog.c core/crc32c.c core/definition.c core/encoder.c core/escape.c
    core/event_format.c core/memory.c core/names.c core/perf_event.c core/perf_records.c
    core/reassembler.c core/record.c core/render.c core/ring_reader.c core/spec.c core/template.c
    core/text.c core/timeline.c core/walk.c)

if(NOT WRAPTRACE_FORMATTER)
    return()
endif()

wtr_objects(wtr_input
    input/core_file.c input/feeds.c input/lane.c input/merge.c input/moment.c input/payload.c
    input/perf_data.c
    input/reader.c input/rings.c input/scanner.c input/slice.c input/source.c input/table.c
    input/trace.c input/trc.c input/trc_index.c input/where.c
    omr/dat.c omr/decoder.c omr/feed.c omr/layout.c omr/lines.c omr/template.c omr/walk.c
    perf/definitions.c perf/file.c perf/index.c
    symbols/history.c symbols/modules.c symbols/regions.c symbols/symbols.c)
target_link_libraries(wtr_input PRIVATE PkgConfig::libelf PkgConfig::libdw PkgConfig::libzstd)
wtr_library(NAME wraptrace-reader ALIAS reader MAP "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    OBJECTS wtr_core wtr_input LIBRARIES ${libdw_LINK_LIBRARIES} ${libelf_LINK_LIBRARIES}
    ${libzstd_LINK_LIBRARIES} Threads::Threads)

wtr_objects(wtr_output
    analysis/histogram.c analysis/profile.c analysis/spans.c analysis/stats.c analysis/topics.c
    export/chrome.c export/ctf.c export/ctf_json.c export/ctf_layout.c export/ctf_tsdl.c
    export/fields.c export/folded.c export/perfetto.c export/protobuf.c export/roster.c
    export/stand_in.c export/viewer.c export/wtr.c export/wtr_packer.c
    gen/generate.c gen/tdf.c
    output/event_text.c output/json.c output/kernel_style.c output/outlet.c output/parallel.c
    output/printer.c output/stats_json.c output/stats_text.c output/text.c output/traceformat.c)
target_link_libraries(wtr_output PUBLIC PkgConfig::libtraceevent)

wtr_objects(wtr_cli
    cli/analyze.c cli/check.c cli/common.c cli/ctl.c cli/export.c cli/flags.c cli/format.c cli/gen.c
    cli/inputs.c cli/list.c cli/print.c cli/progress.c cli/record.c cli/stats.c cli/tail.c
    cli/target.c cli/traceformat.c cli/traceformat_help.c cli/verbs.c)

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

add_subdirectory(instructions)
add_subdirectory(manual)
