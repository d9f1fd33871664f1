module word_tests
  use testing
  implicit none
  private
  public :: test_words

contains

  subroutine test_words()
    call scalar_atomics()
    call atomics_on_sections()
    call waits_on_sections()
    call locks_exclude()
  end subroutine

  subroutine scalar_atomics()
    integer(int64), pointer :: counter => null()
    real(real64), pointer :: total => null()
    integer(int64) :: old, tickets(n)
    real(real64) :: found
    integer :: i

    call gshmem_allocate(job, counter, space=space, zero=.true.)
    call gshmem_allocate(job, total, space=space, zero=.true.)
    call gshmem_atomic_add(job, counter, 1, pe=0, old=old)
    call gshmem_atomic_add(job, total, 0.5_real64, pe=0)
    call gshmem_collect(job, tickets, old)
    call check(all([(count(tickets == i) == 1, i=0, last)]), 'each PE draws its own ticket')
    if (me == 0) call gshmem_wait(job, counter, GSHMEM_CMP_EQ, n)
    call gshmem_barrier(job)
    call gshmem_atomic_fetch(job, found, total, 0)
    call check(found == 0.5*n, 'a sum of reals')

    call gshmem_atomic_add(job, total, 1, 0, stat=stat, errmsg=errmsg)
    call refused('value is an integer of 4 bytes but atom is a real of 8 bytes')
    call gshmem_atomic_add(job, counter, 1.0, 0, stat=stat, errmsg=errmsg)
    call refused('value is a real of 4 bytes but must be an integer')
    call gshmem_atomic_add(job, counter, 1, 0, old=i, stat=stat, errmsg=errmsg)
    call refused('old is an integer of 4 bytes')
    call gshmem_deallocate(job, total)
    call gshmem_deallocate(job, counter)
  end subroutine

  subroutine atomics_on_sections()
    integer, pointer :: a(:) => null()
    integer, asynchronous :: old(4)

    call make_symmetric(a, [12, 0, 10, 0])
    old = -1
    call gshmem_atomic_and(job, a(1:3:2), 6, next, old=old(4:1:-2))
    call check(all(old == [-1, 10, -1, 12]), 'old values go to a section')
    call gshmem_atomic_or(job, a(3:1:-2), [3_int64, 5_int64], next)
    call gshmem_atomic_xor_nbi(job, a(1:2), 1, next, old=old(1:2))
    call gshmem_quiet(job)
    call check(all(old(1:2) == [5, 0]), 'old values after a quiet')
    call gshmem_compare_swap(job, a, [4, 0, 3, 1], 9, next, old=old)
    call check(all(old == [4, 1, 3, 0]), 'compare-swap gives the old values')
    call gshmem_compare_swap_nbi(job, a(2), 1, 2, next)
    call gshmem_atomic_set(job, a(4), 8, next, old=old(1))
    call gshmem_quiet(job)
    call gshmem_atomic_set(job, a(1:2), [1_int64, 2_int64**40], next, stat=stat, errmsg=errmsg)
    call refused('too much for an integer of 4 bytes')
    call gshmem_atomic_fetch_nbi(job, old, a, next)
    call gshmem_barrier(job)
    call check(all(old == [9, 2, 9, 8]), 'the words after all atomics')
    call gshmem_deallocate(job, a)
  end subroutine

  subroutine waits_on_sections()
    integer, pointer :: a(:) => null()
    integer :: index, indices(4), found
    logical :: met

    call make_symmetric(a, [0, 0, 0, 0, 0, 0, 0])
    call gshmem_test_any(job, a, GSHMEM_CMP_NE, 0, index)
    call check(index == 0, 'no word is set yet')
    call gshmem_barrier(job)
    call gshmem_atomic_set(job, a(1:7:3), [1, 4, 7], next)
    call gshmem_wait(job, a(7:1:-3), GSHMEM_CMP_EQ, [7, 4, 1])
    call gshmem_test(job, a(1:7:3), GSHMEM_CMP_GT, 0, met)
    call check(met, 'the gaps of a section are not watched')
    call gshmem_test(job, a, GSHMEM_CMP_GT, 0, met)
    call check(.not. met, 'not all words are set')
    call gshmem_test(job, a(4), GSHMEM_CMP_EQ, 4_int8, met)
    call check(met, 'one word')
    call gshmem_wait_any(job, a(7:1:-1), GSHMEM_CMP_EQ, 1, index)
    call check(index == 7, 'an index counts along the section')
    call gshmem_wait_some(job, a(7:1:-2), GSHMEM_CMP_NE, 0, indices, found)
    call check(found == 2 .and. all(indices(1:2) == [1, 4]), 'indices rise')
    call gshmem_test_some(job, a(1:4), GSHMEM_CMP_NE, 0, indices, found, mask=count_up(1, 4) > 1)
    call check(found == 1 .and. indices(1) == 4, 'a mask leaves words out')
    call gshmem_wait_any(job, a(2:3), GSHMEM_CMP_NE, 0, index, mask=[.false., .false.])
    call check(index == 0, 'a wait with no word left returns')
    call gshmem_wait(job, a(2:1), GSHMEM_CMP_NE, 0)

    call gshmem_wait(job, a, GSHMEM_CMP_EQ, [1, 2], stat=stat, errmsg=errmsg)
    call refused('value is of shape (2) but words is of shape (7)')
    call gshmem_wait_some(job, a, GSHMEM_CMP_NE, 0, indices, found, stat=stat, errmsg=errmsg)
    call refused('indices has 4 elements but needs 7')
    call gshmem_test(job, a, GSHMEM_CMP_NE, 0, found, stat=stat, errmsg=errmsg)
    call refused('met is an integer of 4 bytes but must be a logical')
    call gshmem_deallocate(job, a)
  end subroutine

  subroutine locks_exclude()
    integer(int64), pointer :: lock => null()
    integer, pointer :: a(:) => null()
    integer :: round, value
    logical :: taken

    call gshmem_allocate(job, lock, space=space, zero=.true.)
    call make_symmetric(a, [0])
    do round = 1, 10
      call gshmem_lock(job, lock)
      call gshmem_get(job, value, a(1), 0)
      call gshmem_put(job, a(1), value + 1, 0)
      call gshmem_unlock(job, lock)
    end do
    call gshmem_barrier(job)
    if (me == 0) call check_values(a, [10*n], 'no update under the lock is lost')
    call gshmem_try_lock(job, lock, taken)
    value = merge(1, 0, taken)
    call gshmem_reduce(job, value, GSHMEM_OP_SUM)
    call check(value == 1, 'one PE takes a free lock')
    if (taken) call gshmem_unlock(job, lock)
    call gshmem_deallocate(job, a)
    call gshmem_deallocate(job, lock)
  end subroutine

end module
