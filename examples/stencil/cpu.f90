! A 7-point stencil on the CPU. A plan fills the ghost cells of ordinary arrays.
program stencil_cpu
  use, intrinsic :: iso_fortran_env, only: real64
  use gshmem
  use problem
  implicit none
  type(gshmem_job) :: job
  type(gshmem_halo) :: halo
  real(real64), allocatable :: u(:, :, :, :)  ! two copies, used alternately
  integer :: step, now

  call start(job)
  allocate (u(0:n(1) + 1, 0:n(2) + 1, 0:n(3) + 1, 0:1))
  u(1:n(1), 1:n(2), 1:n(3), 0) = initial_values(n, offset)
  call gshmem_halo_create(job, halo, u(:, :, :, 0), width=1, pes=parts, periodic=.true., corners=.false.)

  now = 0
  do step = 1, steps
    call gshmem_halo_exchange(halo, u(:, :, :, now))
    call relax(u(:, :, :, 1 - now), u(:, :, :, now))
    now = 1 - now
  end do

  call finish(job, u(1:n(1), 1:n(2), 1:n(3), now), 'CPU')

contains

  subroutine relax(new, old)
    real(real64), intent(inout) :: new(0:, 0:, 0:)
    real(real64), intent(in) :: old(0:, 0:, 0:)
    integer :: i, j, k
    do concurrent (k=1:n(3), j=1:n(2), i=1:n(1))
      new(i, j, k) = old(i, j, k) + rate*(old(i - 1, j, k) + old(i + 1, j, k) + old(i, j - 1, k) + &
                     old(i, j + 1, k) + old(i, j, k - 1) + old(i, j, k + 1) - 6*old(i, j, k))
    end do
  end subroutine

end program
