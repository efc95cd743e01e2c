# The OpenMM plugin. pip builds it: see docs/openmm.md.

cmake_minimum_required(VERSION 3.22)
project(sparticle_openmm LANGUAGES CXX)

set(SPARTICLE_CPU native CACHE STRING "The CPU to build for, as -march names it. Empty: the compiler's default")
option(SPARTICLE_WERROR "Treat warnings as errors" OFF)
option(SPARTICLE_CUDA "Also build for OpenMM's CUDA platform, if there is nvcc" ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")  # Higher levels only lengthen the build.

if(SPARTICLE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(SPARTICLE_CUDA AND CMAKE_CUDA_COMPILER)
  include(../../cmake/architecture.cmake)
  enable_language(CUDA)
  set(CMAKE_CUDA_FLAGS_RELEASE "-Xcompiler=-O2 -DNDEBUG")
else()
  set(SPARTICLE_CUDA OFF)
endif()

add_subdirectory(../.. sparticle EXCLUDE_FROM_ALL)
if(NOT TARGET sparticle::host_pme)
  message(FATAL_ERROR "FFTW was not found. Install libfftw3-dev (Debian, Ubuntu), fftw-devel (Fedora) or fftw (conda-forge).")
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# Both the wheel and conda-forge's build keep include/ beside lib/.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "from openmm import version as v; print(v.short_version, v.openmm_library_path, sep=';')"
  OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT answer openmm_version openmm_libraries)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
include_directories(SYSTEM ${openmm_libraries}/../include ${openmm_libraries}/../include/openmm/reference
                    ${openmm_libraries}/../include/openmm/cpu ${openmm_libraries}/../include/openmm/cuda)
if(SPARTICLE_CPU)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-march=${SPARTICLE_CPU}>)
endif()
if(SPARTICLE_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror>" $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()

# What both platforms' modules have.
add_library(common OBJECT src/factory.cpp src/kernel.cpp src/mesh_plan.cpp src/particle_types.cpp src/read_force.cpp
            src/stand_in.cpp)
target_include_directories(common SYSTEM PRIVATE ${NB_DIR}/include ${Python_INCLUDE_DIRS})
target_link_libraries(common PUBLIC sparticle::sparticle ${openmm_libraries}/libOpenMM.so)

# A module needs no path to OpenMM's libraries, which `import openmm` has loaded by then. It may need one to its FFT.
function(add_platform module fft fft_folder)
  nanobind_add_module(${module} NOMINSIZE src/module.cpp ${ARGN})
  target_compile_definitions(${module} PRIVATE PLUGIN_MODULE=${module})
  target_link_libraries(${module} PRIVATE common ${fft})
  if(NOT fft_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    set_target_properties(${module} PROPERTIES INSTALL_RPATH ${fft_folder})
  endif()
  install(TARGETS ${module} LIBRARY DESTINATION sparticle_openmm)
endfunction()

function(add_models module fft source real)
  foreach(summation fast_sums deterministic)
    set(models ${module}_${real}_${summation})
    add_library(${models} OBJECT ${source})
    target_compile_definitions(${models} PRIVATE PLUGIN_REAL=${real} PLUGIN_SUMMATION=${summation})
    target_link_libraries(${models} PRIVATE ${fft})
    target_link_libraries(${module} PRIVATE ${models})
  endforeach()
endfunction()

get_filename_component(fftw_folder ${SPARTICLE_FFTW_FLOAT} DIRECTORY)
add_platform(_cpu sparticle::host_pme ${fftw_folder} src/cpu/link.cpp)
add_models(_cpu sparticle::host_pme src/cpu/models.cpp float)
target_link_libraries(_cpu PRIVATE ${openmm_libraries}/plugins/libOpenMMCPU.so)

if(SPARTICLE_CUDA)
  find_package(CUDAToolkit REQUIRED)
  get_filename_component(cufft_folder ${CUDA_cufft_LIBRARY} DIRECTORY)
  add_platform(_cuda sparticle::pme ${cufft_folder} src/cuda/device_sum.cu src/cuda/link.cpp)
  add_models(_cuda sparticle::pme src/cuda/models.cu float)
  add_models(_cuda sparticle::pme src/cuda/models.cu double)

  # The CUDA platform's library comes in a wheel of its own, which pip's build lacks. The module needs only its name,
  # so it links an empty library of that name.
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(OpenMMCUDA SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(_cuda PRIVATE -Wl,--no-as-needed OpenMMCUDA)
endif()

file(WRITE ${PROJECT_BINARY_DIR}/openmm_version.txt ${openmm_version})
install(FILES ${PROJECT_BINARY_DIR}/openmm_version.txt DESTINATION sparticle_openmm)
