# These plugins take only headers from MPI. Their symbols come from the library that the core finds
# at run time.
function(gshmem_add_mpi_plugin family label macro)
  gshmem_find_mpi(${family} "${label}" "${macro}")
  if(TARGET gshmem_${family})
    set(have_family ON)
    gshmem_add_plugin(${family} plugin.cpp runtime.cpp wire.cpp)
    target_link_libraries(gshmem-${family} PRIVATE gshmem_${family}_headers ${CMAKE_DL_LIBS})
  endif()
  string(TOUPPER GSHMEM_${family}_MPICC wrapper)
  gshmem_part("${family} plugin" have_family "the mpicc of ${label} (${wrapper})")
endfunction()

gshmem_add_mpi_plugin(openmpi "Open MPI" OPEN_MPI)
gshmem_add_mpi_plugin(mpich "MPICH or an MPI with its ABI" MPICH_VERSION)
gshmem_add_mpi_plugin(mpiabi "an MPI with the standard ABI of MPI 5" "")
