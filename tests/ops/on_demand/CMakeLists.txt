# NVRTC needs no GPU. tests/python runs what it makes.
if(NOT TEGEL_NVCC)
  return()
endif()
file(REAL_PATH "${TEGEL_NVCC}" nvcc)
cmake_path(GET nvcc PARENT_PATH bin)
find_library(TEGEL_NVRTC_LIBRARY nvrtc HINTS "${bin}/../lib64" "${bin}/../lib")
if(TEGEL_NVRTC_LIBRARY)
  tegel_add_test(on_demand HOST_ONLY nvrtc.cpp)
  target_compile_definitions(on_demand_tests PRIVATE "NVRTC=\"${TEGEL_NVRTC_LIBRARY}\"")
  split_off(on_demand every_kernel OnDemand.CompilesEveryKindOfKernel)
  set_property(TEST on_demand on_demand.every_kernel APPEND PROPERTY ENVIRONMENT
               "TEGEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endif()
