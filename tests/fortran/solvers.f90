! Reductions with a location, collectives with one root, and non-blocking ones.
module solver_tests
  use testing
  implicit none
  private
  public :: test_solvers

contains

  subroutine test_solvers()
    call locations()
    call one_root()
    call all_outstanding_at_once(1)
    call all_outstanding_at_once(2)
    call errors_end_requests()
    call teams_release_requests()
  end subroutine

  subroutine locations()
    real(real64) :: best(2), many(2, 3)
    real(real32) :: single(2)
    integer(int64) :: wide(2)
    integer(int16) :: short(2)
    integer :: pairs(2, 2), three(3)

    best = [real(real64) :: -min(me, 1), 100 - me]
    call gshmem_reduce(job, best, GSHMEM_OP_MINLOC)
    call check(all(nint(best) == [-min(last, 1), 100 - last]), 'a tie goes to the lowest location')
    many = reshape([me, me, 7, me, -me, me], [2, 3])
    call gshmem_reduce(job, many(:, 1:3:2), GSHMEM_OP_MAXLOC)
    call check(all(nint(many) == reshape([last, last, 7, me, 0, 0], [2, 3])), 'a section of pairs')
    call gshmem_reduce(job, single, GSHMEM_OP_MAXLOC, source=real([me, -me]))
    call check(all(nint(single) == [last, -last]), 'pairs of real32')
    wide = [-me*2_int64**40, me + 2_int64**40]
    call gshmem_reduce(job, wide, GSHMEM_OP_MINLOC)
    call check(all(wide == [-last*2_int64**40, last + 2_int64**40]), 'pairs of int64')
    call gshmem_inclusive_scan(job, pairs, GSHMEM_OP_MAXLOC, source=reshape([me, 5, 1, me], [2, 2]))
    call check(all(pairs == reshape([me, 5, 1, 0], [2, 2])), 'a scan of pairs')

    three = 0
    short = 0
    call gshmem_reduce(job, three, GSHMEM_OP_MINLOC, stat=stat, errmsg=errmsg)
    call refused('needs a first extent of 2')
    call gshmem_reduce(job, short, GSHMEM_OP_MINLOC, stat=stat, errmsg=errmsg)
    call refused('pairs are integers or reals of 4 or 8 bytes')
  end subroutine

  subroutine one_root()
    integer :: gathered(2, n), total(4), none(0), pe

    gathered = -1
    if (me == last) call gshmem_gather(job, gathered(1, :), 10*me, last)
    if (me /= last) call gshmem_gather(job, none, 10*me, last)
    call check(all(gathered(2, :) == -1), 'the gaps of a gather')
    call check(all(gathered(1, :) == merge([(10*pe, pe=0, last)], -1, me == last)), 'gather')
    total = 1
    call gshmem_reduce_to_root(job, total(::2), GSHMEM_OP_SUM, 0)
    call check(all(total == merge([n, 1, n, 1], 1, me == 0)), 'reduce_to_root in place')
    total = -1
    call gshmem_reduce_to_root(job, total(::2), GSHMEM_OP_MAX, last, source=[me, 3])
    call check(all(total == merge([last, -1, 3, -1], -1, me == last)), 'reduce_to_root')
    call gshmem_gather(job, none, me, last, stat=stat, errmsg=errmsg)
    call refused('the size of source for each member')
  end subroutine

  ! With a step of 2 the sections have gaps, which must stay as they were.
  subroutine all_outstanding_at_once(step)
    integer, intent(in) :: step
    integer, asynchronous :: from(n*step), to(n*step, 9)
    integer :: expected(n*step, 9), i, pe
    type(gshmem_request) :: requests(11)
    logical :: ended

    from = -2
    from(::step) = count_up(100*me, n)
    to = -1
    expected = -1
    to(::step, 5) = 1
    call gshmem_broadcast_nb(job, to(::step, 1), last, requests(1), source=from(::step))
    expected(::step, 1) = count_up(100*last, n)
    call gshmem_collect_nb(job, to(::step, 2), from(1), requests(2))
    expected(::step, 2) = [(100*pe, pe=0, last)]
    call gshmem_gather_nb(job, to(::step, 3), from(1), 0, requests(3))
    if (me == 0) expected(::step, 3) = expected(::step, 2)
    call gshmem_alltoall_nb(job, to(::step, 4), from(::step), requests(4))
    expected(::step, 4) = expected(::step, 2) + me
    call gshmem_reduce_nb(job, to(::step, 5), GSHMEM_OP_SUM, requests(5))
    expected(::step, 5) = n
    call gshmem_reduce_to_root_nb(job, to(::step, 6), GSHMEM_OP_MIN, last, requests(6), &
                                  source=from(::step))
    if (me == last) expected(::step, 6) = count_up(0, n)
    call gshmem_reduce_scatter_nb(job, to(1, 7), from(::step), GSHMEM_OP_MAX, requests(7))
    expected(1, 7) = 100*last + me
    call gshmem_inclusive_scan_nb(job, to(1, 8), GSHMEM_OP_SUM, requests(8), source=from(1))
    expected(1, 8) = 50*me*(me + 1)
    call gshmem_exclusive_scan_nb(job, to(1, 9), GSHMEM_OP_SUM, requests(9), source=from(1))
    expected(1, 9) = 50*me*(me - 1)
    call gshmem_barrier_nb(job, requests(10))
    call gshmem_sync_nb(gshmem_world(job), requests(11))

    do i = size(requests), 1, -1
      ended = modulo(i + me, 2) == 0
      if (ended) call gshmem_request_wait(requests(i))
      do while (.not. ended)
        call gshmem_request_test(requests(i), ended)
      end do
      call check(.not. c_associated(requests(i)%handle), 'a request that has ended is null')
    end do
    call check(all(to == expected), 'the results of non-blocking collectives')
  end subroutine

  subroutine errors_end_requests()
    integer, asynchronous :: to(2*n + 2), from(2), total
    type(gshmem_request) :: bad, good, copy

    from = 0
    to = -1
    total = 1
    call gshmem_collect_nb(job, to(1:merge(2*n + 2, 2*n, me == last):2), from(1), bad)
    call gshmem_reduce_nb(job, total, GSHMEM_OP_SUM, good)
    copy = good
    call gshmem_request_wait(good)
    call check(total == n, 'a request after a bad one')
    call gshmem_request_wait(bad, stat=stat, errmsg=errmsg)
    if (me == last) call refused('the size of source for each member')
    if (me /= last) call refused('an argument was refused')
    call check(all(to == -1), 'a failed request unpacks nothing')
    call gshmem_request_wait(copy, stat=stat, errmsg=errmsg)
    call refused('has ended already')
  end subroutine

  subroutine teams_release_requests()
    integer, asynchronous :: values(4)
    type(gshmem_team) :: team
    type(gshmem_request) :: request

    values = 1
    call gshmem_team_split(job, 0, 0, team)
    call gshmem_reduce_nb(team, values(::2), GSHMEM_OP_SUM, request)
    call gshmem_team_destroy(team)
    call gshmem_request_wait(request, stat=stat, errmsg=errmsg)
    call refused('its team was destroyed')
    call gshmem_sync_nb(team, request, stat=stat, errmsg=errmsg)
    call refused('the team is null')
  end subroutine

end module
