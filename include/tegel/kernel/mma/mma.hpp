#pragma once

#include "tegel/base/gemm_hook.hpp"
#include "tegel/kernel/collective.hpp"
#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/kernel/mma/fma.hpp"
#include "tegel/kernel/mma/report.hpp"
#include "tegel/kernel/mma/tensor_cores.hpp"
#include "tegel/kernel/mma/warpgroups.hpp"
#include "tegel/tensor/slice.hpp"

namespace TEGEL_NAMESPACE {

/// How float operands enter a matrix product: as they are, or rounded to 10 fraction bits, which lets tensor cores
/// take them from sm_80 on. Every back end rounds alike. The others are for `ops::matmul`: `split` is as accurate as
/// `full`, and `bf16x3` keeps about 16 bits in half the time.
enum class Precision { full, tf32, split, bf16x3 };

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

template <class X>
concept Operand = Viewable<const X> || is_fragment<X>;

/// An operand as a tensor, or as the fragment that it is. The thread that runs a whole block has all of a fragment.
template <class X>
TEGEL_FN decltype(auto) operand_of(const X& x) {
  if constexpr (!is_fragment<X>) {
    return x.view();
  } else if constexpr (arch::real_threads) {
    note_use(&x);
    return x;
  } else {
    return Tensor<const typename X::value_type, RowMajor<X::rows, X::cols>>(Trusted{}, x.held[0], {});
  }
}

template <Precision P, class T, class F>
inline constexpr bool suits_tensor_cores =
    std::is_same_v<typename F::value_type, float>
        ? P == Precision::tf32 || Small<T>
        : std::is_same_v<T, std::int8_t>&& std::is_same_v<typename F::value_type, std::int32_t>;

template <Precision P, class T, class F>
inline constexpr bool runs_on_tensor_cores =
    suits_tensor_cores<P, T, F>&& has_tensor_core_spread<F>&& arch::has_mma<mma_input<T>>;

template <Precision P, class A, class B, class F>
inline constexpr bool needs_room = is_fragment<B> ||
                                   (is_fragment<A> &&
                                    !(runs_on_tensor_cores<P, typename A::value_type, F> && is_in_place_for<A, F>()));

template <Precision P, bool Fresh, int Threads, class A, class B, class F>
TEGEL_FN void multiply(const Block<Threads>& blk, const A& a, const B& b, F& acc);

/// Slice `number` of an operand whose last axis is k. A fragment's is first written to `room`.
template <Index Lines, Index Slice, int Threads, class X, class T>
TEGEL_FN auto slice_of(const Block<Threads>& blk, const X& operand, int number, [[maybe_unused]] T* room) {
  if constexpr (is_fragment<X>) {
    visit_held<X>(blk, [&](int i, int j, int line, int k) {
      if (k / Slice == number) room[line * Slice + k % Slice] = operand.held[i][j];
    });
    using Depth = Axis<X::cols % Slice == 0 ? Slice : up_to<Slice>, 1>;
    using L = Layout<Axis<Lines, Slice>, Depth>;
    return Tensor<const T, L, 16>(Trusted{}, room,
                                  L(Trusted{}, {Lines, tegel::min(X::cols - number * Slice, Slice)}, {}));
  } else {
    return tile<Lines, Slice>(operand, 0, number);
  }
}

/// Fragments that are not where the instructions need them pass through shared memory, in slices of k.
template <Precision P, int Threads, class A, class B, class F>
TEGEL_FN void mma_through_room(const Block<Threads>& blk, const A& a, const B& b, F& acc) {
  using T = typename A::value_type;
  constexpr Index depth = is_fragment<A> ? capacity_along<A>(1) : capacity_along<B>(0);
  constexpr Index left_lines = is_fragment<A> ? F::rows : 0;
  constexpr Index line_bytes = (left_lines + (is_fragment<B> ? F::cols : 0)) * sizeof(T);
  constexpr Index slice = [] {
    Index size = 32 / sizeof(T);
    while (depth % (2 * size) == 0 && 2 * size * line_bytes <= exchange_bytes) size *= 2;
    return size;
  }();
  static_assert(slice * line_bytes <= 32768,
                "these fragments have too many rows and columns for mma; copy them to a SharedTile");
  T* const room =
      static_cast<T*>(block_room<(slice * line_bytes > exchange_bytes ? slice * line_bytes : exchange_bytes)>());
  const auto turned = transposed(b);
  TEGEL_NO_UNROLL
  for (int number = 0; number < ceil_div(depth, slice); ++number) {
    const auto left = slice_of<F::rows, slice>(blk, a, number, room);
    const auto right = slice_of<F::cols, slice>(blk, turned, number, room + left_lines * slice);
    arch::rendezvous();
    multiply<P, false>(blk, left, transposed(right), acc);
    arch::rendezvous();
  }
}

/// With `Fresh`, the product replaces the sums.
template <Precision P, bool Fresh, int Threads, class A, class B, class F>
TEGEL_FN void multiply(const Block<Threads>& blk, const A& a, const B& b, F& acc) {
  using T = typename A::value_type;
  using Sum = typename F::value_type;
  const auto round = [](auto value) {
    if constexpr (P == Precision::tf32) value = arch::round_to_tf32(value);
    return value;
  };
  if constexpr (arch::has_wgmma && arch::is_like_cuda && arch::real_threads && suits_warpgroups<A, B, F>()) {
    if (can_use_warpgroups<A, B, F>(a, b)) return mma_by_warpgroups<Fresh>(blk, a, b, acc);
  }
  if constexpr (Fresh) acc = F{};
  if constexpr (runs_alone<Block<Threads>> && !Small<Sum>) {
    mma_alone<P>(a, b, acc, round);
  } else if constexpr (Small<Sum>) {
    auto wide = elementwise([](Sum x) { return static_cast<float>(x); }, acc);
    multiply<P, false>(blk, a, b, wide);
    acc = elementwise([](float x) { return static_cast<Sum>(x); }, wide);
  } else if constexpr (needs_room<P, A, B, F>) {
    mma_through_room<P>(blk, a, b, acc);
  } else if constexpr (runs_on_tensor_cores<P, T, F>) {
    mma_by_tensor_cores(thread_of(blk), a, transposed(b), acc);
  } else {
    mma_by_fma(thread_of(blk), a, transposed(b), acc, round);
  }
}

/// Whether two extents, as written in types, can be equal.
TEGEL_FN constexpr bool may_match(Index a, Index b) { return a == dyn || b == dyn || a == b; }

template <Precision P, bool Fresh, int Threads, class A, class B, class F>
TEGEL_FN void checked_multiply(const Block<Threads>& blk, const A& a, const B& b, F& acc) {
  using T = typename A::value_type;
  constexpr bool are_matrices = A::rank == 2 && B::rank == 2;
  constexpr bool are_alike = std::is_same_v<T, typename B::value_type>;
  static_assert(are_matrices, "mma needs two matrices");
  static_assert(are_alike,
                "mma needs two operands of one element type; for a Fragment write convert<bf16>(f) or the like");
  static_assert(Scalar<T>, "mma needs numbers; view CUDA's __half or __nv_bfloat16 with recast<f16> or recast<bf16>");
  static_assert(P == Precision::full || (std::is_same_v<T, float> && std::is_same_v<typename F::value_type, float>),
                "Precision::tf32 is for float operands and sums");
  static_assert(P != Precision::split, "Precision::split is for ops::matmul");
  check_owner<F, Block<Threads>>();
  if constexpr (are_matrices && are_alike && Scalar<T> && F::threads == Threads) {
    constexpr bool fit = may_match(capacity_along<A>(0), F::rows) && may_match(capacity_along<B>(1), F::cols) &&
                         may_match(capacity_along<A>(1), capacity_along<B>(0));
    static_assert(
        fit,
        "mma needs shapes (m, k) and (k, n) for a Fragment of m rows and n columns; for (n, k) write transposed(b)");
    if constexpr (fit) {
      constexpr bool tiles_match = capacity_along<A>(1) != dyn && capacity_along<B>(0) != dyn;
      arch::demand(a.extent(0) <= F::rows && b.extent(1) <= F::cols && (tiles_match || a.extent(1) == b.extent(0)),
                   "mma: shapes ", Coord{a.extent(0), a.extent(1)}, " and ", Coord{b.extent(0), b.extent(1)},
                   " do not multiply into ", Coord{F::rows, F::cols});
      TEGEL_COLLECTIVE("mma", blk, a, b);
      if constexpr (arch::is_checked) {
        using Wide = typename F::template With<Computed<typename F::value_type>>;
        report_mma<Wide, suits_tensor_cores<P, T, Wide>, needs_room<P, A, B, Wide>>(a, b);
      }
      multiply<P, Fresh>(blk, a, b, acc);
    }
  }
}

}  // namespace detail

/// acc += a b, for fragments and for matrices of any layout; what lies past their edges counts as zero. It runs on
/// tensor cores where the device has them for the operands' type, on each thread's multiply-adds where not, and with
/// SIMD on the CPU. It is fastest on the tiles of `pipelined`.
template <Precision P = Precision::full, int Threads, detail::Operand Left, detail::Operand Right,
          detail::AnyFragment F>
TEGEL_FN void mma(const Block<Threads>& blk, const Left& left, const Right& right, F& acc) {
  if constexpr (detail::is_fragment<Left>) detail::check_owner<Left, Block<Threads>>();
  if constexpr (detail::is_fragment<Right>) detail::check_owner<Right, Block<Threads>>();
  detail::note_use(&acc);
  if constexpr (std::is_same_v<Left, F> || std::is_same_v<Right, F>) {
    F sums = acc;  // which may be an operand too
    detail::checked_multiply<P, false>(blk, detail::operand_of(left), detail::operand_of(right), sums);
    acc = sums;
  } else {
    detail::checked_multiply<P, false>(blk, detail::operand_of(left), detail::operand_of(right), acc);
  }
}

/// a b as a new Fragment: of `float` for small floats, of `int` for small integers, and else of the operands' type.
template <Precision P = Precision::full, int Threads, detail::Operand Left, detail::Operand Right>
TEGEL_FN auto mma(const Block<Threads>& blk, const Left& left, const Right& right) {
  constexpr Index rows = detail::capacity_along<Left>(0);
  constexpr Index cols = detail::capacity_along<Right>(1);
  static_assert(rows != dyn && cols != dyn,
                "mma makes a Fragment only from tiles; write tile<64, 64>(a, i, j), or pass the sums");
  using T = detail::Computed<typename Left::value_type>;
  Fragment<decltype(+T{}), (rows > 0 ? rows : 1), (cols > 0 ? cols : 1), Threads> sums;
  detail::checked_multiply<P, true>(blk, detail::operand_of(left), detail::operand_of(right), sums);
  return sums;
}

}  // namespace TEGEL_NAMESPACE
