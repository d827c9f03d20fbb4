#pragma once

#include "tegel/kernel/block_collectives.hpp"
#include "tegel/kernel/cluster.hpp"
#include "tegel/stream/core/columns.hpp"
#include "tegel/stream/core/leaf.hpp"
#include "tegel/stream/core/slabs.hpp"

// One pass of a reduction cuts each line into parts, and combines each part in order. The cuts depend only on the shape
// and the device, and nothing is atomic, so the bits never vary.
namespace TEGEL_NAMESPACE::detail::streams {

/// The most blocks in a cluster.
inline constexpr int most_joined = 8;

template <class In, class M, class Out>
struct ReducePass {
  using A = typename M::value_type;
  In in;
  M monoid;
  Leaf<Out> out;
  Lines lines;
  /// Elements in a part, and parts in a line. With more than one, the totals go to `partials`, unless the blocks
  /// that have a line's parts are a cluster and join them.
  Index part = 0;
  Index parts = 1;
  A* partials = nullptr;
  bool is_clustered = false;

  /// Cuts `length` into about `wanted` parts, each a multiple of `step`.
  void cut(Index length, Index wanted, Index step) {
    part = round_up(max(ceil_div(length, max(wanted, 1)), 1), step);
    parts = max(ceil_div(length, part), 1);
  }

  /// `number` counts outer x parts x inner.
  TEGEL_FN void put(Index number, const A& total) const {
    if (partials != nullptr) {
      partials[number] = total;
    } else {
      out[number] = element_as<Out>(monoid.finish(total));
    }
  }

  /// For so many neighbouring lines from `first` on, whose parts' totals start the `cells` of a cluster's blocks.
  template <class Cells>
  TEGEL_FN void join(const Thread& t, const Cells& cells, Index first, int count) const {
    const Cluster cluster(t);
    cluster.barrier();
    TEGEL_NO_UNROLL
    for (int k = t.number(); cluster.rank == 0 && k < count; k += t.count()) {
      A total = cells(k);
      TEGEL_UNROLL
      for (int rank = 1; rank < most_joined; ++rank) {
        const A other = cluster.shared_of(rank < parts ? rank : 0, cells)(k);
        if (rank < parts) total = monoid(total, other);
      }
      put(first + k, total);
    }
    cluster.barrier();
  }

  /// Some elements of a GPU thread's share, `Step` apart, combined.
  template <int Step = 1, class S, class Values>
  TEGEL_FN A fold(const S& share, const Values& values, int from, int count) const {
    A total = share.has(from) ? static_cast<A>(values[from]) : monoid.identity;
    TEGEL_UNROLL
    for (int k = from + Step; k < from + count * Step; k += Step) {
      if (share.has(k)) total = monoid(total, static_cast<A>(values[k]));
    }
    return total;
  }
};

/// For inner == 1. A team of threads takes each part.
template <class In, class M, class Out, bool Packed>
struct ReduceRowsOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = 256;
  using ThreadShare = ShareOf<count_within<typename In::value_type>(64, sizeof(A) > 8 ? 16 : 32), In::width, Packed>;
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
      own.visit([&](const ThreadShare& share) {
        const auto values = pass.in.load(share.is_whole() ? share : touched);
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
template <class In, class M, class Out, bool Packed>
struct ReduceColumnsOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = column_threads;
  /// Small elements that lie in no whole runs go in pairs, which are one access wherever they are aligned.
  using ThreadShare =
      std::conditional_t<!Packed && sizeof(typename In::value_type) <= 2 && sizeof(A) <= 4 && In::width >= 2,
                         Share<16, 2>, ColumnShare<A, In::width, Packed>>;
  static constexpr int width = ThreadShare::width;
  ReducePass<In, M, Out> pass;

  TEGEL_FN void operator()(Thread t, Shared<A, threads * width> cells) const {
    const Lines& lines = pass.lines;
    const Index column = t.global.x * width;
    if (Packed && lines.length == 2 && pass.out.is_packed()) {  // all else would take longer than the loads
      if (column >= lines.inner) return;
      const Share<2, width, true> share(2 * t.block.z * lines.inner + column, lines.inner);
      const auto values = pass.in.load(share);
      return store(t, [&](int k) { return pass.template fold<width>(share, values, k, 2); });
    }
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
      const auto take = [&](const auto& share) {
        const auto values = pass.in.load(share);
        unroll<width>([&](auto k) {
          totals[k] = pass.monoid(totals[k], pass.template fold<width>(share, values, k, ThreadShare::runs));
        });
      };
      if constexpr (Packed) {
        ThreadShare(first, gap, left).visit(take);
      } else if (pass.in.is_packed() && left >= ThreadShare::runs && column + width <= lines.inner) {
        Share<ThreadShare::runs, width, true> share(first, gap);
        share.whole_runs = gap % width == 0;
        take(share);
      } else {
        ThreadShare share(first, gap, left);
        if (column + width > lines.inner) share.present &= 0x55555555;
        share.whole_runs = gap % width == 0 && column + width <= lines.inner;
        take(share);
      }
    }
    if (Packed && down == 1 && pass.parts == 1 && pass.out.is_packed()) {
      if (column < lines.inner) store(t, [&](int k) { return totals[k]; });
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

 private:
  /// Writes total(k) for each of the thread's lines to a packed output.
  template <class Total>
  TEGEL_FN void store(const Thread& t, Total total) const {
    using Totals = ShareOf<width, Leaf<Out>::width, true>;
    pass.out.store(Totals(t.block.z * pass.lines.inner + t.global.x * width, Totals::width),
                   [&](int k) { return pass.monoid.finish(total(k)); });
  }
};

/// For packed operands, with `OwnLines`.
template <class In, class M, class Out>
struct ReduceShortOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = OwnLines<A>::threads;
  ReducePass<In, M, Out> pass;
  Divisor inner;

  TEGEL_FN void operator()(Thread t) const {
    const OwnLines<A> own(t, pass.lines, inner);
    Array<A, OwnLines<A>::count> totals;
    unroll<OwnLines<A>::count>([&](auto k) { totals[k] = pass.monoid.identity; });
    own.visit(pass.in, [&](int k, const auto& /*element*/, const A& value, bool exists) {
      totals[k] = pass.monoid(totals[k], exists ? value : pass.monoid.identity);
    });
    own.numbers.visit(
        [&](const auto& share) { pass.out.store(share, [&](int k) { return pass.monoid.finish(totals[k]); }); });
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
      pass.out.store(Share<1, 1, true>(number, 0), [&](int /*only*/) { return pass.monoid.finish(total); });
    });
  }
};

template <class T>
struct ElementOf {
  const T* values;
  TEGEL_FN const T& operator()(Index k) const { return values[k]; }
};

/// A task is `group` parts, each for at most a chunk of neighbouring lines.
template <class In, class M, class Out>
struct ReduceOnCpu {
  using A = typename M::value_type;
  using V = typename In::value_type;
  ReducePass<In, M, Out> pass;
  Index group;

  Index pieces() const { return pass.lines.outer * pass.parts * ceil_div(pass.lines.inner, chunk); }

  void operator()(Block<1> blk) const {
    const Lines lines = pass.lines;
    const Index across = ceil_div(lines.inner, chunk);
    for (Index piece = blk.index.x * group, last = min(piece + group, pieces()); piece < last; ++piece) {
      const Index number = across == 1 ? piece : piece / across;
      const Index line = pass.parts == 1 ? number : number / pass.parts;
      const Index begin = line * lines.length + (number - line * pass.parts) * pass.part;
      const Index end = min(begin + pass.part, (line + 1) * lines.length);
      if (lines.inner == 1) {
        pass.put(number, row(begin, end));
      } else {
        columns(number, begin, end, (piece - number * across) * chunk);
      }
    }
  }

 private:
  A row(Index begin, Index end) const {
    const M monoid = pass.monoid;
    A total = monoid.identity;
    if constexpr (M::commutes) {
      if (end - begin >= chunk) {
        constexpr int chains = count_within<A>(256, chunk);
        A totals[chains];
        for (A& one : totals) one = monoid.identity;
        for (; end - begin >= chunk; begin += chunk) {
          ChunkBuffer<V> chunk_buffer;
          const V* const values = pass.in.fetch(begin, chunk, chunk_buffer.data());
          for (int first = 0; first < chunk; first += chains) {
            for (int k = 0; k < chains; ++k) totals[k] = monoid(totals[k], static_cast<A>(values[first + k]));
          }
        }
        total = fold_row<A>(chains, ElementOf<A>{totals}, monoid);
      }
    }
    for_chunks(begin, end, [&](Index first, int count) {
      ChunkBuffer<V> chunk_buffer;
      const V* const values = pass.in.fetch(first, count, chunk_buffer.data());
      if constexpr (M::commutes) {
        total = monoid(total, fold_row<A>(count, ElementOf<V>{values}, monoid));
      } else {
        A piece = monoid.identity;
        for (int k = 0; k < count; ++k) piece = monoid(piece, static_cast<A>(values[k]));
        total = monoid(total, piece);
      }
    });
    return total;
  }

  void columns(Index number, Index begin, Index end, Index column) const {
    const Index inner = pass.lines.inner;
    const int count = static_cast<int>(min(inner - column, chunk));
    const M monoid = pass.monoid;
    ChunkBuffer<A> totals;
    for (int k = 0; k < count; ++k) totals.items[k] = monoid.identity;
    for (Index row = begin; row < end; ++row) {
      ChunkBuffer<V> chunk_buffer;
      const V* const values = pass.in.fetch(row * inner + column, count, chunk_buffer.data());
      for (int k = 0; k < count; ++k) totals.items[k] = monoid(totals.items[k], static_cast<A>(values[k]));
    }
    for (int k = 0; k < count; ++k) pass.put(number * inner + column + k, totals.items[k]);
  }
};

/// The longest lines that are quicker with `OwnLines`: short columns that lie in no runs, above all of small elements.
template <class In, class M, class Out>
Index longest_own(const Lines& lines) {
  if (lines.inner == 1 || lines.inner % ReduceColumnsOnGpu<In, M, Out, true>::width == 0) return 0;
  return sizeof(typename In::value_type) < 4 ? 32 : 12;
}

/// Runs one pass. Returns the parts' totals and sets `lines.length` to their number, unless it wrote the output.
template <class In, class M, class Out>
TEGEL_LAUNCHES Buffer<typename M::value_type> reduce_once(Queue& q, const In& in, const M& monoid, const Leaf<Out>& out,
                                                          Lines& lines) {
  ReducePass<In, M, Out> pass{in, monoid, out, lines};
  Buffer<typename M::value_type> partials;
  const Index units = q.device().compute_units;
  const Index count = lines.outer * lines.inner;
  // A part is never so long that a running total of floats would lose much.
  constexpr Index longest_chain = 2048;
  const auto allocate = [&] {
    lines.length = pass.is_clustered ? 1 : pass.parts;
    if (lines.length > 1) partials = q.scratch<typename M::value_type>(Trusted{}, count * lines.length);
    pass.partials = partials.data();
  };
  // A cluster spares a small tensor the second launch.
  const Index cluster = min(q.max_cluster_blocks(), most_joined);
  [[maybe_unused]] const bool is_packed = in.is_packed() && out.is_packed();
  by_device(q, [&](auto gpu) {
    if constexpr (!decltype(gpu)::value) {
      const Index width = min(lines.inner, chunk);
      const Index wanted = ceil_div(lines.length, width == 1 ? 4 * task : min(4 * task / width, longest_chain));
      pass.cut(lines.length, wanted, width == 1 && wanted > 1 ? chunk : 1);
      allocate();
      const ReduceOnCpu<In, M, Out> kernel{pass, ceil_div(task, pass.part * width)};
      launch_tasks(q, ceil_div(kernel.pieces(), kernel.group), kernel);
    } else if (const typename ReduceSlabsOnGpu<In, M, Out>::Cut slabs(lines, units);
               is_packed && slabs.suit(lines.inner == 1 ? 32 : 256, units)) {
      allocate();
      launch_blocks(q, slabs.blocks(), ReduceSlabsOnGpu<In, M, Out>{pass, slabs});
    } else if (is_packed && suits_own_lines(lines, longest_own<In, M, Out>(lines), units)) {
      using Own = OwnLines<typename M::value_type>;
      allocate();
      launch_blocks(q, ceil_div(count, Own::threads * Own::count),
                    ReduceShortOnGpu<In, M, Out>{pass, Divisor(lines.inner)});
    } else if (lines.inner > 1) {
      by_packing(in.is_packed() && lines.inner % ReduceColumnsOnGpu<In, M, Out, true>::width == 0, [&](auto packed) {
        using Kernel = ReduceColumnsOnGpu<In, M, Out, decltype(packed)::value>;
        const ColumnCut cut =
            cut_columns(lines, units, Kernel::width, Kernel::ThreadShare::runs, max_elements / column_threads, cluster);
        pass.part = cut.part;
        pass.parts = cut.grid.blocks.y;
        pass.is_clustered = cut.grid.cluster.y > 1;
        allocate();
        launch_on(q, cut.grid, Kernel{pass});
      });
    } else {
      by_packing(in.is_packed(), [&](auto packed) {
        using Kernel = ReduceRowsOnGpu<In, M, Out, decltype(packed)::value>;
        using ThreadShare = typename Kernel::ThreadShare;
        // Lines start on the boundary of a run.
        const Index length =
            lines.length + (count > 1 && lines.length % ThreadShare::width != 0 ? ThreadShare::width - 1 : 0);
        // Where lines are many, a thread takes several shares, over which its fixed costs spread.
        int team_bits = 0;
        while ((1 << team_bits) < Kernel::threads && (ThreadShare::count << team_bits) < length &&
               (team_bits < 3 || (count << team_bits) < units * 1024))
          ++team_bits;
        const Index step = ThreadShare::count << team_bits;
        const Index steps = ceil_div(length, step);
        const bool joins =
            cluster > 1 && team_bits == ctz(Kernel::threads) && steps <= 4 * cluster && 2 * count <= units;
        pass.cut(length,
                 joins ? cluster : max(min(units * 120 / count, length / (2 * step)), length / step / longest_chain),
                 step);
        pass.is_clustered = joins && pass.parts > 1;
        allocate();
        const Grid grid{.blocks = ceil_div(count * pass.parts << team_bits, Kernel::threads),
                        .threads = Kernel::threads,
                        .cluster = pass.is_clustered ? static_cast<int>(pass.parts) : 1};
        launch_on(q, grid, Kernel{pass, team_bits});
      });
    }
  });
  return partials;
}

}  // namespace TEGEL_NAMESPACE::detail::streams
