# A user's project, which .ci/package builds in each of the three ways. It expects pool.cpp beside it.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(WAY STREQUAL find_package)
  find_package(tegel 0.1 REQUIRED)
  find_package(tegel REQUIRED) # as a second part of a large project would
elseif(WAY STREQUAL FetchContent)
  include(FetchContent)
  FetchContent_Declare(tegel GIT_REPOSITORY "${FROM}" GIT_TAG main)
  FetchContent_MakeAvailable(tegel)
elseif(WAY STREQUAL add_subdirectory)
  add_subdirectory("${FROM}" tegel)
else()
  message(FATAL_ERROR "WAY is '${WAY}', but must be find_package, FetchContent or add_subdirectory.")
endif()

tegel_add_executable(pool pool.cpp)

add_executable(pool_plain pool.cpp)
target_link_libraries(pool_plain PRIVATE tegel::tegel)

add_executable(pool_checked pool.cpp)
target_link_libraries(pool_checked PRIVATE tegel::checked)

# Without its barrier, to show that the checker is at work.
file(READ pool.cpp text)
string(REPLACE "t.barrier();" "" text "${text}")
file(WRITE "${PROJECT_BINARY_DIR}/racy.cpp" "${text}")
add_executable(racy_checked "${PROJECT_BINARY_DIR}/racy.cpp")
target_link_libraries(racy_checked PRIVATE tegel::checked)
