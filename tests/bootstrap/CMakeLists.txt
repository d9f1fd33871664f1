set(scripts ${CMAKE_CURRENT_SOURCE_DIR})

add_library(test-bootstrap-threads STATIC threads.cpp)
target_include_directories(test-bootstrap-threads PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test-bootstrap-threads PUBLIC gshmem_bootstrap PkgConfig::CMOCKA)
foreach(name handshake network node_link options strangers)
  gshmem_add_test_program(bootstrap-${name} SOURCES ${name}_test.cpp USES test-bootstrap-threads)
endforeach()
foreach(name handshake node_link options strangers)
  gshmem_add_test(bootstrap.${name} COMMAND test-bootstrap-${name})
endforeach()
gshmem_add_test(bootstrap.network
  COMMAND ${scripts}/without_network.sh $<TARGET_FILE:test-bootstrap-network>)

gshmem_add_test_program(bootstrap-pe SOURCES pe.c USES gshmem)
set(pe $<TARGET_FILE:test-bootstrap-pe>)
set(jobs ${scripts}/run.sh $<TARGET_FILE:gshmem-run> ${pe})
gshmem_add_test(bootstrap.run COMMAND ${jobs})
gshmem_add_test(bootstrap.no_interface COMMAND ${scripts}/without_network.sh ${jobs}
                ENV TEST_MANY_PES=8)

gshmem_add_test_program(counting-launcher SOURCES counting_launcher.cpp USES gshmem_bootstrap)
gshmem_add_test(bootstrap.scale COMMAND ${scripts}/scale.sh $<TARGET_FILE:test-counting-launcher> ${pe}
                ENV GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR})

add_library(test-cray-pmi SHARED cray_pmi.cpp)
set_target_properties(test-cray-pmi PROPERTIES OUTPUT_NAME pmi2 SOVERSION 0
  CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cray)
gshmem_add_test(bootstrap.variables
  COMMAND ${scripts}/variables.sh ${pe} $<TARGET_FILE_DIR:test-cray-pmi>
  ENV GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR})
gshmem_add_test(bootstrap.containers
  COMMAND ${scripts}/containers.sh $<TARGET_FILE:gshmem-run> ${pe} $<TARGET_FILE:gshmem-info>
          $<TARGET_FILE:test-window>
  ENV GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR})

foreach(family openmpi mpich)
  string(TOUPPER GSHMEM_${family} prefix)
  set(programs "")
  # MPI's own threads and memory hooks upset the thread sanitizer.
  if(TARGET gshmem_${family} AND (family STREQUAL mpich OR TARGET gshmem-pmix)
     AND NOT GSHMEM_SANITIZE MATCHES thread)
    string(REGEX REPLACE "mpicc([^/]*)$" "mpiexec\\1" mpiexec ${${prefix}_MPICC})
    gshmem_add_test_program(bootstrap-${family} SOURCES mpi_pe.c USES gshmem gshmem_${family})
    set(programs ${mpiexec} ${pe} $<TARGET_FILE:test-bootstrap-${family}>)
  endif()
  gshmem_add_test(bootstrap.${family} COMMAND ${scripts}/mpi.sh ${family} ${programs})
endforeach()
