# The Tensara solutions on the CPU back end. tests/bundle/against_pytorch.py runs them on a GPU.
tegel_add_test(tensara SLOW HOST_ONLY solutions.cpp)
target_include_directories(tensara_tests PRIVATE "${PROJECT_SOURCE_DIR}/examples")
target_compile_options(tensara_tests PRIVATE -O0) # the sizes are small, and eight ops are slow to optimise
set_tests_properties(tensara PROPERTIES ENVIRONMENT TEGEL_DEVICE=cpu)
