! Each call compiles as it stands, and must not once keywords.sh has taken its keyword away.
subroutine keywords(job, team, stream, u, signal, n, ierr, message)
  use, intrinsic :: iso_fortran_env, only: int64
  use gshmem
  implicit none
  type(gshmem_job) :: job
  type(gshmem_team) :: team
  type(gshmem_stream) :: stream
  type(gshmem_request) :: request
  integer, pointer :: u(:)
  integer(int64) :: signal
  integer :: n, ierr
  character(80) :: message

  ! A trailing ierr, as in MPI.
  call gshmem_init(job, stat=ierr)
  call gshmem_finalize(job, stat=ierr)
  call gshmem_abort(job, stat=ierr)
  call gshmem_abort(job, 'a reason', stat=ierr)
  call gshmem_allocate(job, u, [n], stat=ierr)
  call gshmem_deallocate(job, u, stat=ierr)
  call gshmem_route_to(job, GSHMEM_SPACE_HOST, 0, n, message, stat=ierr)
  call gshmem_put(job, u, n, 0, stat=ierr)
  call gshmem_put(job, u, n, 0, stream, stat=ierr)
  call gshmem_quiet(job, stat=ierr)
  call gshmem_quiet(job, stream, stat=ierr)
  call gshmem_signal_wait(job, signal, GSHMEM_CMP_EQ, 1, stream, stat=ierr)
  call gshmem_atomic_add(job, u, 1, 0, stat=ierr)
  call gshmem_compare_swap(job, u, 0, 1, 0, stat=ierr)
  call gshmem_wait(job, u, GSHMEM_CMP_EQ, 1, stat=ierr)
  call gshmem_team_split(job, 0, n, team, stat=ierr)
  call gshmem_barrier(team, stat=ierr)
  call gshmem_broadcast(job, n, 0, stat=ierr)
  call gshmem_broadcast(team, n, 0, stream, stat=ierr)
  call gshmem_reduce(job, n, GSHMEM_OP_MAX, stat=ierr)
  call gshmem_inclusive_scan(job, n, GSHMEM_OP_SUM, stat=ierr)
  call gshmem_exclusive_scan(team, n, GSHMEM_OP_SUM, stat=ierr)
  call gshmem_collectv(job, u, n, stat=ierr)
  call gshmem_reduce_to_root(job, n, GSHMEM_OP_MAX, 0, stat=ierr)
  call gshmem_reduce_nb(job, n, GSHMEM_OP_MAX, request, stat=ierr)
  call gshmem_request_wait(request, stat=ierr)
  call gshmem_gpu_select(job, stat=ierr)

  ! The other optional arguments.
  call gshmem_init(job, comm=n)
  call gshmem_allocate(job, u, [n], lbounds=[0])
  call gshmem_quiet(job, pe=n)
  call gshmem_signal_wait(job, signal, GSHMEM_CMP_EQ, 1, seen=signal)
  call gshmem_reduce(job, u(1), GSHMEM_OP_SUM, source=n)
  call gshmem_reduce_nb(job, u(1), GSHMEM_OP_SUM, request, source=n)
  call gshmem_check(job, errmsg=message)
end subroutine
