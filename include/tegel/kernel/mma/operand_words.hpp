#pragma once

#include <cstring>

#include "tegel/arch/mma.hpp"
#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/fragment/fragment.hpp"

// How a lane gets its words of an operand for one step of the tensor cores, which takes 32 bytes of k. An operand has k
// as its last axis here; arch/mma_kinds.hpp says which lane holds what.
namespace TEGEL_NAMESPACE::detail {

template <class F>
inline constexpr bool has_tensor_core_spread =
    F::RowSpread::major&& F::RowSpread::lanes == 8 && F::RowSpread::run == 1 && F::RowSpread::held % 2 == 0 &&
    F::ColSpread::run == 2;

/// The most elements that an axis of a tensor or a fragment can have, or `dyn`.
template <class X>
TEGEL_FN constexpr Index capacity_along(Index axis) {
  if constexpr (is_fragment<X>) {
    return X::extent(axis);
  } else {
    return X::capacity(axis);
  }
}

/// Whether a fragment lies in the registers where the left operand of a product into F is needed.
template <class A, class F>
TEGEL_FN constexpr bool is_in_place_for() {
  if constexpr (is_fragment<A>) {
    return Half<typename A::value_type> && has_tensor_core_spread<A> && has_tensor_core_spread<F> &&
           std::is_same_v<typename A::RowSpread, typename F::RowSpread> && A::ColSpread::warps == 1 &&
           A::cols % 16 == 0;
  } else {
    return false;
  }
}

/// Word number `word` of row `row`; zeros past the edge.
template <class V>
TEGEL_FN std::uint32_t word_at(const V& t, int row, Index word) {
  using T = typename V::value_type;
  constexpr int count = 4 / sizeof(T);
  if constexpr (count == 1) {
    return bit_cast<std::uint32_t>(arch::round_to_tf32(t.load({row, word}, fill(0))));
  } else if constexpr (V::layout_type::has_static_shape && V::capacity(1) % count == 0 &&
                       always_has_runs<V, count>(1)) {
    return t.contains({row, count * word}) ? bit_cast<std::uint32_t>(load_run<T, count>(&t(row, count * word))) : 0;
  } else {
    std::uint32_t bits = 0;
    TEGEL_UNROLL
    for (int e = 0; e < count; ++e)
      bits |= std::uint32_t{bit_cast<UnsignedOf<T>>(t.load({row, count * word + e}, fill(0)))} << 32 / count * e;
    return bits;
  }
}

/// The axis along which an operand's elements are neighbours, if either is.
template <class V>
inline constexpr Index contiguous_axis = V::layout_type::Leaves::static_stride(V::layout_type::first_leaf(1)) == 1 ? 1
                                                                                                                   : 0;

/// Whether ldmatrix can serve an operand of this type, spread as `Lines` says. It transposes only halves.
template <class V, class Lines>
TEGEL_FN constexpr bool may_load_matrices() {
  if constexpr (is_fragment<V>) {
    return false;
  } else {
    using L = typename V::layout_type;
    constexpr Index bytes = sizeof(typename V::value_type);
    return (bytes == 2 || (bytes == 1 && contiguous_axis<V> == 1)) && L::has_static_shape && Lines::exact &&
           V::capacity(1) % 32 * bytes % 32 == 0 && L::Leaves::static_stride(L::first_leaf(contiguous_axis<V>)) == 1;
  }
}

template <class V>
TEGEL_FN bool can_load_matrices(const V& t) {
  return arch::is_shared(t.data()) && has_runs<16 / sizeof(typename V::value_type)>(t, Const<contiguous_axis<V>>{});
}

/// The words of 16 rows at `corner + step`. Their quarters go down first for A, and along k first for B. With `halved`,
/// the first 8 rows come twice.
template <bool DownFirst, class V>
TEGEL_FN void load_block(std::uint32_t (&words)[4], const V& t, int corner, const Coord<2>& step, int lane,
                         bool halved = false) {
  constexpr bool transposed = contiguous_axis<V> == 0;
  constexpr int run = 16 / sizeof(typename V::value_type);
  const int row = corner + (DownFirst ? lane & 8 : (halved ? 0 : (lane & 16) / 2)) + (transposed ? 0 : lane & 7);
  const int k = (DownFirst ? (lane & 16) / 2 : lane & 8) * (run / 8) + (transposed ? lane & 7 : 0);
  arch::load_matrices<transposed>(words, address_of(t, {row, k}, step), lane);
}

/// The words of each 16 rows that fall to the thread's warp, whose first is row `corner`.
template <bool ByMatrices, class A, int Down, class K>
TEGEL_FN void load_left(std::uint32_t (&words)[Down][4], const A& a, [[maybe_unused]] int corner, K k,
                        [[maybe_unused]] int lane) {
  constexpr int per_word = 4 / sizeof(typename A::value_type);
  TEGEL_UNROLL
  for (int i = 0; i < Down; ++i) {
    if constexpr (ByMatrices) {
      load_block<true>(words[i], a, corner, {16 * i, k}, lane);
    } else {
      TEGEL_UNROLL
      for (int e = 0; e < 4; ++e) {
        if constexpr (is_fragment<A>) {
          std::memcpy(&words[i][e], &a.held[2 * i + e % 2][k / 4 + e / 2 * 2], sizeof(std::uint32_t));
        } else {
          words[i][e] = word_at(a, corner + 16 * i + e % 2 * 8 + lane / 4, k / per_word + e / 2 * 4 + lane % 4);
        }
      }
    }
  }
}

/// The words of each 8 columns of the result.
template <bool ByMatrices, class B, int Across, class K>
TEGEL_FN void load_right(std::uint32_t (&words)[Across][2], const B& b, int corner, K k, int lane) {
  constexpr int per_word = 4 / sizeof(typename B::value_type);
  TEGEL_UNROLL
  for (int j = 0; j < Across; j += ByMatrices ? 2 : 1) {
    if constexpr (ByMatrices) {
      std::uint32_t four[4];
      load_block<false>(four, b, corner, {8 * j, k}, lane, j + 1 == Across);
      TEGEL_UNROLL
      for (int e = 0; e < 4; ++e) {
        if (j + e / 2 < Across) words[j + e / 2][e % 2] = four[e];
      }
    } else {
      TEGEL_UNROLL
      for (int e = 0; e < 2; ++e) words[j][e] = word_at(b, corner + 8 * j + lane / 4, k / per_word + 4 * e + lane % 4);
    }
  }
}

}  // namespace TEGEL_NAMESPACE::detail
