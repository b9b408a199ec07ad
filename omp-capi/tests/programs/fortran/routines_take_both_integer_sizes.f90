! env: OMP_PLACES=threads
! flags: -cpp
! Only gfortran's module has forms for integers of 8 bytes.
#ifdef __GFORTRAN__
#define WIDE 8
#else
#define WIDE 4
#endif
program routines
  use omp_lib
  implicit none
  integer(omp_nest_lock_kind) :: lock
  integer(omp_sched_kind) :: kind
  integer(4) :: chunk, cpu(1)
  integer(WIDE) :: wide_chunk, wide_cpu(1)
  character(12) :: text

  call omp_set_num_threads(int(3, WIDE))
  call omp_set_dynamic(logical(.false., WIDE))
  call omp_set_max_active_levels(huge(wide_chunk))
  if (omp_get_max_active_levels() /= omp_get_supported_active_levels()) stop 1

  call omp_set_schedule(omp_sched_guided, int(7, WIDE))
  wide_chunk = -1
  call omp_get_schedule(kind, chunk)
  call omp_get_schedule(kind, wide_chunk)
  if (kind /= omp_sched_guided .or. chunk /= 7 .or. wide_chunk /= 7) stop 2

  wide_cpu = -1
  call omp_get_place_proc_ids(0, cpu)
  call omp_get_place_proc_ids(int(0, WIDE), wide_cpu)
  if (cpu(1) /= wide_cpu(1)) stop 3

  call omp_init_nest_lock(lock)
  !$omp parallel private(text)
  call omp_set_nest_lock(lock)
  if (omp_test_nest_lock(lock) /= 2) stop 4
  call omp_unset_nest_lock(lock)
  call omp_unset_nest_lock(lock)
  if (omp_get_team_size(int(1, WIDE)) /= 3 .or. omp_get_team_size(huge(wide_chunk) / 2 + 2) /= -1) stop 5
  if (omp_get_ancestor_thread_num(1) /= omp_get_thread_num() .or. .not. omp_in_parallel()) stop 6
  text = repeat('x', 12)
  if (omp_capture_affinity(text, 'size %N') /= 6 .or. text /= 'size 3') stop 7
  !$omp end parallel
  call omp_destroy_nest_lock(lock)

  call omp_set_affinity_format('longer than twelve')
  if (omp_get_affinity_format(text) /= 18 .or. text /= 'longer than ') stop 8
end program
