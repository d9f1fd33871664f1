# This folder is installed too, to be built alone: see cmake/plugin-source.cmake.in.
foreach(vendor IN LISTS GSHMEM_GPU_VENDORS)
  string(TOUPPER GSHMEM_${vendor}_ARCHITECTURES option)
  list(JOIN ${option} " " architectures)
  set(name ${vendor})
  set(runtime "")
  if(vendor STREQUAL hip)
    # The core hands the plugin the HIP that the process uses, whatever its soname.
    set(name hip${GSHMEM_HIP_MAJOR})
    set(runtime NO_RUNTIME)
  endif()
  gshmem_add_plugin(${name})
  gshmem_gpu_sources(gshmem-${name} ${vendor} SOURCES kernels.hip sharing.hip ${runtime})
  gshmem_gpu_sources(gshmem-${name} ${vendor} SOURCES driver.hip ${runtime}
    FLAGS "-DGSHMEM_ARCHITECTURES=\"${architectures}\"")
endforeach()
