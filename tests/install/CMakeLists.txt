if(Python3_FOUND)
  add_test(NAME install COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_install.py
                                "$<$<TARGET_EXISTS:sparticle::cuda>:--nvcc=${CMAKE_CUDA_COMPILER}>"
                                "$<$<TARGET_EXISTS:sparticle::mpi>:--mpi>" COMMAND_EXPAND_LISTS)
  set_tests_properties(install PROPERTIES LABELS compile
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endif()
