find_package(nlohmann_json REQUIRED)
add_library(example_input STATIC input.cpp md_state.cpp)
target_link_libraries(example_input PUBLIC sparticle_support PRIVATE nlohmann_json::nlohmann_json)

sparticle_add_program(forces forces.cpp example_input support_standard)

add_library(md_main OBJECT md.cpp)
target_link_libraries(md_main PUBLIC example_input support_workloads)
sparticle_add_program(md md_alone.cpp md_main support_standard)
if(TARGET sparticle::mpi)
  target_compile_definitions(md PRIVATE EXAMPLES_WITH_MPI)
  target_link_libraries(md PRIVATE sparticle::mpi)
  if(TARGET sparticle::cuda)
    sparticle_cuda_sources(md md_ranks.cpp)
  else()
    target_sources(md PRIVATE md_ranks.cpp)
  endif()
endif()

add_executable(own_potential own_potential.cpp)
target_link_libraries(own_potential PRIVATE sparticle::openmp sparticle_warnings)

if(TARGET sparticle::pme)
  add_executable(client client.cu)
  target_link_libraries(client PRIVATE sparticle::pme sparticle_warnings)
endif()

sparticle_add_program(solve solve.cpp support_sparse nlohmann_json::nlohmann_json)
sparticle_add_program(poisson poisson.cpp)
