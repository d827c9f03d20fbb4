# The only tests that nvcc builds with --extended-lambda; all others show that the library does not need it.
tegel_add_test(lambda lambdas.cpp)
target_compile_options(lambda_tests PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>")
