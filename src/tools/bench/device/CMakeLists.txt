# What the device programs and their twins link.
add_library(gshmem_bench_device INTERFACE)
target_link_libraries(gshmem_bench_device INTERFACE gshmem_bench_suite Threads::Threads)

# `gshmem-bench --device` runs one of these. They lie beside the plugins and are installed with them.
foreach(vendor IN LISTS GSHMEM_GPU_VENDORS)
  set(program gshmem-bench-${vendor})
  add_executable(${program})
  gshmem_gpu_sources(${program} ${vendor} SOURCES main.hip)
  target_link_libraries(${program} PRIVATE gshmem gshmem_bench_device)
  set_target_properties(${program} PROPERTIES INSTALL_RPATH "$ORIGIN/.."
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gshmem)
  install(TARGETS ${program} RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/gshmem
          COMPONENT plugin-${vendor})
endforeach()
