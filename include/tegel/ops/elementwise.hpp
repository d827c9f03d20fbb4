#pragma once

#include "tegel/kernel/copy.hpp"
#include "tegel/stream/batches.hpp"
#include "tegel/stream/operands.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Stands for the element type of an input that is not there.
struct Nothing {};

/// out(i) = f(in(i)), for elements without gaps.
template <class In, class Out, class F>
struct TransformPacked {
  static constexpr int threads = 128;
  static constexpr int run = widest_run<Out, std::conditional_t<std::is_same_v<In, Nothing>, Out, In>>();
  static constexpr Index size = Index{threads} * run * 2;
  template <class T>
  using Chunk = Fragment<T, 1, size, threads, Spread<1, 1, 1, run>>;
  F f;

  TEGEL_FN void operator()(Block<threads> blk, [[maybe_unused]] Matrix<const In> in, Matrix<Out> out) const {
    Chunk<In> from;
    Chunk<Out> to;
    if constexpr (!std::is_same_v<In, Nothing>) copy(blk, tile<1, size>(in, 0, blk.index.x), from, fill(In{}));
    for_each(blk, from, to, [&](const In& x, Out& y, int, int) { y = static_cast<Out>(f(x)); });
    copy(blk, to, tile<1, size>(out, 0, blk.index.x));
  }
};

/// The same for any strides: x runs along the innermost axis, and y over the others.
template <class In, class Out, class F>
struct TransformStrided {
  F f;

  TEGEL_FN void operator()(Thread t, const Batches<2>& rows, Coord<2> strides, [[maybe_unused]] const In* in,
                           Out* out) const {
    const Coord<2> at = rows.offsets(t.global.y);
    if constexpr (std::is_same_v<In, Nothing>) {
      out[at[1] + t.global.x * strides[1]] = static_cast<Out>(f(In{}));
    } else {
      out[at[1] + t.global.x * strides[1]] = static_cast<Out>(f(in[at[0] + t.global.x * strides[0]]));
    }
  }
};

/// The axes of two layouts of one shape, in the order in which the second lies in memory.
inline Batches<2> in_memory_order(const AnyLayout& in, const AnyLayout& out) {
  const auto reach = [&](int axis) { return out.stride(axis) < 0 ? -out.stride(axis) : out.stride(axis); };
  Batches<2> axes;
  bool taken[max_rank] = {};
  for (int round = 0; round < out.rank(); ++round) {
    int widest = -1;
    for (int axis = 0; axis < out.rank(); ++axis) {
      if (!taken[axis] && (widest < 0 || reach(axis) > reach(widest))) widest = axis;
    }
    taken[widest] = true;
    axes.add(out.extent(widest), {in.stride(widest), out.stride(widest)});
  }
  return axes;
}

template <class In, class Out, class F>
TEGEL_LAUNCHES void transform(Queue& q, const In* in, const AnyLayout& in_layout, const AnyTensor<Out>& out, F f) {
  if (out.size() == 0) return;
  Batches<2> rows = in_memory_order(in_layout, out.layout());
  const auto [length, strides] = rows.take_innermost();
  if (rows.count() == 1 && strides == Coord{1, 1}) {
    using Kernel = TransformPacked<In, Out, F>;
    const Grid grid{.blocks = ceil_div(length, Kernel::size)};
    launch(q, grid, Kernel{f}, view(in, 1, in != nullptr ? length : 0), view(out.data(), 1, length));
  } else {
    launch(q, Grid::over(rows.count(), length), TransformStrided<In, Out, F>{f}, rows, strides, in, out.data());
  }
}

template <TensorLike In, TensorLike Out, class F>
TEGEL_LAUNCHES void checked_transform(Queue& q, const char* op, const In& input, const Out& output, F f) {
  const auto in = input_of(q, op, "the input", input);
  const auto out = output_of(q, op, "the output", output);
  if (in.shape() != out.shape())
    refuse(op, ": the output has shape ", out.shape(), ", but needs the input's, ", in.shape());
  if (!is_in_place(in, out)) demand_apart(op, out, "the input", in);
  transform(q, in.data(), in.layout(), out, f);
}

/// The type in which ops compute on a T.
template <class T>
using Wide = std::conditional_t<Small<T>, float, T>;

struct Identity {
  template <class T>
  TEGEL_FN T operator()(const T& x) const {
    return x;
  }
};

template <class T>
struct Always {
  T value;
  TEGEL_FN T operator()(Nothing) const { return value; }
};

template <class T>
struct LeakyRelu {
  T slope;
  TEGEL_FN T operator()(T x) const { return x > 0 ? x : slope * x; }
};

}  // namespace detail

// These take tensors of any rank and strides. The output may be the input itself, but must not overlap it otherwise.
namespace ops {

/// out = value, everywhere.
template <TensorLike Out>
TEGEL_LAUNCHES void fill(Queue& q, const Out& out, const typename Out::value_type& value) {
  const auto target = detail::output_of(q, "fill", "the output", out);
  detail::transform<detail::Nothing>(q, nullptr, target.layout(), target,
                                     detail::Always<typename Out::value_type>{value});
}

/// out = in, converted to out's element type.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void copy(Queue& q, const In& in, const Out& out) {
  detail::checked_transform(q, "copy", in, out, detail::Identity{});
}

/// out = in > 0 ? in : slope * in.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void leaky_relu(Queue& q, const In& in, const Out& out, double slope = 0.01) {
  using T = detail::Wide<typename In::value_type>;
  static_assert(std::is_floating_point_v<T>, "leaky_relu needs floating-point elements");
  detail::checked_transform(q, "leaky_relu", in, out, detail::LeakyRelu<T>{static_cast<T>(slope)});
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
