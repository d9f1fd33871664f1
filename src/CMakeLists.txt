add_library(gshmem_internal_headers INTERFACE)
target_include_directories(gshmem_internal_headers INTERFACE
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include/c ${PROJECT_SOURCE_DIR}/include/cpp)

if(GSHMEM_UNITY_BUILD)  # not for the tests, whose files share local names
  set(CMAKE_UNITY_BUILD ON)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-shadow>)  # it looks across files
endif()

add_subdirectory(support)
add_subdirectory(gpu)
add_subdirectory(bootstrap)
add_subdirectory(monitor)
add_subdirectory(progress)
add_subdirectory(memory)
add_subdirectory(transport)
add_subdirectory(collective)
add_subdirectory(halo)
add_subdirectory(core)
add_subdirectory(api)
add_subdirectory(tools/bench)
add_subdirectory(tools/info)
add_subdirectory(tools/run)
