# Each driver is given faulty input, and must fail in the right words.

set(faulty "${CMAKE_CURRENT_BINARY_DIR}/faulty")

# CMake wraps its messages, so a space in `message` matches any white space.
function(expect_failure name message driver)
  add_driver_test(driver.${name} ${driver} ${ARGN})
  string(REPLACE " " "[ \n]+" message "${message}")
  set_tests_properties(driver.${name} PROPERTIES PASS_REGULAR_EXPRESSION "CMake Error.*${message}" LABELS driver)
endfunction()

function(expect_bad_header name path text message)
  file(WRITE "${faulty}/${name}/tegel/${path}" "${text}\n")
  expect_failure(${name} "${message}" include_order "-DINCLUDE=${faulty}/${name}")
endfunction()

expect_bad_header(later_folder layout/a.hpp "#include \"tegel/tensor/b.hpp\"" "includes tegel/tensor/b.hpp")
expect_bad_header(umbrella ops/a.hpp "#include <tegel/tegel.hpp>" "includes tegel/tegel.hpp")
expect_bad_header(relative_include base/a.hpp "#include \"../ops/b.hpp\"" "includes ../ops/b.hpp")
expect_bad_header(unknown_folder misc/a.hpp "" "unknown folder")
expect_bad_header(target_macro runtime/a.hpp "#ifdef __CUDA_ARCH__" "uses __CUDA_ARCH__")
expect_bad_header(compiler_macro kernel/a.hpp "#ifdef __CUDACC__" "uses __CUDACC__")
expect_bad_header(assembly kernel/a.hpp "asm volatile(\"trap\")" "uses asm")
expect_bad_header(op_on_arch ops/a.hpp "arch::barrier()" "uses arch::")
expect_bad_header(op_in_detail ops/a.hpp "namespace TEGEL_NAMESPACE::detail {}" "uses TEGEL_NAMESPACE::detail")
expect_bad_header(intrinsic ops/a.hpp "x = __shfl_sync(~0u, x, 0)" "uses __shfl_sync")

file(WRITE "${faulty}/errors.cpp" [[
#ifdef CASE_compiles  // error: anything
#endif
#ifdef CASE_second_error  // error: the right words
static_assert(sizeof(int) == 0, "other words");
static_assert(sizeof(int) == 0, "the right words");
#endif
#ifdef CASE_unlabelled
#error
#endif
#ifdef CASE_no_case
#error
#endif
]])
set(source "-DSOURCE=${faulty}/errors.cpp")
expect_failure(compiles "The case compiled" compile_error "${source}" -DCASE=compiles)
expect_failure(second_error "says something else" compile_error "${source}" -DCASE=second_error)
expect_failure(unlabelled "names no error" compile_error "${source}" -DCASE=unlabelled)
expect_failure(broken_file "must compile" compile_error "${source}" -DCASE=no_case)

if(TEGEL_NVCC)
  set(nvcc "-DNVCC=${TEGEL_NVCC}")
  expect_failure(second_error.nvcc "says something else" compile_error "${source}" -DCASE=second_error "${nvcc}")

  # Each kernel holds the instruction that is asked of the other, so entries must be told apart.
  file(WRITE "${faulty}/kernels.cu" [[
// ptx sm_80 narrow has mul\.f64
// ptx sm_80 wide has mul\.f32
// ptx sm_80 wide lacks mul\.f64
// ptx sm_80 absent lacks anything
// ptx sm_80 wide holds anything
extern "C" __global__ void narrow(float* x) { *x *= 0.1f; }
extern "C" __global__ void wide(float* x) { *x *= 0.1; }
]])
  expect_failure(ptx "Missing .* in narrow.*Missing .* in wide.*Found 'mul.f64' in wide.*named like absent.*Malformed"
                 ptx "-DSOURCE=${faulty}/kernels.cu" -DARCH=sm_80 "${nvcc}")
  expect_failure(no_checks "checks nothing" ptx "-DSOURCE=${faulty}/kernels.cu" -DARCH=sm_75 "${nvcc}")
endif()
