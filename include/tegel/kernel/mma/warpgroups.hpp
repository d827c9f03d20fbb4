#pragma once

#include "tegel/kernel/hopper/mma_async.hpp"
#include "tegel/kernel/mma/operand_words.hpp"
#include "tegel/tensor/tile.hpp"

// `mma` by wgmma, for a right operand that `pipelined` has staged. Each call waits for its own products: while one
// warpgroup waits, or works on its sums, the tensor cores serve the others.
namespace TEGEL_NAMESPACE::detail {

/// Whether a matrix descriptor can name an operand whose k is axis K.
template <class V, int K>
TEGEL_FN constexpr bool has_descriptor() {
  if constexpr (!is_staged<V>) {
    return false;
  } else if constexpr (!V::layout_type::is_static) {
    return false;
  } else {
    using Shape = TileLines<V>;
    const bool across_lines = Shape::transposed != (K == 0);
    return Shape::is_regular && V::capacity(K) * Shape::element_bytes % 32 == 0 && Shape::count % 8 == 0 &&
           (!across_lines || (Shape::element_bytes == 2 && Shape::length % Shape::line == 0));
  }
}

/// Whether a view of a stage starts where such a descriptor can.
template <int K, class V>
TEGEL_FN bool starts_a_group(const V& t) {
  using Shape = TileLines<V>;
  const int origin = static_cast<int>(t.layout().origin.value) * Shape::element_bytes;
  const int spare = Shape::transposed == (K == 0) && Shape::length < Shape::line ? Shape::line - Shape::length : 0;
  return origin % 32 == 0 && origin % Shape::group_bytes <= spare * Shape::element_bytes;
}

/// The columns of one instruction. Those of fp8 go to sums of their own, and so leave registers for them.
template <class T>
TEGEL_FN constexpr Index product_width(Index cols) {
  if (!Fp8<T> && cols % 256 == 0) return 256;
  if (!Fp8<T> && cols % 192 == 0) return 192;
  return (cols & -cols) < 128 ? cols & -cols : 128;
}

template <class F>
inline constexpr bool has_warpgroup_spread = has_tensor_core_spread<F>&& F::threads % 128 == 0 &&
                                             F::ColSpread::warps == 1 && F::RowSpread::exact&& F::cols % 16 == 0;

template <class A, class B, class F>
TEGEL_FN constexpr bool suits_warpgroups() {
  return Small<typename B::value_type> && std::is_same_v<typename F::value_type, float> && has_warpgroup_spread<F> &&
         has_descriptor<B, 0>() && (!is_fragment<A> || is_in_place_for<A, F>());
}

/// A left operand that the instruction reads from shared memory itself. Any other passes through registers.
template <class A, class F>
inline constexpr bool is_read_in_place = has_descriptor<A, 1>() && F::RowSpread::held == 2;

template <class A, class B, class F>
TEGEL_FN bool can_use_warpgroups(const A& a, const B& b) {
  if constexpr (is_read_in_place<A, F>) {
    if (!starts_a_group<1>(a)) return false;
  }
  return arch::running_sm() == 90 && starts_a_group<0>(b);
}

/// With `Fresh`, the product replaces the sums.
template <bool Fresh, int Threads, class A, class B, class F>
TEGEL_FN void mma_by_warpgroups(const Block<Threads>& blk, const A& a, const B& b, F& acc) {
  using T = typename B::value_type;
  constexpr Index depth = B::capacity(0);
  constexpr Index width = product_width<T>(F::cols);
  constexpr int down = F::RowSpread::held / 2;
  constexpr int across = F::cols / width;
  constexpr int step = 32 / sizeof(T);
  // The tensor cores sum fp8 with fewer bits than a float has, so each such product is added to the sums afterwards.
  constexpr bool adds = !Fresh && !Fp8<T>;
  const Thread t = thread_of(blk);
  const int number = ScopeAccess::warpgroup(blk);
  const int thread = t.number() % Warpgroup::threads;
  const Warpgroup wg(Trusted{}, t, thread, number, number);

  [[maybe_unused]] std::uint32_t words[depth / step][down][4];
  if constexpr (!is_read_in_place<A, F>) {
    const std::uint32_t zero = arch::opaque_zero();
    TEGEL_UNROLL
    for (int k = 0; k < depth; k += step) {
      bool by_matrices = false;
      if constexpr (may_load_matrices<A, typename F::RowSpread>()) {
        by_matrices = can_load_matrices(a);
        if (by_matrices) load_left<true>(words[k / step], a, F::rows_of(t).base(), k, t.lane());
      }
      if (!by_matrices) load_left<false>(words[k / step], a, F::rows_of(t).base(), k, t.lane());
      TEGEL_UNROLL
      for (int e = 0; e < 4 * down; ++e) arch::pin(words[k / step][e / 4][e % 4] ^= by_matrices ? 0 : zero);
    }
  }

  // Zeros cost nothing where they are replaced. For undefined values nvcc takes other sums, which then share registers.
  WarpgroupFragment<float, width> parts[down * across] = {};
  const auto for_sums = [&](int part, auto f) {
    TEGEL_UNROLL
    for (int e = 0; e < width / 2; ++e)
      f(acc.held[part / across * 2 + e % 2][part % across * (width / 4) + e / 2], parts[part].held[e % 2][e / 2]);
  };
  const auto finish = [&](int part) {
    wait_mma(wg, parts[part]);
    for_sums(part, [](float& sum, float product) { sum = Fp8<T> && !Fresh ? sum + product : product; });
  };
  if constexpr (adds) {
    TEGEL_UNROLL
    for (int part = 0; part < down * across; ++part) {
      for_sums(part, [](float sum, float& start) { start = sum; });
      pin_all(parts[part]);
    }
  }
  TEGEL_UNROLL
  for (int part = 0; part < down * across; ++part) {
    const auto columns = tile<depth, width>(b, 0, part % across);
    if constexpr (is_read_in_place<A, F>) {
      mma_async(wg, tile<64, depth>(a, number, 0), columns, parts[part], MmaOptions{adds});
    } else {
      run_products<T, depth>(wg, columns, parts[part], adds, [&](auto descriptor, auto k, bool accumulates) {
        arch::wgmma<matrix_element<T>, SharedOperand<B, 0>::transposed>(words[k][part / across], descriptor,
                                                                        parts[part].held, accumulates, thread);
      });
    }
    if constexpr (Fp8<T>) finish(part);
  }
  if constexpr (!Fp8<T>) {
    TEGEL_UNROLL
    for (int part = 0; part < down * across; ++part) finish(part);
  }
}

}  // namespace TEGEL_NAMESPACE::detail
