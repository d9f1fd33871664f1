# rocSHMEM's API. Its kernels are built for each backend of tests/device.

set(test_driver GSHMEM_GPU_DRIVER=test GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR})
set(without_ipc ROCSHMEM_DISABLE_MIXED_IPC=1 GSHMEM_NETWORK=testwire
    GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR})
set(pinned ROCSHMEM_HEAP_SPACE=pinned)
set(hip_flags -mllvm -enable-module-inliner)
add_compile_options(-O0)  # thousands of small functions gain nothing from the optimizer
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
file(CONFIGURE OUTPUT empty.cpp CONTENT "")

# Without it, GPU compilers still build other_file.hip, and so the whole header.
option(GSHMEM_ROCSHMEM_GPU_TESTS "Build the tests of rocSHMEM's API for GPUs too" ON)
if(GSHMEM_GPU_VENDORS AND GSHMEM_ROCSHMEM_GPU_TESTS)
  add_library(test-rocshmem-suite OBJECT suite.cpp)
  target_link_libraries(test-rocshmem-suite PUBLIC test-harness gshmem-rocshmem)
endif()

foreach(backend threads ${GSHMEM_GPU_VENDORS})
  set(program test-rocshmem-${backend})
  set(other ${program}-other-file)
  add_library(${other} STATIC)
  target_link_libraries(${other} PUBLIC gshmem-rocshmem)
  add_kernels(${other} ${backend} other_file.hip)
  if(NOT backend STREQUAL threads)
    gshmem_add_test(rocshmem.last-initializer.${backend}
                    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/last_initializer.sh $<TARGET_FILE:${other}>)
    if(NOT GSHMEM_ROCSHMEM_GPU_TESTS)
      continue()
    endif()
  endif()

  add_library(${program}-object MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${program}-object PRIVATE ${other})
  target_link_options(${program}-object PRIVATE LINKER:-u,put_from_other_file)
  set_target_properties(${program}-object PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  gshmem_add_test_program(rocshmem-${backend}
                          USES ${other} test-device-support test-device-backend-${backend})
  add_kernels(${program} ${backend} kernels.hip GPU_FLAGS -DGSHMEM_COPY_DEPTH=1)
  add_dependencies(${program} ${program}-object)
  if(backend STREQUAL threads)
    target_sources(${program} PRIVATE suite.cpp types_test.cpp)
    target_include_directories(${other} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
    target_compile_definitions(${other} PUBLIC [[GSHMEM_ROCSHMEM_PLATFORM="rocshmem/threads.hpp"]])
    set(name rocshmem)
    set(common ENV ${test_driver})
  else()
    target_link_libraries(${program} PRIVATE test-rocshmem-suite)
    set(name gpu.rocshmem.${backend})
    set(common LABELS gpu ENV GSHMEM_GPU_DRIVER=${backend} GSHMEM_GPU=local-rank TEST_NEEDS_GPU=1)
  endif()
  set(run COMMAND ${program} $<TARGET_FILE:${program}-object>)
  gshmem_add_test(${name}.ipc PES 3 ${run} ${common})
  gshmem_add_test(${name}.pinned PES 2 ${run} ${common} ${pinned} TEST_LEAVE_OUT=every_type)
  gshmem_add_test(${name}.without-ipc PES 2 ${run} ${common} ${without_ipc} TEST_LEAVE_OUT=every_type)
endforeach()

gshmem_add_test_program(rocshmem-program SOURCES program.cpp USES gshmem-rocshmem)
gshmem_add_test(rocshmem.programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs.sh
  ENV RUN=$<TARGET_FILE:gshmem-run> PROGRAM=$<TARGET_FILE:test-rocshmem-program> ${test_driver})
# A real GPU runtime has shut down by the time that these programs finalize.
foreach(vendor ${GSHMEM_GPU_VENDORS})
  foreach(scene no-finalize late)
    gshmem_add_test(gpu.rocshmem.${vendor}.${scene} PES 2 COMMAND test-rocshmem-program ${scene}
                    LABELS gpu ENV GSHMEM_GPU_DRIVER=${vendor} GSHMEM_GPU=local-rank TEST_NEEDS_GPU=1)
  endforeach()
endforeach()

if(NOT GSHMEM_SANITIZE)
  gshmem_add_test(install.rocshmem COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh
    ENV TREE=${PROJECT_BINARY_DIR}/tests/install/scratch/moved LIBDIR=${CMAKE_INSTALL_LIBDIR}
        CMAKE=${CMAKE_COMMAND} ${test_driver})
  set_tests_properties(install.rocshmem PROPERTIES FIXTURES_REQUIRED installed)
endif()
