#pragma once

#include "tegel/arch/place.hpp"
#include "tegel/layout/addressable.hpp"
#include "tegel/layout/coord.hpp"
#include "tegel/runtime/device.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// One to three counts, along x, y and z. Those left out are 1.
struct Counts {
  Index x = 1;
  Index y = 1;
  Index z = 1;
  /// False for the default, so that a block-level kernel can tell that no threads were asked for.
  bool given = false;

  constexpr Counts() = default;
  template <Integer X, Integer Y = int, Integer Z = int>
  constexpr Counts(X along_x, Y along_y = 1, Z along_z = 1)
      : x(static_cast<Index>(along_x)), y(static_cast<Index>(along_y)), z(static_cast<Index>(along_z)), given(true) {}

  friend std::string to_string(const Counts& counts) { return to_string(Coord{counts.x, counts.y, counts.z}); }
};

/// A grid's blocks, and from `Grid::over` the threads to run along each axis.
struct BlockCounts : Counts {
  Counts exact;
  /// From `Grid::tiles`, a tile's extent along y; else 0.
  Index tile_rows = 0;

  using Counts::Counts;
  constexpr BlockCounts() = default;
  constexpr BlockCounts(const Counts& blocks) : Counts(blocks) {}
};

}  // namespace detail

/// How many threads a launch runs: `Grid{.blocks = {2, 2}, .threads = {16, 16}}`. A block-level kernel needs only
/// `.blocks`.
struct Grid {
  /// Each takes one to three integers, and has `.x .y .z`.
  detail::BlockCounts blocks{};
  detail::Counts threads{};
  /// The blocks of a `Cluster` along each axis. They must divide `blocks`.
  detail::Counts cluster{};

  /// Exactly one thread for each coordinate, with `t.global.x` along the last axis, then y and z. For kernels without
  /// barriers, collectives or shared memory, which then need no guard.
  template <detail::Integer Depth, detail::Integer Rows, detail::Integer Cols>
  static Grid over(Depth depth, Rows rows, Cols cols) {
    const detail::Counts all(cols, rows, depth);
    const Index shape[] = {all.z, all.y, all.x};
    const Index strides[] = {0, 0, 0};
    if (!detail::is_addressable(shape, strides, 3))
      detail::refuse("Grid::over: the shape ", Coord{depth, rows, cols}, detail::unaddressable());
    // Blocks of 256 threads: wide for coalescing, and a few rows high for stencils.
    Index width = all.y >= 4 ? 64 : 256;
    while (width > 1 && width / 2 >= all.x) width /= 2;
    Index height = 256 / width;
    while (height > 1 && height / 2 >= all.y) height /= 2;
    Grid grid{{ceil_div(all.x, width), ceil_div(all.y, height), all.z}, {width, height}};
    grid.blocks.exact = all;
    return grid;
  }

  template <detail::Integer Rows, detail::Integer Cols>
  static Grid over(Rows rows, Cols cols) {
    return over(1, rows, cols);
  }

  template <detail::Integer Count>
  static Grid over(Count count) {
    return over(1, 1, count);
  }

  template <int N>
  static Grid over(const Coord<N>& shape) {
    static_assert(N >= 1 && N <= 3, "a grid has one to three axes; reshape the tensor");
    return detail::with_indices<N>([&](auto... axis) { return over(shape[axis]...); });
  }

  /// A block for each tile of `Size...` elements in a shape, with x along the last axis. A block's own is
  /// `tile<Size...>(tensor, blk.index)`. A thread-level kernel needs `threads` too.
  template <Index... Size>
  static Grid tiles(const Coord<sizeof...(Size)>& shape, const detail::Counts& threads = {}) {
    constexpr int rank = sizeof...(Size);
    static_assert(rank >= 1 && rank <= 3 && ((Size > 0) && ...), "Grid::tiles takes one to three positive sizes");
    const Index sizes[] = {Size...};
    Index counts[] = {1, 1, 1};
    for (int axis = 0; axis < rank; ++axis) {
      if (shape[axis] < 0) detail::refuse("Grid::tiles: the shape ", shape, detail::unaddressable());
      counts[rank - 1 - axis] = ceil_div(shape[axis], sizes[axis]);
    }
    Grid grid{{counts[0], counts[1], counts[2]}, threads};
    grid.blocks.tile_rows = rank > 1 ? sizes[rank - 2] : 1;
    return grid;
  }
};

namespace detail {

inline int threads_of(const arch::Geometry& grid) { return grid.threads.x * grid.threads.y * grid.threads.z; }

inline int cluster_size_of(const arch::Geometry& grid) { return grid.cluster.x * grid.cluster.y * grid.cluster.z; }

inline void demand_shared_bytes(Index bytes, const Device::Limits& limits) {
  if (bytes > limits.shared_bytes) {
    refuse<LimitError>("a block needs ", bytes, " bytes of shared memory, but at most ", limits.shared_bytes,
                       " are allowed");
  }
}

inline Xyz<int> checked_cluster(const Grid& grid, const Device::Limits& limits) {
  const Counts& cluster = grid.cluster;
  if (cluster.x < 1 || cluster.y < 1 || cluster.z < 1)
    refuse("a cluster has ", cluster, " blocks, but needs 1 or more along each axis");
  if (capped_product(capped_product(cluster.x, cluster.y), cluster.z) > limits.cluster_blocks) {
    refuse<LimitError>("a cluster has ", cluster, " blocks, but at most ", Index{limits.cluster_blocks},
                       " in all are allowed", limits.cluster_blocks == 1 ? " before sm_90 and without CUDA" : "");
  }
  if (cluster.given && grid.blocks.exact.given)
    refuse("Grid::over has no clusters; give the Grid .blocks and .threads");
  if (grid.blocks.x % cluster.x != 0 || grid.blocks.y % cluster.y != 0 || grid.blocks.z % cluster.z != 0)
    refuse("a grid has ", grid.blocks, " blocks, but needs a multiple of its cluster, ", cluster, ", along each axis");
  return {static_cast<int>(cluster.x), static_cast<int>(cluster.y), static_cast<int>(cluster.z)};
}

#ifndef TEGEL_RUNTIME_FN
arch::Geometry checked_geometry(const Grid& grid, const Device::Limits& limits, int block_threads, int max_threads);
#else
/// Refuses a grid that the device or the kernel cannot take. `block_threads` and `max_threads` are 0 where the kernel
/// leaves them open.
TEGEL_RUNTIME_FN arch::Geometry checked_geometry(const Grid& grid, const Device::Limits& limits, int block_threads,
                                                 int max_threads) {
  Counts threads = grid.threads;
  Counts blocks = grid.blocks;
  const bool is_bounded = max_threads > 0 && max_threads <= limits.threads;
  const int most = is_bounded ? max_threads : limits.threads;
  while (grid.blocks.exact.given && threads.x * threads.y > most) {
    (threads.y > 1 ? threads.y : threads.x) /= 2;
    blocks = Counts(ceil_div(grid.blocks.exact.x, threads.x), ceil_div(grid.blocks.exact.y, threads.y), blocks.z);
  }
  if (blocks.x < 0 || blocks.y < 0 || blocks.z < 0)
    refuse("a grid has ", blocks, " blocks, but needs 0 or more along each axis");
  if (threads.x < 0 || threads.y < 0 || threads.z < 0)
    refuse("a block has ", threads, " threads, but needs 0 or more along each axis");
  const Index count = capped_product(capped_product(threads.x, threads.y), threads.z);
  if (block_threads > 0) {
    if (threads.given && !grid.blocks.exact.given && count != block_threads) {
      refuse("the grid asks for ", threads, " threads, but the kernel's Block has ", block_threads,
             "; leave .threads out");
    }
    threads = block_threads;
  } else if (grid.blocks.tile_rows > 0 && !threads.given) {
    refuse("Grid::tiles needs threads for a thread-level kernel, as in Grid::tiles<32, 32>(shape, {32, 8})");
  } else if (count > most) {
    refuse<LimitError>("a block has ", count > max_elements ? "too many" : text(count), " threads, as ", threads,
                       ", but at most ", most, " are allowed", is_bounded ? " by the launch's max_threads" : "");
  }
  const Counts widest(limits.block_size[0], limits.block_size[1], limits.block_size[2]);
  if (threads.x > widest.x || threads.y > widest.y || threads.z > widest.z) {
    refuse<LimitError>("a block has ", threads, " threads, but at most ", widest, " are allowed along the axes");
  }
  if (blocks.x > limits.blocks || blocks.y > limits.blocks || blocks.z > limits.blocks ||
      capped_product(capped_product(blocks.x, blocks.y), blocks.z) > max_elements) {
    refuse<LimitError>("a grid has ", blocks, " blocks, but at most ", limits.blocks,
                       " along each axis and 2^56 in all are allowed");
  }
  const Counts exact = grid.blocks.exact.given ? grid.blocks.exact : Counts(0, 0, 0);
  return {{blocks.x, blocks.y, blocks.z},
          {static_cast<int>(threads.x), static_cast<int>(threads.y), static_cast<int>(threads.z)},
          {exact.x, exact.y, exact.z},
          checked_cluster(grid, limits)};
}
#endif

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
