find_package(GTest REQUIRED)
set(TEGEL_TEST_OPTIMIZATION -O1 CACHE STRING "How the host compiler optimises tests")

# tegel_add_test(NAME [HOST_ONLY] SOURCE...): the GoogleTest program NAME_tests, known to CTest as NAME.
function(tegel_add_test name)
  tegel_add_executable(${name}_tests OPTIMIZE ${TEGEL_TEST_OPTIMIZATION} ${ARGN})
  set_target_properties(${name}_tests PROPERTIES _TEGEL_WITHOUT_LAMBDAS ON) # the library must not need them
  target_include_directories(${name}_tests PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name}_tests PRIVATE GTest::gtest_main $<TARGET_NAME_IF_EXISTS:GTest::gmock>)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 COST 10) # CTest starts with the costliest
  if(NOT HOST_ONLY IN_LIST ARGN)
    set_tests_properties(${name} PROPERTIES LABELS kernels)
  endif()
endfunction()

set(checked_ops "(ops|streams)_tests?\\.cpp$")

# Applies tegel_unite to the files of a folder. What is left out clashes with a neighbour's names.
function(unite_tests list folder)
  if(folder STREQUAL check)
    tegel_unite(${list} check_ops_tests ONLY "${checked_ops}") # as one, the folder would take too much memory
  endif()
  tegel_unite(${list} ${folder}_tests EXCEPT "^(operators|oracle)_test")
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
    # Describing variables would take a third of the time of these large files, and no report needs them.
    list(FILTER sources INCLUDE REGEX "${checked_ops}")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -g1)
  else()
    tegel_add_test(${folder} ${sources})
  endif()

  # With real threads the CPU runs the code paths of a GPU.
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
  if(folder MATCHES "^(hopper|kernel|ops|stream)$" AND sources)
    tegel_add_test(${folder}_real_threads HOST_ONLY ${sources})
    target_compile_definitions(${folder}_real_threads_tests PRIVATE TEGEL_REAL_THREADS)
    set_target_properties(${folder}_real_threads_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # lint each file once
    set_tests_properties(${folder}_real_threads PROPERTIES ENVIRONMENT TEGEL_DEVICE=cpu)
  endif()
endforeach()

target_compile_options(layout_tests PRIVATE -O1) # its searches take ten times as long without

if(TARGET cli_tests)
  add_dependencies(cli_tests tegel_cli)
  target_compile_definitions(cli_tests PRIVATE "TEGEL_PROGRAM=\"$<TARGET_FILE:tegel_cli>\"")
  target_link_libraries(cli_tests PRIVATE tegel_cli_support)
endif()

add_subdirectory(drivers)

file(GLOB special CONFIGURE_DEPENDS */*/CMakeLists.txt)
foreach(file IN LISTS special)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
