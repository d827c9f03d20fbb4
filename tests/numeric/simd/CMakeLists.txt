# An 8-float multiply-add is one AVX2 instruction, with nothing spilled to the stack.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(form BY_NAME BY_OPERATORS)
    string(TOLOWER simd.multiply_add.${form} name)
    add_test(NAME ${name}
             COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -O2 -mavx2 -mfma -fomit-frame-pointer -D${form} -S -o -
                     "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/multiply_add.cpp")
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "vfmadd[0-9]+ps[^\n]*%ymm"
                                            FAIL_REGULAR_EXPRESSION "vfmadd.*vfmadd;vmul;vadd;%rsp;call")
  endforeach()
endif()
