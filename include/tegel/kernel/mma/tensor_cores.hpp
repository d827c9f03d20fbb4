#pragma once

#include "tegel/kernel/mma/operand_words.hpp"

// `mma` by each warp's tensor cores: mma.sync. Both operands have k as their last axis here.
namespace TEGEL_NAMESPACE::detail {

/// fp8 is widened to f16, which holds it exactly: the instructions for fp8 itself sum with fewer bits than a float has.
template <class T>
inline constexpr arch::MmaInput mma_input = std::is_same_v<T, float>  ? arch::MmaInput::tf32
                                            : std::is_same_v<T, bf16> ? arch::MmaInput::bf16
                                            : Floating<T>             ? arch::MmaInput::f16
                                                                      : arch::MmaInput::s8;

/// acc += the product of one step of k, given each 16-row block's and each 8-column block's words.
template <class T, class F, int Down, int Across>
TEGEL_FN void multiply_words(F& acc, const std::uint32_t (&a)[Down][4], const std::uint32_t (&b)[Across][2], int lane) {
  if constexpr (Fp8<T>) {
    // A word's four values of k go to the two words of a step of halves. Both operands take them in that order.
    const auto widen = [](std::uint32_t word, std::uint32_t& low, std::uint32_t& high) {
      const auto both = bit_cast<Vec<std::uint32_t, 2>>(convert<f16>(bit_cast<Vec<T, 4>>(word)));
      low = both.x, high = both.y;
    };
    TEGEL_UNROLL
    for (int half = 0; half < 2; ++half) {
      std::uint32_t wide_a[Down][4];
      std::uint32_t wide_b[Across][2];
      TEGEL_UNROLL
      for (int i = 0; i < 2 * Down; ++i)
        widen(a[i / 2][2 * half + i % 2], wide_a[i / 2][i % 2], wide_a[i / 2][2 + i % 2]);
      TEGEL_UNROLL
      for (int j = 0; j < Across; ++j) widen(b[j][half], wide_b[j][0], wide_b[j][1]);
      multiply_words<f16>(acc, wide_a, wide_b, lane);
    }
  } else {
    TEGEL_UNROLL
    for (int i = 0; i < Down; ++i) {
      TEGEL_UNROLL
      for (int j = 0; j < Across; ++j) {
        typename F::value_type c[4];
        TEGEL_UNROLL
        for (int e = 0; e < 4; ++e) c[e] = acc.held[2 * i + e / 2][2 * j + e % 2];
        arch::mma<mma_input<T>>(a[i], b[j], c, lane);
        TEGEL_UNROLL
        for (int e = 0; e < 4; ++e) acc.held[2 * i + e / 2][2 * j + e % 2] = c[e];
      }
    }
  }
}

template <bool LeftByMatrices, bool RightByMatrices, class A, class B, class F>
TEGEL_FN void mma_in_steps(const Thread& t, const A& a, const B& b, F& acc) {
  using T = typename B::value_type;
  constexpr int step = 32 / sizeof(T);
  const auto multiply = [&](auto k) {
    std::uint32_t a_words[F::RowSpread::held / 2][4];
    std::uint32_t b_words[F::ColSpread::held / 2][2];
    load_right<RightByMatrices>(b_words, b, F::cols_of(t).base(), k, t.lane());
    load_left<LeftByMatrices>(a_words, a, F::rows_of(t).base(), k, t.lane());
    multiply_words<T>(acc, a_words, b_words, t.lane());
  };
  if constexpr (is_fragment<A> || LeftByMatrices || RightByMatrices) {
    constexpr int depth = RightByMatrices ? capacity_along<B>(1) : capacity_along<A>(1);
    TEGEL_UNROLL
    for (int k = 0; k < depth; k += step) multiply(k);
  } else {
    TEGEL_NO_UNROLL
    for (Index k = 0; k < a.extent(1); k += step) multiply(k);
  }
}

/// Each operand comes by ldmatrix if it can, whatever the other does.
template <bool RightByMatrices, class A, class B, class F>
TEGEL_FN void mma_by_left(const Thread& t, const A& a, const B& b, F& acc) {
  if constexpr (may_load_matrices<A, typename F::RowSpread>()) {
    if (can_load_matrices(a)) return mma_in_steps<true, RightByMatrices>(t, a, b, acc);
  }
  mma_in_steps<false, RightByMatrices>(t, a, b, acc);
}

template <class A, class B, class F>
TEGEL_FN void mma_by_tensor_cores(const Thread& t, const A& a, const B& b, F& acc) {
  if constexpr (may_load_matrices<B, typename F::ColSpread>()) {
    if (can_load_matrices(b)) return mma_by_left<true>(t, a, b, acc);
  }
  mma_by_left<false>(t, a, b, acc);
}

}  // namespace TEGEL_NAMESPACE::detail
