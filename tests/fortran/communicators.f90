! Jobs from the communicators of both MPI modules. Runs under mpirun.
program communicators
  use testing
  implicit none

  call with_mpi_f08()

contains

  subroutine with_mpi_f08()
    use mpi_f08
    type(MPI_Comm) :: half
    integer :: rank, ranks
    call MPI_Init()
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    if (ranks == 1) then  ! some distros pair MPICH with a launcher that it cannot use
      call MPI_Finalize()
      stop 77
    end if
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_split(MPI_COMM_WORLD, modulo(rank, 2), -rank, half)
    call gshmem_init(job, comm=half%MPI_VAL)
    call compare_with_mpi(half%MPI_VAL)
    call MPI_Comm_free(half)
    call with_mpi()
    call MPI_Finalize()
  end subroutine

  subroutine with_mpi()
    use mpi, only: MPI_COMM_WORLD
    call gshmem_init(job, comm=MPI_COMM_WORLD)
    call compare_with_mpi(MPI_COMM_WORLD)
  end subroutine

  subroutine compare_with_mpi(handle)
    use mpi_f08
    integer, intent(in) :: handle
    integer :: rank, size, world_rank, by_mpi, by_gshmem
    call look_around()
    call MPI_Comm_rank(MPI_Comm(handle), rank)
    call MPI_Comm_size(MPI_Comm(handle), size)
    call check(me == rank .and. n == size, 'PEs are the ranks of the communicator')
    call MPI_Comm_rank(MPI_COMM_WORLD, world_rank)
    call MPI_Allreduce(2**world_rank, by_mpi, 1, MPI_INTEGER, MPI_SUM, MPI_Comm(handle))
    call gshmem_reduce(job, by_gshmem, GSHMEM_OP_SUM, source=2**world_rank)
    call check(by_gshmem == by_mpi, 'the job has the processes of the communicator')
    call gshmem_finalize(job)
  end subroutine

end program
