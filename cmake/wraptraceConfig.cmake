# Targets: wraptrace::wraptrace and wraptrace::reader, each also with -static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/wraptraceTargets.cmake")
