# ptxas only remarks on it when it makes products wait for each other, ignores a role's registers, or spills.
if(TEGEL_NVCC)
  add_test(NAME ptx.hopper_assembly ${slow}
           COMMAND "${TEGEL_NVCC}" -std=c++20 "-I${PROJECT_SOURCE_DIR}/include" -gencode=arch=compute_90a,code=sm_90a
                   -cubin -Xptxas=-v "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu" -o kernels.cubin)
  set_tests_properties(ptx.hopper_assembly PROPERTIES LABELS ptx TIMEOUT 600
                                                      FAIL_REGULAR_EXPRESSION "Performance Loss; [1-9][0-9]* bytes spill")
endif()
