sparticle_add_program(reference_case reference_case.cpp support_family support_workloads)
sparticle_add_reference_check(particles_double particles --precision double)
sparticle_add_reference_check(particles_float particles --precision float)

add_library(oracle STATIC oracle.cpp)
target_link_libraries(oracle PUBLIC sparticle_support)

find_package(Threads REQUIRED)
set(libraries Threads::Threads oracle support_family support_prolate support_workloads)
sparticle_add_tests(forces BOTH ewald.cpp geometry.cpp hard_use.cpp interface.cpp lists.cpp models.cpp potentials.cpp
                    HOST_LIBRARIES ${libraries} CUDA_LIBRARIES ${libraries})
