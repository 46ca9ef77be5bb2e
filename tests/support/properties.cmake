# The properties of every ctest. Both CMake and ctest include this, the latter through suites.cmake.
function(wtr_set_test_properties name)
    # Without abort_on_error, Criterion lets a leak pass.
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
        ENVIRONMENT "ASAN_OPTIONS=abort_on_error=1;TSAN_OPTIONS=halt_on_error=1;PYTHONDONTWRITEBYTECODE=1"
        ENVIRONMENT_MODIFICATION "WRAPTRACE=unset:")
    # The long tests start first, so that no core is idle at the end.
    if(name MATCHES "^(host|fetching|released|install|manual|completion|fences|gen|stepping|report_page)$")
        set_tests_properties(${name} PROPERTIES COST 1000)
    endif()
endfunction()
