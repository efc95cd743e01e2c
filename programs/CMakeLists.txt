find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

sparticle_add_program(forces forces.cpp programs_input programs_calculators)
sparticle_add_program(solve solve.cpp nlohmann_json::nlohmann_json $<TARGET_NAME_IF_EXISTS:sparticle::sparse>)
sparticle_add_program(charges charges/main.cpp programs_operators)

# The parts of md that touch no back end are always compiled as plain C++.
add_library(md_main OBJECT md/main.cpp md/state.cpp)
target_link_libraries(md_main PUBLIC programs_input programs_systems Threads::Threads PRIVATE nlohmann_json::nlohmann_json)
sparticle_add_program(md md/alone.cpp md_main programs_simulations)
if(TARGET sparticle::mpi)
  target_compile_definitions(md PRIVATE PROGRAMS_WITH_MPI)
  target_link_libraries(md PRIVATE programs_ranks)
  sparticle_portable_sources(md md/ranks.cpp)
endif()
