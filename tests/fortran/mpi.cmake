# The programs that run under mpirun. MPI's own threads and memory hooks upset the thread sanitizer.
if(NOT GSHMEM_FORTRAN_MPIS OR GSHMEM_SANITIZE MATCHES thread)
  return()
endif()

foreach(mpi IN LISTS GSHMEM_FORTRAN_MPIS)
  string(TOUPPER GSHMEM_${mpi}_MPIFC wrapper)
  string(REGEX REPLACE "mpifort([^/]*)$" "mpiexec\\1" mpiexec ${${wrapper}})
  set(run_${mpi} ${here}/mpirun.sh ${mpi} ${mpiexec})

  add_executable(test-fortran-${mpi} communicators.f90)
  target_link_libraries(test-fortran-${mpi} PRIVATE fortran_testing gshmem_${mpi}_fortran)
  gshmem_add_test(fortran.communicators.${mpi}
                  COMMAND ${run_${mpi}} -n 3 $<TARGET_FILE:test-fortran-${mpi}>)
  add_installed_check(stencil.${mpi} stencil ${${wrapper}} stencil-cpu ${run_${mpi}} -n 8)
endforeach()

# 12 PEs make a grid of 3 x 2 x 2. In the thin box, some have one layer of cells.
list(GET GSHMEM_FORTRAN_MPIS 0 mpi)
gshmem_add_test(fortran.stencil.cpu COMMAND ${run_${mpi}} -n 12 $<TARGET_FILE:stencil-cpu>)
gshmem_add_test(fortran.stencil.thin COMMAND ${run_${mpi}} -n 3 $<TARGET_FILE:stencil-cpu> 4 1 2 7)
foreach(vendor IN LISTS GSHMEM_GPU_VENDORS)
  gshmem_add_test(gpu.fortran.stencil.${vendor} ENV GSHMEM_GPU_DRIVER=${vendor} LABELS gpu
                  COMMAND ${run_${mpi}} -n 4 $<TARGET_FILE:stencil-${vendor}>)
endforeach()

# As 2 nodes of 2 PEs.
if(mpi STREQUAL openmpi)
  set(in_pairs ${run_openmpi} -n 4 --bind-to none ${PROJECT_SOURCE_DIR}/tests/programs/in_pairs.sh)
  set(networks mpi)
  if(TARGET gshmem-ofi)
    list(APPEND networks ofi)
  endif()
  foreach(network IN LISTS networks)
    set(environment GSHMEM_NETWORK=${network} GSHMEM_OFI_PROVIDER=tcp GSHMEM_OFI_TIMEOUT=1min
                    FI_PROVIDER=tcp,ofi_rxm FI_TCP_IFACE=lo)
    gshmem_add_test(fortran.stencil.two-nodes.${network} ENV ${environment}
                    COMMAND ${in_pairs} $<TARGET_FILE:stencil-cpu>)
    foreach(vendor IN LISTS GSHMEM_GPU_VENDORS)
      gshmem_add_test(gpu.fortran.stencil.two-nodes.${network}.${vendor} LABELS gpu
        ENV ${environment} GSHMEM_GPU_DRIVER=${vendor} COMMAND ${in_pairs} $<TARGET_FILE:stencil-${vendor}>)
    endforeach()
  endforeach()
endif()
