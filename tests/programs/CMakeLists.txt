# The programs that hold kernels: the device benchmarks and the GPU examples. Each checks its data.
gshmem_add_test_program(watchdog SOURCES watchdog_test.cpp USES gshmem_bench_device)
gshmem_add_test(bench.watchdog COMMAND test-watchdog)

gshmem_add_test_program(with-gpu SOURCES with_gpu.c USES gshmem)

function(add_gpu_program_test name vendor pes program)
  gshmem_add_test(gpu.${name}.${vendor} ENV GSHMEM_GPU_DRIVER=${vendor} LABELS gpu
    COMMAND test-with-gpu $<TARGET_FILE:gshmem-run> -n ${pes} $<TARGET_FILE:${program}> ${ARGN})
endfunction()

foreach(vendor IN LISTS GSHMEM_GPU_VENDORS)
  add_gpu_program_test(bench ${vendor} 3 gshmem-bench --device=${vendor} --seconds 0.001 --sizes 41000)
  add_gpu_program_test(example.jacobi ${vendor} 4 jacobi-${vendor} 37 301 41)
  add_gpu_program_test(example.jacobi.a-row-each ${vendor} 3 jacobi-${vendor} 3 5 20)
  add_gpu_program_test(example.cg ${vendor} 4 cg-${vendor} 23)
  add_gpu_program_test(example.mesh ${vendor} 4 mesh-${vendor})
  add_gpu_program_test(example.own-buffers ${vendor} 3 rod-${vendor})

  # As 2 nodes of 2 PEs. At this size cg fills its stream, which once locked the network out.
  gshmem_route_launcher(mpiexec openmpi)
  foreach(example "jacobi;37;301;41" "cg;256" "mesh;12")
    list(POP_FRONT example name)
    gshmem_add_test(gpu.example.${name}.two-nodes.${vendor} ENV GSHMEM_GPU_DRIVER=${vendor} LABELS gpu
      COMMAND test-with-gpu ${GSHMEM_ON_ROUTE} openmpi-local ${mpiexec} 4
              ${CMAKE_CURRENT_SOURCE_DIR}/in_pairs.sh $<TARGET_FILE:${name}-${vendor}> ${example})
  endforeach()

  gshmem_add_test(bench.without_gpu.${vendor} PES 2 COMMAND gshmem-bench --device=${vendor}
                  ENV CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1)
  set_tests_properties(bench.without_gpu.${vendor} PROPERTIES PASS_REGULAR_EXPRESSION "no usable GPU")
endforeach()
