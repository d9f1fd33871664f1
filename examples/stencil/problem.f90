! Heat in a periodic box: its decomposition over MPI ranks, and the serial solve that checks it.
module problem
  use, intrinsic :: iso_c_binding, only: c_int, c_double
  use, intrinsic :: iso_fortran_env, only: error_unit
  use gshmem
  use mpi_f08
  implicit none
  private
  public :: start, initial_values, finish, leave

  real(c_double), parameter, public :: rate = 0.125_c_double  ! diffusivity * dt / dx**2

  ! One PE's part of the box, along each axis. kernels.hip has the same struct.
  type, bind(C), public :: subdomain
    integer(c_int) :: n(3)                ! its cells are 1:n, with halos at 0 and n + 1
    integer(c_int) :: offset(3)           ! how many cells lie before it
    integer(c_int) :: largest(3)          ! the largest n of any PE: symmetric extents must agree
    integer(c_int) :: below(3), above(3)  ! the neighbouring PEs
    integer(c_int) :: n_below(3)          ! the n of the one below, whose upper halo follows it
  end type

  integer, protected, public :: steps = 40
  integer :: cells(3) = [37, 29, 23]  ! primes, which no number of PEs divides evenly
  integer :: parts(3) = 0
  type(MPI_Comm) :: grid

contains

  subroutine start(job, part)
    type(gshmem_job), intent(out) :: job
    type(subdomain), intent(out) :: part
    integer :: provided, ranks, place(3), axis

    ! Between nodes, gshmem may call MPI from a thread of its own.
    call MPI_Init_thread(MPI_THREAD_MULTIPLE, provided)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call MPI_Dims_create(ranks, 3, parts)
    call MPI_Cart_create(MPI_COMM_WORLD, 3, parts, spread(.true., 1, 3), .true., grid)
    call gshmem_init(job, comm=grid%MPI_VAL)  ! a PE's number is its rank in grid
    call read_arguments(job)

    call MPI_Cart_coords(grid, gshmem_my_pe(job), 3, place)
    part%n = cells_at(place)
    part%offset = place*(cells/parts) + min(place, modulo(cells, parts))
    part%largest = cells_at([0, 0, 0])
    part%n_below = cells_at(modulo(place - 1, parts))
    do axis = 1, 3
      call MPI_Cart_shift(grid, axis - 1, 1, part%below(axis), part%above(axis))
    end do
  end subroutine

  pure function cells_at(place)
    integer, intent(in) :: place(3)
    integer :: cells_at(3)
    cells_at = cells/parts + merge(1, 0, place < modulo(cells, parts))
  end function

  subroutine read_arguments(job)
    type(gshmem_job), intent(inout) :: job
    character(*), parameter :: usage = 'give no argument, or NX NY NZ [STEPS] as numbers above 0'
    character(20) :: word
    integer :: numbers(4), i, status

    numbers = [cells, steps]
    if (all(command_argument_count() /= [0, 3, 4])) call leave(job, 2, usage)
    do i = 1, command_argument_count()
      call get_command_argument(i, word)
      read (word, '(i20)', iostat=status) numbers(i)
      if (status /= 0 .or. numbers(i) < 1) call leave(job, 2, usage)
    end do
    cells = numbers(1:3)
    steps = numbers(4)
    if (any(cells < parts)) call leave(job, 2, 'the box has fewer cells than PEs along an axis')
  end subroutine

  ! Fills a block of cells that follows `offset` others. The field is rough, so a wrong halo shows.
  pure subroutine initial_values(u, offset)
    real(c_double), intent(out) :: u(:, :, :)
    integer, intent(in) :: offset(3)
    integer :: i, j, k
    do concurrent (k=1:size(u, 3), j=1:size(u, 2), i=1:size(u, 1))
      u(i, j, k) = sin(sum([0.3d0, 0.7d0, 1.1d0]*real(modulo(offset + [i, j, k] - 1, cells), c_double)**2))
    end do
  end subroutine

  subroutine solve_serially(u)
    real(c_double), allocatable, intent(out) :: u(:, :, :)
    integer :: step
    allocate (u(cells(1), cells(2), cells(3)))
    call initial_values(u, [0, 0, 0])
    do step = 1, steps
      u = u + rate*(cshift(u, -1, 1) + cshift(u, 1, 1) + cshift(u, -1, 2) + cshift(u, 1, 2) + &
                    cshift(u, -1, 3) + cshift(u, 1, 3) - 6*u)
    end do
  end subroutine

  ! Compares this PE's cells with a serial solve, reports, and ends the program.
  subroutine finish(job, part, u, processor)
    type(gshmem_job), intent(inout) :: job
    type(subdomain), intent(in) :: part
    real(c_double), intent(in) :: u(:, :, :)
    character(*), intent(in) :: processor
    real(c_double), parameter :: tolerance = 1d-13  ! compilers differ in what they fuse
    real(c_double), allocatable :: serial(:, :, :)
    real(c_double) :: worst
    integer :: matching

    call solve_serially(serial)
    associate (from => part%offset + 1, to => part%offset + part%n)
      associate (error => abs(u - serial(from(1):to(1), from(2):to(2), from(3):to(3))))
        call gshmem_reduce(job, worst, GSHMEM_OP_MAX, source=maxval(error))
        call gshmem_reduce(job, matching, GSHMEM_OP_SUM, source=count(error <= tolerance))
      end associate
    end associate
    if (gshmem_my_pe(job) == 0) then
      print '("stencil on the ", a, ": ", 2(i0, " x "), i0, " cells, ", 2(i0, " x "), i0, " PEs, ", &
             &i0, " steps")', processor, cells, parts, steps
      print '(i0, " of ", i0, " cells match the serial solve; the largest difference is", es8.1)', &
        matching, size(serial), worst
    end if
    if (matching /= size(serial)) call leave(job, 1, 'the result is wrong')
    call leave(job, 0)
  end subroutine

  ! Collective: ends the program.
  subroutine leave(job, status, message)
    type(gshmem_job), intent(inout) :: job
    integer, intent(in) :: status
    character(*), intent(in), optional :: message
    if (present(message) .and. gshmem_my_pe(job) == 0) write (error_unit, '(a)') 'stencil: '//message
    call gshmem_finalize(job)
    call MPI_Comm_free(grid)
    call MPI_Finalize()
    stop status, quiet=.true.
  end subroutine

end module
