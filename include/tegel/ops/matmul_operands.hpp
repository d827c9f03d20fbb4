#pragma once

#include "tegel/ops/operands.hpp"
#include "tegel/ops/repack.hpp"

// What every kernel of `ops::matmul` needs of its operands and its epilogue.
namespace TEGEL_NAMESPACE::detail {

struct NoEpilogue {};

template <class Epilogue>
TEGEL_FN float finished([[maybe_unused]] const Epilogue& epilogue, float sum, [[maybe_unused]] Index batch,
                        [[maybe_unused]] Index row, [[maybe_unused]] Index col) {
  if constexpr (std::is_same_v<Epilogue, NoEpilogue>) {
    return sum;
  } else if constexpr (requires { epilogue(sum, batch, row, col); }) {
    return epilogue(sum, batch, row, col);
  } else if constexpr (requires { epilogue(sum, row, col); }) {
    return epilogue(sum, row, col);
  } else {
    static_assert(
        requires { epilogue(sum); }, "matmul's epilogue takes (sum), (sum, row, col) or (sum, batch, row, col)");
    return epilogue(sum);
  }
}

/// Applies the epilogue to the sums that lie inside `target`, which is tile (tile_row, tile_col) of a matrix and starts
/// at sum `skip`.
template <Scope S, class Epilogue, class Sums, class Target>
TEGEL_FN void finish_tile(const S& scope, const Epilogue& epilogue, Sums& sums, const Target& target, Index batch,
                          Index tile_row, Index tile_col, const Coord<2>& skip = {}) {
  if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
    for_each(scope, sums, [&](float& sum, int i, int j) {
      const Coord<2> at{i - skip[0], j - skip[1]};
      if (target.contains(at))
        sum = finished(epilogue, sum, batch, tile_row * Sums::rows + at[0], tile_col * Sums::cols + at[1]);
    });
  }
}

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

/// Whether tiles of this shape give each compute unit one, or nearly, without being mostly empty.
inline bool fills_device(const Queue& q, const AnyLayout& c, Index rows, Index cols) {
  const Index tiles =
      c.size() / c.extent(-2) / c.extent(-1) * ceil_div(c.extent(-2), rows) * ceil_div(c.extent(-1), cols);
  return 4 * tiles >= 3 * Index{q.device().compute_units} && 2 * c.size() > tiles * rows * cols;
}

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

/// The same for both operands. Tensor cores take fp8 only with k along the lines.
template <class A, class B, class F>
void with_orders(const A& a, const B& b, F f) {
  if constexpr (Fp8<typename A::value_type>) {
    f(std::true_type{}, std::false_type{});
  } else {
    with_order(a, [&](auto a_rows) { with_order(b, [&](auto b_rows) { f(a_rows, b_rows); }); });
  }
}

}  // namespace TEGEL_NAMESPACE::detail
