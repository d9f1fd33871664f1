# libgshmem-openshmem and its compiler wrappers. It uses libgshmem as any program would.
add_library(gshmem-openshmem SHARED active_sets.cpp aligned_blocks.cpp atomics.cpp collectives.cpp
  ending.cpp environment.cpp memory.cpp rma.cpp segments.cpp setup.cpp teams.cpp waits.cpp)
add_library(gshmem::openshmem ALIAS gshmem-openshmem)
target_link_libraries(gshmem-openshmem PUBLIC gshmem PRIVATE gshmem_compat)
target_include_directories(gshmem-openshmem PRIVATE ${PROJECT_SOURCE_DIR}/src PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/c/gshmem-openshmem>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/gshmem-openshmem>)
# Saves a jump in each call of libgshmem.
target_compile_options(gshmem-openshmem PRIVATE -fno-plt)

# nodelete: its exit handler must outlive a dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(gshmem-openshmem PRIVATE
  LINKER:--version-script=${exports},-z,nodelete,-Bsymbolic-functions)
set_target_properties(gshmem-openshmem PROPERTIES EXPORT_NAME openshmem INSTALL_RPATH $ORIGIN
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
install(TARGETS gshmem-openshmem EXPORT gshmem-openshmem-targets
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development)
install(EXPORT gshmem-openshmem-targets NAMESPACE gshmem::
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/gshmem COMPONENT development)

configure_file(${PROJECT_SOURCE_DIR}/pkgconfig/gshmem-openshmem.pc.in gshmem-openshmem.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gshmem-openshmem.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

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
