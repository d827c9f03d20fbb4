#pragma once

#include "tegel/plan/divisor.hpp"
#include "tegel/stream/core/monoid.hpp"
#include "tegel/stream/core/share.hpp"

// How a GPU's blocks share lines that lie side by side. A block's x runs across the lines, and its y down them. A grid
// has groups of lines along x, their parts along y, and the slabs that hold them along z.
namespace TEGEL_NAMESPACE::detail::streams {

inline constexpr int column_threads = 256;

/// No thread sums so many elements in turn that floats would lose much.
inline constexpr Index longest_chain = 2048;

/// A thread has `width` neighbouring lines, which are an aligned run where it `HasRuns`, and `runs` elements of each at
/// a time.
template <class A, int Widest, bool HasRuns, bool Packed>
using ColumnShare =
    Share<count_within<A>(128 / (HasRuns ? count_within<A>(32, Widest < 8 ? Widest : 8) : 2), HasRuns ? 8 : 16),
          HasRuns ? count_within<A>(32, Widest < 8 ? Widest : 8) : 1, Packed>;

struct ColumnCut {
  Grid grid;
  /// The elements of a line that a block takes.
  Index part;
};

/// Threads go down the lines until there are enough to fill the device, and then, where it pays for a second launch,
/// blocks do. Short lines are shared by up to a `cluster` of blocks instead.
[[gnu::noinline]] inline ColumnCut cut_columns(const Lines& lines, Index units, int width, int runs,
                                               Index parts_a_thread, Index cluster = 1) {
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

/// A thread's whole lines of packed operands: `Count` runs of `Width` neighbours, which it takes so many `Rows` at a
/// time. Neighbouring threads have neighbouring runs.
template <int Count, int Width, int Rows>
struct OwnLines {
  static constexpr int threads = 128;
  static constexpr int width = Width, count = Count * Width;
  /// Without such a bound, ptxas saves registers by waiting for some loads before it starts the rest.
  template <class A>
  static constexpr int min_blocks = sizeof(A) > 4 ? 4 : 8;

  /// Which lines they are.
  Share<Count, Width, true> numbers;
  unsigned starts[Count];
  int length;
  unsigned apart;

  static Index blocks(const Lines& lines) { return ceil_div(lines.outer * lines.inner, threads * count); }

  TEGEL_FN OwnLines(const Thread& t, const Lines& lines, const Divisor& inner)
      : numbers((t.block.x * (threads * Count) + t.local.x) * Width, threads * Width),
        length(static_cast<int>(lines.length)),
        apart(inner.value) {
    TEGEL_UNROLL
    for (int run = 0; run < Count; ++run) {
      auto outer = static_cast<unsigned>(numbers.position(run * Width));
      const unsigned column = inner.take(outer);
      starts[run] = outer * length * apart + column;
      if (outer >= lines.outer) numbers.present &= (1U << run * Width) - 1, starts[run] = starts[0];
    }
  }

  /// Calls f(k, row, values, exists) for the rows of each run, in order, and for some past its end. k is its first
  /// line. The first run stands in for those that do not exist.
  template <class In, class F>
  TEGEL_FN void visit(const In& in, F f) const {
    if (!numbers.has(0)) return;
    TEGEL_NO_UNROLL
    for (int first = 0; first < length; first += Rows) {
      const auto row = [&](int run, int i) {
        return Share<1, Width, true>(starts[run] + min(first + i, length - 1) * apart, 0);
      };
      Array<typename In::value_type, Rows * Width> values[Count];
      TEGEL_UNROLL
      for (int run = 0; run < Count; ++run) {
        // A test costs more than an element that is read again.
        if constexpr (Width == 1) {
          unroll<Rows>([&](auto i) { values[run][i] = in.load(row(run, i))[0]; });
        } else {
          values[run] = in.load(Share<Rows, Width, true>(row(run, 0).first, apart, length - first));
        }
      }
      TEGEL_UNROLL
      for (int i = 0; i < Rows; ++i) {
        TEGEL_UNROLL
        for (int run = 0; run < Count; ++run)
          f(run * Width, row(run, i), &values[run][i * Width], i == 0 || first + i < length);
      }
    }
  }
};

/// Whether threads should have whole lines, in runs of `width`: where those have at most `longest` elements, and are
/// many.
[[gnu::noinline]] inline bool suits_own_lines(const Lines& lines, Index longest, int width, Index units) {
  const Index count = lines.outer * lines.inner;
  // The longer a thread's work, the more threads it takes to make up for that.
  const Index fewest = lines.length <= 8 ? 128 : units * (lines.length <= (width > 1 ? 32 : 24) ? 192 : 768);
  return lines.length <= longest && lines.length > 0 && count * lines.length <= 1 << 30 && count / width >= fewest;
}

/// Launches the `Kernel` with the `OwnLines` that suit, and returns false if none do. Lines are at most `longest`
/// where they go singly, and `longest_in_runs` where they lie in runs of `Width`.
template <template <class, class> class Kernel, int Width, class Pass>
TEGEL_LAUNCHES bool launch_on_own_lines(Queue& q, const Pass& pass, Index longest, Index longest_in_runs) {
  using A = typename Pass::A;
  const Lines& lines = pass.lines;
  const Index units = q.device().compute_units;
  const auto launch_with = [&]<class Own>(std::type_identity<Own>) {
    launch_blocks(q, Own::blocks(lines), Kernel<Pass, Own>{pass, Divisor(lines.inner)});
  };
  constexpr int most = count_within<A>(16, 4);
  if (Width > 1 && lines.inner % Width == 0 && suits_own_lines(lines, longest_in_runs, Width, units)) {
    launch_with(std::type_identity<OwnLines<1, Width, ColumnShare<A, Width, true, true>::runs>>{});
  } else if (!suits_own_lines(lines, longest, 1, units)) {
    return false;
  } else if (lines.length <= 4 || (lines.length <= 8 && lines.outer * lines.inner >= units * 4096)) {
    launch_with(std::type_identity<OwnLines<most, 1, 4>>{});
  } else {
    launch_with(std::type_identity<OwnLines<(most + 1) / 2, 1, 12>>{});
  }
  return true;
}

}  // namespace TEGEL_NAMESPACE::detail::streams
