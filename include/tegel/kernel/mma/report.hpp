#pragma once

#include "tegel/kernel/mma/tensor_cores.hpp"
#include "tegel/kernel/mma/warpgroups.hpp"
#include "tegel/tensor/slice.hpp"

// What `tegel profile` says of an `mma`.
namespace TEGEL_NAMESPACE::detail {

/// Whether an operand whose last axis is k takes no loads of single words or elements.
template <class Lines, class X>
TEGEL_FN bool loads_whole_blocks([[maybe_unused]] const X& operand) {
  if constexpr (may_load_matrices<X, Lines>()) return can_load_matrices(operand);
  return is_fragment<X>;
}

template <class B, class F>
TEGEL_FN const char* why_not_wgmma() {
  if (arch::running_sm() != 90) return "";
  if (!Small<typename B::value_type>) return "mma uses wgmma only for f16, bf16 and fp8";
  if (!is_staged<B>) return "wgmma needs a right operand that comes from pipelined";
  if (F::threads % 128 != 0) return "wgmma needs a Block of a multiple of 128 threads";
  if (!has_warpgroup_spread<F>) return "wgmma needs sums with a multiple of 16 rows for each warp, and of 16 columns";
  if (Fp8<typename B::value_type>)
    return "wgmma needs fp8 with k along the rows: store b as (n, k), and pass transposed(b)";
  return "wgmma needs a whole stage, or a part that starts and ends with its swizzled lines";
}

template <class F, bool SuitsTensorCores, bool NeedsRoom, class A, class B>
TEGEL_FN void report_mma(const A& a, const B& b) {
  using T = typename A::value_type;
  const auto say = []([[maybe_unused]] const char* instructions, [[maybe_unused]] const char* reason) {
    TEGEL_TELL_CHECKER(note_instructions("mma", instructions, reason));
  };
  if (!SuitsTensorCores) {
    say("fma", std::is_same_v<T, float> ? "tensor cores take floats only as mma<Precision::tf32>"
                                        : "tensor cores sum small floats into float, and int8 into int");
  } else if (arch::running_sm() < arch::least_sm_for(mma_input<T>)) {
    say("fma", "this GPU has no tensor cores for this type");
  } else if (!has_tensor_core_spread<F>) {
    say("fma", "tensor cores need sums with a multiple of 16 rows and 8 columns, and the default Spread");
  } else if constexpr (NeedsRoom) {
    say("st.shared, barriers, mma.sync",
        is_fragment<B> ? "a Fragment stays in registers only on the left; transposing the whole product puts it there"
                       : "a left Fragment stays in registers only if it has halves, and 16 rows or more for each warp");
  } else {
    const bool left = loads_whole_blocks<typename F::RowSpread>(a);
    const char* const slow =
        "ldmatrix needs a static tile in shared memory with aligned rows, and for bytes k along them";
    if constexpr (suits_warpgroups<A, B, F>()) {
      if (can_use_warpgroups<A, B, F>(a, b)) {
        if (is_fragment<A> || is_read_in_place<A, F>) return say("wgmma", "");
        return left ? say("ldmatrix, wgmma", "") : say("ld, wgmma", slow);
      }
    }
    if (left && loads_whole_blocks<typename F::ColSpread>(transposed(b)))
      return say("ldmatrix, mma.sync", why_not_wgmma<B, F>());
    say("ld, mma.sync", sizeof(T) == 4 ? "" : slow);
  }
}

}  // namespace TEGEL_NAMESPACE::detail
