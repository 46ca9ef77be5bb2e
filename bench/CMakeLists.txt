add_executable(bench-sampling sampling.c)
target_link_libraries(bench-sampling PRIVATE wraptrace::wraptrace)

add_library(bench-measure STATIC measure.c)
target_include_directories(bench-measure PUBLIC .)
target_link_libraries(bench-measure PUBLIC wraptrace::wraptrace wraptrace::reader wtr_jemalloc
    Threads::Threads ${CMAKE_DL_LIBS})

add_executable(bench bench.c compressing.c reading.c scaling.c spans.c standing.c top.c
    trc_writer.c writing.c)
target_link_libraries(bench PRIVATE bench-measure)

add_executable(bench-decoding decoding.c)
target_link_libraries(bench-decoding PRIVATE bench-measure)

# 10,000 tracepoints take a while to compile, so these are built only to be measured.
add_custom_target(bench-sites)
function(wtr_sites_program name variant source)
    add_executable(sites-${name} EXCLUDE_FROM_ALL ${source})
    set_target_properties(sites-${name} PROPERTIES CXX_STANDARD 17)
    target_compile_definitions(sites-${name} PRIVATE ${variant})
    target_compile_options(sites-${name} PRIVATE -g0)
    target_link_libraries(sites-${name} PRIVATE wraptrace::wraptrace)
    target_link_options(sites-${name} PRIVATE LINKER:--as-needed)
    add_dependencies(bench-sites sites-${name})
endfunction()
wtr_sites_program(none NONE sites.c)
wtr_sites_program(one ONE sites.c)
wtr_sites_program(many MANY sites.c)
if(NOT CMAKE_CROSSCOMPILING)
    enable_language(CXX)
    configure_file(sites.c sites.cpp COPYONLY)
    wtr_sites_program(none-cxx NONE "${CMAKE_CURRENT_BINARY_DIR}/sites.cpp")
    wtr_sites_program(many-cxx MANY "${CMAKE_CURRENT_BINARY_DIR}/sites.cpp")
    # Both load the C++ library, as real programs do, so that the difference is the tracepoints.
    foreach(name none-cxx many-cxx)
        target_link_libraries(sites-${name} PRIVATE -Wl,--push-state,--no-as-needed stdc++ -Wl,--pop-state)
    endforeach()
    # And clang-tidy would take a quarter of an hour.
    set_target_properties(sites-many sites-many-cxx PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

add_subdirectory(functions)

if(TARGET wraptrace-jvm)
    get_target_property(jdk wraptrace-jvm WTR_JDK)
    add_library(bench-clock MODULE jvm/clock.c)
    target_include_directories(bench-clock PRIVATE .)
    target_include_directories(bench-clock SYSTEM PRIVATE "${jdk}include" "${jdk}include/linux")
endif()

option(WRAPTRACE_PEERS "Build the benchmark against LTTng-UST, spdlog and, where found, Quill and Tracy" OFF)
if(WRAPTRACE_PEERS)
    add_subdirectory(peers)
    add_subdirectory(shapes)
endif()
