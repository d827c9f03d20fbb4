# A short, seeded run of libFuzzer on the expressions of `tegel layout`, wherever clang has its runtime.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  include(CheckCXXSourceCompiles)
  set(flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  list(JOIN flags " " CMAKE_REQUIRED_FLAGS)
  check_cxx_source_compiles("extern \"C\" int LLVMFuzzerTestOneInput(const char*, unsigned long) { return 0; }"
                            TEGEL_HAS_LIBFUZZER)
endif()

add_custom_target(fuzzers)
if(TEGEL_HAS_LIBFUZZER)
  file(GLOB sources "${PROJECT_SOURCE_DIR}/src/cli/layout/*.cpp")
  add_executable(layout_fuzzer fuzzer.cpp ${sources})
  add_dependencies(fuzzers layout_fuzzer)
  target_compile_features(layout_fuzzer PRIVATE cxx_std_20)
  target_include_directories(layout_fuzzer PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(layout_fuzzer PRIVATE -O1 ${flags})
  target_link_options(layout_fuzzer PRIVATE ${flags})
  add_test(NAME layout_fuzzer
           COMMAND layout_fuzzer -seed=1 -runs=30000 -max_len=200 "-dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict")
endif()
