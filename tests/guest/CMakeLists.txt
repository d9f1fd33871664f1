foreach(vendor IN LISTS GSHMEM_GPU_VENDORS)
  gshmem_add_test_program(guest-${vendor} USES test-harness gshmem_internal_headers)
  gshmem_gpu_sources(test-guest-${vendor} ${vendor} SOURCES guest_test.hip)
  set(on_gpu LABELS gpu ENV GSHMEM_GPU_DRIVER=${vendor} TEST_NEEDS_GPU=1)
  gshmem_add_test(gpu.guest.${vendor} COMMAND test-guest-${vendor} PES 2 ${on_gpu})
  gshmem_add_test(gpu.guest.${vendor}.network COMMAND ${GSHMEM_ON_ROUTE} two-sided
                  $<TARGET_FILE:gshmem-run> 2 $<TARGET_FILE:test-guest-${vendor}>
                  ${on_gpu} GSHMEM_PLUGIN_DIR=${GSHMEM_TEST_PLUGIN_DIR})
endforeach()
