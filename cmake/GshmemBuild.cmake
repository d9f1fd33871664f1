# Options, compiler flags and the helpers that every folder uses.
include(GNUInstallDirs)

option(GSHMEM_BUILD_TESTS "Build the tests, the examples and the benchmarks of other libraries"
       ${PROJECT_IS_TOP_LEVEL})
option(GSHMEM_WERROR "Treat compiler warnings as errors" OFF)
option(GSHMEM_UNITY_BUILD "Compile the files of each layer together, in half the time" OFF)
option(GSHMEM_QUICK_BUILD "Precompile the standard headers, and optimize the tests less" OFF)
set(GSHMEM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize= (address,undefined or thread)")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Whether the build can run the programs that write the Fortran module and parts of the manual.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(GSHMEM_RUNS_HERE TRUE)
endif()

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

set(warnings -Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${GSHMEM_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>")
if(GSHMEM_QUICK_BUILD) # programs then share a precompiled header with libraries
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fPIC>
                      $<$<COMPILE_LANGUAGE:CXX>:-Wno-error=invalid-pch>)
endif()
if(GSHMEM_SANITIZE)
  # The vptr check needs a descriptor, and so misfires in the tests that use them all up.
  set(sanitize -fsanitize=${GSHMEM_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all
      -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize}>")
  add_link_options(${sanitize})
endif()

# The build tree has the shape of the install tree, so that plugins are found the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(RELATIVE_PATH GSHMEM_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
cmake_path(SET CMAKE_LIBRARY_OUTPUT_DIRECTORY NORMALIZE
           ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${GSHMEM_BIN_TO_LIB})

# gshmem_add_layer(NAME SOURCES file... [USES target...]): a folder of src/, as gshmem_NAME.
function(gshmem_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(gshmem_${name} STATIC ${arg_SOURCES})
  target_link_libraries(gshmem_${name} PUBLIC gshmem_internal_headers ${arg_USES})
endfunction()

# gshmem_add_plugin(NAME file...): lib/gshmem/gshmem-NAME.so, as the target gshmem-NAME.
function(gshmem_add_plugin name)
  add_library(gshmem-${name} MODULE ${ARGN})
  target_link_libraries(gshmem-${name} PRIVATE gshmem_internal_headers)
  set(exports ${PROJECT_SOURCE_DIR}/src/support/plugin.map)
  target_link_options(gshmem-${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(gshmem-${name} PROPERTIES PREFIX "" LINKER_LANGUAGE CXX
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gshmem)
  install(TARGETS gshmem-${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gshmem
          COMPONENT plugin-${name})
endfunction()

# gshmem_install_tool(TARGET): installs a program that finds the library wherever the tree is moved.
function(gshmem_install_tool target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${GSHMEM_BIN_TO_LIB}")
  install(TARGETS ${target} RUNTIME COMPONENT tools)
endfunction()

# gshmem_part(NAME FOUND NEEDS): records an optional part for the summary. FOUND names a variable.
function(gshmem_part name found needs)
  if(${found})
    set_property(GLOBAL APPEND PROPERTY gshmem_built "${name}")
  else()
    set_property(GLOBAL APPEND PROPERTY gshmem_left_out "${name}: needs ${needs}")
  endif()
endfunction()

function(gshmem_print_parts)
  foreach(kind built left_out)
    get_property(parts GLOBAL PROPERTY gshmem_${kind})
    string(REPLACE "_" " " label ${kind})
    foreach(part IN LISTS parts)
      message(STATUS "gshmem ${label}: ${part}")
    endforeach()
  endforeach()
endfunction()
