# The library's INTERFACE targets.

add_library(sparticle_sparticle INTERFACE)
add_library(sparticle::sparticle ALIAS sparticle_sparticle)
set_target_properties(sparticle_sparticle PROPERTIES EXPORT_NAME sparticle)
target_include_directories(sparticle_sparticle INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(sparticle_sparticle INTERFACE cxx_std_20)

set(sparticle_wanted openmp host_pme mpi)
if(SPARTICLE_CUDA AND (SPARTICLE_PROGRAMS OR SPARTICLE_TESTS))
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(PROJECT_IS_TOP_LEVEL)
      include(${CMAKE_CURRENT_LIST_DIR}/architecture.cmake)
    endif()
    enable_language(CUDA)
    list(APPEND sparticle_wanted cuda)
  endif()
elseif(SPARTICLE_CUDA)
  list(APPEND sparticle_wanted cuda)  # With nothing of ours to compile, the language is the user's to enable.
endif()
include(${CMAKE_CURRENT_LIST_DIR}/sparticle-optional.cmake)
