# Compiles SOURCE with CASE_${CASE} defined, by CXX or, if it is set, by NVCC. The first error must hold the text that
# follows `#ifdef CASE_${CASE}  // error: `. With CASE=no_case the file must compile.
cmake_minimum_required(VERSION 3.22)

if(NVCC)
  set(compiler "${NVCC}" -x cu -arch=sm_80 -c -o "${OUTPUT}.o")
else()
  set(compiler "${CXX}" -fsyntax-only)
  if(PRECOMPILED)
    list(APPEND compiler -include "${PRECOMPILED}")
  endif()
endif()
set(ENV{LC_ALL} C)
execute_process(COMMAND ${compiler} -std=c++20 "-I${INCLUDE}" "-I${TESTS}" -DCASE_${CASE} "${SOURCE}"
                RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)

if(CASE STREQUAL "no_case")
  if(NOT status EQUAL 0)
    message("${output}")
    message(FATAL_ERROR "The file must compile when no case is defined.")
  endif()
  return()
endif()

file(READ "${SOURCE}" text)
if(NOT text MATCHES "#ifdef CASE_${CASE} +// error: ([^\r\n]+)")
  message(FATAL_ERROR "The case names no error. Write: #ifdef CASE_${CASE}  // error: TEXT")
endif()
set(expected "${CMAKE_MATCH_1}")
if(status EQUAL 0)
  message(FATAL_ERROR "The case compiled. Expected: ${expected}")
endif()

# Quoted source lines are indented, so they cannot pass for the error.
string(REGEX MATCH "\n[^ \n][^\n]*: (fatal |catastrophic )?error( #[-0-9A-Z]+)?: ([^\n]*)" line "\n${output}")
set(first "${CMAKE_MATCH_3}")
string(FIND "${first}" "${expected}" position)
if(position EQUAL -1)
  message("${output}\nexpected:    ${expected}\nfirst error: ${first}")
  message(FATAL_ERROR "The first error says something else.")
endif()
