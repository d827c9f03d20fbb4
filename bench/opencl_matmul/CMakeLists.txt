# The program that the case opencl_matmul starts.
tegel_find_opencl(found problem)
if(found)
  tegel_add_opencl_executable(opencl_matmul both.cpp)
  target_include_directories(opencl_matmul PRIVATE .. "${PROJECT_SOURCE_DIR}/src")
  add_dependencies(tegel_bench opencl_matmul)
endif()
