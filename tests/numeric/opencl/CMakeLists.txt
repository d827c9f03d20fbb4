# Compares Vec with real OpenCL C.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  tegel_add_test(numeric_opencl SLOW HOST_ONLY differential.cpp)
  target_link_libraries(numeric_opencl_tests PRIVATE OpenCL::OpenCL)
  target_compile_options(numeric_opencl_tests PRIVATE -O0 -Wno-psabi) # a thousand expressions, each run briefly
  set_tests_properties(numeric_opencl PROPERTIES
                       ENVIRONMENT "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp'")
else()
  message(STATUS "Tegel: no OpenCL, so the comparison with OpenCL C is left out")
endif()
