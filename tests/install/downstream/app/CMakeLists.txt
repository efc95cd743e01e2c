add_executable(on_host client.cpp)
target_link_libraries(on_host PRIVATE sparticle::openmp)
target_compile_definitions(on_host PRIVATE VERSION_IN_CMAKE="${sparticle_VERSION}")

if(GPU)
  configure_file(${GPU} gpu.cu COPYONLY)
  add_executable(on_gpu ${CMAKE_CURRENT_BINARY_DIR}/gpu.cu)
  target_link_libraries(on_gpu PRIVATE sparticle::pme sparticle::sparse)
endif()

if("host_pme" IN_LIST COMPONENTS AND "mpi" IN_LIST COMPONENTS)
  add_executable(libraries libraries.cpp)
  target_link_libraries(libraries PRIVATE sparticle::host_pme sparticle::mpi)
endif()
