! The Fortran spellings take their arguments by reference, with counts of either width.
! threads: 1
program spellings
  use omp_lib
  use iso_c_binding
  implicit none
  type(omp_alloctrait) :: traits(2)
  integer(omp_allocator_handle_kind) :: allocators(2)
  type(c_ptr) :: block
  integer :: i

  traits = [omp_alloctrait(omp_atk_pool_size, 100000), omp_alloctrait(omp_atk_alignment, 4096)]
  allocators = [omp_init_allocator(omp_default_mem_space, 2, traits), omp_init_allocator(omp_const_mem_space, 2_8, traits)]
  do i = 1, 2
    call omp_set_default_allocator(allocators(i))
    if (omp_get_default_allocator() /= allocators(i)) error stop 'default'
    block = omp_alloc(8_c_size_t, omp_null_allocator)
    if (.not. c_associated(block) .or. mod(transfer(block, 0_c_intptr_t), 4096_c_intptr_t) /= 0) error stop 'alignment'
    call omp_free(block, allocators(i))
    call omp_set_default_allocator(omp_default_mem_alloc)
    call omp_destroy_allocator(allocators(i))
  end do
end program
