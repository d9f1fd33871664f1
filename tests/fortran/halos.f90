module halo_tests
  use testing
  implicit none
  private
  public :: test_halos, test_halos_on_streams

  type, bind(C) :: particle
    real(real64) :: mass
    integer(int32) :: id, tag
  end type

  type(gshmem_halo) :: halo

contains

  subroutine test_halos()
    call a_rim_on_uneven_arrays()
    call more_dimensions_than_the_plan()
    call types_that_are_no_numbers()
    call boxes_in_global_coordinates()
    call a_transpose()
    call indices_in_both_directions()
    call bad_patterns()
    call bad_fields()
  end subroutine

  ! PE p has 2 + p of the columns, which wrap around.
  pure integer function columns_before(pe)
    integer, intent(in) :: pe
    columns_before = pe*(pe + 3)/2
  end function

  elemental integer function column(local)
    integer, intent(in) :: local
    column = modulo(columns_before(me) + local - 1, columns_before(n)) + 1
  end function

  subroutine a_rim_on_uneven_arrays()
    real(real64), allocatable :: u(:, :, :), v(:, :, :), right(:, :, :)
    integer :: i, j, px, py, pz

    allocate (right(-1:5, -1:4 + me, -1:4), source=-1d0)
    do concurrent (j=-1:4 + me, i=-1:5)
      right(i, j, 1:2) = 1000*column(j) + 10*modulo(i - 1, 3) + [1, 2]
    end do
    allocate (u, v, mold=right)
    u = -1
    u(1:3, 1:2 + me, :) = right(1:3, 1:2 + me, :)
    v = 2*u
    px = 1
    py = n
    pz = 1

    call gshmem_halo_create(job, halo, u, width=2, pes=[px, py, pz], periodic=[.true., .true., .false.])
    call gshmem_halo_start(halo, u, v)
    call gshmem_halo_wait(halo)
    call check(all(u == right) .and. all(v == 2*right), 'ghosts with corners, but none beyond an edge')
    call check(gshmem_n_pes(gshmem_halo_team(halo)) == n, 'the team of a plan')
    call gshmem_halo_destroy(halo)
    call check(.not. c_associated(halo%handle), 'a destroyed plan is null')

    u(:, -1:0, :) = -1
    call gshmem_halo_create(gshmem_world(job), halo, u, [2, 2, 2], [1, n, 1], periodic=.true., corners=.false.)
    call gshmem_halo_exchange(halo, u)
    call check(all(u(1:3, -1:0, 1:2) == right(1:3, -1:0, 1:2)) .and. all(u(-1:0, -1:0, :) == -1), 'no corners')
    call gshmem_halo_destroy(halo)
  end subroutine

  subroutine more_dimensions_than_the_plan()
    integer, target :: last_is_fields(0:3 + me, 3), first_is_cell(3, 0:3 + me, 2), plain(0:3 + me), right(0:3 + me)
    type(gshmem_field) :: list(2)
    integer :: k

    right = column(count_up(0, 4 + me))
    plain = merge(right, 0, count_up(0, 4 + me) > 0 .and. count_up(0, 4 + me) < 3 + me)
    do k = 1, 3
      last_is_fields(:, k) = k*plain
      first_is_cell(k, :, :) = reshape([k*plain, -k*plain], [4 + me, 2])
    end do
    call gshmem_halo_create(job, halo, last_is_fields, 1, n, periodic=.true.)
    call gshmem_halo_exchange(halo, last_is_fields)
    call check(all(last_is_fields == reshape([right, 2*right, 3*right], [4 + me, 3])), 'several fields in one array')
    call gshmem_halo_destroy(halo)

    call gshmem_halo_create(job, halo, first_is_cell, 1, n, periodic=.true., components_first=.true.)
    call gshmem_field_of(first_is_cell, list(1))
    call gshmem_field_of(plain, list(2))
    call gshmem_halo_exchange(halo, list=list)
    call check(all(plain == right), 'a list of fields')
    call check(all(first_is_cell(2, :, 1) == 2*right) .and. all(first_is_cell(3, :, 2) == -3*right), 'components')
    call gshmem_halo_destroy(halo)
  end subroutine

  subroutine types_that_are_no_numbers()
    type(particle) :: particles(0:2)
    logical :: flags(0:2)
    character(3) :: names(0:2)

    particles = particle(me, me, -me)
    flags = [.false., .true., .false.]
    names = 'PE'//achar(48 + me)
    call gshmem_halo_create(job, halo, particles, 1, n, periodic=.true.)
    call gshmem_halo_exchange(halo, particles, flags, names)
    call check(all(particles%mass == [previous, me, next]) .and. all(particles%tag == -particles%id), 'a derived type')
    call check(all(flags) .and. names(2) == 'PE'//achar(48 + next), 'logicals and characters')
    call gshmem_halo_destroy(halo)
  end subroutine

  ! The array is wider than what is wanted. The last PE of several owns nothing.
  subroutine boxes_in_global_coordinates()
    integer, allocatable :: u(:, :), right(:, :)
    integer :: owners, lo(2), hi(2), j

    owners = max(1, n - 1)
    lo = [0, 10 + 3*me]
    hi = [4, merge(12, 9, me < owners) + 3*me]
    allocate (u(0:4, lo(2) - 2:hi(2) + 2), source=-1)
    allocate (right, source=u)
    do j = max(10, lo(2) - 1), min(9 + 3*owners, hi(2) + 1)
      right(:, j) = count_up(10*j, 5)
    end do
    u(:, lo(2):hi(2)) = right(:, lo(2):hi(2))
    call gshmem_halo_create_boxes(job, halo, u, global=[0, 10, 4, 9 + 3*owners], owned=[lo, hi], &
                                  wanted=[lo - [0, 1], hi + [0, 1]], array=[lbound(u), ubound(u)])
    call gshmem_halo_exchange(halo, u)
    call check(all(u == right), 'boxes')
    call gshmem_halo_destroy(halo)
  end subroutine

  subroutine a_transpose()
    complex(real32) :: whole(2*n, 3*n, 2), columns(2*n, 3, 2), rows(2, 3*n, 2)

    whole = reshape(cmplx(count_up(1, size(whole)), 1), shape(whole))
    columns = whole(:, 3*me + 1:3*me + 3, :)
    rows = 0
    call gshmem_halo_create_boxes(job, halo, columns, [1, 1, 2*n, 3*n], [1, 3*me + 1, 2*n, 3*me + 3], &
                                  [2*me + 1, 1, 2*me + 2, 3*n], ghost_field=rows)
    call gshmem_halo_exchange(halo, columns, rows)
    call check(all(rows == whole(2*me + 1:2*me + 2, :, :)), 'a transpose of two fields')
    call gshmem_halo_reduce(halo, GSHMEM_OP_SUM, columns, rows)
    call check(all(columns == 2*whole(:, 3*me + 1:3*me + 3, :)), 'and its reverse')
    call gshmem_halo_destroy(halo)
  end subroutine

  subroutine indices_in_both_directions()
    integer :: u(5), v(5), ghosts(2)

    u = [count_up(10*me, 3), -1, -1]
    call gshmem_halo_create_indexed(job, halo, u, 3, [next, 0], [3_int8, 1_int8], places=[5, 4])
    call gshmem_halo_exchange(halo, u)
    call check(all(u(4:) == [0, 10*next + 2]), 'ghosts by their indices from 1')
    v = [1, 1, 1, me + 1, 7]
    u = v
    call gshmem_halo_reduce(halo, GSHMEM_OP_SUM, u)
    call check(all(u == [1 + merge(n*(n + 1)/2, 0, me == 0), 1, 8, me + 1, 7]), 'a sum into the owners')
    call gshmem_halo_start_reduce(halo, GSHMEM_OP_MAX, v)
    call gshmem_halo_wait(halo)
    call check(all(v(:3) == [merge(n, 1, me == 0), 1, 7]), 'a maximum in two calls')
    call gshmem_halo_destroy(halo)

    u = count_up(10*me, 5)
    call gshmem_halo_create_indexed(job, halo, u, 5_int64, [previous, me], [5, 2], ghost_field=ghosts)
    call gshmem_halo_exchange(halo, u, ghosts)
    call check(all(ghosts == [10*previous + 4, 10*me + 1]), 'ghosts in an array of their own')
    call gshmem_halo_destroy(halo)
  end subroutine

  ! Every member hears of the last one's mistake, and the job goes on.
  subroutine bad_patterns()
    integer :: u(4, 4), extra

    u = 0
    extra = merge(1, 0, me == last)
    call gshmem_halo_create(job, halo, u, count_up(1, 2 + extra), [1, n], stat=stat, errmsg=errmsg)
    call refused('width has 3 elements but needs 2')
    call check(.not. c_associated(halo%handle), 'a refused plan is null')
    call gshmem_halo_create(job, halo, u(:4 - extra, :), 1, [1, n], stat=stat, errmsg=errmsg)
    call refused('field must be contiguous')
    call gshmem_halo_create(job, halo, u, 1, [1, 1, n], stat=stat, errmsg=errmsg)
    call refused('field has rank 2, but the plan has 3 dimensions')
    call gshmem_halo_create(job, halo, u, 1, [1, n], periodic=1, stat=stat, errmsg=errmsg)
    call refused('periodic is an integer of 4 bytes but must be a logical')
    call gshmem_halo_create(job, halo, u, 1, count_up(1, 8), stat=stat, errmsg=errmsg)
    call refused('pes gives 8 dimensions')
    call gshmem_halo_create_boxes(job, halo, u, [1, 1, 4, 4], [4, 4], [4, 4], stat=stat, errmsg=errmsg)
    call refused('owned has 2 elements but needs 4')
    call gshmem_halo_create_indexed(job, halo, u(:, 1), 3, [0], [1, 2], stat=stat, errmsg=errmsg)
    call refused('indices has 2 elements but needs 1')
    call gshmem_halo_create_indexed(job, halo, u(:, 1), 3, [0], [1 - extra], stat=stat, errmsg=errmsg)
    call refused('index')
  end subroutine

  ! Each ends a job of its own, since the neighbours would otherwise wait for ever.
  subroutine bad_fields()
    character(*), parameter :: causes(*) = [character(40) :: 'field1 must be contiguous', &
      'field2 is a scalar', 'cannot compute with', 'has not been set', 'must be a gshmem_field', 'there is no field']
    type(gshmem_job) :: doomed
    type(gshmem_stream) :: stream
    type(gshmem_field) :: unset(1)
    integer :: u(6), which
    logical :: flags(3)

    u = 0
    flags = .false.
    do which = 1, size(causes)
      call gshmem_init(doomed)
      call gshmem_halo_create(doomed, halo, u(:3), 1, n, periodic=.true.)
      call gshmem_barrier(job)
      if (me /= last) then
        call gshmem_barrier(doomed, stat=stat, errmsg=errmsg)
        call expect(GSHMEM_ERR_ABORTED, trim(causes(which)))
      else
        if (which == 1) call gshmem_halo_exchange(halo, u(::2), stat=stat, errmsg=errmsg)
        if (which == 2) call gshmem_halo_start(halo, u(:3), stream, stat=stat, errmsg=errmsg)
        if (which == 3) call gshmem_halo_reduce(halo, GSHMEM_OP_SUM, flags, stat=stat, errmsg=errmsg)
        if (which == 4) call gshmem_halo_exchange(halo, list=unset, stat=stat, errmsg=errmsg)
        if (which == 5) call gshmem_halo_exchange(halo, list=u, stat=stat, errmsg=errmsg)
        if (which == 6) call gshmem_halo_exchange(halo, stat=stat, errmsg=errmsg)
        call refused(trim(causes(which)))
      end if
      call gshmem_finalize(doomed, stat=stat)
    end do
  end subroutine

  subroutine test_halos_on_streams()
    type(gshmem_stream) :: stream
    integer, pointer :: u(:) => null(), v(:) => null()
    integer :: handle(2)

    call gshmem_stream_create(job, stream)
    call make_symmetric(u, [-1, count_up(10*me, 2), -1])
    call make_symmetric(v, [5, 1, 2, 7])
    call gshmem_halo_create(job, halo, u, 1, n, periodic=.true., gpu=.true.)
    call gshmem_halo_exchange(halo, u, stream=stream)
    call gshmem_halo_reduce(halo, GSHMEM_OP_SUM, v, stream=stream)
    call gshmem_stream_synchronize(job, stream)
    call check_values(u, [10*previous + 1, 10*me, 10*me + 1, 10*next], 'an exchange on a stream')
    call check_values(v, [5, 8, 7, 7], 'a sum on a stream')

    call gshmem_halo_start_reduce(halo, GSHMEM_OP_MIN, v, stream=stream)
    call gshmem_halo_wait(halo, stream)
    call gshmem_halo_start(halo, v, stream=stream)
    call gshmem_halo_wait(halo, stream)
    call gshmem_stream_synchronize(job, stream)
    call check_values(v, [5, 7, 5, 7], 'starts and waits on a stream')
    call gshmem_device_halo_handle(halo, huge(0), handle, stat=stat)
    call check(stat /= GSHMEM_OK, 'a handle of an unknown layout is refused')

    call gshmem_halo_destroy(halo)
    call gshmem_deallocate(job, v)
    call gshmem_deallocate(job, u)
    call gshmem_stream_destroy(job, stream)
  end subroutine

end module
