# Every file here adds its cases to tegel_bench. A .cu file holds cases whose peer needs CUDA.
find_package(nlohmann_json CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  message(STATUS "Tegel: no nlohmann/json, so no tegel_bench")
  return()
endif()
find_package(OpenMP QUIET COMPONENTS CXX) # for the peers' loops
if(NOT OpenMP_FOUND)
  message(STATUS "Tegel: no OpenMP, so no tegel_bench")
  return()
endif()
find_library(TEGEL_OPENBLAS openblas)
set(TEGEL_CUTE_INCLUDE "" CACHE PATH "The folder that holds cute/tensor.hpp")

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
if(NOT TEGEL_CUDA)
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
endif()

# The harness launches nothing, and nvcc is slow on JSON.
set(harness "${CMAKE_CURRENT_SOURCE_DIR}/main.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/compile.cpp"
            "${CMAKE_CURRENT_SOURCE_DIR}/first_call.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/families.cpp"
            "${CMAKE_CURRENT_SOURCE_DIR}/triton.cpp"
            "${CMAKE_CURRENT_SOURCE_DIR}/check_matmul.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/opencl_matmul.cpp")
list(REMOVE_ITEM sources ${harness})
tegel_add_executable(tegel_bench ${sources})
target_sources(tegel_bench PRIVATE ${harness})
tegel_host_options(tegel_bench ${OpenMP_CXX_FLAGS})
target_link_libraries(tegel_bench PRIVATE ${OpenMP_CXX_LIBRARIES} nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

find_package(CUDAToolkit QUIET)
if(TEGEL_CUDA)
  target_link_libraries(tegel_bench PRIVATE CUDA::cublas)
endif()
list(POP_FRONT CUDAToolkit_INCLUDE_DIRS cuda_include)
set(program "")
if(TARGET tegel_cli)
  set(program "$<TARGET_FILE:tegel_cli>")
  add_dependencies(tegel_bench tegel_cli)
endif()
list(JOIN TEGEL_LINK_FILES "\", \"" link_files)
file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/paths.hpp" CONTENT "#pragma once
#define TEGEL_BENCH_ROOT \"${PROJECT_SOURCE_DIR}\"
#define TEGEL_BENCH_BUILD \"${CMAKE_CURRENT_BINARY_DIR}\"
#define TEGEL_BENCH_PROGRAM \"${program}\"
#define TEGEL_BENCH_LINK_FILES \"${link_files}\"
#define TEGEL_BENCH_OPENBLAS \"${TEGEL_OPENBLAS}\"
#define TEGEL_BENCH_CUTE \"${TEGEL_CUTE_INCLUDE}\"
#define TEGEL_BENCH_CUDA_INCLUDE \"${cuda_include}\"
")
target_include_directories(tegel_bench PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
add_subdirectory(check_matmul)
add_subdirectory(opencl_matmul)
