# A stranger's project. WAY says how it gets sparticle, FROM where, and GPU which source nvcc compiles, if any.

cmake_minimum_required(VERSION 3.22)
project(downstream LANGUAGES CXX)
enable_testing()

if(WAY STREQUAL find_package)
  find_package(sparticle 0.1 REQUIRED COMPONENTS ${COMPONENTS})
elseif(WAY STREQUAL FetchContent)
  include(FetchContent)
  FetchContent_Declare(sparticle GIT_REPOSITORY ${FROM} GIT_TAG release)
  FetchContent_MakeAvailable(sparticle)
else()
  add_subdirectory(third_party)
endif()
if(GPU)
  enable_language(CUDA)
endif()
add_subdirectory(app)
