# What the programs share. The tests and benchmarks use it too. It is no part of the library.

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(CLI11 REQUIRED)

add_library(programs_common STATIC command_line.cpp)
target_include_directories(programs_common PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(programs_common PUBLIC sparticle::openmp sparticle_warnings PRIVATE CLI11::CLI11)

add_library(programs_systems STATIC generated_systems.cpp)
target_compile_definitions(programs_systems PRIVATE SPARTICLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(programs_systems PUBLIC programs_common)

add_library(programs_input STATIC EXCLUDE_FROM_ALL input/amber.cpp input/input.cpp input/lammps_bonded.cpp
                                                   input/restart.cpp)
target_link_libraries(programs_input PUBLIC programs_common PRIVATE ${CMAKE_DL_LIBS})
# netCDF is not linked but opened when a file needs it, so that the programs also start on a machine without it.
find_package(netCDF CONFIG REQUIRED)
target_include_directories(programs_input SYSTEM PRIVATE ${netCDF_INCLUDE_DIR})
target_compile_definitions(programs_input PRIVATE PROGRAMS_NETCDF_LIBRARY="$<TARGET_SONAME_FILE_NAME:netCDF::netcdf>")

if(NOT TARGET sparticle::host_pme)
  message(FATAL_ERROR "The programs and tests need FFTW in float and double (Debian: libfftw3-dev).")
endif()
sparticle_add_instances(programs_fields calculators.cpp)
sparticle_add_instances(programs_calculators bonded.cpp programs_fields)
sparticle_add_instances(programs_simulations simulations.cpp programs_calculators)
if(TARGET sparticle::mpi)
  sparticle_add_instances(programs_ranks ranks.cpp programs_simulations sparticle::mpi)
endif()

add_library(programs_operators_host STATIC operators.cpp)
target_link_libraries(programs_operators_host PUBLIC programs_common sparticle::host_pme)
add_library(programs_operators INTERFACE)
target_link_libraries(programs_operators INTERFACE programs_operators_host)
if(TARGET sparticle::cuda)
  add_library(programs_operators_cuda STATIC)
  sparticle_cuda_sources(programs_operators_cuda operators.cpp)
  target_link_libraries(programs_operators_cuda PUBLIC programs_common sparticle::pme sparticle::sparse)
  target_link_libraries(programs_operators INTERFACE programs_operators_cuda)
endif()
