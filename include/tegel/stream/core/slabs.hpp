#pragma once

#include "tegel/kernel/shared.hpp"
#include "tegel/plan/divisor.hpp"
#include "tegel/stream/core/monoid.hpp"
#include "tegel/stream/core/share.hpp"

// Short lines of packed operands, of which few lie side by side. A GPU's block brings some slabs, each a length x
// inner, into shared memory in aligned runs, and its threads take whole lines from there.
namespace TEGEL_NAMESPACE::detail::streams {

template <class A, int Widest>
struct Slabs {
  static constexpr int threads = 256;
  using ThreadShare = ShareOf<count_within<A>(64, 16), (Widest < 8 ? Widest : 8), true>;
  static constexpr int width = ThreadShare::width;
  /// The elements of a block.
  static constexpr int capacity = threads * ThreadShare::count;
  using Cells = Shared<A, capacity + capacity / 16>;

  Lines lines;
  Divisor inner;
  /// The slabs of a block.
  int each = 0;
  /// The spare cells after each 32, which put lines that lie a power of two apart into different banks. One would put
  /// those that lie 31 apart into the same.
  int gap = 1;

  /// A small tensor gets more blocks.
  Slabs(const Lines& all, Index units) : lines(all), inner(min(all.inner, capacity)) {
    const Index slab = max(lines.length * lines.inner, 1);
    each = static_cast<int>(min((capacity - width + 1) / slab, ceil_div(lines.outer, 2 * units)));
    if (slab % 31 == 0) gap = 2;
    if (each >= 4 * width && slab % width != 0) each -= each % width;
  }

  /// Whether a block holds two slabs, and the lines are too short or too many to be worth sharing among threads.
  bool suit(Index longest, Index units) const {
    return lines.length > 0 && lines.length <= longest && lines.inner > 1 && lines.inner < warp_size &&
           2 * lines.length * lines.inner <= capacity && lines.outer * lines.inner >= units * lines.length / 4;
  }

  Index blocks() const { return ceil_div(lines.outer, each); }

  /// Loads the block's slabs and calls f(number, walk) for the thread's lines, where walk(g) calls g(value, cell) for
  /// each of the line's elements in order. Returns the thread's share.
  template <class In, class F>
  TEGEL_FN ThreadShare visit(const Thread& t, const In& in, const Cells& cells, F f) const {
    const auto length = static_cast<int>(lines.length), apart = static_cast<int>(inner.value);
    const Index first = t.block.x * each, begin = first * (length * apart);
    const auto count = static_cast<int>(min(lines.outer - first, each)) * apart;
    const auto lead = static_cast<int>(begin & (width - 1));
    ThreadShare share(begin - lead + t.local.x * width, threads * width);
    TEGEL_UNROLL
    for (int run = 0; run < ThreadShare::runs; ++run) {
      const int place = (run * threads + t.local.x) * width - lead;
      const unsigned missing =
          ((1U << width) - 1) & (~0U << clamp(count * length - place, 0, width) | ~(~0U << clamp(-place, 0, width)));
      share.present &= ~(missing << run * width);
      share.whole_runs &= missing == 0 || missing == (1U << width) - 1;
    }
    const auto values = in.load(share);
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) own(t, cells, k) = static_cast<A>(values[k]);
    t.barrier();
    TEGEL_NO_UNROLL
    for (int line = t.local.x; line < count; line += threads) {
      const int start = lead + line + static_cast<int>(inner.quotient(line)) * (length - 1) * apart;
      f(first * apart + line, [&](auto g) {
        // A few are read before the first is written, so that their loads overlap.
        const auto take = [&]<Index Rows>(int row, Const<Rows>) {
          Array<A, Rows> some;
          unroll<Rows>([&](auto i) { some[i] = cell(cells, start + (row + int{i}) * apart); });
          unroll<Rows>([&](auto i) { g(some[i], cell(cells, start + (row + int{i}) * apart)); });
        };
        int row = 0;
        TEGEL_NO_UNROLL
        for (; row + 4 <= length; row += 4) take(row, Const<4>{});
        if ((length & 2) != 0) take(row, Const<2>{});
        if ((length & 1) != 0) take(length - 1, Const<1>{});
      });
    }
    return share;
  }

  /// The cell of element k of the thread's share.
  TEGEL_FN A& own(const Thread& t, const Cells& cells, int k) const {
    return (&cell(cells, t.local.x * width))[k / width * (threads * width / 32 * (32 + gap)) + k % width];
  }

 private:
  TEGEL_FN A& cell(const Cells& cells, int place) const { return cells(place + (place >> 5) * gap); }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
