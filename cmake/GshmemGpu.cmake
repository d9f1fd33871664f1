# Finds the GPU compilers and builds .hip files with them. They are called directly, because CMake's
# HIP language does not find every distro's hipcc, and one source is built for both vendors.

set(GSHMEM_HIP AUTO CACHE STRING "Build the HIP plugin and kernels: AUTO, ON or OFF")
set(GSHMEM_CUDA AUTO CACHE STRING "Build the CUDA plugin and kernels: AUTO, ON or OFF")
set(GSHMEM_HIP_ARCHITECTURES "" CACHE STRING
    "The AMD GPUs to build for. If empty: those of this machine, or else the usual ones")
set(GSHMEM_CUDA_ARCHITECTURES "80;90" CACHE STRING
    "The NVIDIA GPUs to build for. Later ones compile the last one's PTX when they load it")
set(GSHMEM_CUDA_FLAGS "" CACHE STRING "More options for nvcc")

set(GSHMEM_GPU_VENDORS "")  # of hip and cuda
set(gshmem_gpu_flags -std=c++17 -O3)
set(gshmem_usual_hip_architectures gfx90a gfx942 gfx950 gfx1100 gfx1201)

# gshmem_keep_known_architectures(LIST): removes those that hipcc cannot build for.
function(gshmem_keep_known_architectures list)
  set(known "")
  foreach(architecture IN LISTS ${list})
    execute_process(COMMAND ${GSHMEM_HIPCC} --offload-arch=${architecture} --cuda-device-only
                            -fsyntax-only -x hip /dev/null
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      list(APPEND known ${architecture})
    endif()
  endforeach()
  set(${list} ${known} PARENT_SCOPE)
endfunction()

function(gshmem_choose_hip_architectures)
  find_program(GSHMEM_AGENT_ENUMERATOR rocm_agent_enumerator HINTS ${rocm}/bin)
  execute_process(COMMAND ${GSHMEM_AGENT_ENUMERATOR} OUTPUT_VARIABLE agents ERROR_QUIET)
  string(REGEX MATCHALL "gfx[1-9][0-9a-f][0-9a-f]+" chosen "${agents}")  # gfx000 is the CPU
  list(REMOVE_DUPLICATES chosen)
  gshmem_keep_known_architectures(chosen)
  if(NOT chosen)
    set(chosen ${gshmem_usual_hip_architectures})
    gshmem_keep_known_architectures(chosen)
  endif()
  if(NOT chosen)
    message(FATAL_ERROR "${GSHMEM_HIPCC} builds for none of ${gshmem_usual_hip_architectures}: "
                        "set GSHMEM_HIP_ARCHITECTURES, or GSHMEM_HIP=OFF")
  endif()
  message(STATUS "gshmem: building for the AMD GPUs ${chosen}")
  set_property(CACHE GSHMEM_HIP_ARCHITECTURES PROPERTY VALUE "${chosen}")
endfunction()

if(GSHMEM_HIP)
  find_program(GSHMEM_HIPCC hipcc HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)
  if(GSHMEM_HIPCC)
    file(REAL_PATH ${GSHMEM_HIPCC} rocm)
    cmake_path(SET rocm NORMALIZE ${rocm}/../..)
    find_path(GSHMEM_HIP_INCLUDE_DIR hip/hip_version.h HINTS ${rocm}/include)
    find_library(GSHMEM_HIP_LIBRARY amdhip64 HINTS ${rocm}/lib)
  endif()
  if(GSHMEM_HIPCC AND GSHMEM_HIP_INCLUDE_DIR AND GSHMEM_HIP_LIBRARY)
    set(have_hip ON)
    file(STRINGS ${GSHMEM_HIP_INCLUDE_DIR}/hip/hip_version.h major REGEX "define HIP_VERSION_MAJOR")
    string(REGEX MATCH "[0-9]+$" GSHMEM_HIP_MAJOR "${major}")
    if(NOT GSHMEM_HIP_ARCHITECTURES)
      gshmem_choose_hip_architectures()
    endif()
    list(TRANSFORM GSHMEM_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
    set(gshmem_hip_command ${GSHMEM_HIPCC} ${targets} -x hip -fPIC -fvisibility=hidden -Wall
        -Wextra -Wno-unused-command-line-argument $<$<BOOL:${GSHMEM_WERROR}>:-Werror>)
    add_library(gshmem_hip_runtime INTERFACE)
    target_link_libraries(gshmem_hip_runtime INTERFACE ${GSHMEM_HIP_LIBRARY})
  endif()
endif()

if(GSHMEM_CUDA)
  find_package(CUDAToolkit 11.8 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cudart_static)
    set(have_cuda ON)
    list(TRANSFORM GSHMEM_CUDA_ARCHITECTURES REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0"
         OUTPUT_VARIABLE targets)
    list(GET GSHMEM_CUDA_ARCHITECTURES -1 last)
    separate_arguments(more_flags UNIX_COMMAND "${GSHMEM_CUDA_FLAGS}")
    set(gshmem_cuda_command ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} ${targets}
        -gencode=arch=compute_${last},code=compute_${last} -x cu
        -Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra
        $<$<BOOL:${GSHMEM_WERROR}>:-Werror=all-warnings> ${more_flags})
    add_library(gshmem_cuda_runtime INTERFACE)
    target_link_libraries(gshmem_cuda_runtime INTERFACE CUDA::cudart_static)
  endif()
endif()

foreach(vendor hip cuda)
  string(TOUPPER ${vendor} name)
  if(have_${vendor})
    list(APPEND GSHMEM_GPU_VENDORS ${vendor})
  elseif(GSHMEM_${name} AND NOT GSHMEM_${name} STREQUAL AUTO)
    message(FATAL_ERROR "GSHMEM_${name} is on, but its compiler or its runtime was not found")
  endif()
endforeach()
gshmem_part("HIP plugin and kernels" have_hip "hipcc and the HIP runtime (GSHMEM_HIP)")
gshmem_part("CUDA plugin and kernels" have_cuda "nvcc 11.8 or later (GSHMEM_CUDA)")

# gshmem_gpu_sources(TARGET VENDOR SOURCES file... [FLAGS flag...] [NO_RUNTIME])
# Compiles the files for one of GSHMEM_GPU_VENDORS, with the target's include folders and
# definitions, and links them and the vendor's runtime into the target.
function(gshmem_gpu_sources target vendor)
  cmake_parse_arguments(PARSE_ARGV 2 arg NO_RUNTIME "" "SOURCES;FLAGS")
  set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(flags ${gshmem_gpu_flags} ${arg_FLAGS}
      "$<$<BOOL:${folders}>:-I$<JOIN:${folders},$<SEMICOLON>-I>>"
      "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},$<SEMICOLON>-D>>")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.${stem}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
      COMMAND ${gshmem_${vendor}_command} ${flags} -MD -MF ${object}.d -c ${source} -o ${object}
      COMMENT "Building ${vendor} object ${target}.${stem}.o" COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${object})
  endforeach()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  if(NOT arg_NO_RUNTIME)
    target_link_libraries(${target} PRIVATE gshmem_${vendor}_runtime)
  endif()
endfunction()
