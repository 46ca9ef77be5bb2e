add_executable(bench-sampling sampling.c)
target_link_libraries(bench-sampling PRIVATE wraptrace::wraptrace)

add_executable(bench bench.c measure.c reading.c trc_writer.c writing.c)
target_link_libraries(bench PRIVATE wraptrace::wraptrace wraptrace::reader wtr_jemalloc Threads::Threads ${CMAKE_DL_LIBS})

add_executable(bench-decoding decoding.c measure.c)
target_link_libraries(bench-decoding PRIVATE wraptrace::wraptrace wraptrace::reader wtr_jemalloc ${CMAKE_DL_LIBS})
