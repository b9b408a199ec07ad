# Makes find_package(OpenMP) choose this runtime: cmake -C use-omp.cmake ...
# FindOpenMP looks only where the compiler does, so its answers are set here beforehand.

get_filename_component(_omp_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
foreach(_omp_name IN ITEMS omp gomp iomp5)
  set(OpenMP_${_omp_name}_LIBRARY "${_omp_prefix}/lib/libomp.so" CACHE FILEPATH "The OpenMP runtime" FORCE)
endforeach()
foreach(_omp_language IN ITEMS C CXX)
  set(OpenMP_${_omp_language}_INCLUDE_DIR "${_omp_prefix}/include" CACHE PATH "The folder of omp.h" FORCE)
endforeach()
