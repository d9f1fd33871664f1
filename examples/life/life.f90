! Life with gshmem, on strips of columns. docs/tutorial.md explains it.
program life
  use, intrinsic :: iso_fortran_env, only: int64
  use gshmem
  implicit none
  integer, parameter :: side = 13, steps = 32, from_left = 1, from_right = 2
  type(gshmem_job) :: job
  integer, pointer :: u(:, :, :)
  integer(int64), pointer :: arrived(:, :)
  integer, allocatable :: sums(:, :)
  integer :: start(side, side), board(side, side), me, n_pes, left, right, n, step, now, alive

  call gshmem_init(job)
  me = gshmem_my_pe(job)
  n_pes = gshmem_n_pes(job)
  if (n_pes > side) call gshmem_abort(job, 'there are more PEs than columns')
  left = modulo(me - 1, n_pes)
  right = modulo(me + 1, n_pes)
  n = columns_of(me)
  allocate (sums(side, n))

  call gshmem_allocate(job, u, lbounds=[1, 0, 0], ubounds=[side, (side - 1)/n_pes + 2, 1])
  call gshmem_allocate(job, arrived, lbounds=[1, 0], ubounds=[2, 1], zero=.true.)
  start = 0
  start(:3, :3) = reshape([0, 1, 0, 0, 0, 1, 1, 1, 1], [3, 3])
  u(:, 1:n, 0) = start(:, side*me/n_pes + 1:side*(me + 1)/n_pes)

  do step = 1, steps
    now = modulo(step - 1, 2)
    call gshmem_put_signal(job, u(:, columns_of(left) + 1, now), u(:, 1, now), &
                           arrived(from_right, now), step, GSHMEM_SIGNAL_SET, left)
    call gshmem_put_signal(job, u(:, 0, now), u(:, n, now), &
                           arrived(from_left, now), step, GSHMEM_SIGNAL_SET, right)
    call gshmem_wait(job, arrived(:, now), GSHMEM_CMP_EQ, step)

    sums(:, :) = u(:, 0:n - 1, now) + u(:, 1:n, now) + u(:, 2:n + 1, now)
    sums(:, :) = cshift(sums, -1) + sums + cshift(sums, 1)
    u(:, 1:n, 1 - now) = merge(1, 0, sums == 3 .or. (sums == 4 .and. u(:, 1:n, now) == 1))
  end do

  alive = sum(u(:, 1:n, 1 - now))
  call gshmem_reduce(job, alive, GSHMEM_OP_SUM)
  call gshmem_collectv(job, board, u(:, 1:n, 1 - now))
  call gshmem_finalize(job)

  if (me == 0) print '(13a)', merge('#', '.', board == 1)
  if (alive /= 5 .or. any(board /= cshift(cshift(start, -steps/4, 1), -steps/4, 2))) error stop 'WRONG'
  if (me == 0) print '(i0, a)', alive, ' cells live: right'

contains

  integer function columns_of(pe)
    integer, intent(in) :: pe
    columns_of = side*(pe + 1)/n_pes - side*pe/n_pes
  end function

end program
