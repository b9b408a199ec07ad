! gfortran's descriptors and hidden pointers, on any device with memory of its own.
program descriptors
  implicit none
  type :: field
    integer :: scale
    integer, pointer :: cells(:)
  end type
  integer, allocatable, target :: a(:, :), late(:), line(:)
  integer, pointer :: p(:)
  type(field) :: f
  integer :: i, total, rows(4, 8)

  allocate(a(-1:2, 3), source=1)
  !$omp target data map(to: a)
  !$omp target
  a(0, 2) = 7 + lbound(a, 1)
  !$omp end target
  if (a(0, 2) /= 1) error stop "the host's array was changed"
  !$omp target update from(a(:, 2))
  !$omp end target data
  if (sum(a) /= 17) error stop "a column did not come back"

  ! The descriptor is mapped before there is an array.
  !$omp target enter data map(to: late)
  allocate(late(5), source=2)
  !$omp target map(late) map(from: total)
  total = sum(late)
  late(5) = 3
  !$omp end target
  if (total /= 10 .or. late(5) /= 3) error stop "a later allocation was not seen"

  allocate(line(10), source=[(i, i = 1, 10)])
  do i = 1, 2
    p => line(5 * i - 4:5 * i)
    !$omp target map(p)
    p(1) = -size(p)
    !$omp end target
  end do
  if (line(1) /= -5 .or. line(6) /= -5) error stop "a pointer kept its old target"

  f%scale = 3
  f%cells => line
  !$omp target map(f%scale, f%cells)
  f%cells(2) = f%cells(2) * f%scale
  !$omp end target
  if (line(2) /= 6 .or. .not. associated(f%cells, line)) error stop "a component was not attached"

  rows = 0
  call add_optional(rows(:, 1))
  call add_optional(rows(:, 1), 2)
  if (any(rows(:, 1) /= 3)) error stop "an optional argument was mistaken"

  ! Each call has returned, and the next has reused its frame, before the region need run.
  !$omp parallel num_threads(2)
  !$omp single
  do i = 1, 8
    call fill_later(rows(:, i), i)
  end do
  !$omp end single
  !$omp end parallel
  if (any(rows(4, :) /= [(i, i = 1, 8)])) error stop "a deferred region lost its array"

contains
  subroutine add_optional(x, amount)
    integer :: x(:)
    integer, optional :: amount
    !$omp target map(x) map(to: amount)
    if (present(amount)) then
      x = x + amount
    else
      x = x + 1
    end if
    !$omp end target
  end subroutine

  subroutine fill_later(x, value)
    integer :: x(:)
    integer, value :: value
    !$omp target map(from: x) nowait
    x(4) = value
    !$omp end target
  end subroutine
end program
