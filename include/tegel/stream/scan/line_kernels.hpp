#pragma once

#include "tegel/kernel/block_collectives.hpp"
#include "tegel/stream/core/columns.hpp"
#include "tegel/stream/core/leaf.hpp"
#include "tegel/stream/core/slabs.hpp"

// Scans on a GPU in which no block waits for another. Where lines are too few, they are cut into parts: a first launch
// leaves the total of each, and in a second each block starts from those before its own.
namespace TEGEL_NAMESPACE::detail::streams {

/// `Out` is a leaf.
template <class In, class M, class Out>
struct ScanPass {
  using A = typename M::value_type;
  In in;
  M monoid;
  Out out;
  Lines lines;
  bool exclusive;
  Index part = 0;
  /// For outer x parts x inner, or null.
  A* totals = nullptr;
  bool only_sums = false;

  /// What a share has `loaded`, with the identity for elements that do not exist.
  template <class S, class Loaded>
  TEGEL_FN Array<A, S::count> accumulands(const S& whole, const Loaded& loaded) const {
    Array<A, S::count> values;
    whole.visit([&](const S& share) {
      TEGEL_UNROLL
      for (int k = 0; k < S::count; ++k) values[k] = share.has(k) ? static_cast<A>(loaded[k]) : monoid.identity;
    });
    return values;
  }

  /// Takes a value into `running`, and leaves in its place what is stored for it.
  TEGEL_FN void advance(A& running, A& value) const {
    const A before = running;
    running = monoid(before, value);
    value = exclusive ? before : running;
  }
};

/// For inner == 1. A block's x counts a line's threads, a power of two that is within a warp or is the whole block, and
/// its y lines. A grid's y counts parts, which are at most as many as those threads.
template <class In, class M, class Out>
struct ScanRowsOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = 256;
  static constexpr int width = narrowest({In::width, Out::width, 8});
  using ThreadShare = ShareOf<count_within<A>(64, 16), width, Out::is_always_packed>;
  ScanPass<In, M, Out> pass;

  TEGEL_FN void operator()(Thread t, Shared<A, threads / warp_size> cells) const {
    const M& monoid = pass.monoid;
    const int lanes = min(t.block_size.x, warp_size);
    const Index line = t.block.x * t.block_size.y + t.local.y;
    const Index begin = line * pass.lines.length;
    const Index end = line < pass.lines.outer ? begin + pass.lines.length : begin;
    const Index step = t.block_size.x * ThreadShare::count;
    Index first = (begin & -Index{ThreadShare::width}) + t.block.y * pass.part +
                  (t.local.x & -warp_size) * ThreadShare::count + (t.local.x & (lanes - 1)) * ThreadShare::width;
    // The totals of the parts before are combined while the first elements are on their way.
    const bool follows = t.block.y > 0 && !pass.only_sums;
    A base = follows && t.local.x < t.block.y ? pass.totals[line * t.grid_size.y + t.local.x] : monoid.identity;
    A carry = monoid.identity;
    TEGEL_NO_UNROLL
    for (Index left = pass.part; left > 0; left -= step, first += step) {
      const ThreadShare share(first, lanes * ThreadShare::width, begin, end);
      Array<A, ThreadShare::count> values = pass.accumulands(share, pass.in.load(share));
      if (follows && left == pass.part) {
        A earlier = monoid.identity;
        across_lanes(t, lanes, base, earlier);
        base = monoid.identity;
        across_warps(t, earlier, base, cells);
      }
      Array<A, ThreadShare::runs> before;
      A total = monoid.identity;
      TEGEL_UNROLL
      for (int run = 0; run < ThreadShare::runs; ++run) {
        A own = monoid.identity;
        TEGEL_UNROLL
        for (int k = 0; k < ThreadShare::width; ++k) pass.advance(own, values[run * ThreadShare::width + k]);
        before[run] = across_lanes(t, lanes, own, total);
      }
      const A earlier = monoid(base, across_warps(t, total, carry, cells));
      if (pass.only_sums) continue;
      TEGEL_UNROLL
      for (int run = 0; run < ThreadShare::runs; ++run) before[run] = monoid(earlier, before[run]);
      pass.out.store(share, [&](int k) { return monoid.finish(monoid(before[k / ThreadShare::width], values[k])); });
    }
    if (pass.only_sums && t.local.x == 0) pass.totals[line * t.grid_size.y + t.block.y] = carry;
  }

 private:
  // Both return `total` and the values before the caller's, combined, and then add all values to `total`.

  TEGEL_FN A across_lanes(const Thread& t, int lanes, A value, A& total) const {
    const int lane = t.local.x & (lanes - 1);
    TEGEL_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const A other = shuffle_lanes<arch::Shuffle::up>(t, value, distance);
      if (lane >= distance) value = pass.monoid(other, value);
    }
    const A previous = shuffle_lanes<arch::Shuffle::up>(t, value, 1);
    const A before = lane == 0 ? total : pass.monoid(total, previous);
    total = pass.monoid(total, shuffle_lanes<arch::Shuffle::index>(t, value, t.lane() | (lanes - 1)));
    return before;
  }

  template <class Cells>
  TEGEL_FN A across_warps(const Thread& t, const A& value, A& total, const Cells& cells) const {
    A before = total;
    A all = value;
    if (t.block_size.x > warp_size) {
      t.barrier();
      if (t.lane() == 0) cells(t.warp()) = value;
      t.barrier();
      all = pass.monoid.identity;
      TEGEL_UNROLL
      for (int warp = 0; warp < threads / warp_size; ++warp) {
        if (warp == t.warp()) before = pass.monoid(total, all);
        all = pass.monoid(all, cells(warp));
      }
    }
    total = pass.monoid(total, all);
    return before;
  }
};

/// For many short lines of packed operands. A warp takes a `part` of whole lines as one, in aligned runs, and starts
/// afresh wherever a line does.
template <class In, class M, class Out>
struct ScanBundlesOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = 128, min_blocks = sizeof(A) > 4 ? 0 : 8;
  using RowShare = typename ScanRowsOnGpu<In, M, Out>::ThreadShare;
  static constexpr int width = RowShare::width;
  using ThreadShare = ShareOf<(sizeof(typename In::value_type) <= 4 ? 2 : 1) * RowShare::count, width, true>;
  ScanPass<In, M, Out> pass;
  Divisor length;
  /// A bit for each multiple of the length.
  unsigned heads;

  TEGEL_FN void operator()(Thread given) const {
    const Thread t = in_line_of<threads>(given);
    const M& monoid = pass.monoid;
    const Index begin = (t.block.x * (threads / warp_size) + t.warp()) * pass.part;
    const auto size = static_cast<int>(min(pass.part, pass.lines.outer * pass.lines.length - begin));
    A carry = monoid.identity;
    TEGEL_NO_UNROLL
    for (int done = 0; done < size; done += warp_size * ThreadShare::count) {
      const int rest = size - done;
      const auto share =
          ThreadShare::leading(begin + done + t.lane() * width, warp_size * width, rest - t.lane() * width);
      const auto loaded = pass.in.load(share);
      TEGEL_UNROLL
      for (int run = 0; run < ThreadShare::runs; ++run) {
        if (run > 0 && run * warp_size * width >= rest) break;
        Array<A, width> values;
        unroll<width>([&](auto k) {
          values[k] = share.has(run * width + k) ? static_cast<A>(loaded[run * width + k]) : monoid.identity;
        });
        auto number = static_cast<unsigned>(done + (run * warp_size + t.lane()) * width);
        // The run's place in its line, and how many of its elements are left in that line unless it starts one.
        const auto place = static_cast<int>(length.take(number));
        const int left = place == 0 ? 0 : min(static_cast<int>(length.value) - place, width);
        const unsigned starts = heads << left;
        A own = monoid.identity;
        TEGEL_UNROLL
        for (int k = 0; k < width; ++k) {
          if ((starts >> k & 1) != 0) own = monoid.identity;
          pass.advance(own, values[k]);
        }
        // The elements before the run that are in the line of its last.
        const int reach = left < width ? 0 : place;
        TEGEL_UNROLL
        for (int distance = 1; distance < warp_size; distance *= 2) {
          const A other = shuffle_lanes<arch::Shuffle::up>(t, own, distance);
          if (t.lane() >= distance && reach > (distance - 1) * width) own = monoid(other, own);
        }
        if (reach > t.lane() * width) own = monoid(carry, own);
        const A previous = shuffle_lanes<arch::Shuffle::up>(t, own, 1);
        const A before = t.lane() == 0 ? carry : previous;
        carry = shuffle_lanes<arch::Shuffle::index>(t, own, warp_size - 1);
        TEGEL_UNROLL
        for (int k = 0; k < width; ++k) {
          if (k < left) values[k] = monoid(before, values[k]);
        }
        pass.out.store(share.run(run), [&](int k) { return monoid.finish(values[k]); });
      }
    }
  }
};

/// How a thread comes by its elements of some columns. Of `narrow` rows, threads load and store one each in turn, and
/// exchange them in between.
enum class ColumnAccess { runs, elements, narrow };

/// For inner > 1, on a `ColumnCut`.
template <class In, class M, class Out, ColumnAccess How>
struct ScanColumnsOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = column_threads;
  using ThreadShare =
      ColumnShare<A, narrowest({In::width, Out::width}), How == ColumnAccess::runs, Out::is_always_packed>;
  static constexpr int width = ThreadShare::width;
  static constexpr int runs = ThreadShare::runs;
  static constexpr bool exchanges = How == ColumnAccess::narrow;
  /// Whether a step's loads start during the step before. Otherwise each small element would wait to be widened before
  /// the next is loaded.
  static constexpr bool looks_ahead = exchanges || (width == 1 && sizeof(typename In::value_type) < 4);
  static constexpr int min_blocks = sizeof(A) > 4 || width > 1 ? 0 : (looks_ahead ? 3 : 4);
  using Values = Array<A, width>;
  ScanPass<In, M, Out> pass;

  TEGEL_FN void operator()(Thread t, Shared<A, 2, width, threads> cells,
                           Shared<A, (exchanges ? (runs + 1) * threads : 1)> exchanged) const {
    const M& monoid = pass.monoid;
    const Lines& lines = pass.lines;
    const Index column = t.global.x * width;
    const bool exists = column < lines.inner;
    A* const totals =
        pass.totals == nullptr || !exists ? nullptr : pass.totals + (t.block.z * t.grid_size.y * lines.inner + column);
    Values none;
    unroll<width>([&](auto k) { none[k] = monoid.identity; });
    Values base = none;
    if (t.block.y > 0 && !pass.only_sums) {
      const int count = (static_cast<int>(t.block.y) - 1) / t.block_size.y + 1;
      Values own = none;
      for (int part = t.local.y * count; exists && part < min((t.local.y + 1) * count, static_cast<int>(t.block.y));
           ++part) {
        unroll<width>([&](auto k) { own[k] = monoid(own[k], totals[part * lines.inner + k]); });
      }
      down_block(t, own, base, cells);
    }
    Values carry = none;
    const int down = t.block_size.y, step = down * runs, apart = exchanges ? down : 1;
    // In order 0 threads have their rows in turn, and in order 1 together. A spare row follows each thread's.
    const auto exchange = [&](Array<A, ThreadShare::count>& values, int from) {
      const auto cell = [&](int order, int k) -> A& {
        const auto in_turn = static_cast<unsigned>(k * down + t.local.y);
        const int row = order == 0 ? static_cast<int>(in_turn + in_turn / runs) : t.local.y * (runs + 1) + k;
        return exchanged(row * t.block_size.x + t.local.x);
      };
      unroll<runs>([&](auto k) { cell(from, k) = values[k]; });
      t.barrier();
      unroll<runs>([&](auto k) { values[k] = cell(1 - from, k); });
    };
    Index row = t.block.y * pass.part + t.local.y * (exchanges ? 1 : runs);
    const auto share_at = [&](Index first) {
      const Index rest = exists ? lines.length - first : 0;
      return ThreadShare((t.block.z * lines.length + first) * lines.inner + column, apart * lines.inner,
                         exchanges && rest < step ? ceil_div(static_cast<int>(max(rest, 0)), down) : rest);
    };
    Array<typename In::value_type, ThreadShare::count> loaded;
    if constexpr (looks_ahead) loaded = pass.in.load(share_at(row));
    TEGEL_NO_UNROLL
    for (Index left = pass.part; left > 0; left -= step, row += step) {
      const ThreadShare share = share_at(row);
      if constexpr (!looks_ahead) loaded = pass.in.load(share);
      Array<A, ThreadShare::count> values = pass.accumulands(share, loaded);
      if (looks_ahead && left > step) loaded = pass.in.load(share_at(row + step));
      if constexpr (exchanges) exchange(values, 0);
      Values own = none;
      TEGEL_UNROLL
      for (int k = 0; k < ThreadShare::count; ++k) pass.advance(own[k % width], values[k]);
      Values before = down_block(t, own, carry, cells);
      if (pass.only_sums) continue;
      unroll<width>([&](auto k) { before[k] = monoid(base[k], before[k]); });
      TEGEL_UNROLL
      for (int k = 0; k < ThreadShare::count; ++k) values[k] = monoid(before[k % width], values[k]);
      if constexpr (exchanges) exchange(values, 1);
      pass.out.store(share, [&](int k) { return monoid.finish(values[k]); });
    }
    if (pass.only_sums && exists && t.local.y == 0)
      unroll<width>([&](auto k) { totals[t.block.y * lines.inner + k] = carry[k]; });
  }

 private:
  /// Returns `total` and the values of the threads above the caller, combined, and then adds all values to `total`.
  template <class Cells>
  TEGEL_FN Values down_block(const Thread& t, Values value, Values& total, const Cells& cells) const {
    const int across = t.block_size.x;
    int side = 0;
    const auto share = [&] {
      unroll<width>([&](auto k) { cells(side, k, t.number()) = value[k]; });
      t.barrier();
    };
    t.barrier();
    share();
    TEGEL_NO_UNROLL
    for (int distance = 1; distance < t.block_size.y; distance *= 2) {
      if (t.local.y >= distance)
        unroll<width>(
            [&](auto k) { value[k] = pass.monoid(cells(side, k, t.number() - distance * across), value[k]); });
      side ^= 1;
      share();
    }
    Values before = total;
    unroll<width>([&](auto k) {
      if (t.local.y > 0) before[k] = pass.monoid(total[k], cells(side, k, t.number() - across));
      total[k] = pass.monoid(total[k], cells(side, k, t.count() - across + t.local.x));
    });
    return before;
  }
};

/// For packed operands, with some `OwnLines`.
template <class Pass, class Own>
struct ScanShortOnGpu {
  using A = typename Pass::A;
  static constexpr int threads = Own::threads, min_blocks = Own::template min_blocks<A>;
  Pass pass;
  Divisor inner;

  TEGEL_FN void operator()(Thread t) const {
    const Own own(t, pass.lines, inner);
    Array<A, Own::count> running;
    unroll<Own::count>([&](auto k) { running[k] = pass.monoid.identity; });
    own.visit(pass.in, [&](int k, const auto& row, const auto* given, bool exists) {
      Array<A, Own::width> values;
      unroll<Own::width>([&](auto i) {
        values[i] = exists ? static_cast<A>(given[i]) : pass.monoid.identity;
        pass.advance(running[k + i], values[i]);
      });
      if (exists && own.numbers.has(k)) pass.out.store(row, [&](int i) { return pass.monoid.finish(values[i]); });
    });
  }
};

template <class In, class M, class Out>
struct ScanSlabsOnGpu {
  using A = typename M::value_type;
  using Cut = Slabs<A, narrowest({In::width, Out::width})>;
  static constexpr int threads = Cut::threads;
  ScanPass<In, M, Out> pass;
  Cut slabs;

  TEGEL_FN void operator()(Thread t, typename Cut::Cells cells) const {
    const auto share = slabs.visit(t, pass.in, cells, [&](Index /*number*/, auto walk) {
      A running = pass.monoid.identity;
      walk([&](A value, A& cell) { pass.advance(running, value), cell = value; });
    });
    t.barrier();
    pass.out.store(share, [&](int k) { return pass.monoid.finish(slabs.own(t, cells, k)); });
  }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
