# Precompiled headers for the tests and the examples. CMake shares one only between targets with the same flags, so each
# set of flags has a small program of its own that holds it.
set(TEGEL_TEST_OPTIMIZATION -Og CACHE STRING "How the host compiler optimises tests, and examples other than the demo")

if(TEGEL_CCACHE AND CMAKE_CXX_COMPILER_LAUNCHER STREQUAL TEGEL_CCACHE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Without this ccache passes over every file that uses one.
  set(_tegel_precompiling_launcher "${CMAKE_COMMAND}" -E env CCACHE_SLOPPINESS=pch_defines,time_macros "${TEGEL_CCACHE}")
endif()

# tegel_add_precompiled(NAME HEADER...): the program that holds them. Give it the definitions and libraries of its users.
function(tegel_add_precompiled name)
  set(source "${PROJECT_BINARY_DIR}/precompiled.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "int main() {}\n")
  tegel_add_executable(${name} HOST_ONLY OPTIMIZE ${TEGEL_TEST_OPTIMIZATION} "${source}")
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

# tegel_use_precompiled(TARGET NAME), for a target that the host compiler builds.
function(tegel_use_precompiled target name)
  if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
    return()
  endif()
  target_precompile_headers(${target} REUSE_FROM ${name})
  if(_tegel_precompiling_launcher)
    set_target_properties(${target} ${name} PROPERTIES CXX_COMPILER_LAUNCHER "${_tegel_precompiling_launcher}")
  endif()
endfunction()
