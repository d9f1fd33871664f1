# libgshmem-openshmem and its compiler wrappers. It uses libgshmem as any program would.
gshmem_add_compat_layer(openshmem active_sets.cpp atomics.cpp collectives.cpp memory.cpp rma.cpp
  setup.cpp teams.cpp waits.cpp)
target_include_directories(gshmem-openshmem PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/c/gshmem-openshmem>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/gshmem-openshmem>)
# Saves a jump in each call of libgshmem.
target_compile_options(gshmem-openshmem PRIVATE -fno-plt)

# write_wrappers(FOLDER BIN INCLUDE RPATH): gshmem-cc and gshmem-c++, to be run from BIN.
function(write_wrappers folder bin include with_rpath)
  file(RELATIVE_PATH bin_to_include ${bin} ${include})
  if(with_rpath)
    set(rpath [[-Xlinker -rpath="$lib"]])
  endif()
  foreach(compiler cc c++)
    configure_file(compiler.sh.in ${folder}/gshmem-${compiler} @ONLY)
  endforeach()
endfunction()
write_wrappers(${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
               ${PROJECT_SOURCE_DIR}/include/c ON)
write_wrappers(${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_INSTALL_FULL_BINDIR}
               ${CMAKE_INSTALL_FULL_INCLUDEDIR} ${GSHMEM_PKGCONFIG_RPATH})
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/gshmem-cc ${CMAKE_CURRENT_BINARY_DIR}/gshmem-c++
  TYPE BIN COMPONENT development)
