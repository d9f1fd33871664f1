# Options, timing and the table, for every benchmark program. Its headers are C++17.
add_library(gshmem_bench_suite STATIC options.cpp suite.cpp)
target_include_directories(gshmem_bench_suite PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gshmem_bench_suite PUBLIC gshmem_support)

if(TARGET gshmem)
  add_executable(gshmem-bench main.cpp)
  target_compile_definitions(gshmem-bench PRIVATE GSHMEM_BIN_TO_LIB="${GSHMEM_BIN_TO_LIB}")
  target_link_libraries(gshmem-bench PRIVATE gshmem gshmem_bench_suite)
  gshmem_install_tool(gshmem-bench)
  add_subdirectory(device)
endif()
