# What the tegel program says of drivers, for which mock.cpp stands in. These tests need nothing of OpenCL.
if(NOT TARGET tegel_cli)
  return()
endif()
add_library(mock_opencl MODULE mock.cpp mock_defaults.cpp)
target_include_directories(mock_opencl PRIVATE "${PROJECT_SOURCE_DIR}/src")
tegel_warnings(mock_opencl)

function(use_program_and_mock target)
  add_dependencies(${target} tegel_cli mock_opencl)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests")
  target_compile_definitions(${target} PRIVATE "TEGEL_PROGRAM=\"$<TARGET_FILE:tegel_cli>\""
                                               "MOCK_OPENCL=\"$<TARGET_FILE:mock_opencl>\"")
  target_link_libraries(${target} PRIVATE tegel_cli_support GTest::gtest_main)
endfunction()

tegel_add_test(devices HOST_ONLY devices.cpp)
use_program_and_mock(devices_tests)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  target_sources(devices_tests PRIVATE declarations.cpp)
  target_include_directories(devices_tests SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
endif()
