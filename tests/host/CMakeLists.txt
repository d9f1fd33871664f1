foreach(topic atomic bad_input failure gpu irregular job memory rma shortage wait)
  gshmem_add_test_program(host-${topic} SOURCES ${topic}_test.cpp USES test-harness)
endforeach()
target_include_directories(test-host-gpu PRIVATE ${PROJECT_SOURCE_DIR}/include/cpp)

foreach(topic atomic irregular job memory rma wait)
  gshmem_add_job_test(host.${topic} host-${topic} PES 3 GPU_LABEL gpu)
endforeach()
gshmem_add_job_test(host.bad_input host-bad_input PES 2 GPU_LABEL gpu)
gshmem_add_job_test(host.rma.alone host-rma)
foreach(topic irregular memory wait)
  gshmem_add_job_test(host.${topic}.without-svm host-${topic} PES 2 ENV GSHMEM_TEST_NO_SVM=1)
endforeach()
gshmem_add_route_tests(host.rma.without-svm test-host-rma PES 3 ROUTES mixed
                       ENV GSHMEM_TEST_NO_SVM=1 TEST_FEW_ROUNDS=1)
gshmem_add_job_test(host.wait.oversubscribed host-wait PES 16)

# These fork their own PEs.
gshmem_add_job_test(host.failure host-failure GPU_LABEL gpu-kill)
gshmem_add_job_test(host.gpu host-gpu)
gshmem_add_job_test(host.shortage host-shortage)

gshmem_add_test(bench.command_line COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bench_test.sh
                $<TARGET_FILE:gshmem-run> $<TARGET_FILE:gshmem-bench>)

gshmem_add_test(example.jacobi.alone COMMAND jacobi 20 30 50)
gshmem_add_test(example.jacobi.uneven COMMAND jacobi 37 21 101 PES 5)
gshmem_add_test(example.jacobi.a-row-each COMMAND jacobi 16 1 200 PES 16)
