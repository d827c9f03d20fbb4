find_package(GTest REQUIRED)
set(gtest_libraries GTest::gtest_main $<TARGET_NAME_IF_EXISTS:GTest::gmock>)

# A test with ${slow} in its add_test runs only under `ctest -C all`, after a build of this target.
set(slow CONFIGURATIONS all)
add_custom_target(slow_tests)

# One cache for the tests that only need the tegel program to build something, so that it precompiles its headers once.
set(shared_cache "TEGEL_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")

# tegel_add_test(NAME [SLOW] [HOST_ONLY] SOURCE...): the GoogleTest program NAME_tests, known to CTest as NAME.
function(tegel_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg SLOW "" "")
  tegel_add_executable(${name}_tests OPTIMIZE ${TEGEL_TEST_OPTIMIZATION} ${arg_UNPARSED_ARGUMENTS})
  set_target_properties(${name}_tests PROPERTIES _TEGEL_WITHOUT_LAMBDAS ON) # the library must not need them
  target_include_directories(${name}_tests PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name}_tests PRIVATE ${gtest_libraries})
  set(when "")
  if(arg_SLOW)
    set(when ${slow})
    set_target_properties(${name}_tests PROPERTIES EXCLUDE_FROM_ALL ON)
    add_dependencies(slow_tests ${name}_tests)
  endif()
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1 ${when})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 COST 10) # CTest starts with the costliest
  if(NOT HOST_ONLY IN_LIST ARGN)
    set_tests_properties(${name} PROPERTIES LABELS kernels)
  endif()
endfunction()

# Makes the tests of a program that match a GoogleTest filter a slow test of their own, NAME.PART.
function(split_off name part filter)
  set_property(TARGET ${name}_tests APPEND_STRING PROPERTY _TEGEL_SPLIT_OFF "${filter}:")
  get_property(all TARGET ${name}_tests PROPERTY _TEGEL_SPLIT_OFF)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-${all}") # the last one counts
  add_test(NAME ${name}.${part} COMMAND ${name}_tests --gtest_brief=1 --gtest_filter=${filter} ${slow})
  set_tests_properties(${name}.${part} PROPERTIES TIMEOUT 600 COST 10)
endfunction()

foreach(name tests_precompiled real_threads_precompiled)
  tegel_add_precompiled(${name} <gtest/gtest.h> <tegel/tegel.hpp>)
  target_link_libraries(${name} PRIVATE ${gtest_libraries})
endforeach()
target_compile_definitions(real_threads_precompiled PRIVATE TEGEL_REAL_THREADS)

# Applies tegel_unite to the files of a folder. What is left out clashes with a neighbour's names.
function(unite_tests list folder)
  tegel_unite(${list} ${folder}_tests EXCEPT "^(operators|oracle|rival_names)_test")
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

file(GLOB all_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp */*_test.cu)
if(NOT TEGEL_CUDA)
  list(FILTER all_sources EXCLUDE REGEX "\\.cu$")
endif()
if(NOT TARGET tegel_cli)
  list(FILTER all_sources EXCLUDE REGEX "^cli/")
endif()
if(NOT TARGET tegel::checked)
  list(FILTER all_sources EXCLUDE REGEX "^check/")
endif()

# The ops and streams under the checker are a program of their own, since they take longest to compile.
set(checked_ops "^check/.*(ops|streams)_test\\.cpp$")
set(sources ${all_sources})
list(FILTER sources INCLUDE REGEX "${checked_ops}")
list(FILTER all_sources EXCLUDE REGEX "${checked_ops}")
if(sources)
  unite_tests(sources check_ops)
  tegel_add_test(check_ops SLOW HOST_ONLY ${sources})
  target_link_libraries(check_ops_tests PRIVATE tegel::checked)
  target_include_directories(check_ops_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
  # Describing variables would take a third of the time of these large files, and no report needs them.
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -g1)
endif()

list(TRANSFORM all_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)

foreach(folder IN LISTS folders)
  set(sources ${all_sources})
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  unite_tests(sources ${folder})
  if(folder MATCHES "^(cache|cli|cpu)$")
    tegel_add_test(${folder} HOST_ONLY ${sources})
    target_include_directories(${folder}_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
  elseif(folder STREQUAL check)
    tegel_add_test(check HOST_ONLY ${sources})
    target_link_libraries(check_tests PRIVATE tegel::checked)
    target_include_directories(check_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
  else()
    tegel_add_test(${folder} ${sources})
    if(NOT TEGEL_CUDA AND NOT folder STREQUAL layout)
      tegel_use_precompiled(${folder}_tests tests_precompiled)
    endif()
  endif()

  # With real threads the CPU runs the code paths of a GPU.
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
  if(folder MATCHES "^(hopper|kernel|ops|stream)$" AND sources)
    tegel_add_test(${folder}_real_threads SLOW HOST_ONLY ${sources})
    tegel_use_precompiled(${folder}_real_threads_tests real_threads_precompiled)
    target_compile_definitions(${folder}_real_threads_tests PRIVATE TEGEL_REAL_THREADS)
    set_target_properties(${folder}_real_threads_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # lint each file once
    set_tests_properties(${folder}_real_threads PROPERTIES ENVIRONMENT TEGEL_DEVICE=cpu)
  endif()
endforeach()

target_compile_options(layout_tests PRIVATE -O1) # its searches take ten times as long without
if(NOT TEGEL_CUDA)
  split_off(ops huge Fill.MoreThanTwoToThe31Halves) # 6.5 GB
endif()

if(TARGET cli_tests)
  split_off(cli nvcc Nvcc.*)
  split_off(cli corpus All/CudaProgram.*:Bundle.TakesWhatTheJudgeTakes:Bundle.TakesOnlyWhatItNeedsOfTegel)
  set_tests_properties(cli PROPERTIES COST 100)
  add_dependencies(cli_tests tegel_cli)
  target_compile_definitions(cli_tests PRIVATE "TEGEL_PROGRAM=\"$<TARGET_FILE:tegel_cli>\""
                                               "TEGEL_TESTS=\"${CMAKE_CURRENT_SOURCE_DIR}\"")
  target_link_libraries(cli_tests PRIVATE tegel_cli_support)
endif()

add_subdirectory(drivers)

file(GLOB special CONFIGURE_DEPENDS */*/CMakeLists.txt)
foreach(file IN LISTS special)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
