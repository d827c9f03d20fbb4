#pragma once

#include <cstring>

#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/scope.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/numeric/math.hpp"
#include "tegel/stream/core/batches.hpp"

namespace TEGEL_NAMESPACE::detail {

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

}  // namespace TEGEL_NAMESPACE::detail
