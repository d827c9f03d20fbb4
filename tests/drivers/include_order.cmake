# Checks the headers under INCLUDE/tegel: a folder includes only itself and the folders before it, and whatever depends
# on the target stays in arch/.
cmake_minimum_required(VERSION 3.22)

set(order base arch numeric layout tensor kernel runtime plan stream ops export)
set(target_words
    __CUDA_ARCH[A-Z_]* asm __asm __asm__ threadIdx blockIdx blockDim gridDim __syncthreads[a-z_]* __syncwarp
    __threadfence[a-z_]* __activemask __[a-z_]+_sync __ldg __cvta_[a-z_]+ __nv_cvt_[a-z0-9_]+
    "atomic(Add|Sub|Min|Max|And|Or|Xor|Exch|CAS)" __builtin_ia32_[a-z0-9_]+ _mm[0-9]*_[a-z0-9_]+ [a-z0-9]*intrin arm_neon)
list(JOIN target_words "|" target_words)

# Beside arch/ and runtime/, these may ask whether nvcc is the compiler: they declare names that exist only there.
set(knows_nvcc base/macros.hpp numeric/min_max.hpp kernel/scope.hpp plan/run.hpp)

file(GLOB_RECURSE headers RELATIVE "${INCLUDE}/tegel" "${INCLUDE}/tegel/*")
if(NOT headers)
  message(FATAL_ERROR "No headers under ${INCLUDE}/tegel.")
endif()

foreach(header IN LISTS headers)
  file(READ "${INCLUDE}/tegel/${header}" text)
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")

  if(header MATCHES "^([^/]+)/")
    set(folder "${CMAKE_MATCH_1}")
    list(FIND order "${folder}" rank)
    if(rank EQUAL -1)
      message(SEND_ERROR "${header} is in an unknown folder. The folders are: ${order}")
      continue()
    endif()
    math(EXPR count "${rank} + 1")
    list(SUBLIST order 0 ${count} allowed)
    list(JOIN allowed "|" allowed)
    string(REGEX MATCHALL "# *include *(\"|<tegel/)[^\">]*" includes "${text}")
    list(TRANSFORM includes REPLACE "^[^\"<]*[\"<]" "")
    foreach(included IN LISTS includes)
      if(NOT included MATCHES "^tegel/(${allowed})/" OR included MATCHES "\\.\\.")
        message(SEND_ERROR "${header} includes ${included}; it may include tegel/(${allowed})/...")
      endif()
    endforeach()
  endif()

  if(NOT header MATCHES "^arch/" AND " ${text} " MATCHES "[^A-Za-z0-9_](${target_words})[^A-Za-z0-9_]")
    message(SEND_ERROR "${header} uses ${CMAKE_MATCH_1}, which belongs in arch/")
  endif()
  # Ops are in tegel::ops::detail, from where the rest of the library's private names need one of these.
  if(header MATCHES "^ops/" AND text MATCHES "(arch::|hooks::|tegel::detail|TEGEL_NAMESPACE::detail|TEGEL_NAMESPACE *{)")
    message(SEND_ERROR "${header} uses ${CMAKE_MATCH_1}; ops stand on the public API and tegel::ops::kit alone")
  endif()
  if(NOT header MATCHES "^(arch|runtime)/" AND NOT header IN_LIST knows_nvcc AND text MATCHES "__CUDACC__")
    message(SEND_ERROR "${header} uses __CUDACC__, which belongs in arch/ or runtime/")
  endif()
endforeach()
