! A 7-point stencil on the CPU. Halos move as array sections, with no packing and no barrier.
!
! The field has two copies, used alternately. A PE is never more than a step ahead of a neighbour, so
! the halos that it writes are those of the copy that the neighbour is not reading.
program stencil_cpu
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use gshmem
  use problem
  implicit none
  type(gshmem_job) :: job
  type(subdomain) :: part
  real(real64), pointer, contiguous :: u(:, :, :, :) => null()
  integer(int64), pointer :: arrived(:) => null()  ! the faces that each copy has received
  integer :: nx, ny, nz, step, now

  call start(job, part)
  nx = part%n(1)
  ny = part%n(2)
  nz = part%n(3)
  call gshmem_allocate(job, u, lbounds=0, ubounds=[part%largest + 1, 1])
  call gshmem_allocate(job, arrived, lbounds=0, ubounds=1, zero=.true.)
  call initial_values(u(:, :, :, 0), part%offset - 1)

  now = 0
  do step = 1, steps
    now = 1 - now
    call relax(u(:, :, :, now), u(:, :, :, 1 - now))
    call send(u(0, 1:ny, 1:nz, now), u(nx, 1:ny, 1:nz, now), part%above(1))
    call send(u(1:nx, 0, 1:nz, now), u(1:nx, ny, 1:nz, now), part%above(2))
    call send(u(1:nx, 1:ny, 0, now), u(1:nx, 1:ny, nz, now), part%above(3))
    call send(u(part%n_below(1) + 1, 1:ny, 1:nz, now), u(1, 1:ny, 1:nz, now), part%below(1))
    call send(u(1:nx, part%n_below(2) + 1, 1:nz, now), u(1:nx, 1, 1:nz, now), part%below(2))
    call send(u(1:nx, 1:ny, part%n_below(3) + 1, now), u(1:nx, 1:ny, 1, now), part%below(3))
    call gshmem_signal_wait(job, arrived(now), GSHMEM_CMP_GE, 6*((step + 1_int64)/2))
  end do

  call finish(job, part, u(1:nx, 1:ny, 1:nz, now), 'CPU')

contains

  subroutine relax(new, old)
    real(real64), intent(inout) :: new(0:, 0:, 0:)
    real(real64), intent(in) :: old(0:, 0:, 0:)
    integer :: i, j, k
    do concurrent (k=1:nz, j=1:ny, i=1:nx)
      new(i, j, k) = old(i, j, k) + rate*(old(i - 1, j, k) + old(i + 1, j, k) + old(i, j - 1, k) + &
                     old(i, j + 1, k) + old(i, j, k - 1) + old(i, j, k + 1) - 6*old(i, j, k))
    end do
  end subroutine

  ! Assumed shape and `target` keep the compiler from passing copies of the sections.
  subroutine send(halo, face, pe)
    real(real64), target, intent(inout) :: halo(:, :)
    real(real64), target, intent(in) :: face(:, :)
    integer, intent(in) :: pe
    call gshmem_put_signal(job, halo, face, arrived(now), 1, GSHMEM_SIGNAL_ADD, pe)
  end subroutine

end program
