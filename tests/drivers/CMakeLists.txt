# Tests that look at source text or at a compiler's output, and need no GPU.

# Adds a test that runs DRIVER.cmake with the given -D arguments. Those that call nvcc are slow.
function(add_driver_test name driver)
  set(when "")
  if(ARGN MATCHES "-DNVCC=")
    set(when ${slow})
  endif()
  add_test(NAME ${name} ${when}
           COMMAND "${CMAKE_COMMAND}" "-DINCLUDE=${PROJECT_SOURCE_DIR}/include" "-DTESTS=${PROJECT_SOURCE_DIR}/tests"
                   "-DCXX=${CMAKE_CXX_COMPILER}" "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/${name}" ${ARGN}
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/${driver}.cmake")
  set_tests_properties(${name} PROPERTIES LABELS ${driver} TIMEOUT 300)
endfunction()

# The distinct first groups of `pattern` in a file. CMake runs again when the file changes.
function(scan result file pattern)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" text)
  string(REGEX MATCHALL "${pattern}" found "${text}")
  list(TRANSFORM found REPLACE "${pattern}" "\\1")
  list(REMOVE_DUPLICATES found)
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

add_driver_test(include_order include_order)

# With tegel.hpp precompiled, a case takes a quarter of the time. Both g++ and clang look for the .gch file.
set(precompiled "${CMAKE_CURRENT_BINARY_DIR}/precompiled")
set(precompiled_header "${precompiled}.hpp" PARENT_SCOPE) # for any test that requires the fixture
file(WRITE "${precompiled}.hpp" "#include <tegel/tegel.hpp>\n")
add_test(NAME compile_error.precompile COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 "-I${PROJECT_SOURCE_DIR}/include"
                                               -x c++-header "${precompiled}.hpp" -o "${precompiled}.hpp.gch")
set_tests_properties(compile_error.precompile PROPERTIES FIXTURES_SETUP precompiled LABELS compile_error)

file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/compile_errors/*.cpp")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM stem)
  scan(cases "${source}" "#ifdef CASE_([A-Za-z0-9_]+)")
  scan(under_nvcc "${source}" "// also under (nvcc)")
  scan(includes_all "${source}" "#include .(tegel/tegel\\.hpp)")
  set(header "")
  if(includes_all)
    set(header "${precompiled}.hpp")
  endif()
  foreach(case IN LISTS cases ITEMS no_case)
    set(name compile_error.${stem}.${case})
    add_driver_test(${name} compile_error "-DSOURCE=${source}" -DCASE=${case} "-DPRECOMPILED=${header}")
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED precompiled)
    if(under_nvcc AND TEGEL_NVCC)
      add_driver_test(${name}.nvcc compile_error "-DSOURCE=${source}" -DCASE=${case} "-DNVCC=${TEGEL_NVCC}")
    endif()
  endforeach()
endforeach()

if(TEGEL_NVCC)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/ptx/*.cu")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM stem)
    scan(architectures "${source}" "// ptx (sm_[0-9a-z]+) ")
    if(NOT architectures)
      set(architectures sm_80) # the driver then fails, saying that the file checks nothing
    endif()
    foreach(arch IN LISTS architectures)
      add_driver_test(ptx.${stem}.${arch} ptx "-DSOURCE=${source}" -DARCH=${arch} "-DNVCC=${TEGEL_NVCC}")
    endforeach()
  endforeach()
else()
  message(STATUS "Tegel: no nvcc, so the PTX tests are left out")
endif()

include(self_tests.cmake)
