! The constructs as Fortran compilers emit them. It calls no omp_* routine, so only the compilers' entries are involved.
program constructs
  implicit none
  integer :: i, total, last, next, copied, chain, hits(100)
  integer(8) :: k, wide
  real(8) :: a(64), b(64)

  total = 0; next = 1; chain = 0; hits = 0; wide = 0; b = 2
  !$omp parallel private(copied)
  !$omp do schedule(dynamic, 3) reduction(+:total) lastprivate(last)
  do i = 1, 100
    total = total + i
    last = i
  end do
  !$omp do schedule(guided) reduction(+:wide)
  do k = 2_8**40, 1, -2_8**35
    wide = wide + 1
  end do
  !$omp do schedule(runtime) ordered
  do i = 1, 40
    !$omp ordered
    if (next /= i) error stop 'ordered'
    next = next + 1
    !$omp end ordered
  end do
  !$omp workshare
  a = b * 3
  !$omp end workshare
  !$omp single
  copied = 42
  do i = 1, 20
    !$omp task depend(inout: chain) firstprivate(i)
    if (chain /= i - 1) error stop 'depend'
    chain = i
    !$omp end task
  end do
  !$omp taskloop grainsize(7)
  do i = 1, 100
    hits(i) = hits(i) + 1
  end do
  !$omp end single copyprivate(copied)
  if (copied /= 42) error stop 'copyprivate'
  !$omp end parallel

  if (total /= 5050 .or. last /= 100 .or. wide /= 32 .or. next /= 41) error stop 'loops'
  if (any(a /= 6) .or. any(hits /= 1) .or. chain /= 20) error stop 'workshare or tasks'
end program
