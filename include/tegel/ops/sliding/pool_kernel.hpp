#pragma once

#include "tegel/ops/sliding/plane_kernels.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

struct PoolTile {
  /// A thread reads a `run` of neighbouring columns for each of `rows` output rows.
  static constexpr int threads = 256;
  static constexpr int run = 4;
  static constexpr int rows = 4;

  /// The output columns of a block, and the input columns from a window's first to its last.
  int cols, reach;
  /// Whether every run of the input is aligned to its size.
  bool is_aligned;
};

inline constexpr KernelTemplate pool_separable{"PoolSeparable", 2, 1, "tegel/ops/sliding/pool_kernel.hpp"};

/// For planes with a stride of 1 along the input's rows, and whose padded offsets fit an int. A block pools its input
/// down the columns as it reads it, and the results along the rows in shared memory.
template <class T, class Out, bool Max>
struct PoolSeparable {
  static constexpr KernelId id = pool_separable(dtype_of<T>, dtype_of<Out>, Max);
  static constexpr LaunchOptions options{PoolTile::threads, sizeof(T) <= 4 ? 5 : 2, Target::gpu};
  static constexpr int run = PoolTile::run;
  static constexpr int rows = PoolTile::rows;
  using W = Computed<T>;

  TEGEL_FN void operator()(Thread t, const Sliding& work, const PoolTile& tile,
                           Shared<W, rows, PoolTile::threads * run> columns) const {
    const SlidingPlane<T, Out> plane(work, t.block.z);
    const PoolTaps<W, Max> taps(work);
    const auto narrow = [](Index value) { return static_cast<int>(value); };
    const int height = narrow(work.in.shape[1]), width = narrow(work.in.shape[2]), pitch = narrow(work.in.strides[1]);
    const int top = narrow(t.global.y) * rows, left = narrow(t.block.x) * tile.cols;
    const int count = tegel::min(narrow(work.out.shape[2]) - left, tile.cols);
    const int first = left * work.cols.stride - work.cols.before;
    const int end = tegel::min(first + (count - 1) * work.cols.stride + tile.reach, width);
    const int skipped = first & (run - 1);
    const int col = first - skipped + t.local.x * run;

    Array<W, run> totals[rows];
    unroll<rows>([&](auto i) { unroll<run>([&](auto e) { totals[i][e] = taps.padding(); }); });
    const auto pool_down = [&](auto load) {
      const T* const column = plane.in.data() + col;
      int upper = top * work.rows.stride - work.rows.before;
      TEGEL_NO_UNROLL
      for (int tap = 0; tap < work.rows.size; ++tap, upper += work.rows.dilation) {
        Array<W, run> x[rows];
        unroll<rows>([&](auto i) {
          const int row = upper + int{i} * work.rows.stride;
          unroll<run>([&](auto e) { x[i][e] = taps.padding(); });
          if (static_cast<unsigned>(row) < static_cast<unsigned>(height)) load(column + Index{row} * pitch, x[i]);
        });
        unroll<rows>(
            [&](auto i) { unroll<run>([&](auto e) { totals[i][e] = PoolOp<Max>{}(totals[i][e], x[i][e]); }); });
      }
    };
    if (col >= 0 && col < end && tile.is_aligned && col + run <= width) {
      pool_down([&](const T* from, Array<W, run>& x) { x = load_run<W, run>(from); });
    } else if (col >= 0 && col < end) {
      pool_down([&](const T* from, Array<W, run>& x) {
        unroll<run>([&](auto e) {
          if (col + int{e} < end) x[e] = static_cast<W>(from[e]);
        });
      });
    }
    unroll<rows>([&](auto i) { store_run(&columns(i, t.number() * run), totals[i]); });
    t.barrier();

    TEGEL_NO_UNROLL
    for (int j = t.local.x; j < count; j += t.block_size.x) {
      int at = t.local.y * t.block_size.x * run + skipped + j * work.cols.stride;
      Vec<W, rows> results(taps.padding());
      TEGEL_NO_UNROLL
      for (int tap = 0; tap < work.cols.size; ++tap, at += work.cols.dilation)
        unroll<rows>([&](auto i) { results[i] = PoolOp<Max>{}(results[i], columns(i, at)); });
      unroll<rows>([&](auto i) {
        if (top + int{i} >= narrow(work.out.shape[1])) return;
        const int offset = (top + int{i}) * narrow(work.out.strides[1]) + (left + j) * narrow(work.out.strides[2]);
        plane.out.data()[offset] = static_cast<Out>(taps.finish(results[i]));
      });
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
