#pragma once

#include "tegel/kernel/scope.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/plan/kit.hpp"

// Permuted copies of tensors with any strides, on a GPU.
namespace TEGEL_NAMESPACE::ops::detail {

/// Axes of two tensors that a number below 2^31 walks, the fastest first.
struct AxisWalk {
  struct Axis {
    Divisor extent;
    Coord<2> strides;
  };

  int count = 0;
  Axis axes[max_rank + 1];

  /// Returns both offsets, and adds to `along` the index on each axis times its `weights`, if there are any.
  TEGEL_FN Coord<2> offsets(unsigned number, const int* weights = nullptr, int* along = nullptr) const {
    Coord<2> at;
    TEGEL_UNROLL
    for (int axis = 0; axis <= max_rank; ++axis) {
      if (axis >= count) break;
      const unsigned index = axes[axis].extent.take(number);
      at[0] += index * axes[axis].strides[0];
      at[1] += index * axes[axis].strides[1];
      if (weights != nullptr) *along += static_cast<int>(index) * weights[axis];
    }
    return at;
  }
};

/// Each thread moves up to `most` units, `step` indices apart along one axis of `length`.
struct Gathering {
  static constexpr int threads = 256;
  TEGEL_FN static constexpr int most(int run) { return run > 1 ? 4 : 8; }

  const void* in;
  void* out;
  unsigned size;
  int count, step, length;
  Coord<2> apart;
  int weights[max_rank + 1];
  AxisWalk walk;
};

inline constexpr KernelTemplate gather_units{"GatherUnits", 2, 1, "tegel/ops/transpose/gather_kernel.hpp"};

/// A unit is an aligned run of `Run` elements. The L1 cache joins what a block reads.
template <class T, class Out, int Run>
struct GatherUnits {
  static constexpr KernelId id = gather_units(dtype_of<T>, dtype_of<Out>, Run);
  static constexpr LaunchOptions options{Gathering::threads, 0, Target::gpu};

  TEGEL_FN void operator()(Thread t, const Gathering& work) const {
    const auto number = static_cast<unsigned>(t.global.x);
    if (number >= work.size) return;
    int first = 0;
    const Coord<2> start = work.walk.offsets(number, work.weights, &first);
    const int left = tegel::min(work.length - first, work.count * work.step);
    const T* in = static_cast<const T*>(work.in) + start[0];
    Out* out = static_cast<Out*>(work.out) + start[1];
    HeldRun<T, Run> held[Gathering::most(Run)] = {};
    unroll<Gathering::most(Run)>([&](auto i) {
      if (int{i} * work.step < left) held[i] = tegel::bit_cast<HeldRun<T, Run>>(load_run<T, Run>(in));
      in += work.apart[0];
    });
    unroll<Gathering::most(Run)>([&](auto i) {
      const auto given = tegel::bit_cast<Array<T, Run>>(held[i]);
      Array<Out, Run> converted;
      unroll<Run>([&](auto e) { converted[e] = element_as<Out>(given[e]); });
      if (int{i} * work.step < left) store_run(out, converted);
      out += work.apart[1];
    });
  }
};

/// A copy in which the input is fastest along some axes, the columns, and the output along others, the rows.
struct FoldedPlanes {
  static constexpr int threads = 256;
  static constexpr int rows = 64;
  TEGEL_FN static constexpr int cols_for(int element_bytes) {
    return element_bytes <= 2 ? 128 : (element_bytes <= 4 ? 64 : 32);
  }

  const void* in;
  void* out;
  int height, width;
  AxisWalk down, across, planes;
};

inline constexpr KernelTemplate transpose_folded{"TransposeFolded", 2, 0, "tegel/ops/transpose/gather_kernel.hpp"};

/// A block for each tile. It first lists where each row and column of the tile lies.
template <class T, class Out>
struct TransposeFolded {
  static constexpr KernelId id = transpose_folded(dtype_of<T>, dtype_of<Out>);
  static constexpr LaunchOptions options{FoldedPlanes::threads, 0, Target::gpu};
  static constexpr int threads = FoldedPlanes::threads;
  static constexpr int rows = FoldedPlanes::rows;
  static constexpr int cols = FoldedPlanes::cols_for(sizeof(T));
  static constexpr int turns = rows * cols / threads;

  TEGEL_FN void operator()(Thread t, const FoldedPlanes& work, Shared<Index, 2, rows + cols> places,
                           SharedTensor<T, Padded<rows, cols, (sizeof(T) < 4 ? 4 / sizeof(T) : 1)>> staged) const {
    const int me = t.local.x;
    const auto top = static_cast<int>(t.block.x) * rows;
    const auto left = static_cast<int>(t.block.y) * cols;
    if (me < rows + cols) {
      const Coord<2> at = me < rows
                              ? work.down.offsets(top + me) + work.planes.offsets(static_cast<unsigned>(t.block.z))
                              : work.across.offsets(left + me - rows);
      unroll<2>([&](auto side) { places(side, me) = at[side]; });
    }
    t.barrier();
    const int height = work.height - top;
    const int width = work.width - left;
    T held[turns] = {};
    const int col = me % cols;
    const T* const in = static_cast<const T*>(work.in) + places(0, rows + col);
    const auto row_in = [&](int turn) { return me / cols + turn * (threads / cols); };
    unroll<turns>([&](auto turn) {
      if (col < width && row_in(turn) < height) held[turn] = in[places(0, row_in(turn))];
    });
    unroll<turns>([&](auto turn) { staged(row_in(turn), col) = held[turn]; });
    t.barrier();
    const int row = me % rows;
    if (row >= height) return;
    Out* const out = static_cast<Out*>(work.out) + places(1, row);
    unroll<turns>([&](auto turn) {
      const int j = me / rows + int{turn} * (threads / rows);
      if (j < width) out[places(1, rows + j)] = element_as<Out>(staged(row, j));
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
