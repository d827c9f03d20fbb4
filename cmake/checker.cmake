# The checker, and the target tegel::checked, which builds a program for it.

# libbacktrace comes with GCC, in a folder of its own that clang searches for libraries but not for headers.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libbacktrace.a OUTPUT_VARIABLE _tegel_backtrace
                OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET _tegel_backtrace PARENT_PATH _tegel_backtrace)
find_library(TEGEL_BACKTRACE_LIBRARY NAMES libbacktrace.a backtrace HINTS "${_tegel_backtrace}")
find_file(TEGEL_BACKTRACE_HEADER backtrace.h HINTS "${_tegel_backtrace}/include")
set(missing "")
if(NOT TEGEL_BACKTRACE_LIBRARY OR NOT TEGEL_BACKTRACE_HEADER)
  list(APPEND missing "libbacktrace (on Debian and Ubuntu it comes with g++)")
endif()
if(NOT TEGEL_JSON_INCLUDE)
  list(APPEND missing "nlohmann/json (nlohmann-json3-dev)")
endif()
if(missing)
  list(JOIN missing " and " missing)
  if(TEGEL_BUILD_CLI)
    message(FATAL_ERROR "The tegel program needs ${missing}. Install that, or turn TEGEL_BUILD_CLI off.")
  endif()
  message(STATUS "Tegel: there is no tegel::checked, which needs ${missing}")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/check/*.cpp")
set(TEGEL_REPORT_FILES "(profile_text|report_format|source_text)\\.cpp") # the tegel program has these too, but not the rest
tegel_unite(sources checker EXCEPT "${TEGEL_REPORT_FILES}|^prebuilt|^cuda_engine")
add_library(tegel_check STATIC ${sources})
set_target_properties(tegel_check PROPERTIES POSITION_INDEPENDENT_CODE ON
                                             ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(tegel_check PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(tegel_check SYSTEM PRIVATE "${TEGEL_JSON_INCLUDE}" "${PROJECT_SOURCE_DIR}/src/cuda/include")
target_compile_definitions(tegel_check PRIVATE "TEGEL_BACKTRACE_HEADER=\"${TEGEL_BACKTRACE_HEADER}\""
                                               "$<TARGET_PROPERTY:tegel,COMPILE_DEFINITIONS>")
target_compile_options(tegel_check PRIVATE -O2 -fno-semantic-interposition)
set_source_files_properties("${PROJECT_SOURCE_DIR}/src/check/prebuilt.cpp" PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(tegel_check PUBLIC tegel PRIVATE ${CMAKE_DL_LIBS}
                                                       "$<BUILD_INTERFACE:$<TARGET_NAME_IF_EXISTS:Boost::context>>")
tegel_link_file(tegel_check "${TEGEL_BACKTRACE_LIBRARY}")
if(NOT TEGEL_INSTALL)
  set_target_properties(tegel_check PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
tegel_warnings(tegel_check)

# Every hook reads thread-local state. Descriptors make that nearly as cheap as the initial-exec model, with which a
# process could load only a dozen checked libraries.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(tegel_check PRIVATE -mtls-dialect=gnu2)
endif()

# The compiler reports each access and each faulty operation, to the checker and not to a sanitizer's library. More
# optimisation than this would merge stores, delete spin loops and duplicate barriers, and a built-in memcpy would go unseen.
# GCC 12's libbacktrace merges the ranges of functions that touch, and then loses those that follow an inline
# function of which another file has a copy. The alignment keeps them apart.
set(_tegel_checked -DTEGEL_CHECKED -g -gdwarf-4 -fsanitize=thread,alignment,signed-integer-overflow -fno-lto -falign-functions=256
    -U_FORTIFY_SOURCE -fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset -Wdouble-promotion -Wsign-compare)
set(TEGEL_CHECKED_GCC_FLAGS ${_tegel_checked} -Og -fsanitize=bounds-strict -fno-thread-jumps -fstack-reuse=none
    --param=tsan-distinguish-volatile=1 -Wno-tsan)
set(TEGEL_CHECKED_CLANG_FLAGS ${_tegel_checked} -O0 -fsanitize=array-bounds -mllvm=-tsan-instrument-read-before-write
    -mllvm=-tsan-distinguish-volatile)
list(TRANSFORM TEGEL_CHECKED_CLANG_FLAGS REPLACE "^-mllvm=" "SHELL:-mllvm ")
set(TEGEL_CHECKED_LINK_FLAGS -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=exit)
set(TEGEL_CHECKED_LINK_FILES "$<TARGET_FILE:tegel_check>" "${TEGEL_BACKTRACE_LIBRARY}")

add_library(tegel_checked INTERFACE)
add_library(tegel::checked ALIAS tegel_checked)
set_target_properties(tegel_checked PROPERTIES EXPORT_NAME checked)
# An installed Tegel may be used with another compiler than the one that built it.
target_compile_options(tegel_checked INTERFACE
                       "$<$<CXX_COMPILER_ID:GNU>:${TEGEL_CHECKED_GCC_FLAGS}>"
                       "$<$<NOT:$<CXX_COMPILER_ID:GNU>>:${TEGEL_CHECKED_CLANG_FLAGS}>")
target_link_options(tegel_checked INTERFACE ${TEGEL_CHECKED_LINK_FLAGS})
target_link_libraries(tegel_checked INTERFACE tegel_check)
