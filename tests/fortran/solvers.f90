! Reductions with a location.
module solver_tests
  use testing
  implicit none
  private
  public :: test_solvers

contains

  subroutine test_solvers()
    call locations()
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

end module
