add_library(test-collective-runner STATIC elements.cpp reference.cpp runner.cpp)
target_link_libraries(test-collective-runner PUBLIC test-harness)
gshmem_add_test_program(collective-data SOURCES data_test.cpp USES test-collective-runner)
gshmem_add_test_program(collective-error SOURCES error_test.cpp USES test-harness)
gshmem_add_test_program(collective-team SOURCES team_test.cpp USES test-harness)
gshmem_add_test_program(collective-resume SOURCES resume_test.cpp USES gshmem_core)

# collective_test(NAME PROGRAM PES [RADIX r] [ARGS word...] [GPU_LABEL label])
function(collective_test name program pes)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "RADIX" "")
  set(name collective.${name}.${pes}-pes)
  # Streams that wait for each other must not share a hardware queue, and MPS has only two.
  set(settings CUDA_DEVICE_MAX_CONNECTIONS=8)
  if(arg_RADIX)
    string(APPEND name .radix-${arg_RADIX})
    list(APPEND settings GSHMEM_COLLECTIVE_RADIX=${arg_RADIX})
  endif()
  gshmem_add_job_test(${name} collective-${program} PES ${pes} ENV ${settings}
                      ${arg_UNPARSED_ARGUMENTS})
endfunction()

# A small radix makes a deep tree of a few PEs.
foreach(side host stream)
  foreach(pes 1 3 5 8 16)
    collective_test(${side} data ${pes} ARGS ${side})
  endforeach()
  collective_test(${side} data 2 ARGS ${side} GPU_LABEL gpu)
  collective_test(${side} data 3 RADIX 2 ARGS ${side} GPU_LABEL gpu)
  collective_test(${side} data 5 RADIX 2 ARGS ${side})
  collective_test(${side} data 16 RADIX 3 ARGS ${side})
endforeach()
collective_test(stream data 4 ARGS stream GPU_LABEL gpu)

collective_test(error error 2 GPU_LABEL gpu)
collective_test(error error 5)
collective_test(error error 7 RADIX 2)

collective_test(team team 1)
collective_test(team team 3 GPU_LABEL gpu)
collective_test(team team 8 RADIX 2)

collective_test(resume resume 3)
collective_test(resume resume 5 RADIX 2)

gshmem_add_test_program(collective-location SOURCES location_test.cpp USES test-harness)
collective_test(location location 3 GPU_LABEL gpu)
collective_test(location location 5 RADIX 2)

gshmem_add_test_program(collective-request SOURCES request_test.cpp USES test-harness)
collective_test(request request 1)
collective_test(request request 3 GPU_LABEL gpu)
collective_test(request request 5 RADIX 2)
gshmem_add_route_tests(collective.request test-collective-request PES 4 ROUTES mixed-rdma)
