#pragma once

#include <span>
#include <type_traits>
#include <utility>

#include "tegel/base/gemm_hook.hpp"

namespace tegel::gemm {

using hooks::Element;
using hooks::Operand;

/// `hooks::multiply_add` for one instruction set.
struct Variant {
  const char* name;
  decltype(hooks::multiply_add)* multiply_add;
};

/// The variants that this CPU can run, fastest first.
std::span<const Variant> variants();

decltype(hooks::multiply_add) multiply_add_avx512, multiply_add_avx2, multiply_add_baseline;

/// No variant packs more floats than this at a time.
inline constexpr Index scratch_floats = 116 * Index{1024};

/// The calling thread's packing buffer, aligned to a cache line.
float* scratch();

}  // namespace tegel::gemm

// Functions defined between these two may use the given instruction sets. Unlike a compiler flag, that leaves out the
// inline functions of headers included earlier, of which the linker keeps one copy for the whole program.
#define TEGEL_PRAGMA_TEXT(...) _Pragma(#__VA_ARGS__)
#ifdef __clang__
#define TEGEL_BEGIN_TARGET(sets) \
  TEGEL_PRAGMA_TEXT(clang attribute push(__attribute__((target(sets))), apply_to = function))
#define TEGEL_END_TARGET _Pragma("clang attribute pop")
#else
#define TEGEL_BEGIN_TARGET(sets) _Pragma("GCC push_options") TEGEL_PRAGMA_TEXT(GCC target(sets))
#define TEGEL_END_TARGET _Pragma("GCC pop_options")
#endif
