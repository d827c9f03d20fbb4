#pragma once

#include "tegel/arch/message.hpp"

namespace TEGEL_NAMESPACE {

template <class T>
struct Xyz {
  T x;
  T y;
  T z;
};

namespace detail::arch {

/// Where a thread is in its grid.
struct Place {
  Xyz<int> local;
  Xyz<Index> block;
  Xyz<Index> global;
  Xyz<int> block_size;
  Xyz<Index> grid_size;
  /// Where a GPU thread reports a failure; null elsewhere.
  Fault* fault;
  /// Set where it is known that the launch is a `Grid::over`, whose blocks may lack threads.
  bool may_lack_threads = false;
  /// Set where the launch bounds divide a multiprocessor's registers among several blocks.
  bool shares_registers = false;
};

TEGEL_FN constexpr Place place_of(Xyz<int> local, Xyz<Index> block, Xyz<int> size, Xyz<Index> grid, Fault* fault) {
  const Xyz<Index> global{block.x * size.x + local.x, block.y * size.y + local.y, block.z * size.z + local.z};
  return {local, block, global, size, grid, fault};
}

/// A launch's dimensions, once they are checked.
struct Geometry {
  Xyz<Index> blocks;
  Xyz<int> threads;
  /// For `Grid::over`: the threads to run along each axis, while `threads` are powers of two. Otherwise zeros.
  Xyz<Index> exact;
  /// The blocks of a cluster.
  Xyz<int> cluster;
};

/// Names a function in a type, as a function object's class names its code.
template <auto F>
struct Function {};

/// The alignment of a block's shared memory.
inline constexpr int arena_alignment = 1024;

}  // namespace detail::arch
}  // namespace TEGEL_NAMESPACE
