module stream_tests
  use testing
  use collective_tests, only: fixed_size_collectives
  implicit none
  private
  public :: test_streams

  type(gshmem_stream) :: stream

contains

  subroutine test_streams()
    call gshmem_stream_create(job, stream)
    call sections_and_signals()
    call fixed_size_collectives(1, 1, stream)
    call sizes_on_the_gpu()
    call gshmem_stream_destroy(job, stream)
    call check(.not. c_associated(stream%handle), 'a destroyed stream is the default stream')
  end subroutine

  subroutine sections_and_signals()
    integer, pointer :: a(:) => null(), b(:) => null()
    integer(int64), pointer :: arrived => null()
    integer(int64) :: seen

    call gshmem_allocate(job, arrived, space=space, zero=.true.)
    call make_symmetric(a, count_up(10*me, 8))
    call make_symmetric(b, spread(-1, 1, 8))
    call gshmem_put_signal(job, b(1:3:2), a(2:1:-1), arrived, 1, GSHMEM_SIGNAL_ADD, next, stream)
    call gshmem_put_signal(job, b(2), a(8), arrived, 1, GSHMEM_SIGNAL_ADD, next, stream)
    call gshmem_put(job, b(4), a(4), next, stream=stream)
    call gshmem_signal(job, arrived, 1, GSHMEM_SIGNAL_ADD, next, stream=stream)
    call gshmem_get(job, b(5:7:2), a(1:2), next, stream=stream)
    call gshmem_get(job, b(8), a(3), next, stream=stream)
    call gshmem_quiet(job, stream=stream)
    call gshmem_signal_wait(job, arrived, GSHMEM_CMP_EQ, 3, stream=stream)
    call gshmem_stream_synchronize(job, stream)
    call check_values(b, [10*previous + [1, 7, 0, 3], 10*next, -1, 10*next + [1, 2]], 'on a stream')
    call gshmem_barrier(job, stream)
    call gshmem_sync(job, stream)
    call gshmem_stream_synchronize(job, stream)

    call gshmem_signal_wait(job, arrived, GSHMEM_CMP_EQ, 3, stream, seen=seen, &
                            stat=stat, errmsg=errmsg)
    call refused('cannot give seen=')
    call gshmem_reduce(job, b(1:4:2), GSHMEM_OP_SUM, stream, source=a(1:2), &
                       stat=stat, errmsg=errmsg)
    call refused('dest must be contiguous')
    call gshmem_deallocate(job, b)
    call gshmem_deallocate(job, a)
    call gshmem_deallocate(job, arrived)
  end subroutine

  subroutine sizes_on_the_gpu()
    integer, pointer :: from(:) => null(), to(:) => null()
    integer(c_size_t), pointer :: sizes(:) => null(), offsets(:) => null(), total => null()
    integer :: pe

    call gshmem_allocate(job, sizes, n, space=GSHMEM_SPACE_PINNED)
    call gshmem_allocate(job, offsets, n, space=GSHMEM_SPACE_PINNED)
    call gshmem_allocate(job, total, space=GSHMEM_SPACE_PINNED)
    sizes = 4
    offsets = 4*count_up(0, n)
    call make_symmetric(from, count_up(10*me, n))
    call make_symmetric(to, spread(-1, 1, 2*n))

    call gshmem_alltoall_strided(job, to(2::2), from, stream)
    call gshmem_stream_synchronize(job, stream)
    call check_values(to, [(-1, 10*pe + me, pe=0, last)], 'a strided alltoall on a stream')
    call gshmem_alltoallv_on_stream(job, to, sizes, from, sizes, offsets, offsets, stream)
    call gshmem_collectv_on_stream(job, to(n + 1:), from(1:min(me, 1)), stream, total_bytes=total)
    call gshmem_stream_synchronize(job, stream)
    call check_values(to(:n), [(10*pe + me, pe=0, last)], 'alltoallv on a stream')
    call check_values(to(n + 1:2*n - 1), 10*count_up(1, last), 'collectv on a stream')
    call check(total == 4*last, 'the total that the GPU stores')
    call gshmem_alltoallv_on_stream(job, to, from, from, sizes, offsets, offsets, stream, &
                                    stat=stat, errmsg=errmsg)
    call refused('must be integer(c_size_t)')

    call gshmem_deallocate(job, to)
    call gshmem_deallocate(job, from)
    call gshmem_deallocate(job, total)
    call gshmem_deallocate(job, offsets)
    call gshmem_deallocate(job, sizes)
  end subroutine

end module
