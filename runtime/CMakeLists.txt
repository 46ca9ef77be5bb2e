wtr_objects(wtr_runtime
    actions.c arena.c attach.c clock.c code.c code_log.c compressor.c configure.c control.c crash.c
    describe.c drain.c emit.c file.c heap.c hit.c host.c option_file.c option_print.c
    option_rules.c option_text.c option_triggers.c options.c output.c own_records.c own_threads.c
    pack.c points.c process.c report.c reporter.c reserve.c retire.c ring_writer.c rotation.c
    snap.c stack.c status.c subscriber.c system.c threads.c tracepoints.c triggers.c waiting.c
    perf/collector.c perf/cpu_rings.c perf/mappings.c perf/probe.c perf/session.c perf/sources.c
    perf/tracefs.c perf/transfer.c perf/watched.c)
# Or the cost of a record would move with whatever is linked before it.
set_source_files_properties(emit.c PROPERTIES COMPILE_OPTIONS -falign-functions=64)
target_include_directories(wtr_runtime BEFORE PRIVATE .)
wtr_library(NAME wraptrace ALIAS wraptrace MAP "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
    OBJECTS wtr_core wtr_runtime LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})

# Its threads, handlers and TLS destructor must outlive a dlclose, also of a plugin that embeds it.
target_link_options(wraptrace PRIVATE LINKER:-z,nodelete)
target_link_options(wraptrace-static INTERFACE LINKER:-z,nodelete)

add_subdirectory(jvm)
