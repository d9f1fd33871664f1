if(PkgConfig_FOUND)
  pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
endif()
gshmem_part("tests" CMOCKA_FOUND "CMocka and pkg-config")
if(NOT CMOCKA_FOUND)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
option(GSHMEM_LONG_TESTS "Build the tests of verbs and gda, and the stress tests" ON)
if(GSHMEM_QUICK_BUILD)
  add_compile_options(-O1)
endif()

# Whether a test gets the label long. A plain scripts/test leaves those out, to stay under 7 minutes
# on 2 cores from a cold start. Most repeat a quick test on another route or with more PEs.
function(gshmem_is_long_test result name)
  set(quick_routes "^route[.](mixed[.]|load-store[.]|start$)|[.]invariants$|[.]example[.]")
  set(long
    "[.](8|16)(-pes|$)" "[.]radix-" "[.]deep" mpich
    "^device[.](collectives[.][25]|without-peer-access)"
    "^install[.](headers|subproject|plugin_source)" "^fortran[.]installed[.](flang|stencil)"
    abi.changes bootstrap.no_interface faults.openmpi manual.omissions)
  list(JOIN long "|" long)
  set(${result} FALSE PARENT_SCOPE)
  if(name MATCHES "${long}" OR (name MATCHES "^route[.]" AND NOT name MATCHES "${quick_routes}"))
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# gshmem_add_test_program(NAME SOURCES file... [USES target...]): the program test-NAME.
function(gshmem_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(test-${name} ${arg_SOURCES})
  target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(test-${name} PRIVATE PkgConfig::CMOCKA ${arg_USES})
endfunction()

# gshmem_add_test(NAME COMMAND word... [PES n] [ENV name=value...] [LABELS label...])
# With PES the command runs as a job under gshmem-run. Exit status 77 reports a skip. A layer
# that handles a refusal itself must not leave the warning of an ignored one.
function(gshmem_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PES" "COMMAND;ENV;LABELS")
  list(POP_FRONT arg_COMMAND program)
  if(TARGET ${program})
    set(program ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>)
  endif()
  set(launcher "")
  if(arg_PES)
    set(launcher ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:gshmem-run> -n ${arg_PES})
  endif()
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/harness/run_test.sh
                                ${launcher} ${program} ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES
    FAIL_REGULAR_EXPRESSION "the program did not ask why"
    TIMEOUT 180 SKIP_RETURN_CODE 77 ENVIRONMENT "${arg_ENV}")
  gshmem_is_long_test(is_long ${name})
  # LABELS name hardware. Under MPS, one test's fault would be that of all that run beside it.
  if(arg_LABELS)
    set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" RESOURCE_LOCK hardware)
  elseif(is_long)
    set_tests_properties(${name} PROPERTIES LABELS long)
  endif()
endfunction()

include(routes/routes.cmake)

add_subdirectory(driver)
add_subdirectory(wire)
add_subdirectory(harness)
add_subdirectory(host)
add_subdirectory(collective)
add_subdirectory(window)
add_subdirectory(ipc)
add_subdirectory(guest)
add_subdirectory(cpp)
add_subdirectory(device)
add_subdirectory(programs)
add_subdirectory(settings)
add_subdirectory(observe)
add_subdirectory(units)
add_subdirectory(pages)
add_subdirectory(bootstrap)
add_subdirectory(launcher)
add_subdirectory(fortran)
add_subdirectory(routes)
add_subdirectory(faults)
add_subdirectory(info)
add_subdirectory(install)
add_subdirectory(openshmem)
add_subdirectory(rocshmem)
add_subdirectory(manual)
add_subdirectory(abi)
add_subdirectory(fuzz)
if(GSHMEM_LONG_TESTS)
  add_subdirectory(verbs)
  add_subdirectory(gda)
  add_subdirectory(stress)
endif()

gshmem_precompile_headers(test-headers)
