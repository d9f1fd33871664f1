! Windows on arrays whose shapes differ between PEs.
module window_tests
  use testing
  implicit none
  private
  public :: test_windows

  type(gshmem_window) :: window

contains

  subroutine test_windows()
    call sections_match_by_position()
    call words_match_by_position()
    call a_pointer_of_the_targets_shape(3 + me, 3 + next, 3 + previous)
    call a_pointer_of_the_targets_shape(3, 3, 3)
    call missing_positions_are_refused()
    call pointers_to_peers()
    call ended_windows_leave_nothing()
  end subroutine

  ! No PE is the largest in every dimension, and the faces have enough rows to be copied directly.
  subroutine sections_match_by_position()
    integer, allocatable, target :: u(:, :, :)
    integer, allocatable :: model(:, :, :)
    integer :: face(7, 8), back(7, 8), i

    allocate (u(me:2*me + 3, 7 + last - me, 8 + modulo(me, 2)), source=0)
    allocate (model(size(u, 1), size(u, 2), size(u, 3)), source=0)
    face = reshape(count_up(1, size(face)), shape(face))
    call gshmem_window_create(job, u(me, :, :), window, stat=stat, errmsg=errmsg)
    call refused('contiguous')
    call gshmem_window_create(job, u, window)
    call gshmem_put(job, u(me, :7, :8), face, next)
    call gshmem_put_nbi(job, u(me + 1, 7:1:-1, 8:1:-1), face, next)
    call gshmem_put(job, u(me + 2:me + 3, 2:6:2, 3), 77, next)
    call gshmem_put(job, u(me + 3, 7, 8), 88, next)
    call gshmem_put_bytes(job, u(me + 2:, 1, 5), [5, 6], next)
    call gshmem_barrier(job)
    model(1, :7, :8) = face
    model(2, 7:1:-1, 8:1:-1) = face
    model(3:4, 2:6:2, 3) = 77
    model(4, 7, 8) = 88
    model(3:4, 1, 5) = [5, 6]
    call check(all(u == model), 'puts match by position')
    call gshmem_get(job, back, u(me + 1, 7:1:-1, 8:1:-1), previous)
    call gshmem_get_bytes(job, i, u(me + 3, 7, 8), previous)
    call check(all(back == face) .and. i == 88, 'gets match by position')
    call gshmem_window_destroy(window)
  end subroutine

  subroutine words_match_by_position()
    integer(int64), allocatable, target :: w(:, :)
    integer(int64) :: old(2), model(2 + me, 4)

    allocate (w(2 + me, 4), source=0_int64)
    call gshmem_window_create(job, w, window)
    call gshmem_atomic_add(job, w(2, 1:2), [3, 4], next)
    call gshmem_compare_swap(job, w(1:2, 3), 0, [5, 6], next, old=old)
    call gshmem_signal(job, w(1, 2), 7, GSHMEM_SIGNAL_SET, next)
    call gshmem_put_signal(job, w(1, 4), 8_int64, w(2, 4), 9, GSHMEM_SIGNAL_ADD, next)
    call gshmem_signal_wait(job, w(2, 4), GSHMEM_CMP_EQ, 9)
    call gshmem_barrier(job)
    model = 0
    model(:2, :) = reshape([0, 3, 7, 4, 5, 6, 8, 9], [2, 4])
    call check(all(w == model) .and. all(old == 0), 'words match by position')
    call gshmem_barrier(job)
    call gshmem_lock(job, w(1, 1))
    call gshmem_unlock(job, w(1, 1))
    if (n > 1) then
      call gshmem_lock(job, w(1, 2), stat=stat, errmsg=errmsg)
      call refused('its offset differs between PEs')
    end if
    call gshmem_window_destroy(window)
  end subroutine

  ! The recipe of the manual, for the last row and column of the next PE.
  subroutine a_pointer_of_the_targets_shape(rows, next_rows, previous_rows)
    integer, intent(in) :: rows, next_rows, previous_rows
    integer, allocatable, target :: u(:, :)
    integer, pointer :: theirs(:, :), own(:, :)
    type(c_ptr) :: address
    integer(int64) :: bytes
    logical :: coherent

    allocate (u(rows, 2 + me), source=0)
    call gshmem_window_create(job, u, window)
    call gshmem_window_is_coherent(window, coherent)
    call gshmem_window_bytes(window, previous, bytes)
    call check(coherent .and. bytes == 4*previous_rows*(2 + previous), 'a window tells of itself')
    call gshmem_window_at(window, 0, address)
    call c_f_pointer(address, theirs, [next_rows, 2 + next])
    call c_f_pointer(address, own, shape(u))
    call gshmem_put(job, theirs(next_rows, :), 1, next)
    call gshmem_fence(job)
    call gshmem_atomic_add(job, theirs(:, 2 + next), 2, next)
    call gshmem_wait(job, own(:, 2 + me), GSHMEM_CMP_GE, 2)
    call gshmem_window_destroy(window)
    call check(all(u(rows, :1 + me) == 1) .and. u(rows, 2 + me) == 3, 'the last row')
    call check(all(u(:rows - 1, 2 + me) == 2) .and. all(u(:rows - 1, :1 + me) == 0), 'the rest')
  end subroutine

  ! PE 0 has the largest array, and PE 2 an empty one.
  subroutine missing_positions_are_refused()
    integer, allocatable, target :: u(:, :)
    integer, pointer :: flat(:)

    if (n == 1) return
    allocate (u(merge(4, 3, me == 0), merge(0, 3, me == 2)), source=0)
    call gshmem_window_create(job, u, window)
    if (me == 0) then
      call gshmem_put(job, u(:, 1), 1, 1, stat=stat, errmsg=errmsg)
      call refused('at least the shape (4, 1), but that of PE 1 in the window has the shape (3, 3)')
      call gshmem_atomic_add(job, u(4, 1), 1, 1, stat=stat, errmsg=errmsg)
      call refused('atom needs an array')
      call gshmem_put_bytes(job, u, [1, 2, 3, 4, 5], 1, stat=stat, errmsg=errmsg)
      call refused('dest needs an array')
      flat(1:size(u)) => u
      call gshmem_put(job, flat(3:6), 1, 1, stat=stat, errmsg=errmsg)
      call refused('no section')
      call gshmem_put(job, u(1, 1), 1, n, stat=stat, errmsg=errmsg)
      call refused('out of range')
      call gshmem_put(job, u(4, 2:1), 1, 1)
      if (n > 2) call gshmem_put(job, u(1, 1), 1, 2, stat=stat, errmsg=errmsg)
      if (n > 2) call refused('has the shape (0, 0)')
    else if (me == 1) then
      call gshmem_put_bytes(job, u, [1, 2, 3, 4], 0, stat=stat, errmsg=errmsg)
      call refused('has gaps on PE 0')
    end if
    call gshmem_window_destroy(window)
    call check(all(u == 0), 'a refused call writes nothing')
  end subroutine

  ! The arrays are whole pages, which loads and stores reach on a node.
  subroutine pointers_to_peers()
    integer, parameter :: page = 65536
    integer, pointer :: u(:, :), theirs(:, :) => null()
    type(c_ptr) :: memory
    interface
      type(c_ptr) function aligned_alloc(alignment, bytes) bind(C)
        import
        integer(c_size_t), value :: alignment, bytes
      end function
      subroutine c_free(memory) bind(C, name='free')
        import
        type(c_ptr), value :: memory
      end subroutine
    end interface

    memory = aligned_alloc(int(page, c_size_t), int((2 + me)*page, c_size_t))
    call c_f_pointer(memory, u, [2 + me, page/4])
    u = 0
    u(2, :) = me + 1
    call gshmem_window_create(job, u, window)
    call gshmem_ptr(job, theirs, u, next)
    if (gshmem_team_translate(gshmem_world(job), next, gshmem_shared_team(job)) >= 0) then
      call check(all(shape(theirs) == [2 + next, page/4]), "a pointer has the peer's shape")
      call check(all(theirs(2, :) == next + 1), "a pointer shows the peer's array")
    end if
    call gshmem_window_destroy(window)
    call c_free(memory)
  end subroutine

  subroutine ended_windows_leave_nothing()
    integer, allocatable, target :: u(:, :)
    integer, pointer :: even(:, :)

    allocate (u(2 + me, 2), source=0)
    call gshmem_window_create(job, u, window)
    call gshmem_window_destroy(window)
    call gshmem_window_destroy(window, stat=stat, errmsg=errmsg)
    call refused('destroyed')
    call gshmem_put(job, u(1, 2), 1, next, stat=stat, errmsg=errmsg)
    call refused('symmetric')

    even(1:2, 1:2) => u
    call gshmem_window_create(job, even, window)
    call gshmem_put(job, even(1, :), [1, 2], next)
    call gshmem_window_destroy(window)
    call check(all(even == reshape([1, 0, 2, 0], [2, 2])), 'a new window has its own shapes')
  end subroutine

end module
