! One team of one thread meets each form of `distribute`.
program distribute
  implicit none
  integer :: i
  integer, volatile :: latest

  !$omp teams distribute num_teams(1)
  do i = 1, 3
    latest = i
  end do
  !$omp teams distribute num_teams(1) dist_schedule(static, 2)
  do i = 1, 4
    latest = i
  end do
  !$omp teams distribute parallel do num_teams(1) num_threads(1)
  do i = 1, 5
    latest = i
  end do
end program
