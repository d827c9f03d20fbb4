# The compiled part of the library. It is optimised in every build type, because debugging a kernel should not slow the
# scheduler or the matrix product, and it assumes nothing about the CPU.

find_package(Threads REQUIRED)
if(NOT TEGEL_NATIVE)
  set(Boost_USE_STATIC_LIBS ON)
endif()
find_package(Boost CONFIG QUIET COMPONENTS context)

file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/cpu/*.cpp")
tegel_unite(sources cpu EXCEPT "^(gemm|worker_pool)") # not every program needs those, or the rest with them
file(GLOB cache_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/cache/*.cpp")
tegel_unite(cache_sources cache)
file(GLOB plain_cuda CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/cuda/*.cpp")
tegel_unite(plain_cuda plain_cuda)
file(GLOB ops CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/ops/*.cpp" "${PROJECT_SOURCE_DIR}/src/nvrtc/*.cpp")

# NVRTC gets the kernels' headers from the library itself, so that they are those that the plans were compiled with.
set(include "${PROJECT_SOURCE_DIR}/include")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${include}" "${include}/tegel/*.hpp")
list(FILTER headers INCLUDE REGEX "^tegel/(base|arch|numeric|layout|tensor|kernel|runtime/launch|plan|ops)/")
list(FILTER headers EXCLUDE REGEX "/(cpu|opencl)/|plan\\.hpp$")
list(TRANSFORM headers PREPEND "${include}/" OUTPUT_VARIABLE header_paths)
set(embedded "${PROJECT_BINARY_DIR}/generated/embedded.cpp")
add_custom_command(OUTPUT "${embedded}" DEPENDS ${header_paths} "${PROJECT_SOURCE_DIR}/cmake/embed.cmake" VERBATIM
                   COMMAND "${CMAKE_COMMAND}" "-DINCLUDE=${include}" "-DHEADERS=${headers}" "-DOUTPUT=${embedded}"
                           -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
                   COMMENT "Embedding the kernels' headers")

add_library(tegel STATIC "${PROJECT_SOURCE_DIR}/src/runtime/prebuilt.cpp" ${ops} "${embedded}" ${sources} ${cache_sources}
                         ${plain_cuda})
add_library(tegel::tegel ALIAS tegel)
set_target_properties(tegel PROPERTIES POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_compile_features(tegel PUBLIC cxx_std_20)
target_include_directories(tegel PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                        "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
                                 PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(tegel SYSTEM PRIVATE "${PROJECT_SOURCE_DIR}/src/cuda/include")
target_compile_options(tegel PRIVATE -O2 -ffp-contract=fast -fno-semantic-interposition)
tegel_warnings(tegel)
# A kernel's large frame must not step over the guard page of its stack.
target_compile_options(tegel INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fstack-clash-protection>"
                                       "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fstack-clash-protection>")
if(TEGEL_BOUNDS_CHECKS)
  target_compile_definitions(tegel INTERFACE TEGEL_BOUNDS_CHECKS)
endif()

# TEGEL_LINK_FILES lists the same libraries as files, for builds that CMake does not drive.
target_link_libraries(tegel PRIVATE Threads::Threads)
set(TEGEL_LINK_FILES "$<TARGET_FILE:tegel>")
if(TARGET Boost::context)
  get_target_property(boost_context Boost::context LOCATION)
  target_link_libraries(tegel PRIVATE "$<BUILD_INTERFACE:Boost::context>")
  tegel_link_file(tegel "${boost_context}")
  target_compile_definitions(tegel PRIVATE TEGEL_HAVE_BOOST_CONTEXT)
  list(APPEND TEGEL_LINK_FILES "${boost_context}")
else()
  message(STATUS "Tegel: no Boost.Context; fibers use ucontext, which switches more slowly")
endif()
