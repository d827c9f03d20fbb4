# The pin: everything public, used as a user would. Later changes only add to it. If a change makes it fail, that change
# would break users' programs too, so mend the change. Behaviour is tested elsewhere.
#
#   all.cpp, *.hpp, cuda.cu   The C++ names, their types, and the defaults of options. Compiled, and never run
#   signatures.txt            The order of parameters and their defaults, which ../complete compares with the headers
#   program.py                The tegel program's commands, flags, statuses and JSON, and the environment variables
#   this file                 The CMake targets, functions and options
#   ../../python/test_api.py  The Python package

function(add_pin_test name)
  add_test(NAME api.${name} COMMAND ${ARGN})
  set_tests_properties(api.${name} PROPERTIES LABELS api TIMEOUT 300)
endfunction()

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(flags -std=c++20 "-I${PROJECT_SOURCE_DIR}/include")
set(gtest "$<TARGET_PROPERTY:GTest::gtest,INTERFACE_INCLUDE_DIRECTORIES>")
add_pin_test(cpp "${CMAKE_CXX_COMPILER}" ${flags} "$<$<BOOL:${gtest}>:-idirafter$<JOIN:${gtest},$<SEMICOLON>-idirafter>>"
             -fsyntax-only -Wno-psabi "${here}/all.cpp" COMMAND_EXPAND_LISTS)
if(TEGEL_NVCC)
  add_pin_test(nvcc "${TEGEL_NVCC}" ${flags} -arch=sm_90a -ptx -o cuda.ptx "${here}/cuda.cu")
endif()

foreach(option TEGEL_BOUNDS_CHECKS TEGEL_BUILD_BENCH TEGEL_BUILD_CLI TEGEL_BUILD_EXAMPLES TEGEL_BUILD_TESTS TEGEL_CUDA
               TEGEL_CUDA_ARCHITECTURES TEGEL_FETCH_DEPENDENCIES TEGEL_INSTALL TEGEL_NATIVE TEGEL_NVCC)
  if(NOT DEFINED ${option})
    message(SEND_ERROR "The public option ${option} is gone.")
  endif()
endforeach()
# tests/opencl/suite calls these, where their tools are present.
foreach(command tegel_add_opencl_executable tegel_find_opencl)
  if(NOT COMMAND ${command})
    message(SEND_ERROR "The public function ${command} is gone.")
  endif()
endforeach()

find_program(TEGEL_PYTHON python3)
if(NOT TEGEL_PYTHON OR NOT TARGET tegel_cli)
  return()
endif()
tegel_add_executable(api_plain HOST_ONLY OPTIMIZE -O0 subject.cpp)
target_link_libraries(api_plain PRIVATE tegel::tegel)
add_executable(api_checked subject.cpp)
target_link_libraries(api_checked PRIVATE tegel::checked)
set_target_properties(api_checked PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # lint each file once
add_pin_test(program "${TEGEL_PYTHON}" -B "${here}/program.py" $<TARGET_FILE:tegel_cli> $<TARGET_FILE:api_plain>
             $<TARGET_FILE:api_checked> "${CMAKE_CXX_COMPILER}")
