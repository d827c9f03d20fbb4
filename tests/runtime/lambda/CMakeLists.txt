# The only tests that nvcc builds with --extended-lambda; all others show that the library does not need it.
tegel_add_test(lambda lambdas.cpp)
set_target_properties(lambda_tests PROPERTIES _TEGEL_WITHOUT_LAMBDAS OFF)
