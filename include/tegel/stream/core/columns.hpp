#pragma once

#include "tegel/plan/divisor.hpp"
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
/// blocks do. Short lines are shared by up to a `cluster` of blocks instead. No thread sums so many elements in turn
/// that floats would lose much.
[[gnu::noinline]] inline ColumnCut cut_columns(const Lines& lines, Index units, int width, int runs,
                                               Index parts_a_thread, Index cluster = 1) {
  constexpr Index longest_chain = 2048;
  const Index columns = ceil_div(lines.inner, width);
  const Index wanted = max(ceil_div(units * 768, lines.outer * columns), lines.length / longest_chain);
  const Index useful = ceil_div(max(lines.length, 1), runs);
  // Narrow blocks reach further down, so that a cluster may need only a step or two.
  const bool reaches =
      cluster > 1 && useful * warp_size > cluster * column_threads && useful * 4 <= cluster * column_threads;
  const Index narrowest = min(columns, (width > 1 && runs < 16) || reaches ? 8 : warp_size);
  const Index groups = ceil_div(columns, max(column_threads / min(wanted, useful), narrowest));
  const Index across = min(round_up(ceil_div(columns, groups), narrowest), columns);
  const Index down = clamp(column_threads / across, 1, useful);
  const Index steps = ceil_div(useful, down);
  const bool joins = cluster > 1 && steps > 2 && steps <= 4 * cluster && wanted > 2 * down;
  const Index most = joins ? cluster : (steps > 3 && wanted > 3 * down ? down * parts_a_thread : 1);
  const Index part = ceil_div(steps, min(min(ceil_div(wanted, down), steps), most)) * down * runs;
  const Index parts = max(ceil_div(lines.length, part), 1);
  return {Grid{.blocks = {ceil_div(columns, across), parts, lines.outer},
               .threads = {across, down},
               .cluster = {1, joins ? static_cast<int>(parts) : 1}},
          part};
}

/// A thread's `count` whole lines of packed operands, which it takes a few rows at a time. Neighbouring threads have
/// neighbouring lines.
template <class A>
struct OwnLines {
  static constexpr int threads = 128;
  static constexpr int count = count_within<A>(16, 4);
  using Element = Share<1, 1, true>;

  /// Which lines they are. The first stands in for those that do not exist.
  Share<count, 1, true> numbers;
  unsigned starts[count];
  int length;
  unsigned apart;

  TEGEL_FN OwnLines(const Thread& t, const Lines& lines, const Divisor& inner)
      : numbers(t.block.x * (threads * count) + t.local.x, threads),
        length(static_cast<int>(lines.length)),
        apart(inner.value) {
    TEGEL_UNROLL
    for (int k = 0; k < count; ++k) {
      auto outer = static_cast<unsigned>(numbers.position(k));
      const unsigned column = inner.take(outer);
      starts[k] = outer * length * apart + column;
      if (outer >= lines.outer) numbers.present &= ~(1U << k), starts[k] = starts[0];
    }
  }

  /// Calls f(k, element, value, exists) for the elements of each line k, in order, and for some past its end.
  template <class In, class F>
  TEGEL_FN void visit(const In& in, F f) const {
    const auto take = [&]<Index Rows>(int first, Const<Rows>) {
      const auto element = [&](int i) {
        return Element(starts[i % count] + min(first + i / count, length - 1) * apart, 0);
      };
      Array<typename In::value_type, Rows * count> values;
      TEGEL_UNROLL
      for (int i = 0; i < Rows * count; ++i) values[i] = in.load(element(i))[0];
      TEGEL_UNROLL
      for (int i = 0; i < Rows * count; ++i)
        f(i % count, element(i), static_cast<A>(values[i]), first + i / count < length);
    };
    if (!numbers.has(0)) return;
    int first = 0;
    TEGEL_NO_UNROLL
    for (; length - first > 2; first += 4) take(first, Const<4>{});
    if (first < length) take(first, Const<2>{});
  }
};

/// Up to this length, columns that lie in no runs are quicker with `OwnLines`.
template <class In>
inline constexpr Index longest_own_line = sizeof(typename In::value_type) < 4 ? 32 : 12;

/// Whether threads should have whole lines: where those have at most `longest` elements, and are many.
[[gnu::noinline]] inline bool suits_own_lines(const Lines& lines, Index longest, Index units) {
  const Index count = lines.outer * lines.inner;
  // The longer a thread's work, the more threads it takes to make up for that.
  return lines.length <= longest && lines.length > 0 && count * lines.length <= 1 << 30 &&
         count >= (lines.length <= 8 ? 128 : units * (lines.length <= 32 ? 256 : 1024));
}

}  // namespace TEGEL_NAMESPACE::detail::streams
