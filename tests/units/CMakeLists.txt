gshmem_add_test_program(units SOURCES main.cpp affinity.cpp allocator.cpp headroom.cpp topology.cpp
                        USES gshmem_collective)
gshmem_add_test(units COMMAND test-units)
