include_directories(. "${PROJECT_SOURCE_DIR}/formatter" "${PROJECT_SOURCE_DIR}/runtime")

include(support/properties.cmake)

function(wtr_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    wtr_set_test_properties(${name})
endfunction()

add_subdirectory(fuzz)
if(WRAPTRACE_SANITIZE MATCHES fuzzer)
    return()
endif()

add_library(ledger STATIC support/ledger.c)
target_include_directories(ledger PRIVATE "${PROJECT_SOURCE_DIR}/include")

# Criterion aborts under TSan, so the race tests are a plain program.
file(GLOB stress_sources CONFIGURE_DEPENDS stress/*.c)
add_executable(stress ${stress_sources})
target_link_libraries(stress PRIVATE ledger wraptrace::wraptrace wraptrace::reader wtr_jemalloc Threads::Threads)
foreach(scenario lossless lossy churn attached reserved code signals restarts)
    wtr_test(stress-${scenario} stress ${scenario})
    set_tests_properties(stress-${scenario} PROPERTIES TIMEOUT 120)
endforeach()
wtr_test(stress-pool "${CMAKE_CURRENT_SOURCE_DIR}/stress/pool.sh"
    "${PROJECT_BINARY_DIR}/$<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,launchers,bin>")
if(WRAPTRACE_SANITIZE MATCHES thread)
    return()
endif()

# The programs that tests start. Each programs/NAME.c is an executable of that name, except the
# modules named here. They stay on glibc's malloc: some hold its lock or make it fail.
function(wtr_test_program name library)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE ledger ${library} Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

file(GLOB program_sources CONFIGURE_DEPENDS programs/*.c)
list(FILTER program_sources EXCLUDE REGEX "/(faults|frameless|module|plugin)\\.c$")
foreach(source ${program_sources} packaging/aarch64/specimen.c)
    cmake_path(GET source STEM name)
    wtr_test_program(${name} wraptrace::wraptrace ${source})
endforeach()

file(GLOB host_sources CONFIGURE_DEPENDS programs/host/*.c)
wtr_test_program(host wraptrace::wraptrace ${host_sources})

wtr_test_program(faults wraptrace::wraptrace-static programs/faults.c)
foreach(call mmap mprotect realloc pthread_create syscall unshare)
    target_link_options(faults PRIVATE LINKER:--wrap=${call})
endforeach()

foreach(version 1 2)
    add_library(plugin${version} MODULE programs/plugin.c)
    target_compile_definitions(plugin${version} PRIVATE VERSION=${version})
    target_link_libraries(plugin${version} PRIVATE wraptrace::wraptrace)
endforeach()

# What the tests of sampling look at. The kernel walks stacks by their frame pointers.
target_compile_options(workload PRIVATE -O0 -fno-omit-frame-pointer)
target_compile_options(stalls PRIVATE -O0 -fno-omit-frame-pointer)
target_link_options(workload PRIVATE LINKER:--build-id)
wtr_test_program(frameless_stalls wraptrace::wraptrace programs/stalls.c)
target_compile_options(frameless_stalls PRIVATE -O0 -fomit-frame-pointer)
add_executable(frameless programs/frameless.c)
target_compile_options(frameless PRIVATE -O2 -fomit-frame-pointer)
target_link_libraries(frameless PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
foreach(name apple melon)
    add_library(${name} MODULE programs/module.c)
    target_compile_definitions(${name} PRIVATE SPIN=spin_${name})
    target_compile_options(${name} PRIVATE -fno-optimize-sibling-calls)
    target_link_options(${name} PRIVATE LINKER:--build-id)
endforeach()

include(programs/functions/programs.cmake)

pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.c)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_executable(tests ${test_sources} ${support_sources})
target_compile_definitions(tests PRIVATE
    BUILD_DIRECTORY="${PROJECT_BINARY_DIR}" SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
target_link_libraries(tests PRIVATE wraptrace::wraptrace-static wraptrace::reader-static
    PkgConfig::criterion wtr_jemalloc m)

# support/sites.c, as the other compilers and C++ build it.
function(wtr_test_sites name compiler)
    find_program(WRAPTRACE_${compiler} ${compiler} REQUIRED)
    file(GLOB headers "${PROJECT_SOURCE_DIR}/include/wraptrace/*.h")
    add_custom_command(OUTPUT sites-${name}.o VERBATIM
        DEPENDS support/sites.c support/sites.h support/ledger.h ${headers}
        COMMAND "${WRAPTRACE_${compiler}}" ${ARGN} -Wall -Wextra -Werror -fPIC -fno-exceptions
            "-DSITES_NAME=\"${name}\"" "-I${PROJECT_SOURCE_DIR}/include" "-I${CMAKE_CURRENT_SOURCE_DIR}"
            -c "${CMAKE_CURRENT_SOURCE_DIR}/support/sites.c" -o sites-${name}.o)
    target_sources(tests PRIVATE sites-${name}.o)
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
    wtr_test_sites(gcc-Os gcc -Os -Wdeclaration-after-statement)
    wtr_test_sites(g++ g++ -O2 -x c++ -std=c++11)
    wtr_test_sites(clang clang -O2 -Wconditional-uninitialized)
    wtr_test_sites(clang++ clang++ -O3 -x c++ -std=c++20)
endif()

# Each suite is a ctest of its own name. The program is asked for them whenever ctest starts.
set(list_suites "${CMAKE_CURRENT_BINARY_DIR}/suites.cmake")
file(GENERATE OUTPUT "${list_suites}" CONTENT "
set(program \"${CMAKE_CROSSCOMPILING_EMULATOR}\" \"$<TARGET_FILE:tests>\")
include(\"${CMAKE_CURRENT_SOURCE_DIR}/support/suites.cmake\")\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${list_suites}")

# With the JDK that the agent was built for. Without one, its tests skip.
if(TARGET wraptrace-jvm)
    get_target_property(jdk wraptrace-jvm WTR_JDK)
    # The examples and benchmarks are here only for javac's warnings.
    file(GLOB_RECURSE java_sources CONFIGURE_DEPENDS *.java ../examples/*.java ../bench/*.java)
    add_custom_command(OUTPUT classes.stamp VERBATIM
        DEPENDS ${java_sources} wraptrace-jar "${PROJECT_BINARY_DIR}/share/java/wraptrace.jar"
        COMMAND "${jdk}bin/javac" -J-XX:TieredStopAtLevel=1 -g -Xlint:all -Werror -XDignore.symbol.file
            -cp "${PROJECT_BINARY_DIR}/share/java/wraptrace.jar"
            -d "${PROJECT_BINARY_DIR}/classes" ${java_sources}
        COMMAND "${CMAKE_COMMAND}" -E touch classes.stamp)
    add_custom_target(java_classes DEPENDS classes.stamp)
    add_library(spy MODULE runtime/jvm/spy.c)
    target_include_directories(spy SYSTEM PRIVATE "${jdk}include" "${jdk}include/linux")
    target_link_libraries(spy PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(tests java_classes spy wraptrace-jvm)
    set_source_files_properties(support/jvm.c PROPERTIES COMPILE_DEFINITIONS BUILD_JDK="${jdk}")
endif()

if(NOT WRAPTRACE_SANITIZE)
    wtr_test(exports "${CMAKE_CURRENT_SOURCE_DIR}/packaging/abi/exports.sh" "${PROJECT_BINARY_DIR}")
endif()

if(CMAKE_CROSSCOMPILING)
    add_subdirectory(packaging/aarch64)
elseif(NOT WRAPTRACE_SANITIZE)
    set(WRAPTRACE_OLD_KERNEL_HEADERS "" CACHE PATH "Where linux-libc-dev 5.10 is unpacked, for a test")
    set(packaging "${CMAKE_CURRENT_SOURCE_DIR}/packaging")
    wtr_test(install "${packaging}/install/consumers.sh" "${PROJECT_BINARY_DIR}")
    wtr_test(standards "${packaging}/languages/standards.sh" "${PROJECT_BINARY_DIR}")
    wtr_test(deb "${packaging}/install/deb.sh" "${PROJECT_BINARY_DIR}")
    wtr_test(fetching "${packaging}/install/fetching.sh" "${PROJECT_BINARY_DIR}")
    wtr_test(old-kernel "${packaging}/install/old_kernel.sh" "${PROJECT_BINARY_DIR}" "${WRAPTRACE_OLD_KERNEL_HEADERS}")
    wtr_test(released "${packaging}/released/compatibility.sh" "${PROJECT_BINARY_DIR}")
    wtr_test(manual "${packaging}/docs/manual.sh" "${PROJECT_BINARY_DIR}")
    wtr_test(recipes "${packaging}/docs/recipes.sh" "${PROJECT_BINARY_DIR}")
    wtr_test(layout "${packaging}/layout/check.py" "${PROJECT_BINARY_DIR}")
    wtr_test(layout-rules "${packaging}/layout/check_test.py")
    wtr_test(fences "${packaging}/aarch64/fences.py")
    wtr_test(report "${CMAKE_CURRENT_SOURCE_DIR}/support/report_test.py")

    # Only so that clang-tidy knows how to compile the programs that those scripts build.
    enable_language(CXX)
    file(GLOB_RECURSE consumer_sources CONFIGURE_DEPENDS packaging/*.c packaging/*.cpp)
    list(FILTER consumer_sources EXCLUDE REGEX "(/specimen|_test)\\.c$")
    add_library(consumers OBJECT EXCLUDE_FROM_ALL ${consumer_sources})
    target_compile_definitions(consumers PRIVATE LAUNCHERS="")
    target_link_libraries(consumers PRIVATE wraptrace::wraptrace)
    set_target_properties(consumers PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
endif()
