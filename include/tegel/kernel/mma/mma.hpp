#pragma once

#include "tegel/base/gemm_hook.hpp"
#include "tegel/kernel/collective.hpp"
#include "tegel/kernel/fragment/lines.hpp"
#include "tegel/kernel/mma/fma.hpp"
#include "tegel/kernel/mma/tensor_cores.hpp"
#include "tegel/tensor/slice.hpp"

namespace TEGEL_NAMESPACE {

/// How float operands enter a matrix product: as they are, or rounded to 10 fraction bits, which lets tensor cores
/// take them from sm_80 on. Every back end rounds alike. `split` is for `ops::matmul`, and as accurate as `full`.
enum class Precision { full, tf32, split };

namespace detail {

template <class T>
inline constexpr bool is_mma_float = std::is_same_v<T, float> || Half<T>;

template <Precision P, class V>
TEGEL_FN hooks::Operand cpu_operand(const V& t) {
  using T = typename V::value_type;
  constexpr hooks::Element single = P == Precision::tf32 ? hooks::Element::tf32 : hooks::Element::f32;
  constexpr hooks::Element half = std::is_same_v<T, f16> ? hooks::Element::f16 : hooks::Element::bf16;
  return {t.data(), Half<T> ? half : single, t.stride(0), t.stride(1)};
}

template <Precision P, class A, class B, class F, class Round>
TEGEL_FN void mma_alone(const A& a, const B& b, F& acc, [[maybe_unused]] Round round) {
  using T = typename F::value_type;
  const Index depth = a.extent(1) < b.extent(0) ? a.extent(1) : b.extent(0);
  constexpr bool strided = !is_swizzled<typename A::layout_type> && !is_swizzled<typename B::layout_type> &&
                           !A::layout_type::is_nested && !B::layout_type::is_nested;
  if constexpr (std::is_same_v<T, float> && is_mma_float<typename A::value_type> && strided) {
    hooks::multiply_add(a.extent(0), b.extent(1), depth, cpu_operand<P>(a), cpu_operand<P>(b), acc.held[0], F::cols);
  } else {
    for (Index i = 0; i < a.extent(0); ++i) {
      for (Index k = 0; k < depth; ++k) {
        const T left = round(static_cast<T>(a(i, k)));
        for (Index j = 0; j < b.extent(1); ++j) acc.held[i][j] += left * round(static_cast<T>(b(k, j)));
      }
    }
  }
}

/// Whether two extents, as written in types, can be equal.
TEGEL_FN constexpr bool may_match(Index a, Index b) { return a == dyn || b == dyn || a == b; }

}  // namespace detail

/// acc += a b, for matrices of any layout; what lies past their edges counts as zero. It runs on tensor cores where the
/// device has them for the operands' type, on each thread's multiply-adds where not, and with SIMD on the CPU. It is
/// fastest on static tiles in shared memory.
template <Precision P = Precision::full, int Threads, Viewable Left, Viewable Right, detail::AnyFragment F>
TEGEL_FN void mma(const Block<Threads>& blk, const Left& left, const Right& right, F& acc) {
  using A = detail::ViewOf<const Left>;
  using B = detail::ViewOf<const Right>;
  using T = typename A::value_type;
  static_assert(A::rank == 2 && B::rank == 2, "mma needs two matrices");
  static_assert(std::is_same_v<T, typename B::value_type>, "mma needs two operands of one element type");
  static_assert(detail::Scalar<T>,
                "mma needs numbers; view CUDA's __half or __nv_bfloat16 with recast<f16> or recast<bf16>");
  static_assert(detail::may_match(A::capacity(0), F::rows) && detail::may_match(B::capacity(1), F::cols) &&
                    detail::may_match(A::capacity(1), B::capacity(0)),
                "mma needs shapes (m, k) and (k, n) for a Fragment of m rows and n columns");
  static_assert(P == Precision::full || (std::is_same_v<T, float> && std::is_same_v<typename F::value_type, float>),
                "Precision::tf32 is for float operands and sums");
  static_assert(P != Precision::split, "Precision::split is for ops::matmul");
  detail::check_owner<F, Block<Threads>>();
  detail::note_use(&acc);
  TEGEL_COLLECTIVE("mma", blk, left, right);
  constexpr bool tiles_match = A::capacity(1) != dyn && B::capacity(0) != dyn;
  const A a = left.view();
  const B b = right.view();
  detail::arch::demand(a.extent(0) <= F::rows && b.extent(1) <= F::cols && (tiles_match || a.extent(1) == b.extent(0)),
                       "mma: shapes ", a.shape(), " and ", b.shape(), " do not multiply into ",
                       Coord{F::rows, F::cols});

  const auto round = [](auto value) {
    if constexpr (P == Precision::tf32) value = detail::arch::round_to_tf32(value);
    return value;
  };
  using Input = detail::arch::MmaInput;
  constexpr Input half = std::is_same_v<T, f16> ? Input::f16 : Input::bf16;
  constexpr Input input = P == Precision::tf32 ? Input::tf32 : half;
  constexpr bool reduced = P == Precision::tf32 || detail::Half<T>;
  if constexpr (detail::Small<typename F::value_type>) {
    using Sum = typename F::value_type;
    auto wide = elementwise([](Sum x) { return static_cast<float>(x); }, acc);
    mma(blk, left, right, wide);
    acc = elementwise([](float x) { return static_cast<Sum>(x); }, wide);
  } else if constexpr (detail::runs_alone<Block<Threads>>) {
    detail::mma_alone<P>(a, b, acc, round);
  } else if constexpr (reduced && detail::arch::has_mma<input> && detail::has_tensor_core_spread<F>) {
    detail::mma_by_tensor_cores<input>(detail::thread_of(blk), a, transposed(b), acc);
  } else {
    detail::mma_by_fma(detail::thread_of(blk), a, transposed(b), acc, round);
  }
}

}  // namespace TEGEL_NAMESPACE
