module irregular_tests
  use testing
  implicit none
  private
  public :: test_irregular, test_indices_in_uneven_windows

contains

  subroutine test_irregular()
    call vector_subscripts_as_sources()
    call indexed_transfers()
    call accumulates()
    call columns_of_complex_numbers()
    if (space /= GSHMEM_SPACE_HOST) call offsets_on_a_stream()
  end subroutine

  subroutine vector_subscripts_as_sources()
    integer, pointer :: a(:) => null()
    integer :: x(5), picks(3), order(5)

    x = count_up(10*me, 5)
    picks = [5, 1, 3]
    order = [3, 0, 1, 0, 2]
    call make_symmetric(a, [0, 0, 0])
    call gshmem_put(job, a, (x(picks)), next)
    call gshmem_barrier(job)
    call check_values(a, 10*previous + picks - 1, 'a put of (x(picks))')
    call gshmem_barrier(job)
    call gshmem_put_indexed(job, a, order(picks), x(picks), next)
    call gshmem_fence(job)
    call gshmem_accumulate_indexed(job, a, order(1:3:2), x(picks(2:3)), GSHMEM_OP_SUM, next)
    call gshmem_barrier(job)
    call check_values(a, [20*previous + 4, 10*previous + 4, 20*previous], 'vector subscripts')
    call gshmem_deallocate(job, a)
  end subroutine

  subroutine indexed_transfers()
    integer, pointer :: a(:) => null(), picks(:) => null()
    integer, asynchronous :: found(6), late(1)

    call make_symmetric(a, [0, 0, 0, 0, 0])
    call make_symmetric(picks, [2, 2, 5])
    late = 9
    call gshmem_put_indexed(job, a, [5_int64, 2_int64], [me, 7], next)
    call gshmem_put_indexed_nbi(job, a(3:), [1_int8], late, next)
    call gshmem_barrier(job)
    call check_values(a, [0, 7, 9, 0, previous], 'indices count from 1 along the section')
    found = -1
    call gshmem_get_indexed(job, found(5:1:-2), a, picks, next)
    call gshmem_get_indexed_nbi(job, found(6:6), a, [3], next)
    call gshmem_get_indexed(job, found(1:0), a, picks(1:0), next)
    call gshmem_quiet(job)
    call check(all(found == [me, -1, 7, -1, 7, 9]), 'a get into a section')

    call gshmem_put_indexed(job, a, [1, 6], [1, 2], next, stat=stat, errmsg=errmsg)
    call refused('indices(2) is 6 but the last dimension of dest has the positions 1 to 5')
    call gshmem_get_indexed(job, late, a, [0], next, stat=stat, errmsg=errmsg)
    call refused('indices(1) is 0')
    call gshmem_put_indexed(job, a, [1, 2], [1], next, stat=stat, errmsg=errmsg)
    call refused('source is of shape (1) but the indexed part of dest is of shape (2)')
    call gshmem_put_indexed(job, a(1:5:2), [1], [1], next, stat=stat, errmsg=errmsg)
    call refused('dest must be contiguous')
    call gshmem_deallocate(job, picks)
    call gshmem_deallocate(job, a)
  end subroutine

  subroutine accumulates()
    integer, pointer :: a(:) => null()
    integer :: old

    call make_symmetric(a, [0, 0, 0, 0, 0, 0, 0])
    call gshmem_accumulate(job, a(1:2), [1, 2], GSHMEM_OP_SUM, next)
    call gshmem_accumulate(job, a(5:1:-2), 10, GSHMEM_OP_SUM, next)
    call gshmem_accumulate_indexed(job, a, [4, 4, 4], [3, -8, 5], GSHMEM_OP_MIN, next)
    call gshmem_atomic_max(job, a(6), 4, next, old=old)
    call gshmem_atomic_min_nbi(job, a(7), -4, next)
    call gshmem_barrier(job)
    call check(old == 0, 'a maximum gives the old value')
    call check_values(a, [11, 2, 10, -8, 10, 4, -4], 'sums, minima and maxima')
    call gshmem_accumulate(job, a, 1, GSHMEM_OP_PROD, next, stat=stat, errmsg=errmsg)
    call refused('an accumulate takes a sum, a minimum or a maximum')
    call gshmem_deallocate(job, a)
  end subroutine

  subroutine columns_of_complex_numbers()
    complex(real64), pointer :: z(:, :) => null()
    complex(real64) :: terms(2, 2), found(2, 3)

    terms = reshape([(1, 2), (3, 4), (5, 6), (7, 8)], [2, 2])
    call gshmem_allocate(job, z, [2, 3], space=space, zero=.true.)
    call gshmem_accumulate_indexed(job, z, [3, 3], terms, GSHMEM_OP_SUM, 0)
    call gshmem_accumulate(job, z(2, 1:2), terms(1, :), GSHMEM_OP_SUM, 0)
    call gshmem_barrier(job)
    call gshmem_get(job, found, z, 0)
    call check(all(found(:, 3) == n*sum(terms, 2)), 'an index selects a column')
    call check(all(found(2, 1:2) == n*terms(1, :)) .and. all(found(1, 1:2) == 0), 'a row of sums')
    call gshmem_deallocate(job, z)
  end subroutine

  subroutine offsets_on_a_stream()
    integer, pointer :: a(:) => null(), b(:) => null()
    integer(c_size_t), pointer :: offsets(:) => null()
    type(gshmem_stream) :: stream

    call gshmem_allocate(job, offsets, 2, space=space)
    call gshmem_copy(job, offsets, [2_c_size_t, 0_c_size_t])
    call make_symmetric(a, [0, 0, 0])
    call make_symmetric(b, [5, 6, 0, 0])
    call gshmem_stream_create(job, stream)
    call gshmem_put_indexed_on_stream(job, a, offsets, b(1:2), next, stream)
    call gshmem_quiet(job, stream)
    call gshmem_accumulate_indexed_on_stream(job, a, offsets, b(1:2), GSHMEM_OP_SUM, next, stream)
    call gshmem_accumulate(job, a(1:3:2), b(1:2), GSHMEM_OP_SUM, next, stream)
    call gshmem_accumulate(job, a(2), b(1), GSHMEM_OP_MAX, next, stream)
    call gshmem_barrier(job, stream)
    call gshmem_get_indexed_on_stream(job, b(3:4), a, offsets, next, stream)
    call gshmem_stream_synchronize(job, stream)
    call check_values(a, [17, 5, 16], 'offsets count from 0')
    call check_values(b, [5, 6, 16, 17], 'an indexed get on a stream')
    call gshmem_put_indexed_on_stream(job, a, b(1:2), b(1:2), next, stream, stat=stat, errmsg=errmsg)
    call refused('offsets is an integer of 4 bytes but must be an integer(c_size_t)')
    call gshmem_stream_destroy(job, stream)
    call gshmem_deallocate(job, b)
    call gshmem_deallocate(job, a)
    call gshmem_deallocate(job, offsets)
  end subroutine

  ! The nodes of a mesh, of which each PE owns another number.
  subroutine test_indices_in_uneven_windows()
    integer, allocatable, target :: nodes(:, :)
    type(gshmem_window) :: window

    allocate (nodes(2, 3 + me), source=0)
    call gshmem_window_create(job, nodes, window)
    call gshmem_accumulate_indexed(job, nodes, [3 + next], reshape([1, 2], [2, 1]), GSHMEM_OP_SUM, next)
    call gshmem_put_indexed(job, nodes, [4 + next], nodes(:, 1:1), next, stat=stat, errmsg=errmsg)
    call refused('the last dimension of dest has the positions 1 to')
    call gshmem_barrier(job)
    call check(all(nodes(:, 3 + me) == [1, 2]) .and. sum(nodes) == 3, 'the last node of a neighbour')
    call gshmem_window_destroy(window)
  end subroutine

end module
