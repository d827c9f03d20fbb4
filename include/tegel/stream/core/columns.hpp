#pragma once

#include "tegel/stream/core/monoid.hpp"
#include "tegel/stream/core/share.hpp"

// How a GPU's blocks share lines that lie side by side. A block's x runs across the lines, and its y down them. A grid
// has groups of lines along x, their parts along y, and the slabs that hold them along z.
namespace TEGEL_NAMESPACE::detail::streams {

inline constexpr int column_threads = 256;

/// A thread has `width` neighbouring lines, and `runs` elements of each at a time.
template <class A, int Widest, bool Packed>
using ColumnShare =
    Share<count_within<A>(128 / (Packed ? count_within<A>(32, Widest < 8 ? Widest : 8) : 2), Packed ? 8 : 16),
          Packed ? count_within<A>(32, Widest < 8 ? Widest : 8) : 1, Packed>;

struct ColumnCut {
  Grid grid;
  /// The elements of a line that a block takes.
  Index part;
};

/// Threads go down the lines until there are enough to fill the device, and then, where it pays for a second launch,
/// blocks do. No thread sums so many elements in turn that floats would lose much.
[[gnu::noinline]] inline ColumnCut cut_columns(const Lines& lines, Index units, int width, int runs,
                                               Index parts_a_thread) {
  constexpr Index longest_chain = 2048;
  const Index columns = lines.inner / width;
  const Index wanted = max(ceil_div(units * 768, lines.outer * columns), lines.length / longest_chain);
  const Index narrowest = min(columns, width > 1 ? 8 : warp_size);
  const Index useful = ceil_div(max(lines.length, 1), runs);
  const Index groups = ceil_div(columns, max(column_threads / min(wanted, useful), narrowest));
  const Index across = min(round_up(ceil_div(columns, groups), narrowest), columns);
  const Index down = clamp(column_threads / across, 1, useful);
  const Index steps = ceil_div(useful, down);
  const Index parts =
      steps > 4 && wanted > 3 * down ? min(min(ceil_div(wanted, down), steps), down * parts_a_thread) : 1;
  const Index part = ceil_div(steps, parts) * down * runs;
  return {Grid{{ceil_div(columns, across), max(ceil_div(lines.length, part), 1), lines.outer}, {across, down}}, part};
}

}  // namespace TEGEL_NAMESPACE::detail::streams
