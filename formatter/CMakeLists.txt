wtr_objects(wtr_core
    core/block.c core/catalog.c core/crc32c.c core/definition.c core/encoder.c core/escape.c
    core/memory.c core/names.c
    core/reassembler.c core/record.c core/render.c core/ring_reader.c core/spec.c core/template.c
    core/text.c core/timeline.c core/walk.c)

if(NOT WRAPTRACE_FORMATTER)
    return()
endif()

wtr_objects(wtr_input
    input/core_file.c input/lane.c input/reader.c input/rings.c input/scanner.c input/source.c
    input/trace.c)
target_link_libraries(wtr_input PRIVATE PkgConfig::libelf)
wtr_library(NAME wraptrace-reader ALIAS reader MAP "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    OBJECTS wtr_core wtr_input LIBRARIES ${libelf_LINK_LIBRARIES} Threads::Threads)

file(GLOB sources CONFIGURE_DEPENDS analysis/*.c export/*.c output/*.c)
wtr_objects(wtr_output ${sources})

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
wtr_objects(wtr_cli ${sources})
target_compile_definitions(wtr_cli PRIVATE WTRI_VERSION="${PROJECT_VERSION}")

add_executable(wraptrace-command)
set_target_properties(wraptrace-command PROPERTIES OUTPUT_NAME wraptrace EXPORT_NAME command)
target_link_libraries(wraptrace-command PRIVATE wtr_cli wtr_output wraptrace-reader-static wtr_jemalloc)
install(TARGETS wraptrace-command EXPORT wraptrace)
