! threads: 1 2 3 7
! flang tests no loop for being empty, and describes one differently to each entry: as 0..-1, 0..0, 1..0 or as written.
program loops
  implicit none
  integer, parameter :: most = 40, lengths(*) = [-3, 0, 1, 2, 3, 8, most]
  integer :: runs(most) = 0, trips, n

  do n = 1, size(lengths)
    trips = lengths(n)
    call narrow(trips)
    call wide(int(trips, 8))
    call collapsed(trips)
  end do

contains

  subroutine run(iteration)
    integer, value :: iteration
    if (iteration < 1 .or. iteration > trips) error stop 'an iteration lies outside its loop'
    !$omp atomic
    runs(iteration) = runs(iteration) + 1
  end subroutine

  subroutine expect(times)
    integer, value :: times
    if (any(runs(:trips) /= times)) error stop 'an iteration was dropped or repeated'
    runs = 0
  end subroutine

  subroutine narrow(last)
    integer, value :: last
    integer :: i, latest

    !$omp parallel
    !$omp do lastprivate(latest)
    do i = 1, last
      call run(i)
      latest = i
    end do
    !$omp do schedule(static, 1)
    do i = last, 1, -1
      call run(i)
    end do
    !$omp do schedule(static, 3)
    do i = 3, 3 * last, 3
      call run(i / 3)
    end do
    !$omp do schedule(dynamic, 2)
    do i = 1, last
      call run(i)
    end do
    !$omp do schedule(runtime) ordered
    do i = 1, last
      !$omp ordered
      call run(i)
      !$omp end ordered
    end do
    !$omp single
    !$omp taskloop
    do i = 1, last
      call run(i)
    end do
    !$omp taskloop grainsize(2)
    do i = 3 * last, 2, -3
      call run(i / 3)
    end do
    !$omp end single
    !$omp end parallel
    call expect(7)
    if (last > 0 .and. latest /= last) error stop 'lastprivate'

    !$omp teams distribute num_teams(3)
    do i = 1, last
      call run(i)
    end do
    !$omp teams distribute num_teams(3) dist_schedule(static, 2)
    do i = 1, last
      call run(i)
    end do
    !$omp teams distribute parallel do num_teams(3) num_threads(2)
    do i = 1, last
      call run(i)
    end do
    call expect(3)
  end subroutine

  subroutine wide(last)
    integer(8), value :: last
    integer(8), parameter :: step = 2_8**40
    integer(8) :: i

    !$omp parallel
    !$omp do
    do i = step, last * step, step
      call run(int(i / step))
    end do
    !$omp do schedule(static, 3)
    do i = 1, last
      call run(int(i))
    end do
    !$omp do schedule(guided)
    do i = last, 1, -1
      call run(int(i))
    end do
    !$omp single
    !$omp taskloop num_tasks(3)
    do i = step, last * step, step
      call run(int(i / step))
    end do
    !$omp end single
    !$omp end parallel
    !$omp teams distribute parallel do num_teams(2)
    do i = 1, last
      call run(int(i))
    end do
    call expect(5)
  end subroutine

  subroutine collapsed(last)
    integer, value :: last
    integer :: i, j

    !$omp parallel do collapse(2)
    do i = 1, 3
      do j = 1, last
        call run(j)
      end do
    end do
    call expect(3)
  end subroutine
end program
