cmake_minimum_required(VERSION 3.22)

file(STRINGS include/c/gshmem.h version_lines REGEX "^#define GSHMEM_VERSION_")
list(TRANSFORM version_lines REPLACE ".* " "")
list(JOIN version_lines "." version)
project(gshmem VERSION ${version} DESCRIPTION "GPU SHMEM and IPC for HPC codes" LANGUAGES C CXX)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GshmemBuild)
include(GshmemGpu)
include(GshmemMpi)
include(GshmemFortran)

# Holds the GPU driver that stands in for a real one in tests.
set(GSHMEM_TEST_PLUGIN_DIR ${PROJECT_BINARY_DIR}/test-plugins)

add_subdirectory(src)
include(GshmemInstall)
add_subdirectory(src/compat)
add_subdirectory(src/openshmem)
add_subdirectory(src/rocshmem)
if(GSHMEM_HAS_FORTRAN)
  add_subdirectory(bindings/fortran)
endif()
add_subdirectory(man)
if(GSHMEM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

gshmem_print_parts()
