# A target for each layer, from the bottom up. docs/design.md says what each holds.
include_directories(.)

set(reader_layers "")
foreach(layer util input elf wtr omr perf reader symbols spans table analysis)
    wtr_layer(wtr_formatter_${layer} ${layer})
    list(APPEND reader_layers wtr_formatter_${layer})
endforeach()
target_link_libraries(wtr_formatter_elf PRIVATE PkgConfig::libelf PkgConfig::libdw PkgConfig::zlib)
target_link_libraries(wtr_formatter_wtr PRIVATE PkgConfig::libelf PkgConfig::libdw PkgConfig::libzstd)
target_link_libraries(wtr_formatter_perf PRIVATE PkgConfig::libelf PkgConfig::libdw PkgConfig::libzstd)
target_link_libraries(wtr_formatter_symbols PRIVATE PkgConfig::libelf PkgConfig::libdw
    Libiberty::Libiberty)

# The two decoders are loaded by the names that linking would have recorded, and only when an
# analysis of instructions begins. Zydis has no pkg-config file.
function(wtr_soname out library)
    execute_process(COMMAND "${CMAKE_READELF}" -d "${library}" OUTPUT_VARIABLE entries ERROR_QUIET)
    if(NOT entries MATCHES "SONAME[^\n]*\\[([^\n]*)\\]")
        message(FATAL_ERROR "${library} must be a shared library")
    endif()
    set(${out} "${CMAKE_MATCH_1}" CACHE INTERNAL "")
endfunction()
find_library(WRAPTRACE_ZYDIS Zydis REQUIRED)
find_path(WRAPTRACE_ZYDIS_INCLUDE Zydis/Zydis.h REQUIRED)
pkg_check_modules(capstone REQUIRED capstone)
target_include_directories(wtr_formatter_analysis SYSTEM PRIVATE
    "${WRAPTRACE_ZYDIS_INCLUDE}" ${capstone_INCLUDE_DIRS})
wtr_soname(WRAPTRACE_ZYDIS_SONAME "${WRAPTRACE_ZYDIS}")
wtr_soname(WRAPTRACE_CAPSTONE_SONAME "${capstone_LINK_LIBRARIES}")
target_compile_definitions(wtr_formatter_analysis PRIVATE
    WTRI_ZYDIS="${WRAPTRACE_ZYDIS_SONAME}" WTRI_CAPSTONE="${WRAPTRACE_CAPSTONE_SONAME}")

wtr_library(NAME wraptrace-reader ALIAS reader MAP "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    OBJECTS wtr_common ${reader_layers}
    LIBRARIES ${libdw_LINK_LIBRARIES} ${libelf_LINK_LIBRARIES} ${libzstd_LINK_LIBRARIES}
    ${zlib_LINK_LIBRARIES} "${Libiberty_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS})

# These layers are linked only into the commands.
foreach(layer explain output export report gen top)
    wtr_layer(wtr_formatter_${layer} ${layer})
endforeach()
target_link_libraries(wtr_formatter_output PUBLIC PkgConfig::libtraceevent)
include(report/page.cmake)
wtr_embed_page(wtr_formatter_report)
target_link_libraries(wtr_formatter_top PRIVATE PkgConfig::ncursesw)
wtr_layer(wtr_formatter_tools cli/tools)
wtr_layer(wtr_formatter_cli cli EXCEPT "main\\.c$")
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_source_files_properties(cli/preload.c PROPERTIES COMPILE_DEFINITIONS WTRI_BIN_TO_LIB="${bin_to_lib}")

# All the verbs, for the two commands, the manual's generator and the fuzz targets.
add_library(wtr_verbs STATIC)
target_link_libraries(wtr_verbs PUBLIC wtr_formatter_explain wtr_formatter_output
    wtr_formatter_export wtr_formatter_report wtr_formatter_gen wtr_formatter_top
    wtr_formatter_tools wtr_formatter_cli wraptrace-reader-static m Threads::Threads)

function(wtr_command name export_name main)
    wtr_objects(wtr_main_${export_name} ${main})
    target_compile_definitions(wtr_main_${export_name} PRIVATE WTRI_VERSION="${PROJECT_VERSION}")
    set(target wraptrace-${export_name})
    add_executable(${target})
    add_executable(wraptrace::${export_name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${export_name})
    target_link_libraries(${target} PRIVATE wtr_main_${export_name} wtr_verbs wtr_jemalloc)
    target_link_options(${target} PRIVATE LINKER:--gc-sections)
    install(TARGETS ${target} EXPORT wraptrace)
endfunction()
wtr_command(wraptrace command cli/main.c)
wtr_command(wraptrace-traceformat traceformat cli/traceformat_main.c)

add_subdirectory(cli/manual)
