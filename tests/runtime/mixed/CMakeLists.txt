# One program of files from nvcc and from the host compiler. The host compiler's comes first, so that the linker would
# keep its version of any function whose symbol the two share.
if(TEGEL_CUDA)
  tegel_add_test(mixed HOST_ONLY by_host.cpp by_nvcc.cu)
  set_tests_properties(mixed PROPERTIES LABELS kernels)
  add_dependencies(tegel_kernel_programs mixed_tests)
endif()
