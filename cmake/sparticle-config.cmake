# Read by find_package(sparticle). With no components, it makes every target whose library is found.

if(CMAKE_VERSION VERSION_LESS 3.22)
  set(sparticle_FOUND FALSE)
  set(sparticle_NOT_FOUND_MESSAGE "sparticle needs CMake 3.22 or later")
  return()
endif()
cmake_policy(VERSION 3.22)
if(NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(CXX)  # For a project that has named CUDA alone.
endif()

set(sparticle_needs_openmp "OpenMP for C++")
set(sparticle_needs_host_pme "FFTW in float and double")
set(sparticle_needs_mpi "MPI")
foreach(sparticle_component cuda sparse pme)
  set(sparticle_needs_${sparticle_component} "the CUDA Toolkit")
endforeach()

set(sparticle_wanted ${sparticle_FIND_COMPONENTS})
if(NOT sparticle_wanted)
  set(sparticle_wanted openmp host_pme mpi cuda sparse pme)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/sparticle-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/sparticle-optional.cmake)

foreach(sparticle_component IN LISTS sparticle_wanted)
  set(sparticle_${sparticle_component}_FOUND FALSE)
  if(TARGET sparticle::${sparticle_component})
    set(sparticle_${sparticle_component}_FOUND TRUE)
  elseif(sparticle_FIND_REQUIRED_${sparticle_component})
    set(sparticle_FOUND FALSE)
    if(DEFINED sparticle_needs_${sparticle_component})
      set(sparticle_NOT_FOUND_MESSAGE
          "sparticle::${sparticle_component} needs ${sparticle_needs_${sparticle_component}}, which was not found")
    else()
      set(sparticle_NOT_FOUND_MESSAGE
          "there is no component ${sparticle_component}; there are openmp, host_pme, mpi, cuda, sparse and pme")
    endif()
  endif()
endforeach()
