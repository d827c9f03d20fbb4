#pragma once

#include <cstring>

#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/fragment/fragment.hpp"
#include "tegel/kernel/hopper/shared_tile.hpp"
#include "tegel/kernel/hopper/team.hpp"
#include "tegel/numeric/small_float.hpp"

// Hopper's tensor cores, which read shared memory themselves and work while their warpgroup goes on.
namespace TEGEL_NAMESPACE {

/// The 64 rows that one warpgroup's `mma_async` sums into, or takes as its left operand.
template <class T, Index Cols>
using WarpgroupFragment = Fragment<T, 64, Cols, Warpgroup::threads, Spread<4, 8, 1, 2>>;

struct MmaOptions {
  /// Whether the product is added to the sums, or replaces them.
  bool accumulate = true;
  /// A promise that a left operand in registers has been computed anew for this call, and is not the same in each round
  /// of a loop. It spares a copy of those registers.
  bool left_is_new = false;
};

namespace detail {

template <class T>
inline constexpr hooks::MatrixElement matrix_element = [] {
  using Element = hooks::MatrixElement;
  if (Half<T>) return std::is_same_v<T, f16> ? Element::f16 : Element::bf16;
  if (Fp8<T>) return std::is_same_v<T, e4m3> ? Element::e4m3 : Element::e5m2;
  return Element::tf32;
}();

/// An operand in shared memory whose k is axis `K`. One instruction takes 32 bytes of it.
template <class V, int K>
class SharedOperand {
  using Shape = TileLines<V>;
  static constexpr int step = 32 / Shape::element_bytes;

 public:
  static constexpr bool transposed = Shape::transposed != (K == 0);
  static constexpr int steps = V::capacity(K) / step;
  static_assert(Shape::swizzle > 0 && Shape::is_regular && V::capacity(K) % step == 0,
                "mma_async needs a SharedTile, its transpose or a tile of either, with a multiple of 32 bytes along k");
  static_assert(!transposed || Shape::element_bytes == 2,
                "mma_async needs fp8 operands, and a right one of tf32, whose lines run along k");

  TEGEL_FN explicit SharedOperand(const V& t) {
    const int spare = Shape::length < Shape::line && !transposed ? Shape::line - Shape::length : 0;
    const int leading = transposed ? Shape::column_bytes : 16;
    first_ = arch::describe_matrix({Shape::start(t, "mma_async", spare * Shape::element_bytes), Shape::swizzle,
                                    transposed, leading, 8 * Shape::swizzle});
  }

  template <Index I>
  TEGEL_FN arch::MatrixDescriptor operator[](Const<I>) const {
    constexpr int bytes = transposed ? Shape::offset(I * step, 0) : Shape::offset(0, I * step);
    return arch::advanced(first_, bytes);
  }

 private:
  arch::MatrixDescriptor first_;
};

template <class F>
TEGEL_FN void pin_all(F& fragment) {
  if constexpr (std::is_same_v<typename F::value_type, float>) {
    TEGEL_UNROLL
    for (auto& row : fragment.held) {
      TEGEL_UNROLL
      for (float& value : row) arch::pin(value);
    }
  }
}

template <class F>
TEGEL_FN void reclaim(F& fragment) {
  pin_all(fragment);
  TEGEL_TELL_CHECKER(reclaim_registers(&fragment));
}

/// Calls f(b, step, accumulates) for each step of k, as one group of products.
template <class T, Index Depth, class S, class B, Index Cols, class F>
TEGEL_FN void run_products(const S& scope, const B& right, WarpgroupFragment<float, Cols>& sums, bool accumulates,
                           F f) {
  static_assert(static_threads<S> == Warpgroup::threads, "mma_async needs a Warpgroup or a Block<128>");
  static_assert(std::is_same_v<T, typename B::value_type> && (Small<T> || std::is_same_v<T, TensorFloat>),
                "mma_async needs two operands of one type: f16, bf16, e4m3, e5m2 or TensorFloat");
  static_assert(B::capacity(0) == Depth && B::capacity(1) == Cols,
                "mma_async needs shapes (64, k) and (k, n) for sums of n columns");
  static_assert(Cols == 16 || Cols == 80 || Cols == 112 || (Cols % 32 == 0 && Cols <= 256),
                "mma_async sums into 16, 80 or 112 columns, or a multiple of 32 up to 256");
  demand_wgmma(scope);
  const SharedOperand<B, 0> b(right);
  TEGEL_TELL_CHECKER(lend_registers(&sums, sizeof sums, true));
  pin_all(sums);
  arch::begin_products();
  unroll<SharedOperand<B, 0>::steps>([&](auto step) { f(b[step], step, accumulates || step > 0); });
  arch::commit_products();
}

/// The tensor cores transpose only halves, so tf32 whose lines run across k passes through registers.
template <class S, class A, class B, Index Cols>
TEGEL_FN void products_through_registers(const S& scope, const A& a, const B& right,
                                         WarpgroupFragment<float, Cols>& sums, bool accumulates) {
  constexpr int count = runs_alone<S> ? 64 * 8 : 4;
  const Thread t = thread_of(scope);
  const Coord<2> first = runs_alone<S> ? Coord<2>{} : Coord<2>(t.warp() * 16 + t.lane() / 4, t.lane() % 4);
  std::uint32_t words[A::capacity(1) / 8][count];
  TEGEL_UNROLL
  for (int step = 0; step < A::capacity(1) / 8; ++step) {
    TEGEL_UNROLL
    for (int i = 0; i < count; ++i) {
      const Coord<2> place = count == 4 ? Coord<2>(i % 2 * 8, i / 2 * 4) : Coord<2>(i / 8, i % 8);
      words[step][i] =
          bit_cast<std::uint32_t>(*address_of(a, {first[0] + place[0], first[1]}, {0, 8 * step + place[1]}));
      arch::pin(words[step][i]);
    }
  }
  run_products<TensorFloat, A::capacity(1)>(scope, right, sums, accumulates, [&](auto b, auto step, bool adds) {
    arch::wgmma<hooks::MatrixElement::tf32, false>(words[step], b, sums.held, adds, t.number());
  });
  if (arch::wait_products<0>()) reclaim(sums);
}

}  // namespace detail

/// Starts sums += a b, or sums = a b. The operands are a `SharedTile`, its transpose or a
/// tile of either, of shapes (64, k) and (k, n). They are in use until a `wait_mma`, and so are the sums, except by
/// more calls of this.
template <Scope S, Viewable Left, Viewable Right, Index Cols>
TEGEL_FN void mma_async(const S& scope, const Left& left, const Right& right, WarpgroupFragment<float, Cols>& sums,
                        MmaOptions options = {}) {
  using A = detail::ViewOf<const Left>;
  using B = detail::ViewOf<const Right>;
  using T = typename A::value_type;
  static_assert(A::capacity(0) == 64,
                "mma_async needs shapes (64, k) and (k, n); give each warpgroup a tile of 64 rows");
  if constexpr (std::is_same_v<T, TensorFloat> && detail::TileLines<A>::transposed) {
    detail::products_through_registers(scope, left.view(), right.view(), sums, options.accumulate);
  } else {
    const detail::SharedOperand<A, 1> a(left.view());
    const int thread = detail::thread_of(scope).number();
    detail::run_products<T, A::capacity(1)>(
        scope, right.view(), sums, options.accumulate, [&](auto b, auto step, bool adds) {
          detail::arch::wgmma<detail::matrix_element<T>, detail::SharedOperand<A, 1>::transposed,
                              detail::SharedOperand<B, 0>::transposed>(a[step], b, sums.held, adds, thread);
        });
  }
}

/// The same with a left operand of f16 or bf16 in registers.
template <Scope S, class T, Index Depth, Viewable Right, Index Cols>
TEGEL_FN void mma_async(const S& scope, const WarpgroupFragment<T, Depth>& left, const Right& right,
                        WarpgroupFragment<float, Cols>& sums, MmaOptions options = {}) {
  using B = detail::ViewOf<const Right>;
  static_assert(detail::Half<T> && Depth % 16 == 0, "mma_async takes a Fragment of f16 or bf16, of 16 k columns");
  constexpr int count = detail::runs_alone<S> ? 64 * 8 : 4;
  std::uint32_t words[Depth / 16][count];
  const std::uint32_t zero = options.left_is_new ? 0 : detail::arch::opaque_zero();
  TEGEL_TELL_CHECKER(lend_registers(&left, sizeof left, false));
  TEGEL_UNROLL
  for (int step = 0; step < Depth / 16; ++step) {
    TEGEL_UNROLL
    for (int i = 0; i < count; ++i) {
      const T* const pair =
          count == 4 ? &left.held[i % 2][4 * step + i / 2 * 2] : &left.held[i / 8][16 * step + i % 8 * 2];
      std::memcpy(&words[step][i], pair, sizeof(std::uint32_t));
      detail::arch::pin(words[step][i] ^= zero);
    }
  }
  const int thread = detail::thread_of(scope).number();
  detail::run_products<T, Depth>(scope, right.view(), sums, options.accumulate, [&](auto b, auto step, bool adds) {
    detail::arch::wgmma<detail::matrix_element<T>, detail::SharedOperand<B, 0>::transposed>(words[step], b, sums.held,
                                                                                            adds, thread);
  });
}

/// Waits until at most the newest `Pending` calls of `mma_async` are unfinished. It names the sums that the warpgroup
/// goes on to use, which keeps a compiler from using them sooner.
template <int Pending = 0, Scope S, detail::AnyFragment... Sums>
TEGEL_FN void wait_mma(const S& /*scope*/, Sums&... sums) {
  if (!detail::arch::wait_products<Pending>()) return;
  (detail::reclaim(sums), ...);
}

}  // namespace TEGEL_NAMESPACE
