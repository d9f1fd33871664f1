gshmem_add_test_program(openshmem SOURCES types_test.c routines_test.c
                        USES test-harness gshmem-openshmem)
gshmem_add_test_program(openshmem-program SOURCES program.c USES gshmem-openshmem Threads::Threads)
gshmem_add_test_program(openshmem-other SOURCES program.c USES gshmem-openshmem Threads::Threads)
target_compile_definitions(test-openshmem-other PRIVATE OTHER_LAYOUT)
target_link_options(test-openshmem-other PRIVATE LINKER:--build-id=none)
set_target_properties(test-openshmem test-openshmem-program test-openshmem-other
                      PROPERTIES C_STANDARD 11)
# It is a thousand calls, which gain nothing from the optimizer.
set_source_files_properties(types_test.c PROPERTIES COMPILE_OPTIONS -O0)

foreach(pes 1 2 5)
  gshmem_add_test(openshmem.routines.${pes} COMMAND test-openshmem PES ${pes})
endforeach()
gshmem_add_route_tests(openshmem test-openshmem PES 4 ROUTES one-sided mixed mixed-nic openmpi)
gshmem_add_job_test(openshmem.nic-atomics openshmem PES 2
  ENV TEST_FILTER=only_if_gshmems_do GSHMEM_ATOMICS=nic GSHMEM_NETWORK=testwire
      GSHMEM_TEST_WIRE=one-sided GSHMEM_GPU=local-rank GSHMEM_TEST_GPUS=2 GSHMEM_TEST_PEER_ACCESS=none)

set(programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs.sh
  ENV RUN=$<TARGET_FILE:gshmem-run> PROGRAM=$<TARGET_FILE:test-openshmem-program>
      OTHER=$<TARGET_FILE:test-openshmem-other>)
gshmem_add_test(openshmem.programs ${programs})
gshmem_add_test(route.two-sided.openshmem.exit ${programs} TEST_FILTER=exit
  GSHMEM_NETWORK=testwire GSHMEM_TEST_WIRE=two-sided GSHMEM_DISABLE_IPC=1
  GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR})

add_library(test-openshmem-early SHARED early.c)
target_link_libraries(test-openshmem-early PRIVATE gshmem-openshmem)
gshmem_add_test_program(openshmem-starts-early SOURCES program.c
                        USES test-openshmem-early gshmem-openshmem Threads::Threads)
target_link_options(test-openshmem-starts-early PRIVATE LINKER:--no-as-needed)

foreach(family openmpi mpich)
  if(TARGET test-bootstrap-${family})
    gshmem_add_test_program(openshmem-${family} SOURCES with_mpi.c
                            USES gshmem-openshmem gshmem_${family})
    gshmem_add_route_tests(openshmem.with-mpi test-openshmem-${family} PES 2 ROUTES ${family}-local)
    gshmem_add_route_tests(openshmem.early test-openshmem-starts-early PES 2 ROUTES ${family}-local)
    gshmem_add_route_tests(openshmem.late test-openshmem-program PES 2 ARGS late
                           ROUTES ${family}-local)
  endif()
endforeach()

if(NOT GSHMEM_SANITIZE)
  gshmem_add_test(install.openshmem COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh
    ENV TREE=${PROJECT_BINARY_DIR}/tests/install/scratch/moved LIBDIR=${CMAKE_INSTALL_LIBDIR}
        CMAKE=${CMAKE_COMMAND} CC=${CMAKE_C_COMPILER})
  set_tests_properties(install.openshmem PROPERTIES FIXTURES_REQUIRED installed)
endif()
