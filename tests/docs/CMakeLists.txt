# The code in the README and the manual must compile.

if(Python3_FOUND AND TARGET sparticle::cuda)
  file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
  if(NOT TARGET sparticle::mpi)
    list(FILTER pages EXCLUDE REGEX /mpi.md$)
  endif()
  add_custom_command(OUTPUT manual.cu DEPENDS extract.py ${pages} VERBATIM
                     COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/extract.py manual.cu ${pages})
  add_library(manual_code OBJECT ${CMAKE_CURRENT_BINARY_DIR}/manual.cu)
  target_include_directories(manual_code PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(manual_code PRIVATE sparticle::cuda $<TARGET_NAME_IF_EXISTS:sparticle::mpi>)
  target_compile_definitions(manual_code PRIVATE $<$<TARGET_EXISTS:sparticle::mpi>:WITH_MPI>)
  sparticle_check_syntax_only(manual_code)
  target_compile_options(manual_code PRIVATE -diag-suppress=177,550)  # A fragment need not use what it declares.
endif()
