# Finds the GPU compilers and builds .hip files with them. They are called directly, because CMake's
# HIP language does not find every distro's hipcc, and one source is built for both vendors.

set(GSHMEM_HIP AUTO CACHE STRING "Build the HIP plugin and kernels: AUTO, ON or OFF")
set(GSHMEM_CUDA AUTO CACHE STRING "Build the CUDA plugin and kernels: AUTO, ON or OFF")
set(GSHMEM_HIP_ARCHITECTURES "gfx90a;gfx1030" CACHE STRING "The AMD GPUs to build for")
set(GSHMEM_CUDA_ARCHITECTURES "80;90" CACHE STRING
    "The NVIDIA GPUs to build for. Later ones compile the last one's PTX when they load it")
set(GSHMEM_CUDA_FLAGS "" CACHE STRING "More options for nvcc")

set(GSHMEM_GPU_VENDORS "")  # of hip and cuda
set(gshmem_gpu_flags -std=c++17 -O3)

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

# The distro's hipcc may be too old for gfx942. A recent clang can still compile its device code.
if(have_hip)
  find_program(GSHMEM_GFX942_COMPILER NAMES clang++-19 amdclang++ HINTS ${rocm}/bin)
  add_custom_target(gshmem-check-gfx942)
  set(gshmem_gfx942_command ${GSHMEM_GFX942_COMPILER} -x hip --offload-arch=gfx942
      --cuda-device-only -nogpulib --rocm-path=${rocm} -S -Wall -Wextra -Werror
      -Wno-unused-command-line-argument)
endif()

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
    if(vendor STREQUAL hip AND GSHMEM_GFX942_COMPILER)
      add_custom_command(OUTPUT ${object}.gfx942.s DEPENDS ${object}
        COMMAND ${gshmem_gfx942_command} ${flags} ${source} -o ${object}.gfx942.s
        COMMENT "Compiling ${stem} of ${target} for gfx942" COMMAND_EXPAND_LISTS VERBATIM)
      add_custom_target(${target}-${stem}-gfx942 DEPENDS ${object}.gfx942.s)
      add_dependencies(${target}-${stem}-gfx942 ${target})
      add_dependencies(gshmem-check-gfx942 ${target}-${stem}-gfx942)
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  if(NOT arg_NO_RUNTIME)
    target_link_libraries(${target} PRIVATE gshmem_${vendor}_runtime)
  endif()
endfunction()
