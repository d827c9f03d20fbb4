#pragma once

#include "tegel/ops/matmul_hopper.hpp"
#include "tegel/ops/matmul_kernels.hpp"
#include "tegel/ops/operands.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// The first matrix of a batch.
template <class V, class T>
V first_matrix(const AnyTensor<T>& t) {
  return V(t.data(), typename V::layout_type({t.extent(-2), t.extent(-1)}, {t.stride(-2), t.stride(-1)}));
}

template <LaunchOptions Options, class A, class B, class Kernel, class T, class Out, class Epilogue, class... Staging>
TEGEL_LAUNCHES void launch_matmul(Queue& q, const Kernel& kernel, Coord<2> tile_shape, const AnyTensor<const T>& a,
                                  const AnyTensor<const T>& b, const AnyTensor<Out>& c, const Epilogue& epilogue,
                                  Staging... staging) {
  const Product<A, B, Out, Epilogue> product{matmul_batches(a.layout(), b.layout(), c.layout()), first_matrix<A>(a),
                                             first_matrix<B>(b), first_matrix<Tensor<Out, Strided<dyn, dyn>>>(c),
                                             epilogue};
  const Index tiles = ceil_div(c.extent(-2), tile_shape[0]) * ceil_div(c.extent(-1), tile_shape[1]);
  launch<Options>(q, Grid{.blocks = {tiles, product.batches.count()}}, kernel, product, staging...);
}

template <Precision P, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_direct(Queue& q, const AnyTensor<const T>& a, const AnyTensor<const T>& b,
                                  const AnyTensor<Out>& c, const Epilogue& epilogue) {
  using Operand = Tensor<const T, Strided<dyn, dyn>>;
  const auto with = [&]<Index Rows, Index Cols>(Const<Rows>, Const<Cols>) {
    launch_matmul<LaunchOptions{.target = Target::cpu}, Operand, Operand>(q, DirectMatmul<P, Rows, Cols>{},
                                                                          {Rows, Cols}, a, b, c, epilogue);
  };
  if (fills_device(q, c.layout(), 512, 256)) return with(Const<512>{}, Const<256>{});
  with(Const<96>{}, Const<64>{});
}

/// Runs the first tiling that fits the device's shared memory and fills the device, or else the last.
template <Precision P, bool ARows, bool BRows, class Tiles, class... Smaller, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_tiled(Queue& q, const AlignedOperand<T>& a, const AlignedOperand<T>& b,
                                 const AnyTensor<Out>& c, const Epilogue& epilogue) {
  using Kernel = TiledMatmul<P, T, Tiles, ARows, BRows>;
  const typename Kernel::AStages::Memory a_ring;
  const typename Kernel::BStages::Memory b_ring;
  if constexpr (sizeof...(Smaller) > 0) {
    const bool fits = (a_ring.size() + b_ring.size()) * Index{sizeof(T)} <= q.device().limits.shared_bytes;
    if (!fits || !fills_device(q, c.layout(), Tiles::rows, Tiles::cols)) {
      return matmul_tiled<P, ARows, BRows, Smaller...>(q, a, b, c, epilogue);
    }
  }
  constexpr LaunchOptions options{.min_blocks = Tiles::min_blocks, .target = gpu_target};
  const Kernel kernel{{a.reach(-2), b.reach(-1)}};
  launch_matmul<options, AlignedMatrix<T, ARows>, AlignedMatrix<T, BRows>>(
      q, kernel, {Tiles::rows, Tiles::cols}, a.tensor, b.tensor, c, epilogue, a_ring, b_ring);
}

template <Precision P, bool ARows, bool BRows, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_portably(Queue& q, const AnyTensor<const T>& a, const AnyTensor<const T>& b,
                                    const AnyTensor<Out>& c, const Epilogue& epilogue) {
  if constexpr (!arch::cpu_runs_real_threads) {
    if (q.device().kind == DeviceKind::cpu) return matmul_direct<P>(q, a, b, c, epilogue);
  }
  const AlignedOperand<T> left(q, a, ARows);
  const AlignedOperand<T> right(q, b, BRows);
  if constexpr (Half<T>) {
    matmul_tiled<P, ARows, BRows, Tiling<128, 256, 64, 3, 2, 4, 1, 4>, Tiling<128, 128, 32, 3, 2, 2, 2, 2>,
                 Tiling<64, 64, 32, 3, 2, 2, 4, 2>>(q, left, right, c, epilogue);
  } else {
    constexpr int parts = P == Precision::tf32 ? 2 : 4;  // a tensor core takes eight values of k at once
    matmul_tiled<P, ARows, BRows, Tiling<128, 128, 16, 3, 2, 2, 2, parts>, Tiling<64, 64, 16, 3, 2, 1, 4, 2>>(
        q, left, right, c, epilogue);
  }
}

template <Precision P, bool MayUseWarpgroups, class A, class B, class C, class Epilogue = NoEpilogue>
TEGEL_LAUNCHES void run_matmul(Queue& q, const A& a, const B& b, const C& c, const Epilogue& epilogue = {}) {
  using T = typename A::value_type;
  const auto left = input_of(q, "matmul", "a", a);
  const auto right = input_of(q, "matmul", "b", b);
  const auto out = output_of(q, "matmul", "c", c);
  matmul_batches(left.layout(), right.layout(), out.layout());
  demand_apart("matmul", out, "a", left);
  demand_apart("matmul", out, "b", right);
  if (out.size() == 0) return;
  if constexpr (MayUseWarpgroups) {
    if (suits_warpgroups(q.device().compute_units, left.layout(), right.layout(), out.layout(), Half<T>) &&
        ops_use_warpgroups(q)) {
      return with_orders(a, b, [&]<bool ARows, bool BRows>(std::bool_constant<ARows>, std::bool_constant<BRows>) {
        matmul_by_warpgroups<ARows, BRows>(q, left, right, out, epilogue);
      });
    }
  }
  constexpr Precision portable = P == Precision::split ? Precision::full : P;
  with_orders(a, b, [&]<bool ARows, bool BRows>(std::bool_constant<ARows>, std::bool_constant<BRows>) {
    if constexpr (Fp8<T>) {
      const AlignedOperand<f16, T> wide_a(q, left, ARows);
      const AlignedOperand<f16, T> wide_b(q, right, BRows);
      matmul_portably<portable, ARows, BRows>(q, wide_a.tensor, wide_b.tensor, out, epilogue);
    } else {
      matmul_portably<portable, ARows, BRows>(q, left, right, out, epilogue);
    }
  });
}

}  // namespace detail

namespace ops {

/// c = a b, for a of shape (..., m, k), b of (..., k, n) and c of (..., m, n), with any strides. The batch axes of a
/// and b broadcast to c's. a and b are both f32, f16, bf16, e4m3 or e5m2; sums are f32.
///
/// `epilogue(sum)`, `epilogue(sum, row, col)` or `epilogue(sum, batch, row, col)` gives the value to store. It may read
/// that same element of c. On a GPU, an operand whose lines are not aligned to 16 bytes is first copied to scratch
/// memory.
template <Precision P = Precision::full, TensorLike A, TensorLike B, TensorLike C, class Epilogue = detail::NoEpilogue>
TEGEL_LAUNCHES void matmul(Queue& q, const A& a, const B& b, const C& c, const Epilogue& epilogue = {}) {
  using T = typename A::value_type;
  static_assert(std::is_same_v<T, typename B::value_type> && (detail::is_mma_float<T> || detail::Fp8<T>),
                "matmul needs two operands of one type: float, f16, bf16, e4m3 or e5m2");
  static_assert(P == Precision::full || std::is_same_v<T, float>, "Precision::tf32 and split are for float operands");
  // The checker builds and runs the portable kernel for halves much sooner, and finds the same bugs in an epilogue.
  constexpr bool gains = detail::Half<T> ? !detail::arch::is_checked : detail::Fp8<T> || P == Precision::split;
  constexpr bool tma_moves_c = 8 % sizeof(typename C::value_type) == 0;
  detail::run_matmul<P, (detail::builds_warpgroup_ops && gains && tma_moves_c)>(q, a, b, c, epilogue);
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
