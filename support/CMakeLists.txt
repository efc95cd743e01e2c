# What the examples, benchmarks and tests share. It is no part of the library.

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(sparticle_support STATIC command_line.cpp)
target_include_directories(sparticle_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(sparticle_support PUBLIC sparticle::openmp sparticle_warnings PRIVATE CLI11::CLI11)

add_library(support_workloads STATIC workloads.cpp reference_case.cpp)
target_compile_definitions(support_workloads PRIVATE SUPPORT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(support_workloads PUBLIC sparticle_support)

add_subdirectory(calculators)

if(TARGET sparticle::sparse)
  add_library(support_sparse STATIC sparse.cu)
  target_link_libraries(support_sparse PUBLIC sparticle_support sparticle::sparse)
else()
  add_library(support_sparse INTERFACE)
endif()

add_library(support_operators_host STATIC operators.cpp)
target_link_libraries(support_operators_host PUBLIC sparticle_support sparticle::host_pme)
add_library(support_operators INTERFACE)
target_link_libraries(support_operators INTERFACE support_operators_host)
if(TARGET sparticle::cuda)
  add_library(support_operators_cuda STATIC)
  sparticle_cuda_sources(support_operators_cuda operators.cpp)
  target_link_libraries(support_operators_cuda PUBLIC support_sparse sparticle::pme)
  # At -O1, GCC 12 takes an empty member of CUB's scan for an uninitialised one.
  target_compile_options(support_operators_cuda PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-maybe-uninitialized>)
  target_link_libraries(support_operators INTERFACE support_operators_cuda)
endif()
