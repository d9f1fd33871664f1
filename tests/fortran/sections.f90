module section_tests
  use testing
  implicit none
  private
  public :: test_sections

  integer, parameter :: edge(3) = [19, 6, 5]
  integer(int64) :: seed = 1  ! the same on every PE

contains

  subroutine test_sections()
    call random_sections_act_as_assignments()
    call halo_of_the_manual()
    call faces_with_two_strides()
    call parts_of_complex_numbers()
    call signals_follow_data()
    call mismatches_move_nothing()
    call overlapping_copies()
    call overlapping_transfers()
    call empty_arrays()
    call arrays_without_storage()
  end subroutine

  integer function random_below(limit)
    integer, intent(in) :: limit
    seed = modulo(seed*48271, 2147483647_int64)
    random_below = int(modulo(seed, int(limit, int64)))
  end function

  ! A triplet of each dimension with the given extents. Whole dimensions and steps of 1 are common.
  function random_section(extents) result(triplets)
    integer, intent(in) :: extents(3)
    integer :: triplets(3, 3), d, step, first, reach
    do d = 1, 3
      step = 1
      if (random_below(2) == 0) step = 1 + random_below((edge(d) - 1)/max(extents(d) - 1, 1))
      reach = (extents(d) - 1)*step
      first = 1 + random_below(edge(d) - max(reach, 0))
      triplets(:, d) = [first, first + reach, step]
      if (random_below(3) == 0) triplets(:, d) = [first + reach, first, -step]
    end do
  end function

  function section(array, t)
    integer, target, intent(in) :: array(:, :, :)
    integer, intent(in) :: t(3, 3)
    integer, pointer :: section(:, :, :)
    section => array(t(1, 1):t(2, 1):t(3, 1), t(1, 2):t(2, 2):t(3, 2), t(1, 3):t(2, 3):t(3, 3))
  end function

  subroutine random_sections_act_as_assignments()
    integer, pointer :: remote(:, :, :) => null(), near(:, :, :) => null()
    integer, pointer :: remote_part(:, :, :), near_part(:, :, :), from(:, :, :), to(:, :, :)
    integer, target, dimension(edge(1), edge(2), edge(3)) :: start, other, model, found
    integer :: round, d, extents(3), there(3, 3), here(3, 3)

    start = reshape(count_up(0, size(start)), edge)
    other = -1 - start
    call gshmem_allocate(job, remote, edge, space=space)
    call gshmem_allocate(job, near, edge, space=space)
    do round = 0, 239
      do d = 1, 3
        extents(d) = edge(d)
        if (random_below(3) > 0) extents(d) = random_below(edge(d) + 1)
      end do
      there = random_section(extents)
      here = random_section(extents)
      call gshmem_put(job, remote, start, next)  ! no other PE uses the next one's copy
      call gshmem_copy(job, near, other)
      call gshmem_quiet(job)
      remote_part => section(remote, there)
      found = other
      near_part => section(found, here)
      if (modulo(round/4, 2) == 0) near_part => section(near, here)

      if (modulo(round, 4) < 2) then
        if (modulo(round, 4) == 0) call gshmem_put(job, remote_part, near_part, next)
        if (modulo(round, 4) == 1) call gshmem_put_nbi(job, remote_part, near_part, next)
        call gshmem_quiet(job, pe=next)
        call gshmem_get(job, found, remote, next)
        model = start
        to => section(model, there)
        from => section(other, here)
      else
        if (modulo(round, 4) == 2) call gshmem_get(job, near_part, remote_part, next)
        if (modulo(round, 4) == 3) call gshmem_get_nbi(job, near_part, remote_part, next)
        if (modulo(round, 4) == 3) call gshmem_quiet(job)
        if (modulo(round/4, 2) == 0) call gshmem_copy(job, found, near)
        model = other
        to => section(model, here)
        from => section(start, there)
      end if
      to = from
      write (errmsg, '("round ", i0, ":", 18i4)') round, there, here
      call check(all(found == model), trim(errmsg))
    end do
    call gshmem_deallocate(job, near)
    call gshmem_deallocate(job, remote)
  end subroutine

  subroutine halo_of_the_manual()
    integer, parameter :: nx = 4, ny = 3
    integer, pointer :: u(:, :) => null()
    integer :: row(0:ny + 1), plain(0:nx + 1, 0:ny + 1), empty_end

    call gshmem_allocate(job, u, lbounds=[0, 0], ubounds=[nx + 1, ny + 1], space=space, zero=.true.)
    call gshmem_copy(job, u(nx, :), count_up(me, ny + 2))
    call gshmem_put(job, u(0, :), u(nx, :), pe=next)
    call gshmem_put(job, u(1:2, 1:3), 9, pe=next)
    empty_end = me - n
    call gshmem_put(job, u(3, 1:empty_end), row(3:empty_end), pe=next)
    call gshmem_barrier(job)
    call check_values(u(0, :), count_up(previous, ny + 2), 'a row goes to a row')
    call check_values(u(:, 1), [previous + 1, 9, 9, 0, me + 1, 0], 'a scalar fills a section')
    call gshmem_copy(job, plain, u)
    call gshmem_copy(job, row(ny + 1:0:-1), plain(0, :))
    call check(all(row(ny + 1:0:-1) == count_up(previous, ny + 2)), 'a copy of private sections')
    call gshmem_deallocate(job, u)
  end subroutine

  ! Between symmetric arrays on the host, these have a path of their own for each size of element.
  subroutine faces_with_two_strides()
    complex(real64), pointer :: z(:, :, :) => null()
    complex(real64), dimension(4, 9, 8) :: found, model, theirs
    integer, pointer :: a(:, :, :) => null()
    integer :: ints(4, 9, 8), before(4, 9, 8)

    before = reshape(count_up(0, size(before)), shape(before))
    call gshmem_allocate(job, z, shape(found), space=space)
    call gshmem_allocate(job, a, shape(ints), space=space)
    model = cmplx(before, me, real64)
    call gshmem_copy(job, z, model)
    call gshmem_copy(job, a, before + 1000*me)
    call gshmem_barrier(job)
    call gshmem_put(job, z(1, 2:8, 2:7), z(4, 8:2:-1, 1:6), next)
    call gshmem_get(job, z(2, 1:7, 8:3:-1)%im, z(4, 1:7, 1:6)%im, next)
    call gshmem_put_nbi(job, a(1, 2:8, :), a(3, 1:7, 8:1:-1), next)
    call gshmem_put(job, a(1, 2:8, :), a(3, 1:7, :), n, stat=stat, errmsg=errmsg)
    call refused('out of range')
    call gshmem_barrier(job)

    theirs = cmplx(before, previous, real64)
    model(1, 2:8, 2:7) = theirs(4, 8:2:-1, 1:6)
    model(2, 1:7, 3:8) = cmplx(before(2, 1:7, 3:8), next, real64)
    call gshmem_copy(job, found, z)
    call check(all(found == model), 'faces of 8 and 16 bytes')
    call gshmem_copy(job, ints, a)
    ints = ints - 1000*me
    before(1, 2:8, :) = before(3, 1:7, 8:1:-1) + 1000*(previous - me)
    call check(all(ints == before), 'a face of 4 bytes')
    call gshmem_deallocate(job, a)
    call gshmem_deallocate(job, z)
  end subroutine

  subroutine parts_of_complex_numbers()
    complex, pointer :: z(:) => null()
    complex :: back(3)
    call gshmem_allocate(job, z, 3, space=space, zero=.true.)
    call gshmem_put(job, z(:)%im, [1.0, 2.0, 3.0], next)
    call gshmem_put(job, z(2:3)%re, [4.0, 5.0], next)
    call gshmem_barrier(job)
    call gshmem_copy(job, back, z)
    call check(all(back == [(0, 1), (4, 2), (5, 3)]), 'real and imaginary parts')
    call gshmem_deallocate(job, z)
  end subroutine

  subroutine signals_follow_data()
    integer, pointer :: a(:) => null()
    integer(int64), pointer :: arrived => null()
    integer, asynchronous :: values(2)
    integer(int64) :: seen
    type(gshmem_ctx) :: ctx

    call gshmem_ctx_create(job, ctx)
    call gshmem_allocate(job, arrived, space=space, zero=.true.)
    call make_symmetric(a, [0, 0, 0, 0, 0, 0, 0])
    values = [me, -me]
    call gshmem_put_signal(ctx, a(1:2), values, arrived, 1, GSHMEM_SIGNAL_ADD, next)
    call gshmem_put_signal_nbi(ctx, a(5:3:-2), values, arrived, 10, GSHMEM_SIGNAL_ADD, next)
    call gshmem_put_signal_nbi(ctx, a(1:0), values(1:0), arrived, 100, GSHMEM_SIGNAL_ADD, next)
    call gshmem_put(ctx, a(7), 7, next)
    call gshmem_fence(ctx)
    call gshmem_signal(ctx, arrived, 2_int64**40, GSHMEM_SIGNAL_ADD, next)
    call gshmem_quiet(ctx)
    call gshmem_signal_wait(ctx, arrived, GSHMEM_CMP_GT, 2_int64**40 + 110, seen=seen)
    call check_values(a, [previous, -previous, -previous, 0, previous, 0, 7], 'signalled data')
    call check(seen == 2_int64**40 + 111, 'the value that a wait saw')
    call gshmem_signal_fetch(ctx, arrived, seen)
    call check(seen == 2_int64**40 + 111, 'the value of a signal')
    call gshmem_ctx_destroy(ctx)
    call gshmem_fence(ctx, stat=stat, errmsg=errmsg)
    call refused('')
    call gshmem_deallocate(job, a)
    call gshmem_deallocate(job, arrived)
  end subroutine

  subroutine mismatches_move_nothing()
    integer, pointer :: a(:) => null()
    integer :: private(4), square(2, 2)
    logical :: flags(4)
    character(12) :: short

    private = 0
    square = 0
    call make_symmetric(a, [1, 2, 3, 4])
    call gshmem_put(job, a, private(1:3), next, stat=stat, errmsg=errmsg)
    call refused('dest is of shape (4) but source is of shape (3)')
    call gshmem_put(job, a, square, next, stat=stat, errmsg=errmsg)
    call refused('source is of shape (2, 2)')
    call gshmem_get(job, private(1), a, next, stat=stat, errmsg=errmsg)
    call refused('dest is a scalar')
    call gshmem_put(job, a, 0.0, next, stat=stat, errmsg=errmsg)
    call refused('dest is an integer of 4 bytes but source is a real of 4 bytes')
    call gshmem_put(job, a, 0_int64, next, stat=stat, errmsg=errmsg)
    call refused('source is an integer of 8 bytes')
    call gshmem_get(job, flags, a, next, stat=stat, errmsg=errmsg)
    call refused('dest is a logical of 4 bytes')
    call gshmem_put(job, private(1:4:2), a(1:2), next, stat=stat, errmsg=errmsg)
    call refused('symmetric')
    call gshmem_put(job, a(1:0), private(1:0), n, stat=stat, errmsg=errmsg)
    call refused('')
    call gshmem_put(job, a, square, next, stat=stat, errmsg=short)
    call check(short(1:10) == 'gshmem_put', 'a short errmsg gets the start of the message')
    short = 'as it was'
    call gshmem_barrier(job, stat=stat, errmsg=short)
    call check(stat == GSHMEM_OK .and. short == 'as it was', 'success leaves errmsg alone')
    call put_assumed_size(private)
    call check_values(a, [1, 2, 3, 4], 'a refused put writes nothing')
    call gshmem_deallocate(job, a)
  contains
    subroutine put_assumed_size(values)
      integer, intent(in) :: values(*)
      call gshmem_put(job, a, values, next, stat=stat, errmsg=errmsg)
      call refused('source is of')
    end subroutine
  end subroutine

  subroutine overlapping_copies()
    integer, pointer :: a(:) => null(), square(:, :)
    integer :: model(4, 4), line(16), first, to, from

    call make_symmetric(a, count_up(0, 16))
    do first = 7, 10
      do to = -3, 3
        do from = -3, 3
          if (to == 0 .or. from == 0) cycle
          line = count_up(0, 16)
          call gshmem_copy(job, a, line)
          call gshmem_copy(job, a(first:first + 2*to:to), a(8:8 + 2*from:from))
          line(first:first + 2*to:to) = line(8:8 + 2*from:from)
          call check_values(a, line, 'a copy within one array')
        end do
      end do
    end do

    square(1:4, 1:4) => a
    model = reshape(line, [4, 4])
    call gshmem_copy(job, square(2:, 2:), square(:3, :3))
    model(2:, 2:) = model(:3, :3)
    call gshmem_copy(job, square(1, :), square(4, :))
    model(1, :) = model(4, :)
    call gshmem_copy(job, square(:, 3), square(2, :))
    model(:, 3) = model(2, :)
    call gshmem_copy(job, square(:, 4), square(3, 4))
    model(:, 4) = model(3, 4)
    call check_values(a, reshape(model, [16]), 'copies within a square')
    call gshmem_deallocate(job, a)
  end subroutine

  ! As on a periodic grid that is one PE wide.
  subroutine overlapping_transfers()
    integer, pointer :: a(:) => null()
    integer(int64), pointer :: arrived => null()
    integer :: line(12)

    line = count_up(0, 12)
    call make_symmetric(a, line)
    call gshmem_allocate(job, arrived, space=space, zero=.true.)
    call gshmem_put(job, a(3::2), a(:10:2), me)
    line(3::2) = line(:10:2)
    call gshmem_get(job, a, a(12:1:-1), me)
    line = line(12:1:-1)
    call gshmem_put_signal(job, a(2:), a(:11), arrived, 1, GSHMEM_SIGNAL_SET, me)
    line(2:) = line(:11)
    call gshmem_signal_wait(job, arrived, GSHMEM_CMP_EQ, 1)
    call check_values(a, line, 'transfers within one array')
    call gshmem_deallocate(job, arrived)
    call gshmem_deallocate(job, a)
  end subroutine

  ! An empty array is good input, whatever its address.
  subroutine empty_arrays()
    integer, allocatable, target :: none(:), other(:)
    integer(int64), pointer :: arrived => null()
    type(c_ptr) :: address
    integer :: found, count
    logical :: met

    allocate (none(0), other(5:2))
    call gshmem_allocate(job, arrived, space=space, zero=.true.)
    call gshmem_put(job, none, other, next)
    call gshmem_put(job, none, 1, next)
    call gshmem_get_nbi(job, none, other, next)
    call gshmem_put_bytes(job, none, other, next)
    call gshmem_copy(job, none, other)
    call gshmem_put_signal(job, none, other, arrived, 1, GSHMEM_SIGNAL_SET, next)
    call gshmem_signal_wait(job, arrived, GSHMEM_CMP_EQ, 1)
    call gshmem_atomic_add(job, none, 1, next, old=other)
    call gshmem_wait(job, none, GSHMEM_CMP_EQ, other)
    call gshmem_test(job, none, GSHMEM_CMP_EQ, 1, met)
    call gshmem_wait_any(job, none, GSHMEM_CMP_EQ, 1, found)
    call gshmem_wait_some(job, none, GSHMEM_CMP_EQ, 1, other, count)
    call check(met .and. found == 0 .and. count == 0, 'waits for no word')
    call gshmem_ptr(job, address, none, next)
    call gshmem_space_of(job, none, found)
    call check(.not. c_associated(address) .and. found == GSHMEM_SPACE_HOST, 'where nothing lies')
    call gshmem_broadcast(job, none, 0)
    call gshmem_collect(job, none, other)
    call gshmem_collectv(job, none, other, total=count)
    call gshmem_alltoall(job, none, other)
    call gshmem_alltoall_strided(job, none, other)
    call gshmem_alltoallv(job, none, spread(0, 1, n), other, spread(0, 1, n), &
                          dest_offsets=count_up(1, n))
    call gshmem_reduce(job, none, GSHMEM_OP_SUM)
    call gshmem_exclusive_scan(job, none, GSHMEM_OP_SUM, source=other)
    call gshmem_reduce_scatter(job, none, other, GSHMEM_OP_SUM)
    call gshmem_deallocate(job, arrived)
  end subroutine

  subroutine arrays_without_storage()
    integer, pointer :: a(:) => null(), gone(:) => null()

    call make_symmetric(a, count_up(0, 4))
    call make_symmetric(gone, [0, 0])
    call gshmem_deallocate(job, gone)
    call gshmem_get(job, gone, a(4:1:-2), next, stat=stat, errmsg=errmsg)
    call refused('dest is not allocated')
    call gshmem_reduce(job, gone, GSHMEM_OP_SUM, source=a(:2), stat=stat, errmsg=errmsg)
    call refused('dest is not allocated')
    call gshmem_barrier(gshmem_team(c_null_ptr), stat=stat, errmsg=errmsg)
    call refused('the team is null')
    call gshmem_deallocate(job, a)
  end subroutine

end module
