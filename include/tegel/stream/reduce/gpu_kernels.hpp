#pragma once

#include "tegel/kernel/block_collectives.hpp"
#include "tegel/stream/core/columns.hpp"
#include "tegel/stream/core/slabs.hpp"
#include "tegel/stream/reduce/pass.hpp"

namespace TEGEL_NAMESPACE::detail::streams {

/// For inner == 1. A team of threads takes each part.
template <class In, class M, class Out>
struct ReduceRowsOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = 256;
  using ThreadShare =
      ShareOf<count_within<typename In::value_type>(64, sizeof(A) > 8 ? 16 : 32), In::width, Out::is_always_packed>;
  ReducePass<In, M, Out> pass;
  /// The logarithm of a team's threads.
  int team_bits;

  TEGEL_FN void operator()(Thread given, Shared<A, threads / warp_size> totals) const {
    const Thread t = in_line_of<threads>(given);
    const int team = 1 << team_bits;
    const int lanes = min(team, warp_size);
    const int member = t.local.x & (team - 1);
    const Index number = t.global.x >> team_bits;
    const Index line = pass.parts == 1 ? number : number / pass.parts;
    const bool idle = line >= pass.lines.outer;
    const Index begin = line * pass.lines.length;
    const Index end = idle ? begin : begin + pass.lines.length;
    // Threads that read side by side. Unless order matters, they meet only at the end.
    const int abreast = M::commutes ? team : lanes;
    const Index piece = abreast == team ? pass.part : pass.part * warp_size >> team_bits;
    Index first = (begin & -Index{ThreadShare::width}) + (number - line * pass.parts) * pass.part +
                  (abreast == team ? 0 : member / warp_size * piece) + (member & (abreast - 1)) * ThreadShare::width;
    A total = pass.monoid.identity;
    TEGEL_NO_UNROLL
    for (Index left = piece; left > 0; left -= abreast * ThreadShare::count, first += abreast * ThreadShare::count) {
      Array<A, ThreadShare::runs> sums;
      ThreadShare touched(first, abreast * ThreadShare::width);
      const ThreadShare own = trimmed(touched, begin, end);
      const auto values = pass.in.load(touched);
      own.visit([&](const ThreadShare& share) {
        TEGEL_UNROLL
        for (int run = 0; run < ThreadShare::runs; ++run)
          sums[run] = pass.fold(share, values, run * ThreadShare::width, ThreadShare::width);
      });
      if constexpr (!M::commutes) {
        TEGEL_UNROLL
        for (int run = 0; run < ThreadShare::runs; ++run) sums[run] = across_lanes(t, sums[run], lanes);
        if (member % warp_size != 0) continue;
      }
      TEGEL_UNROLL
      for (int run = 1; run < ThreadShare::runs; ++run) sums[0] = pass.monoid(sums[0], sums[run]);
      total = pass.monoid(total, sums[0]);
    }
    if constexpr (M::commutes) total = across_lanes(t, total, lanes);
    if (team > warp_size) {
      if (t.lane() == 0) totals(t.warp()) = total;
      t.barrier();
      for (int i = 1; member == 0 && i < team / warp_size; ++i) total = pass.monoid(total, totals(t.warp() + i));
    }
    if (pass.is_clustered) {
      if (member == 0) totals(0) = total;
      return pass.join(t, totals, line, 1);
    }
    if (member == 0 && !idle) pass.put(number, total);
  }

 private:
  /// Returns the elements of a share that lie in [begin, end), and leaves in it the runs that hold any. Those are
  /// loaded whole, with what they hold of other lines.
  TEGEL_FN ThreadShare trimmed(ThreadShare& share, Index begin, Index end) const {
    constexpr int width = ThreadShare::width;
    const auto gap = static_cast<int>(share.gap);
    const auto reach = static_cast<int>(clamp(end - share.first, 0, end > begin ? ThreadShare::runs * gap : 0));
    const int runs = (reach + gap - 1) >> ctz(gap);
    share = ThreadShare(share.first, gap, runs);
    ThreadShare own = share;
    own.present >>= max((runs - 1) * gap + width - reach, 0);
    if (own.present != share.present && end + width > pass.lines.outer * pass.lines.length) {
      share.present = own.present;
      share.whole_runs = false;
    }
    own.present &= ~0U << clamp(begin - share.first, 0, width);
    return own;
  }

  /// The first of each `lanes` neighbours gets their values, combined in order.
  TEGEL_FN A across_lanes(const Thread& t, A value, int lanes) const {
    TEGEL_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const A other = shuffle_lanes<arch::Shuffle::down>(t, value, distance);
      if (distance < lanes && t.lane() % (2 * distance) == 0) value = pass.monoid(value, other);
    }
    return value;
  }
};

/// For inner > 1, on a `ColumnCut`. Unless order matters, a block's threads take rows in turn.
template <class In, class M, class Out, bool HasRuns>
struct ReduceColumnsOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = column_threads, min_blocks = HasRuns || sizeof(A) > 4 ? 0 : 4;
  using ThreadShare = ColumnShare<A, In::width, HasRuns, Out::is_always_packed>;
  static constexpr int width = ThreadShare::width;
  ReducePass<In, M, Out> pass;

  TEGEL_FN void operator()(Thread t, Shared<A, threads * width> cells) const {
    const Lines& lines = pass.lines;
    const Index column = t.global.x * width;
    const int down = t.block_size.y;
    const Index rows = M::commutes ? pass.part : pass.part / down;
    const Index from = t.block.y * pass.part + t.local.y * (M::commutes ? 1 : rows);
    const Index end = min(M::commutes ? (t.block.y + 1) * rows : from + rows, lines.length);
    const int step = M::commutes ? down : 1;
    const Index gap = step * lines.inner;
    // `cut_columns` keeps a part short.
    int left = column < lines.inner ? ceil_div(static_cast<int>(max(end - from, 0)), step) : 0;
    Array<A, width> totals;
    unroll<width>([&](auto k) { totals[k] = pass.monoid.identity; });
    TEGEL_NO_UNROLL
    for (Index first = (t.block.z * lines.length + from) * lines.inner + column; left > 0;
         first += ThreadShare::runs * gap, left -= ThreadShare::runs) {
      ThreadShare(first, gap, left).visit([&](const ThreadShare& share) {
        const auto values = pass.in.load(share);
        unroll<width>([&](auto k) {
          totals[k] = pass.monoid(totals[k], pass.template fold<width>(share, values, k, ThreadShare::runs));
        });
      });
    }
    if (down == 1 && pass.parts == 1) {
      if (column < lines.inner) pass.template put_run<width>(t.block.z * lines.inner + column, &totals[0]);
      return;
    }
    // Rows of threads join in pairs until few are left. Then a thread takes each column through those.
    const int across = t.block_size.x * width;
    const int own = t.local.y * across + t.local.x * width;
    int distance = 1;
    TEGEL_NO_UNROLL
    for (;; distance *= 2) {
      if ((t.local.y & (distance - 1)) == 0) unroll<width>([&](auto k) { cells(own + k) = totals[k]; });
      t.barrier();
      if (16 * distance >= down) break;
      if ((t.local.y & (2 * distance - 1)) != 0 || t.local.y + distance >= down) continue;
      unroll<width>([&](auto k) { totals[k] = pass.monoid(totals[k], cells(own + distance * across + k)); });
    }
    const Index corner = t.block.x * across;
    const auto count = static_cast<int>(min(lines.inner - corner, across));
    TEGEL_NO_UNROLL
    for (int k = t.number(); k < count; k += t.count()) {
      A total = cells(k);
      for (int row = distance; row < down; row += distance) total = pass.monoid(total, cells(row * across + k));
      if (pass.is_clustered) {
        cells(k) = total;
      } else {
        pass.put((t.block.z * pass.parts + t.block.y) * lines.inner + corner + k, total);
      }
    }
    if (pass.is_clustered) pass.join(t, cells, t.block.z * lines.inner + corner, count);
  }
};

/// For packed operands, with some `OwnLines`.
template <class Pass, class Own>
struct ReduceShortOnGpu {
  using A = typename Pass::A;
  static constexpr int threads = Own::threads, min_blocks = Own::template min_blocks<A>;
  Pass pass;
  Divisor inner;

  TEGEL_FN void operator()(Thread t) const {
    const Own own(t, pass.lines, inner);
    Array<A, Own::count> totals;
    unroll<Own::count>([&](auto k) { totals[k] = pass.monoid.identity; });
    own.visit(pass.in, [&](int k, const auto& /*row*/, const auto* values, bool exists) {
      unroll<Own::width>([&](auto i) {
        totals[k + i] = pass.monoid(totals[k + i], exists ? static_cast<A>(values[i]) : pass.monoid.identity);
      });
    });
    TEGEL_UNROLL
    for (int k = 0; k < Own::count; k += Own::width) {
      if (own.numbers.has(k)) pass.template put_run<Own::width>(own.numbers.position(k), &totals[k]);
    }
  }
};

/// For short lines of packed operands, with inner == 1. A block reads a bundle of them in aligned runs. It combines the
/// neighbours that no line parts, and leaves those groups in shared memory, from where each line takes its own.
template <class In, class M, class Out>
struct ReduceBundlesOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = 128;
  using ThreadShare =
      ShareOf<count_within<typename In::value_type>(64, count_within<A>(128, 32)), narrowest({In::width, 8}), true>;
  static constexpr int width = ThreadShare::width;
  static constexpr int capacity = threads * ThreadShare::count;
  ReducePass<In, M, Out> pass;
  /// The elements of a group, and the lines of a bundle.
  int group = 1, each = 0;

  /// A small tensor gets more blocks.
  ReduceBundlesOnGpu(const ReducePass<In, M, Out>& given, Index units) : pass(given) {
    const Index length = pass.lines.length;
    while (group < width && length % (2 * group) == 0) group *= 2;
    const Index fewest = width / group;
    // Lines of many groups take long, and those of a multiple of 8 start in few banks.
    if (pass.lines.inner == 1 && length > 0 && length <= (length % (8 * group) == 0 ? 32 : min(64 * group, 256)))
      each = static_cast<int>(min(capacity / length / fewest, ceil_div(pass.lines.outer, 4 * units * fewest)) * fewest);
  }

  TEGEL_FN void operator()(Thread t, Shared<A, capacity> cells) const {
    const auto length = static_cast<int>(pass.lines.length);
    const Index corner = t.block.x * each;
    const auto lines = static_cast<int>(min(pass.lines.outer - corner, each));
    const auto share =
        ThreadShare::leading(corner * length + t.local.x * width, threads * width, lines * length - t.local.x * width);
    const auto values = pass.in.load(share);
    const int groups = length >> ctz(group);
    unroll<4>([&]<Index Bits>(Const<Bits>) {
      constexpr int size = 1 << Bits;
      if constexpr (size <= width) {
        if (group == size) stage<size>(t, share, values, cells);
      }
    });
    t.barrier();
    const auto take = [&]<Index Lines>(int line, Const<Lines>) {
      Array<A, Lines> totals;
      const A* const first = &cells(line * groups);
      unroll<Lines>([&](auto k) { totals[k] = first[int{k} * threads * groups]; });
      for (int i = 1; i < groups; ++i)
        unroll<Lines>([&](auto k) { totals[k] = pass.monoid(totals[k], first[int{k} * threads * groups + i]); });
      pass.out.store(Share<Lines, 1, true>(corner + line, threads),
                     [&](int k) { return pass.monoid.finish(totals[k]); });
    };
    int line = t.local.x;
    TEGEL_NO_UNROLL
    for (; line + 3 * threads < lines; line += 4 * threads) take(line, Const<4>{});
    TEGEL_NO_UNROLL
    for (; line < lines; line += threads) take(line, Const<1>{});
  }

 private:
  template <int Size, class Values, class Cells>
  TEGEL_FN void stage(const Thread& t, const ThreadShare& share, const Values& values, const Cells& cells) const {
    constexpr int groups = width / Size;
    TEGEL_UNROLL
    for (int run = 0; run < ThreadShare::runs; ++run) {
      if (!share.has(run * width)) break;
      TEGEL_UNROLL
      for (int g = 0; g < groups; ++g) {
        const int first = run * width + g * Size;
        A total = static_cast<A>(values[first]);
        TEGEL_UNROLL
        for (int k = 1; k < Size; ++k) {
          if (g == 0 || share.has(first)) total = pass.monoid(total, static_cast<A>(values[first + k]));
        }
        cells((run * threads + t.local.x) * groups + g) = total;
      }
    }
  }
};

template <class In, class M, class Out>
struct ReduceSlabsOnGpu {
  using A = typename M::value_type;
  using Cut = Slabs<A, In::width>;
  static constexpr int threads = Cut::threads;
  ReducePass<In, M, Out> pass;
  Cut slabs;

  TEGEL_FN void operator()(Thread t, typename Cut::Cells cells) const {
    slabs.visit(t, pass.in, cells, [&](Index number, auto walk) {
      A total = pass.monoid.identity;
      walk([&](const A& value, A& /*cell*/) { total = pass.monoid(total, value); });
      pass.template put_run<1>(number, &total);
    });
  }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
