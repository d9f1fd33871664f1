add_library(gshmem SHARED collective.cpp gpu.cpp job.cpp one_sided.cpp status.cpp team.cpp wait.cpp
  ipc.cpp irregular.cpp request.cpp window.cpp halo.cpp)
add_library(gshmem::gshmem ALIAS gshmem)
target_link_libraries(gshmem PRIVATE gshmem_core)
target_include_directories(gshmem INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/c> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/cpp>)
target_compile_definitions(gshmem PRIVATE GSHMEM_VERSION_TEXT="${PROJECT_VERSION}")

# nodelete: a job's thread, and launcher connections that close at exit, must outlive a dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/gshmem.map)
target_link_options(gshmem PRIVATE
  LINKER:--version-script=${exports},--no-undefined-version,-z,nodelete,-Bsymbolic-functions)
set_target_properties(gshmem PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
