add_executable(mesh-cpu mesh_cpu.cpp)
target_link_libraries(mesh-cpu PRIVATE gshmem::gshmem)

foreach(vendor IN LISTS GSHMEM_GPU_VENDORS)
  add_executable(mesh-${vendor})
  gshmem_gpu_sources(mesh-${vendor} ${vendor} SOURCES mesh.hip)
  target_link_libraries(mesh-${vendor} PRIVATE gshmem::gshmem)
endforeach()
