gshmem_add_test_program(units
  SOURCES main.cpp affinity.cpp allocator.cpp headroom.cpp schedules.cpp simulator.cpp topology.cpp
  USES gshmem_collective)
target_compile_definitions(test-units PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
gshmem_add_test(units COMMAND test-units)
