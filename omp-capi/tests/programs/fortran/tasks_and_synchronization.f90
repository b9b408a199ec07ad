! env: OMP_CANCELLATION=false
! env: OMP_CANCELLATION=true
! The constructs for which flang's calls differ from clang's.
module state
  integer :: own
  !$omp threadprivate(own)
end module

program constructs
  use omp_lib
  implicit none

  call reductions
  call blocks
  call tasks
  call cancellation

contains

  subroutine reductions
    integer :: i, total, counts(4)
    real(8) :: largest
    complex(8) :: turned

    total = 0; counts = 0; largest = 0; turned = 0
    !$omp parallel do reduction(+:total, counts, turned) reduction(max:largest)
    do i = 1, 100
      total = total + i
      counts(mod(i, 4) + 1) = counts(mod(i, 4) + 1) + 1
      largest = max(largest, real(i, 8))
      turned = turned + (1, 2)
    end do
    if (total /= 5050 .or. any(counts /= 25) .or. largest /= 100 .or. turned /= (100, 200)) error stop 'reduction'

    total = 0
    !$omp teams distribute parallel do num_teams(3) reduction(+:total)
    do i = 1, 100
      total = total + i
    end do
    if (total /= 5050) error stop 'reduction across teams'
  end subroutine

  subroutine blocks
    use state
    integer :: ran(3), entered, masked, threads

    ran = 0; entered = 0; masked = 0; own = 7
    !$omp parallel copyin(own)
    !$omp sections
    ran(1) = ran(1) + 1
    !$omp section
    ran(2) = ran(2) + 1
    !$omp section
    ran(3) = ran(3) + 1
    !$omp end sections
    !$omp critical (entry)
    entered = entered + own
    !$omp end critical (entry)
    own = omp_get_thread_num()
    !$omp barrier
    !$omp masked filter(omp_get_num_threads() - 1)
    masked = masked + own + 1
    threads = omp_get_num_threads()
    !$omp end masked
    !$omp end parallel
    if (any(ran /= 1) .or. entered /= 7 * threads .or. masked /= threads .or. own /= 0) error stop 'blocks'

    !$omp parallel if (threads < 0) num_threads(4)
    if (omp_get_num_threads() /= 1 .or. omp_get_level() /= 1) error stop 'if'
    !$omp end parallel
  end subroutine

  subroutine tasks
    integer :: i, chain, total
    integer, allocatable :: copied(:)

    chain = 0; total = 0; copied = [1, 2, 3]
    !$omp parallel
    !$omp single
    !$omp taskgroup
    do i = 1, 20
      !$omp task depend(inout: chain) firstprivate(i) if (mod(i, 3) /= 0) priority(i)
      if (chain /= i - 1) error stop 'depend'
      chain = i
      !$omp end task
      !$omp task firstprivate(copied) final(i > 10)
      copied(1) = 2 * sum(copied)
      !$omp atomic
      total = total + copied(1)
      !$omp end task
    end do
    !$omp end taskgroup
    if (chain /= 20 .or. total /= 240) error stop 'taskgroup'
    !$omp end single
    !$omp end parallel
  end subroutine

  subroutine cancellation
    integer :: i, after

    after = 0
    !$omp parallel
    !$omp do schedule(dynamic)
    do i = 1, 100
      !$omp cancel do if (i == 3)
    end do
    !$omp do reduction(+:after)
    do i = 1, 100
      after = after + 1
    end do
    !$omp end parallel
    if (after /= 100) error stop 'the loop after a cancelled one'
  end subroutine
end program
