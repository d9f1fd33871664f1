add_library(test-halo-model STATIC model.cpp)
target_link_libraries(test-halo-model PUBLIC test-harness)
gshmem_add_test_program(halo SOURCES exchange_test.cpp USES test-halo-model)
gshmem_add_test_program(halo-errors SOURCES error_test.cpp USES test-harness)

gshmem_add_job_test(halo.1-pes halo ENV TEST_PERCENT=50)
gshmem_add_job_test(halo.2-pes halo PES 2 GPU_LABEL gpu)
gshmem_add_job_test(halo.4-pes halo PES 4 GPU_LABEL gpu ENV TEST_PERCENT=50)
gshmem_add_job_test(halo.errors halo-errors PES 3 GPU_LABEL gpu)
gshmem_add_route_tests(halo test-halo PES 3 ROUTES mixed one-sided mixed-nic openmpi
                       ENV TEST_PERCENT=15 GPU_LABEL gpu)
gshmem_add_route_tests(halo.errors test-halo-errors PES 3 ROUTES mixed)
