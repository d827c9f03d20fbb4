# A build under AddressSanitizer and UndefinedBehaviorSanitizer, in which any finding ends the program.
#
# It has no checker, which takes the compiler's hooks for itself and cannot share a program with ASan. So it has no tegel
# program either, and nothing to install.
foreach(part CUDA BUILD_CLI BUILD_BENCH INSTALL)
  set(TEGEL_${part} OFF)
endforeach()

add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
add_link_options(-fsanitize=address,undefined)
