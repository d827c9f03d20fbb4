# For find_package(tegel): the targets tegel::tegel and tegel::checked, and tegel_add_executable.
if(CMAKE_VERSION VERSION_LESS 3.22)
  set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
  set(${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE "Tegel needs CMake 3.22 or later, but this is ${CMAKE_VERSION}.")
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/tegel-targets.cmake")

cmake_policy(PUSH)
cmake_policy(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/cuda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/executable.cmake")
cmake_policy(POP)
