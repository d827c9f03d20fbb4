#pragma once

#include "tegel/ops/elementwise.hpp"
#include "tegel/ops/matmul_kernels.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// The batch axes of c, with the strides of a, b and c along them. Refuses shapes that do not multiply.
inline Batches<3> matmul_batches(const AnyLayout& a, const AnyLayout& b, const AnyLayout& c) {
  const auto refuse_shapes = [&](const char* reason) {
    refuse("matmul: a has shape ", a.shape(), ", b ", b.shape(), " and c ", c.shape(), ", but ", reason);
  };
  if (a.rank() < 2 || b.rank() < 2 || c.rank() < 2) refuse_shapes("each needs at least two axes");
  if (a.extent(-1) != b.extent(-2) || a.extent(-2) != c.extent(-2) || b.extent(-1) != c.extent(-1)) {
    refuse_shapes("they must end in (m, k), (k, n) and (m, n)");
  }
  if (a.rank() > c.rank() || b.rank() > c.rank()) refuse_shapes("c needs every batch axis of a and b");
  Batches<3> batches;
  for (int axis = -c.rank(); axis < -2; ++axis) {
    const auto stride_in = [&](const AnyLayout& operand) -> Index {
      if (axis < -operand.rank() || operand.extent(axis) == 1) return 0;
      if (operand.extent(axis) != c.extent(axis)) refuse_shapes("each batch axis of a and b must be c's, or 1");
      return operand.stride(axis);
    };
    batches.add(c.extent(axis), {stride_in(a), stride_in(b), c.stride(axis)});
  }
  return batches;
}

/// The first matrix of a batch.
template <class V, class T>
V first_matrix(const AnyTensor<T>& t) {
  return V(t.data(), typename V::layout_type({t.extent(-2), t.extent(-1)}, {t.stride(-2), t.stride(-1)}));
}

template <class Kernel, LaunchOptions Options, class A, class B, class T, class Out, class Epilogue, class... Staging>
TEGEL_LAUNCHES void launch_matmul(Queue& q, Coord<2> tile_shape, const AnyTensor<const T>& a,
                                  const AnyTensor<const T>& b, const AnyTensor<Out>& c, const Epilogue& epilogue,
                                  Staging... staging) {
  const Product<A, B, Out, Epilogue> product{matmul_batches(a.layout(), b.layout(), c.layout()), first_matrix<A>(a),
                                             first_matrix<B>(b), first_matrix<Tensor<Out, Strided<dyn, dyn>>>(c),
                                             epilogue};
  const Index tiles = ceil_div(c.extent(-2), tile_shape[0]) * ceil_div(c.extent(-1), tile_shape[1]);
  launch<Options>(q, Grid{.blocks = {tiles, product.batches.count()}}, Kernel{}, product, staging...);
}

/// Whether tiles of this shape give each compute unit one, or nearly, without being mostly empty.
inline bool fills_device(const Queue& q, const AnyLayout& c, Index rows, Index cols) {
  const Index tiles =
      c.size() / c.extent(-2) / c.extent(-1) * ceil_div(c.extent(-2), rows) * ceil_div(c.extent(-1), cols);
  return 4 * tiles >= 3 * Index{q.device().compute_units} && 2 * c.size() > tiles * rows * cols;
}

template <Precision P, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_direct(Queue& q, const AnyTensor<const T>& a, const AnyTensor<const T>& b,
                                  const AnyTensor<Out>& c, const Epilogue& epilogue) {
  using Operand = Tensor<const T, Strided<dyn, dyn>>;
  const auto with = [&]<Index Rows, Index Cols>(Const<Rows>, Const<Cols>) {
    launch_matmul<DirectMatmul<P, Rows, Cols>, LaunchOptions{.target = Target::cpu}, Operand, Operand>(
        q, {Rows, Cols}, a, b, c, epilogue);
  };
  if (fills_device(q, c.layout(), 512, 256)) return with(Const<512>{}, Const<256>{});
  with(Const<96>{}, Const<64>{});
}

/// An operand as the tiled kernel needs it: itself where it is aligned, and otherwise an aligned copy.
template <class T>
class AlignedOperand {
 public:
  TEGEL_LAUNCHES AlignedOperand(Queue& q, const AnyTensor<const T>& given, bool row_major) {
    const int inner = given.rank() - (row_major ? 1 : 2);
    constexpr Index run = 16 / sizeof(T);
    Dims strides = given.strides();
    if (given.extent(inner) == 1 || given.size() == 0) strides[inner] = 1;
    bool aligned = strides[inner] == 1 && reinterpret_cast<std::uintptr_t>(given.data()) % 16 == 0;
    for (int axis = 0; axis < given.rank(); ++axis)
      aligned &= axis == inner || given.extent(axis) == 1 || strides[axis] % run == 0;
    if (aligned || given.size() == 0) {
      tensor = view(given.size() == 0 ? nullptr : given.data(), given.shape(), strides);
      return;
    }
    // A batch axis that only repeats its matrix is copied once.
    Dims shape = given.shape();
    Index size = round_up(shape[inner], run);
    for (int axis = given.rank() - 1; axis >= 0; --axis) {
      if (axis + 2 < given.rank() && strides[axis] == 0) shape[axis] = 1;
      strides[axis] = axis == inner ? 1 : size;
      if (axis != inner) size *= shape[axis];
    }
    scratch_ = q.allocate<T>(size);
    ops::copy(q, view(given.data(), shape, given.strides()), view(scratch_.data(), shape, strides));
    tensor = view(scratch_.data(), shape, strides);
  }

  AnyTensor<const T> tensor;

 private:
  Buffer<T> scratch_;
};

/// Calls f(std::true_type{}) for an operand that is best read by rows, and f(std::false_type{}) for one by columns.
/// Where its type settles that, only one of the two is compiled.
template <class X, class F>
void with_order(const X& operand, F f) {
  if constexpr (Viewable<const X>) {
    using L = typename X::layout_type;
    static_assert(L::rank >= 2, "matmul needs tensors of at least two axes");
    if constexpr (L::static_stride(L::rank - 1) == 1 || L::static_stride(L::rank - 2) == 1) {
      f(std::bool_constant<L::static_stride(L::rank - 1) == 1>{});
    } else {
      with_order(AnyTensor(operand.view()), f);
    }
  } else if (operand.stride(-2) == 1 && operand.stride(-1) != 1) {
    f(std::false_type{});
  } else {
    f(std::true_type{});
  }
}

/// Runs the first tiling that fits the device's shared memory and fills the device, or else the last.
template <Precision P, bool ARows, bool BRows, class Tiles, class... Smaller, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_tiled(Queue& q, const AnyTensor<const T>& a, const AnyTensor<const T>& b,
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
  constexpr LaunchOptions options{.min_blocks = Tiles::min_blocks,
                                  .target = arch::cpu_runs_real_threads ? Target::any : Target::cuda};
  launch_matmul<Kernel, options, AlignedMatrix<T, ARows>, AlignedMatrix<T, BRows>>(q, {Tiles::rows, Tiles::cols}, a, b,
                                                                                   c, epilogue, a_ring, b_ring);
}

template <Precision P, bool ARows, bool BRows, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_staged(Queue& q, const AnyTensor<const T>& a, const AnyTensor<const T>& b,
                                  const AnyTensor<Out>& c, const Epilogue& epilogue) {
  const AlignedOperand<T> left(q, a, ARows);
  const AlignedOperand<T> right(q, b, BRows);
  if constexpr (Half<T>) {
    matmul_tiled<P, ARows, BRows, Tiling<128, 256, 64, 3, 2, 4, 1, 4>, Tiling<128, 128, 32, 3, 2, 2, 2, 2>,
                 Tiling<64, 64, 32, 3, 2, 2, 4, 2>>(q, left.tensor, right.tensor, c, epilogue);
  } else {
    constexpr int parts = P == Precision::tf32 ? 2 : 4;  // a tensor core takes eight values of k at once
    matmul_tiled<P, ARows, BRows, Tiling<128, 128, 16, 3, 2, 2, 2, parts>, Tiling<64, 64, 16, 3, 2, 1, 4, 2>>(
        q, left.tensor, right.tensor, c, epilogue);
  }
}

}  // namespace detail

namespace ops {

/// c = a b, for a of shape (..., m, k), b of (..., k, n) and c of (..., m, n), with any strides. The batch axes of a
/// and b broadcast to c's. a and b are both f32, f16 or bf16; sums are f32.
///
/// `epilogue(sum)`, `epilogue(sum, row, col)` or `epilogue(sum, batch, row, col)` gives the value to store. It may read
/// that same element of c. On a GPU, an operand whose lines are not aligned to 16 bytes is first copied to scratch
/// memory.
template <Precision P = Precision::full, TensorLike A, TensorLike B, TensorLike C, class Epilogue = detail::NoEpilogue>
TEGEL_LAUNCHES void matmul(Queue& q, const A& a, const B& b, const C& c, const Epilogue& epilogue = {}) {
  using T = typename A::value_type;
  static_assert(std::is_same_v<T, typename B::value_type> && detail::is_mma_float<T>,
                "matmul needs two operands of one type: float, f16 or bf16");
  const auto left = detail::input_of(q, "matmul", "a", a);
  const auto right = detail::input_of(q, "matmul", "b", b);
  const auto out = detail::output_of(q, "matmul", "c", c);
  detail::matmul_batches(left.layout(), right.layout(), out.layout());
  detail::demand_apart("matmul", out, "a", left);
  detail::demand_apart("matmul", out, "b", right);
  if (out.size() == 0) return;
  if constexpr (!detail::arch::cpu_runs_real_threads) {
    if (q.device().kind == DeviceKind::cpu) return detail::matmul_direct<P>(q, left, right, out, epilogue);
  }
  detail::with_order(a, [&]<bool ARows>(std::bool_constant<ARows>) {
    detail::with_order(b, [&]<bool BRows>(std::bool_constant<BRows>) {
      detail::matmul_staged<P, ARows, BRows>(q, left, right, out, epilogue);
    });
  });
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
