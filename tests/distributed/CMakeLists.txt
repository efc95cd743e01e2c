if(NOT TARGET sparticle::mpi)
  return()
endif()

set(sources exchanges.cpp forces.cpp dynamics.cpp)
set(libraries support_standard support_workloads sparticle::mpi)
add_executable(test_distributed_host ${sources})
target_link_libraries(test_distributed_host PRIVATE test_main_host ${libraries})
target_compile_options(test_distributed_host PRIVATE $<$<CONFIG:Release>:-O1>)
if(TARGET sparticle::cuda)
  add_executable(test_distributed_cuda)
  sparticle_cuda_sources(test_distributed_cuda ${sources})
  target_link_libraries(test_distributed_cuda PRIVATE test_main_cuda ${libraries})
endif()

# Open MPI takes these for --oversubscribe and --allow-run-as-root; other launchers ignore them.
set(environment OMP_NUM_THREADS=1 OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
                OMPI_MCA_mpi_yield_when_idle=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG})

function(add_rank_test name labels)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 900)
  # Open MPI leaks, and so does a failed exchange, on purpose.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_append::detect_leaks=0)
endfunction()

foreach(ranks 1 2 3 4 8)
  add_rank_test(distributed_host_${ranks} mpi ${launch} ${ranks} $<TARGET_FILE:test_distributed_host>)
  if(TARGET test_distributed_cuda)
    foreach(transport ipc staged)
      add_rank_test(distributed_cuda_${transport}_${ranks} "mpi;gpu" ${launch} ${ranks}
                    $<TARGET_FILE:test_distributed_cuda> -- ${transport})
    endforeach()
  endif()
endforeach()

if(Python3_FOUND AND TARGET md)
  add_rank_test(md_over_ranks mpi ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_md.py $<TARGET_FILE:md> ${launch})
endif()
