! Life with gshmem, on strips of columns. docs/tutorial.md explains it.
program life
  use gshmem
  implicit none
  integer, parameter :: side = 13, steps = 32
  type(gshmem_job) :: job
  type(gshmem_halo) :: halo
  integer, allocatable :: u(:, :), sums(:, :)
  integer :: start(side, side), board(side, side), me, n_pes, before, n, step, alive

  call gshmem_init(job)
  me = gshmem_my_pe(job)
  n_pes = gshmem_n_pes(job)
  if (n_pes > side) call gshmem_abort(job, 'there are more PEs than columns')
  before = side*me/n_pes
  n = side*(me + 1)/n_pes - before
  start = 0
  start(:3, :3) = reshape([0, 1, 0, 0, 0, 1, 1, 1, 1], [3, 3])
  allocate (u(side, 0:n + 1), sums(side, n))
  u(:, 1:n) = start(:, before + 1:before + n)

  call gshmem_halo_create(job, halo, u, width=[0, 1], pes=[1, n_pes], periodic=.true.)
  do step = 1, steps
    call gshmem_halo_exchange(halo, u)
    sums(:, :) = u(:, 0:n - 1) + u(:, 1:n) + u(:, 2:n + 1)
    sums(:, :) = cshift(sums, -1) + sums + cshift(sums, 1)
    u(:, 1:n) = merge(1, 0, sums == 3 .or. (sums == 4 .and. u(:, 1:n) == 1))
  end do

  call gshmem_reduce(job, alive, GSHMEM_OP_SUM, source=sum(u(:, 1:n)))
  call gshmem_collectv(job, board, u(:, 1:n))
  call gshmem_finalize(job)

  if (me == 0) print '(13a)', merge('#', '.', board == 1)
  if (alive /= 5 .or. any(board /= cshift(cshift(start, -steps/4, 1), -steps/4, 2))) error stop 'WRONG'
  if (me == 0) print '(i0, a)', alive, ' cells live: right'
end program
