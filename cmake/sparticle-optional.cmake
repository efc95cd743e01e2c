# The targets that add another library to sparticle::sparticle. Each exists only if what it names is found.
#
# The installed package runs this file too, so what counts is the machine that uses it and not the one that made it.
# `sparticle_wanted` names the targets to look for.

function(sparticle_add_target name)
  if(sparticle_IS_TOP_LEVEL)
    # Not imported, or the compiler would take our headers for system ones and keep its warnings to itself.
    add_library(sparticle_${name} INTERFACE)
    add_library(sparticle::${name} ALIAS sparticle_${name})
    set(target sparticle_${name})
  elseif(NOT TARGET sparticle::${name})
    # Imported, so that a project can export targets of its own that link it.
    add_library(sparticle::${name} INTERFACE IMPORTED GLOBAL)
    set(target sparticle::${name})
  else()
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "LINK;OPTIONS;DEFINITIONS;FEATURES;INCLUDE")
  target_link_libraries(${target} INTERFACE sparticle::sparticle ${given_LINK})
  target_compile_options(${target} INTERFACE ${given_OPTIONS})
  target_compile_definitions(${target} INTERFACE ${given_DEFINITIONS})
  target_compile_features(${target} INTERFACE cxx_std_20 ${given_FEATURES})
  target_include_directories(${target} SYSTEM INTERFACE ${given_INCLUDE})
endfunction()

if(CMAKE_VERSION VERSION_LESS 3.25.2)
  # This CMake does not know that nvcc has C++20. Given the flag, it lets CUDA follow the C++ standard of a target.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(sparticle_cuda_standard "")
else()
  set(sparticle_cuda_standard cuda_std_20)
endif()

if("openmp" IN_LIST sparticle_wanted)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    sparticle_add_target(openmp LINK OpenMP::OpenMP_CXX
                         OPTIONS $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${OpenMP_CXX_FLAGS}>)
  endif()
endif()

if("host_pme" IN_LIST sparticle_wanted)
  find_path(SPARTICLE_FFTW_INCLUDE_DIR fftw3.h)
  find_library(SPARTICLE_FFTW_DOUBLE fftw3)
  find_library(SPARTICLE_FFTW_FLOAT fftw3f)
  if(SPARTICLE_FFTW_INCLUDE_DIR AND SPARTICLE_FFTW_DOUBLE AND SPARTICLE_FFTW_FLOAT)
    sparticle_add_target(host_pme LINK ${SPARTICLE_FFTW_DOUBLE} ${SPARTICLE_FFTW_FLOAT}
                         INCLUDE ${SPARTICLE_FFTW_INCLUDE_DIR})
  endif()
endif()

if("mpi" IN_LIST sparticle_wanted)
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    # MPI 3 dropped the C++ bindings. Switched off here, they stay on for a project's own use of MPI::MPI_CXX.
    sparticle_add_target(mpi LINK MPI::MPI_CXX DEFINITIONS OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  endif()
endif()

if("cuda" IN_LIST sparticle_wanted OR "sparse" IN_LIST sparticle_wanted OR "pme" IN_LIST sparticle_wanted)
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_FOUND)
    sparticle_add_target(cuda FEATURES ${sparticle_cuda_standard})
    sparticle_add_target(sparse LINK sparticle::cuda CUDA::cusparse)
    sparticle_add_target(pme LINK sparticle::cuda CUDA::cufft)
  endif()
endif()
