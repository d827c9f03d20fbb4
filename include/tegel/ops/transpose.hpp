#pragma once

#include "tegel/kernel/shared.hpp"
#include "tegel/ops/axes.hpp"
#include "tegel/ops/elementwise.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// A copy in which the input is fastest along the columns of each plane, and the output along the rows.
template <class T, class Out>
struct Planes {
  Batches<2> starts;
  Tensor<const T, Strided<dyn, dyn>> in;
  Tensor<Out, Strided<dyn, dyn>> out;
  /// Whether both tensors can move in aligned runs.
  bool has_runs;
};

/// A block for each tile, which it reads by rows into shared memory and writes by columns.
template <class T, class Out>
struct TransposeStaged {
  static constexpr int side = sizeof(T) <= 4 ? 64 : 32;
  static constexpr int threads = 256;
  static constexpr int run = widest_run<T, Out>();
  using Staging = SharedTensor<T, Padded<side, side, (sizeof(T) < 4 ? 4 / sizeof(T) : 1)>>;

  TEGEL_FN void operator()(Thread t, const Planes<T, Out>& planes, Staging staged) const {
    const Coord<2> start = planes.starts.offsets(t.block.z);
    const Index row = t.block.x * side;
    const Index col = t.block.y * side;
    const T* const in = planes.in.data() + start[0] + planes.in.layout()(row, col);
    Out* const out = planes.out.data() + start[1] + planes.out.layout()(row, col);
    const auto height = static_cast<int>(tegel::min(planes.in.extent(0) - row, side));
    const auto width = static_cast<int>(tegel::min(planes.in.extent(1) - col, side));
    if (planes.has_runs && height == side && width == side) {
      load<run>(t, in, {planes.in.stride(0), 1}, staged, side, side);
      t.barrier();
      store<run>(t, staged, out, {planes.out.stride(1), 1}, side, side);
    } else {
      load<1>(t, in, planes.in.strides(), staged, height, width);
      t.barrier();
      store<1>(t, staged, out, {planes.out.stride(1), planes.out.stride(0)}, width, height);
    }
  }

 private:
  /// Shares out a tile's `lines` of `length` elements. It calls fetch(held, address, line, along) for each of the
  /// thread's runs, and then `put` in the same way, so that all loads come before the first use of any.
  template <int Run, class Element, class Fetch, class Put>
  TEGEL_FN static void in_turns(const Thread& t, Element* data, Coord<2> strides, int lines, int length, Fetch fetch,
                                Put put) {
    constexpr int lines_a_turn = threads * Run / side;
    constexpr int turns = side / lines_a_turn;
    const auto along = static_cast<int>(static_cast<unsigned>(t.local.x) % (side / Run) * Run);
    const auto first = static_cast<int>(static_cast<unsigned>(t.local.x) / (side / Run));
    if (Run == 1 && along >= length) return;
    data += first * strides[0] + along * strides[1];
    const Index step = lines_a_turn * strides[0];
    Array<T, Run> held[turns] = {};
    const auto each = [&](auto f) {
      TEGEL_UNROLL
      for (int turn = 0; turn < turns; ++turn) {
        const int line = first + turn * lines_a_turn;
        if (Run > 1 || line < lines) f(held[turn], data + turn * step, line, along);
      }
    };
    each(fetch);
    each(put);
  }

  template <int Run>
  TEGEL_FN static void load(const Thread& t, const T* in, Coord<2> strides, const Staging& staged, int lines,
                            int length) {
    in_turns<Run>(
        t, in, strides, lines, length,
        [](Array<T, Run>& held, const T* from, int /*i*/, int /*j*/) { held = load_run<T, Run>(from); },
        [&](const Array<T, Run>& held, const T* /*from*/, int i, int j) {
          unroll<Run>([&](auto e) { staged(i, j + static_cast<int>(e)) = held[e]; });
        });
  }

  template <int Run>
  TEGEL_FN static void store(const Thread& t, const Staging& staged, Out* out, Coord<2> strides, int lines,
                             int length) {
    in_turns<Run>(
        t, out, strides, lines, length,
        [&](Array<T, Run>& held, Out* /*to*/, int j, int i) {
          unroll<Run>([&](auto e) { held[e] = staged(i + static_cast<int>(e), j); });
        },
        [](const Array<T, Run>& held, Out* to, int /*j*/, int /*i*/) {
          Array<Out, Run> converted;
          unroll<Run>([&](auto e) { converted[e] = element_as<Out>(held[e]); });
          store_run(to, converted);
        });
  }
};

/// On the CPU, a block takes a tile in squares whose rows fill a cache line.
template <class T, class Out>
struct TransposeDirect {
  static constexpr int side = 16;
  static constexpr int rows = 64;
  static constexpr int cols = 256;

  TEGEL_FN void operator()(Block<1> blk, const Planes<T, Out>& planes) const {
    const Coord<2> start = planes.starts.offsets(blk.index.z);
    const auto in = moved(planes.in, start[0]);
    const auto out = moved(planes.out, start[1]);
    const Index row_end = tegel::min((blk.index.x + 1) * rows, in.extent(0));
    const Index col_end = tegel::min((blk.index.y + 1) * cols, in.extent(1));
    for (Index col = blk.index.y * cols; col < col_end; col += side) {
      for (Index row = blk.index.x * rows; row < row_end; row += side) {
        if (row + side <= row_end && col + side <= col_end && in.stride(1) == 1 && out.stride(0) == 1) {
          move_square(&in(row, col), in.stride(0), &out(row, col), out.stride(1));
          continue;
        }
        for (Index j = col; j < tegel::min(col + side, col_end); ++j) {
          for (Index i = row; i < tegel::min(row + side, row_end); ++i) out(i, j) = element_as<Out>(in(i, j));
        }
      }
    }
  }

 private:
  /// Interleaving the halves of an array rotates each index left by a bit, so four rounds swap row and column.
  TEGEL_FN static void move_square(const T* in, Index in_stride, Out* out, Index out_stride) {
    constexpr int half = side * side / 2;
    // Compilers vectorise moves of integers, but not those of structs.
    using Cell = std::conditional_t<sizeof(T) == 2, std::uint16_t, T>;
    alignas(64) Cell cells[2][side * side];
    for (int i = 0; i < side; ++i) {
      std::memcpy(static_cast<void*>(&cells[0][i * side]), in + i * in_stride, side * sizeof(T));
    }
    unroll<4>([&](auto round) {
      for (int i = 0; i < half; ++i) {
        cells[(round + 1) % 2][2 * i] = cells[round % 2][i];
        cells[(round + 1) % 2][2 * i + 1] = cells[round % 2][half + i];
      }
    });
    for (int j = 0; j < side; ++j) {
      if constexpr (std::is_same_v<T, Out>) {
        std::memcpy(static_cast<void*>(out + j * out_stride), &cells[0][j * side], side * sizeof(T));
      } else {
        for (int i = 0; i < side; ++i)
          out[j * out_stride + i] = element_as<Out>(__builtin_bit_cast(T, cells[0][j * side + i]));
      }
    }
  }
};

/// Copies by tiles, and returns true, where the two tensors are fastest along different axes that both fill a tile's
/// width well enough.
template <class T, class Out>
TEGEL_LAUNCHES bool copy_by_tiles(Queue& q, const AnyTensor<const T>& in, const AnyTensor<Out>& out) {
  Index extents[max_rank] = {};
  Coord<2> strides[max_rank];
  int count = 0;
  int across = 0;
  for (Batches<2> rest = axes_in_memory_order(in.layout(), out.layout(), 1); rest.count() > 1; ++count) {
    const std::pair<Index, Coord<2>> axis = rest.take_innermost();
    extents[count] = axis.first;
    strides[count] = axis.second;
    if (axis.second[0] != 0 && stride_length(axis.second[0]) < stride_length(strides[across][0])) across = count;
  }
  if (across == 0 || extents[0] < 8 || extents[across] < 8) return false;

  using Staged = TransposeStaged<T, Out>;
  const Coord<2> shape{extents[0], extents[across]};
  Planes<T, Out> planes{{},
                        view(in.data(), Strided<dyn, dyn>(shape, {strides[0][0], strides[across][0]})),
                        view(out.data(), Strided<dyn, dyn>(shape, {strides[0][1], strides[across][1]})),
                        strides[across][0] == 1 && strides[0][1] == 1};
  planes.has_runs &= planes.in.alignment() >= Staged::run * int{sizeof(T)};
  planes.has_runs &= planes.out.alignment() >= Staged::run * int{sizeof(Out)};
  for (int axis = count - 1; axis > 0; --axis) {
    if (axis == across) continue;
    planes.starts.add(extents[axis], strides[axis]);
    planes.has_runs &= (strides[axis][0] | strides[axis][1]) % Staged::run == 0;
  }
  const auto tiles = [&](Index rows, Index cols) {
    return Counts(ceil_div(shape[0], rows), ceil_div(shape[1], cols), planes.starts.count());
  };
  if constexpr (!arch::cpu_runs_real_threads) {
    using Direct = TransposeDirect<T, Out>;
    if (q.device().kind == DeviceKind::cpu) {
      launch<LaunchOptions{.target = Target::cpu}>(q, Grid{.blocks = tiles(Direct::rows, Direct::cols)}, Direct{},
                                                   planes);
      return true;
    }
  }
  launch<LaunchOptions{.max_threads = Staged::threads, .target = gpu_kernel_target}>(
      q, Grid{.blocks = tiles(Staged::side, Staged::side), .threads = Staged::threads}, Staged{}, planes);
  return true;
}

template <class T, class Out>
TEGEL_LAUNCHES void permute_checked(Queue& q, const char* op, const AnyTensor<const T>& in, const AnyTensor<Out>& out,
                                    const Dims& axes) {
  if (axes.size() != in.rank()) {
    refuse(op, ": the axes are ", axes, ", but the input has shape ", in.shape(), " and needs ", in.rank(), " of them");
  }
  Dims shape;
  Dims strides;
  bool taken[max_rank] = {};
  for (const Index given : axes) {
    const int axis = axis_position(op, given, in.rank());
    if (std::exchange(taken[axis], true)) refuse(op, ": the axes are ", axes, ", but must name each axis once");
    shape.push_back(in.extent(axis));
    strides.push_back(in.stride(axis));
  }
  if (out.shape() != shape) {
    refuse(op, ": the output has shape ", out.shape(), ", but needs ", shape, " for an input of ", in.shape());
  }
  const AnyTensor<const T> source = view(in.data(), shape, strides);
  if (!is_in_place(source, out)) demand_apart(op, out, "the input", source);
  if (out.size() == 0) return;
  if constexpr (sizeof(T) <= 16 && std::is_default_constructible_v<T>) {
    if (copy_by_tiles(q, source, out)) return;
  }
  ops::copy(q, source, out);
}

}  // namespace detail

// These take any strides and any trivially copyable elements, which they convert to the output's type. The output must
// not overlap the input.
namespace ops {

/// Axis i of `out` is axis `axes[i]` of `in`. A negative axis counts from the end.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void permute(Queue& q, const In& in, const Out& out, const Dims& axes) {
  detail::permute_checked(q, "permute", detail::input_of(q, "permute", "the input", in),
                          detail::output_of(q, "permute", "the output", out), axes);
}

/// `in` with two axes swapped: by default the last two.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void transpose(Queue& q, const In& in, const Out& out, Index first = -2, Index second = -1) {
  const auto source = detail::input_of(q, "transpose", "the input", in);
  Dims axes;
  for (int axis = 0; axis < source.rank(); ++axis) axes.push_back(axis);
  const int a = detail::axis_position("transpose", first, source.rank());
  const int b = detail::axis_position("transpose", second, source.rank());
  std::swap(axes[a], axes[b]);
  detail::permute_checked(q, "transpose", source, detail::output_of(q, "transpose", "the output", out), axes);
}

}  // namespace ops
}  // namespace TEGEL_NAMESPACE
