add_executable(own_potential own_potential.cpp)
target_link_libraries(own_potential PRIVATE sparticle::openmp sparticle_warnings)

if(TARGET sparticle::pme)
  add_executable(client client.cu)
  target_link_libraries(client PRIVATE sparticle::pme sparticle_warnings)
  if(NOT SPARTICLE_EXHAUSTIVE)  # The lint type-checks it, and the other programs compile the same kernels.
    set_target_properties(client PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  foreach(name own_deleter own_graph own_integrator)
    add_executable(${name} ${name}.cu)
    target_link_libraries(${name} PRIVATE sparticle::cuda sparticle_warnings)
  endforeach()
endif()

add_executable(poisson)
target_link_libraries(poisson PRIVATE sparticle::openmp sparticle_warnings)
sparticle_portable_sources(poisson poisson.cpp)

add_executable(own_term)
target_link_libraries(own_term PRIVATE sparticle::openmp $<TARGET_NAME_IF_EXISTS:sparticle::mpi> sparticle_warnings)
target_compile_definitions(own_term PRIVATE $<$<TARGET_EXISTS:sparticle::mpi>:WITH_MPI>)
sparticle_portable_sources(own_term own_term.cpp)
target_compile_options(own_term PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)  # It has a few atoms, and many kernels.

add_executable(finite_elements)
target_link_libraries(finite_elements PRIVATE sparticle::openmp sparticle_warnings
                                              $<TARGET_NAME_IF_EXISTS:sparticle::sparse>)
sparticle_portable_sources(finite_elements finite_elements.cpp)
