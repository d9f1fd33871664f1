# libgshmem-rocshmem: what <rocshmem/rocshmem.hpp> keeps once for a process. It uses libgshmem as any
# program would, and links neither a GPU runtime nor MPI.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)  # the headers take longer than the files
endif()
add_library(gshmem-rocshmem SHARED ending.cpp environment.cpp memory.cpp setup.cpp
  source_files.cpp teams.cpp)
add_library(gshmem::rocshmem ALIAS gshmem-rocshmem)
target_link_libraries(gshmem-rocshmem PUBLIC gshmem PRIVATE gshmem_compat)
# The headers are installed apart, so that rocSHMEM itself can have the same prefix.
set(folder ${CMAKE_INSTALL_INCLUDEDIR}/gshmem-rocshmem)
target_include_directories(gshmem-rocshmem PRIVATE ${PROJECT_SOURCE_DIR}/src
  INTERFACE $<INSTALL_INTERFACE:${folder}>)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/cpp/rocshmem DESTINATION ${folder}
  COMPONENT development)

# nodelete: the job and the exit handlers must outlive the shared object that brought it in.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(gshmem-rocshmem PRIVATE
  LINKER:--version-script=${exports},-z,nodelete,-Bsymbolic-functions)
set_target_properties(gshmem-rocshmem PROPERTIES EXPORT_NAME rocshmem INSTALL_RPATH $ORIGIN
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
install(TARGETS gshmem-rocshmem EXPORT gshmem-rocshmem-targets
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development)
install(EXPORT gshmem-rocshmem-targets NAMESPACE gshmem::
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/gshmem COMPONENT development)

configure_file(${PROJECT_SOURCE_DIR}/pkgconfig/gshmem-rocshmem.pc.in gshmem-rocshmem.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gshmem-rocshmem.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
