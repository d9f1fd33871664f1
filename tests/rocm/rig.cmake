# Builds the mock, and the plugin for each ROCm. Sets `rocm_versions` to those that can run.

set(rocm_versions "")
set(plugin_folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)
set(on_mock ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/on-mock)

pkg_check_modules(LIBDRM QUIET libdrm_amdgpu)
find_path(GSHMEM_HSA_INCLUDE_DIR hsa/amd_hsa_signal.h
          HINTS ${GSHMEM_TEST_ROCM}/7/usr/include ${GSHMEM_TEST_ROCM}/6/usr/include)
if(NOT LIBDRM_FOUND OR NOT GSHMEM_HSA_INCLUDE_DIR)
  return()
endif()

add_executable(write-topology mock/write_topology.cpp)
set(topology ${CMAKE_CURRENT_BINARY_DIR}/topology)
add_custom_command(OUTPUT ${topology}.stamp DEPENDS write-topology
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${topology}
  COMMAND write-topology ${topology}
  COMMAND ${CMAKE_COMMAND} -E touch ${topology}.stamp)

add_library(mock-kernels OBJECT mock/library_kernels.cpp)
target_link_libraries(mock-kernels PRIVATE gshmem_internal_headers)
target_compile_options(mock-kernels PRIVATE -fsanitize=thread)

set(sources allocations aql buffer code_object device_files events hip host_waits
    kernel_memory kernels kfd libc libdrm machine page_table queue runtime_kernels sdma)
list(TRANSFORM sources REPLACE ".+" mock/\\0.cpp)
add_library(mock-amdgpu MODULE ${sources} ${topology}.stamp)
# The kernel driver's header includes drm/drm.h, which Debian has as libdrm/drm.h.
file(CREATE_LINK ${LIBDRM_INCLUDEDIR}/libdrm ${CMAKE_CURRENT_BINARY_DIR}/drm SYMBOLIC)
target_include_directories(mock-amdgpu SYSTEM PRIVATE
  ${LIBDRM_INCLUDE_DIRS} ${GSHMEM_HSA_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(mock-amdgpu PRIVATE GSHMEM_TOPOLOGY_FOLDER="${topology}")
target_link_libraries(mock-amdgpu PRIVATE mock-kernels gshmem_internal_headers)
# Each access of a kernel passes through this file.
set_source_files_properties(mock/kernel_memory.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ftls-model=initial-exec" SKIP_PRECOMPILE_HEADERS ON)
target_link_options(mock-amdgpu PRIVATE LINKER:--wrap=sched_yield LINKER:--no-undefined)
set_target_properties(mock-amdgpu PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
configure_file(on_mock.sh.in ${on_mock} @ONLY)

file(MAKE_DIRECTORY ${plugin_folder})
file(CREATE_LINK ${GSHMEM_TEST_PLUGIN_DIR}/gshmem-testwire.so ${plugin_folder}/gshmem-testwire.so
     SYMBOLIC)
add_custom_target(rocm-rig ALL DEPENDS mock-amdgpu gshmem-run gshmem-testwire)

# Makes gshmem_gpu_sources() compile for one ROCm, in the caller's scope. No machine code runs, so
# it is hardly optimized.
macro(use_rocm major architectures)
  set(GSHMEM_GPU_VENDORS hip)
  set(GSHMEM_HIP_ARCHITECTURES ${architectures})
  list(TRANSFORM GSHMEM_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
  set(gshmem_hip_command ${GSHMEM_TEST_ROCM}/${major}/usr/bin/hipcc ${targets} -x hip -fPIC
      -fvisibility=hidden -Wall -Wextra $<$<BOOL:${GSHMEM_WERROR}>:-Werror>)
  list(APPEND gshmem_gpu_flags -O0 -Xarch_device -O1)
endmacro()

function(add_rocm_plugin major architectures)
  use_rocm(${major} "${architectures}")
  set(GSHMEM_HIP_MAJOR ${major}-mock) # the machine's own plugin may have the same version
  add_subdirectory(${PROJECT_SOURCE_DIR}/src/gpu/plugin plugin-${major} EXCLUDE_FROM_ALL)
  set_target_properties(gshmem-hip${major}-mock PROPERTIES OUTPUT_NAME gshmem-hip${major}
                        LIBRARY_OUTPUT_DIRECTORY ${plugin_folder})
  add_dependencies(rocm-rig gshmem-hip${major}-mock)
endfunction()

set(GSHMEM_TEST_ROCM6_ARCHITECTURES "gfx90a;gfx1201" CACHE STRING "The rig's GPUs under ROCm 6")
set(GSHMEM_TEST_ROCM7_ARCHITECTURES "gfx9-4-generic;gfx1100" CACHE STRING
    "The rig's GPUs under ROCm 7")
foreach(major 6 7)
  if(EXISTS ${GSHMEM_TEST_ROCM}/${major}/usr/bin/hipcc)
    add_rocm_plugin(${major} "${GSHMEM_TEST_ROCM${major}_ARCHITECTURES}")
    list(APPEND rocm_versions ${major})
  endif()
endforeach()

# add_rocm_program(NAME MAJOR ARCHITECTURE SOURCE): test-NAME-rocmMAJOR, which calls HIP itself.
function(add_rocm_program name major architecture source)
  if(NOT major IN_LIST rocm_versions)
    return()
  endif()
  use_rocm(${major} ${architecture})
  set(program test-${name}-rocm${major})
  gshmem_add_test_program(${name}-rocm${major} USES test-harness gshmem_internal_headers
    ${GSHMEM_TEST_ROCM}/${major}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libamdhip64.so)
  gshmem_gpu_sources(${program} hip SOURCES ${source} NO_RUNTIME
                     FLAGS -std=c++20 -Wno-missing-designated-field-initializers)
  target_link_options(${program} PRIVATE LINKER:--allow-shlib-undefined) # of the newer C library
endfunction()

# on_rig(MAJOR MODEL GPUS): the machine of the calls of rig_test() that follow.
macro(on_rig major model gpus)
  set(rig ${major} ${model} ${gpus})
endmacro()

# rig_test(NAME PROGRAM [PES n] [ROUTE route] [ARGS word...] [ENV name=value...])
# Adds rocmMAJOR.MODEL.NAME, which runs test-PROGRAM with a GPU for each PE as far as they go. It
# reports a skip if that ROCm is missing. PES is left out for a program that forks its own.
function(rig_test name program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "PES;ROUTE" "ARGS;ENV")
  list(GET rig 0 major)
  list(GET rig 1 model)
  set(name rocm${major}.${model}.${name})
  set(job ${on_mock} ${rig} $<TARGET_FILE:test-${program}> ${arg_ARGS})
  if(NOT major IN_LIST rocm_versions)
    set(job sh -c "echo skip: needs ROCm ${major} of scripts/install-rocm && exit 77")
  elseif(arg_ROUTE)
    gshmem_route_launcher(launcher ${arg_ROUTE})
    list(PREPEND job ${GSHMEM_ON_ROUTE} ${arg_ROUTE} ${launcher} ${arg_PES})
  elseif(arg_PES)
    list(PREPEND job $<TARGET_FILE:gshmem-run> -n ${arg_PES} --bind none)
  endif()
  if(major EQUAL 7)
    list(APPEND arg_ENV MOCK_HIP_IGNORES_PRIORITIES=1)
  endif()
  gshmem_add_test(${name} COMMAND ${job}
    ENV TEST_NEEDS_GPU=1 TEST_FEW_ROUNDS=1 TEST_PERCENT=5 GSHMEM_GPU=local-rank ${arg_ENV})
  set_tests_properties(${name} PROPERTIES LABELS rocm)
  # The HSA runtime only warns when it is handed memory that it does not know.
  set_property(TEST ${name} APPEND PROPERTY FAIL_REGULAR_EXPRESSION "Can't find address")
endfunction()
