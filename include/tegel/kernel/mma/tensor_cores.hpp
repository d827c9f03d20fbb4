#pragma once

#include "tegel/arch/mma.hpp"
#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/fragment/fragment.hpp"
#include "tegel/numeric/small_float.hpp"

// `mma` by tensor cores. Both operands have k as their last axis here; arch/mma_kinds.hpp says which lane holds what.
namespace TEGEL_NAMESPACE::detail {

template <class F>
inline constexpr bool has_tensor_core_spread =
    std::is_same_v<typename F::value_type, float>&& F::RowSpread::lanes == 8 && F::RowSpread::run == 1 &&
    F::RowSpread::held % 2 == 0 && F::ColSpread::run == 2;

/// acc += the product of one step of k, given each 16-row block's and each 8-column block's words.
template <arch::MmaInput Input, class F, int Down, int Across>
TEGEL_FN void multiply_words(F& acc, const std::uint32_t (&a)[Down][4], const std::uint32_t (&b)[Across][2], int lane) {
  TEGEL_UNROLL
  for (int i = 0; i < Down; ++i) {
    TEGEL_UNROLL
    for (int j = 0; j < Across; ++j) {
      float c[4];
      TEGEL_UNROLL
      for (int e = 0; e < 4; ++e) c[e] = acc.held[2 * i + e / 2][2 * j + e % 2];
      arch::mma<Input>(a[i], b[j], c, lane);
      TEGEL_UNROLL
      for (int e = 0; e < 4; ++e) acc.held[2 * i + e / 2][2 * j + e % 2] = c[e];
    }
  }
}

/// Word number `word` of row `row`; zeros past the edge.
template <arch::MmaInput Input, class V>
TEGEL_FN std::uint32_t word_at(const V& t, int row, Index word) {
  if constexpr (Input == arch::MmaInput::tf32) {
    return bit_cast<std::uint32_t>(arch::round_to_tf32(t.load({row, word}, fill(0))));
  } else {
    return t.load({row, 2 * word}, fill(0)).bits | std::uint32_t{t.load({row, 2 * word + 1}, fill(0)).bits} << 16;
  }
}

/// Operands of any layout, anywhere in memory, loaded element by element.
template <arch::MmaInput Input, class A, class B, class F>
TEGEL_FN void mma_by_elements(const Thread& t, const A& a, const B& b, F& acc) {
  constexpr int down = F::RowSpread::held / 2;
  constexpr int across = F::ColSpread::held / 2;
  constexpr int per_word = 4 / sizeof(typename A::value_type);
  const int row = F::rows_of(t).base() + t.lane() / 4;
  const int col = F::cols_of(t).base() + t.lane() / 4;
  TEGEL_NO_UNROLL
  for (Index first = 0; first * per_word < a.extent(1); first += 8) {
    const Index word = first + t.lane() % 4;
    std::uint32_t a_words[down][4];
    std::uint32_t b_words[across][2];
    TEGEL_UNROLL
    for (int i = 0; i < 4 * down; ++i) {
      a_words[i / 4][i % 4] = word_at<Input>(a, row + i / 4 * 16 + i % 2 * 8, word + i % 4 / 2 * 4);
    }
    TEGEL_UNROLL
    for (int j = 0; j < 2 * across; ++j) b_words[j / 2][j % 2] = word_at<Input>(b, col + j / 2 * 8, word + j % 2 * 4);
    multiply_words<Input>(acc, a_words, b_words, t.lane());
  }
}

/// The axis along which an operand's elements are neighbours, if either is.
template <class V>
inline constexpr Index contiguous_axis = V::layout_type::static_stride(1) == 1 ? 1 : 0;

template <class V>
inline constexpr bool may_load_matrices =
    sizeof(typename V::value_type) == 2 && V::layout_type::has_static_shape&& V::capacity(0) % 16 == 0 &&
    V::capacity(1) % 16 == 0 && V::layout_type::static_stride(contiguous_axis<V>) == 1;

template <class V>
TEGEL_FN bool can_load_matrices(const V& t) {
  return arch::is_shared(t.data()) && has_runs<8>(t, Const<contiguous_axis<V>>{});
}

/// The words of the 16 x 16 block at `corner + step`. Its quarters go down first for A, and along k first for B.
template <bool DownFirst, class V>
TEGEL_FN void load_block(std::uint32_t (&words)[4], const V& t, int corner, const Coord<2>& step, int lane) {
  constexpr bool transposed = contiguous_axis<V> == 0;
  const int row = corner + (DownFirst ? lane & 8 : (lane & 16) / 2) + (transposed ? 0 : lane & 7);
  const int k = (DownFirst ? (lane & 16) / 2 : lane & 8) + (transposed ? lane & 7 : 0);
  arch::load_matrices<transposed>(words, address_of(t, {row, k}, step), lane);
}

/// Static, aligned operands in shared memory, loaded 16 x 16 at a time.
template <arch::MmaInput Input, class A, class B, class F>
TEGEL_FN void mma_by_matrices(const Thread& t, const A& a, const B& b, F& acc) {
  constexpr int down = F::RowSpread::held / 2;
  constexpr int across = F::ColSpread::held / 2;
  TEGEL_UNROLL
  for (int k = 0; k < Const<A::capacity(1)>::value; k += 16) {
    std::uint32_t a_words[down][4];
    std::uint32_t b_words[across][2];
    TEGEL_UNROLL
    for (int j = 0; j < across; j += 2) {
      std::uint32_t words[4];
      load_block<false>(words, b, F::cols_of(t).base(), {8 * j, k}, t.lane());
      TEGEL_UNROLL
      for (int e = 0; e < 4; ++e) b_words[j + e / 2][e % 2] = words[e];
    }
    TEGEL_UNROLL
    for (int i = 0; i < down; ++i) load_block<true>(a_words[i], a, F::rows_of(t).base(), {16 * i, k}, t.lane());
    multiply_words<Input>(acc, a_words, b_words, t.lane());
  }
}

template <arch::MmaInput Input, class A, class B, class F>
TEGEL_FN void mma_by_tensor_cores(const Thread& t, const A& a, const B& b, F& acc) {
  constexpr bool whole_blocks = F::RowSpread::exact && F::ColSpread::exact && F::ColSpread::held % 4 == 0;
  if constexpr (whole_blocks && may_load_matrices<A> && may_load_matrices<B>) {
    if (can_load_matrices(a) && can_load_matrices(b)) return mma_by_matrices<Input>(t, a, b, acc);
  }
  mma_by_elements<Input>(t, a, b, acc);
}

}  // namespace TEGEL_NAMESPACE::detail
