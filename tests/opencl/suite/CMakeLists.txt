# The shared tests and the examples on OpenCL, and the tests of this folder. They take minutes, so they are built only
# as the target opencl_suite, and run only by `ctest -C opencl -L opencl`.
tegel_find_opencl(found problem)
if(NOT found)
  return()
endif()
add_custom_target(opencl_suite)

# add_to_suite(TEST TARGET ARGUMENT...)
function(add_to_suite test target)
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(opencl_suite ${target})
  add_test(NAME opencl.${test} COMMAND ${target} ${ARGN} CONFIGURATIONS opencl)
  set_tests_properties(opencl.${test} PROPERTIES LABELS opencl TIMEOUT 600 ENVIRONMENT TEGEL_DEVICE=opencl)
endfunction()

# Kernels are compiled in the same way at every level, so the host's code needs none.
function(add_opencl_tests name)
  tegel_add_opencl_executable(opencl_${name}_tests OPTIMIZE -O0 ${ARGN})
  target_include_directories(opencl_${name}_tests PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(opencl_${name}_tests PRIVATE GTest::gtest_main $<TARGET_NAME_IF_EXISTS:GTest::gmock>)
  add_to_suite(${name} opencl_${name}_tests --gtest_brief=1)
endfunction()

add_opencl_tests(device device.cpp branches.cpp)
if(TARGET tegel_cli)
  tegel_add_executable(opencl_builds_tests HOST_ONLY OPTIMIZE -O0 builds.cpp)
  use_program_and_mock(opencl_builds_tests)
  target_compile_definitions(opencl_builds_tests PRIVATE "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\""
                                                         "TEGEL_BUILD=\"${PROJECT_BINARY_DIR}\"")
  add_to_suite(builds opencl_builds_tests --gtest_brief=1)
endif()

set(CMAKE_EXPORT_COMPILE_COMMANDS OFF) # lint each file once
foreach(folder kernel numeric tensor runtime stream ops)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${folder}/*_test.cpp")
  unite_tests(sources ${folder})
  add_opencl_tests(${folder} ${sources})
endforeach()
add_opencl_tests(lambda ../../runtime/lambda/lambdas.cpp)

# PoCL's sub-groups serve as long as all warps of a block keep together.
foreach(name kernel device)
  add_to_suite(${name}_by_sub_groups opencl_${name}_tests --gtest_brief=1 --gtest_filter=Warp.*:Collectives.*)
  set_property(TEST opencl.${name}_by_sub_groups APPEND PROPERTY ENVIRONMENT TEGEL_OPENCL_WARPS=sub-groups)
endforeach()

set(demo_arguments 333) # its usual size takes PoCL long
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/*.cpp" "${PROJECT_SOURCE_DIR}/examples/tiles/*.cpp")
foreach(source IN LISTS sources)
  tegel_example_name(name "${source}")
  tegel_add_opencl_executable(opencl_example_${name} OPTIMIZE -O0 "${source}")
  add_to_suite(example.${name} opencl_example_${name} ${${name}_arguments})
endforeach()
