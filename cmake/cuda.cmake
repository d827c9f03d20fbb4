# Finds nvcc and the GPUs, and enables CUDA if TEGEL_CUDA is on. TEGEL_NVCC is set wherever nvcc exists, GPU or not.

find_program(TEGEL_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda
             PATH_SUFFIXES bin)

# The architectures of this machine's GPUs, as in "80;90a". Hopper's own instructions need the "a".
function(_tegel_detect_gpus result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_QUIET)
  set(found "")
  if(status EQUAL 0)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" found "${output}")
    list(TRANSFORM found REPLACE "\\." "")
    list(FILTER found INCLUDE REGEX "^(75|[89].|...)$")
    list(TRANSFORM found REPLACE "^90$" "90a")
    list(REMOVE_DUPLICATES found)
  endif()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

_tegel_detect_gpus(_tegel_gpus)
if(TEGEL_NVCC AND _tegel_gpus)
  set(_tegel_cuda_default ON)
else()
  set(_tegel_cuda_default OFF)
endif()
option(TEGEL_CUDA "Compile kernels with nvcc, for CUDA as well as the CPU" ${_tegel_cuda_default})
set(TEGEL_CUDA_ARCHITECTURES "${_tegel_gpus}" CACHE STRING "GPUs to compile for, as in 75;80;90a")

if(NOT TEGEL_CUDA)
  message(STATUS "Tegel: kernels run on the CPU")
  return()
endif()
if(NOT TEGEL_NVCC)
  message(FATAL_ERROR "TEGEL_CUDA is on, but nvcc is not on the PATH. Name it with -DTEGEL_NVCC=PATH.")
endif()
execute_process(COMMAND "${TEGEL_NVCC}" --version OUTPUT_VARIABLE _tegel_nvcc_version)
if(_tegel_nvcc_version MATCHES "release ([0-9]+\\.[0-9]+)" AND CMAKE_MATCH_1 VERSION_LESS 12.6)
  message(FATAL_ERROR "Tegel needs CUDA 12.6 or later, but ${TEGEL_NVCC} is ${CMAKE_MATCH_1}. "
                      "Name a newer one with -DTEGEL_NVCC=PATH, or pass -DTEGEL_CUDA=OFF.")
endif()
if(NOT TEGEL_CUDA_ARCHITECTURES)
  set_property(CACHE TEGEL_CUDA_ARCHITECTURES PROPERTY VALUE 90a)
endif()
foreach(arch IN LISTS TEGEL_CUDA_ARCHITECTURES)
  if(NOT arch MATCHES "^[0-9]+[af]?$")
    message(FATAL_ERROR "TEGEL_CUDA_ARCHITECTURES holds '${arch}'; entries look like 75, 80 or 90a.")
  endif()
endforeach()
message(STATUS "Tegel: kernels run on the CPU and on CUDA (${TEGEL_CUDA_ARCHITECTURES})")

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${TEGEL_NVCC}")
endif()
if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75) # for CMake's trial builds; tegel_add_executable passes -gencode itself
endif()
enable_language(CUDA)

# CMake before 3.25.2 does not know that nvcc takes C++20.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
endif()
