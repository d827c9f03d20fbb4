include_guard(GLOBAL)

option(TEGEL_NATIVE "Compile kernels for this CPU; turn off for programs that run elsewhere" ON)

# Passes the flags to the host compiler, whether it is called directly or by nvcc.
function(tegel_host_options target)
  foreach(flag IN LISTS ARGN)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flag}>"
                                             "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${flag}>")
  endforeach()
endfunction()

function(tegel_warnings target)
  tegel_host_options(${target} -Wall -Wextra)
  if(TEGEL_WERROR)
    tegel_host_options(${target} -Werror)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
  endif()
endfunction()

# Builds every program that nvcc would compile, for a check of the CUDA code alone.
add_custom_target(tegel_kernel_programs)

# tegel_add_executable(NAME [HOST_ONLY] [OPTIMIZE flag] SOURCE...)
#
# A program that launches kernels. With TEGEL_CUDA on, nvcc compiles its .cpp files too, unless HOST_ONLY is given.
# OPTIMIZE replaces -O3 for host code.
macro(tegel_add_executable)
  # A project that has Tegel as a subfolder must enable the language in its own scope, which a function cannot do.
  if(TEGEL_CUDA AND NOT CMAKE_CUDA_COMPILE_OBJECT)
    enable_language(CUDA)
  endif()
  _tegel_add_executable(${ARGV})
endmacro()

# tegel_add_opencl_executable(NAME [OPTIMIZE flag] SOURCE...)
#
# The same for OpenCL and the CPU. clang 19 compiles all its C++ files, with the target's flags; it needs no driver.
function(tegel_add_opencl_executable name)
  tegel_find_opencl(launcher problem)
  if(NOT launcher)
    message(FATAL_ERROR "${problem}")
  endif()
  _tegel_add_executable(${ARGV} HOST_ONLY)
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "${launcher}" CXX_SCAN_FOR_MODULES OFF
                                           DISABLE_PRECOMPILE_HEADERS ON INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

# tegel_find_opencl(FOUND PROBLEM): sets FOUND to a true value if OpenCL programs can be built, else PROBLEM to why not.
function(tegel_find_opencl found problem)
  set(data "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..")
  set(include "${data}/include")
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/installed-paths.cmake" OPTIONAL)
  set(launcher bash "${data}/src/opencl/compiler/compile" "${include}")
  execute_process(COMMAND ${launcher} --check RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE message)
  if(NOT status EQUAL 0)
    set(launcher "")
  endif()
  set(${found} "${launcher}" PARENT_SCOPE)
  set(${problem} "${message}" PARENT_SCOPE)
endfunction()

function(_tegel_add_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg HOST_ONLY OPTIMIZE "")
  if(NOT arg_OPTIMIZE)
    set(arg_OPTIMIZE -O3)
  endif()

  add_executable(${name})
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    if(TEGEL_CUDA AND NOT arg_HOST_ONLY AND source MATCHES "\\.(cpp|cc|cxx)$")
      # A file's language is shared by all targets of a folder, and another may want this one as plain C++.
      cmake_path(ABSOLUTE_PATH source NORMALIZE)
      cmake_path(GET source STEM stem)
      string(MD5 hash "${source}")
      string(SUBSTRING "${hash}" 0 6 hash)
      set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/as_cuda/${stem}_${hash}.cu")
      file(CONFIGURE OUTPUT "${wrapper}" CONTENT "#include \"@source@\"\n" @ONLY)
      set(source "${wrapper}")
    endif()
    target_sources(${name} PRIVATE "${source}")
  endforeach()
  target_link_libraries(${name} PRIVATE tegel::tegel)
  tegel_warnings(${name})
  if(NOT arg_HOST_ONLY)
    add_dependencies(tegel_kernel_programs ${name})
  endif()

  string(REPLACE -Og -O1 numbered "${arg_OPTIMIZE}") # nvcc knows only numbered levels
  target_compile_options(${name} PRIVATE "$<IF:$<COMPILE_LANGUAGE:CUDA>,${numbered},${arg_OPTIMIZE}>")
  # Without -fno-trapping-math a loop that compares floats does not vectorise.
  tegel_host_options(${name} -fno-trapping-math)
  if(TEGEL_NATIVE)
    tegel_host_options(${name} -march=native)
  endif()

  if(TEGEL_CUDA)
    set_target_properties(${name} PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY Static)
    # Where a kernel calls a host function, nvcc would only warn, and drop the code around the call.
    target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--diag-error=20011,20013,20014,20015>")
    set(takes_lambdas "$<NOT:$<BOOL:$<TARGET_PROPERTY:_TEGEL_WITHOUT_LAMBDAS>>>")
    target_compile_options(${name} PRIVATE "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,${takes_lambdas}>:--extended-lambda>")
    foreach(arch IN LISTS TEGEL_CUDA_ARCHITECTURES)
      target_compile_options(${name} PRIVATE
                             "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_${arch}$<COMMA>code=sm_${arch}>")
    endforeach()
  endif()
endfunction()
