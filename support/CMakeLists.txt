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
