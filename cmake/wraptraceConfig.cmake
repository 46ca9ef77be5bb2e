# Targets: wraptrace::wraptrace and wraptrace::reader, each also with -static. Function: wraptrace_gen.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/wraptraceTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/wraptraceGen.cmake")
