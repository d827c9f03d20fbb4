#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/stream/map.hpp"
#include "tegel/stream/reduce/bins.hpp"

namespace TEGEL_NAMESPACE {
namespace detail::streams {

/// Adds to counts that all threads share. Repeats of a bin become one atomic addition, so that they do not queue up.
template <class Count>
struct Tally {
  const Leaf<Count>& counts;
  int bins;
  int bin = 0;
  Count repeats = 0;

  TEGEL_FN void add(int next, Count amount) {
    if (next != bin) flush();
    bin = next;
    repeats += amount;
  }

  TEGEL_FN void flush() {
    if (repeats != 0 && bin < bins) atomic_add(counts.in_row(bin), repeats);
    repeats = 0;
  }
};

// In both kernels `own` holds a block's counts, with one more for what belongs in no bin, each in `copies` neighbouring
// cells. It is empty where they would not fit.

/// Lanes that use different copies never share a bank.
template <class In, class Bin, class Count, bool Packed>
struct HistogramOnGpu {
  static constexpr int threads = 512, min_blocks = Packed ? 3 : 1;
  using ThreadShare = ShareOf<count_within<typename In::value_type>(64, 16), In::width, Packed>;
  In in;
  Bin bin_of;
  Leaf<Count> counts;
  Index size;
  int copies;

  TEGEL_FN void operator()(Thread t, Shared<unsigned, dyn> own) const {
    const int cells = static_cast<int>(own.size());
    for (int i = t.local.x; i < cells; i += threads) own(i) = 0;
    t.barrier();
    Tally<Count> tally{counts, bin_of.bins};
    if (cells > 0) {
      const int mine = t.local.x & (copies - 1);
      for_each_bin(t, [&](int bin) { atomic_add(own(bin * copies + mine), 1); });
    } else {
      for_each_bin(t, [&](int bin) { tally.add(bin, 1); });
    }
    t.barrier();
    for (int bin = t.local.x; bin * Index{copies} < cells; bin += threads) {
      for (int i = 0; i < copies; ++i)
        tally.add(bin, static_cast<Count>(own(bin * copies + ((bin + i) & (copies - 1)))));
    }
    tally.flush();
  }

 private:
  template <class F>
  TEGEL_FN void for_each_bin(const Thread& t, F f) const {
    constexpr Index tile = threads * ThreadShare::count;
    TEGEL_NO_UNROLL
    for (Index first = t.block.x * tile + t.local.x * ThreadShare::width; first < size; first += t.grid_size.x * tile) {
      ThreadShare(first, threads * ThreadShare::width, 0, size).visit([&](const ThreadShare& share) {
        const auto values = in.load(share);
        TEGEL_UNROLL
        for (int k = 0; k < ThreadShare::count; ++k) f(share.has(k) ? bin_of(values[k]) : bin_of.bins);
      });
    }
  }
};

/// Neighbouring elements use different copies, so they do not wait for each other where they share a bin.
template <class In, class Bin, class Count>
struct HistogramOnCpu {
  In in;
  Bin bin_of;
  Leaf<Count> counts;
  Index size;
  int copies;

  void operator()(Block<1> blk, Shared<unsigned, dyn> own) const {
    const Bin find = bin_of;
    const int sets = copies;
    for (Index i = 0; i < own.size(); ++i) own(i) = 0;
    Tally<Count> tally{counts, find.bins};
    const Index part = round_up(ceil_div(size, blk.grid_size.x), chunk);
    for_chunks(blk.index.x * part, min(size, (blk.index.x + 1) * part), [&](Index first, int count) {
      ChunkBuffer<typename In::value_type> chunk_buffer;
      const auto* const values = in.fetch(first, count, chunk_buffer.data());
      ChunkBuffer<int> cells;
      for (int k = 0; k < count; ++k) cells.items[k] = find(values[k]) * sets + (k & (sets - 1));
      if (own.size() > 0) {
        for (int k = 0; k < count; ++k) ++own(cells.items[k]);
      } else {
        for (int k = 0; k < count; ++k) tally.add(cells.items[k], 1);
      }
    });
    for (int i = 0; i < own.size(); ++i) tally.add(i / sets, static_cast<Count>(own(i)));
    tally.flush();
  }
};

template <class In, class Bin, class Count>
TEGEL_LAUNCHES void count_bins(Queue& q, const In& in, const Bin& bin_of, const Leaf<Count>& counts, Index size) {
  const Index units = q.device().compute_units;
  const Index cells = bin_of.bins + 1;
  const Index chunk_buffer = q.device().limits.shared_bytes / Index{sizeof(unsigned)} - shared_alignment;
  // No block sees so many elements that 32 bits cannot count them.
  const Index fewest = ceil_div(size, Index{1} << 31);
  by_device(q, [&](auto gpu) {
    if constexpr (decltype(gpu)::value) {
      const auto count = [&]<class From>(auto packed, const From& from) {
        using Kernel = HistogramOnGpu<From, Bin, Count, decltype(packed)::value>;
        int copies = warp_size;
        while (copies > 1 && cells * copies > 9000) copies /= 2;
        const Index own = cells <= chunk_buffer ? cells * copies : 0;
        const Index resident = units * clamp(chunk_buffer / (own + 256), 1, Kernel::min_blocks);
        const Index blocks = min(resident, ceil_div(size, max(own, Kernel::threads * Kernel::ThreadShare::count)));
        launch_blocks(q, max(blocks, fewest), Kernel{from, bin_of, counts, size, copies}, own);
      };
      by_packing(count, in);
    } else {
      const int copies = cells <= 2048 ? 4 : 1;
      const Index own = cells * copies <= chunk_buffer ? cells * copies : 0;
      const Index tasks = max(min(8 * units, ceil_div(size, max(own, task))), fewest);
      launch_tasks(q, tasks, HistogramOnCpu<In, Bin, Count>{in, bin_of, counts, size, copies}, own);
    }
  });
}

[[noreturn, gnu::noinline]] inline void refuse_range(double low, double high) {
  char range[64];
  std::snprintf(range, sizeof range, "%g to %g", low, high);
  refuse("histogram: the range is ", static_cast<const char*>(range),
         ", but it must rise, and both its width and the bins per unit must be finite in the elements' precision");
}

/// Whether a bound is an integer that a `__int128_t` holds with room to spare.
template <class Bound>
bool is_whole(Bound bound) {
  if constexpr (Floating<Bound>) {
    const auto x = static_cast<double>(bound);
    return x == __builtin_floor(x) && __builtin_fabs(x) < 0x1p100;
  } else {
    return true;
  }
}

/// Calls f with the function that finds the bin of a V.
template <class V, class Low, class High, class F>
TEGEL_LAUNCHES void with_bins(Low low, High high, int bins, F f) {
  const auto real_low = static_cast<double>(low);
  const auto real_high = static_cast<double>(high);
  if constexpr (std::is_integral_v<V>) {
    if (is_whole(low) && is_whole(high)) {
      const auto from = static_cast<__int128_t>(static_cast<Computed<Low>>(low));
      const auto to = static_cast<__int128_t>(static_cast<Computed<High>>(high));
      if (from < to && to - from <= UINT64_MAX) return f(WholeBinOf<V>(from, to, bins));
    }
  }
  if constexpr (std::is_integral_v<V> && Integer<Low> && Integer<High>) {
    refuse_range(real_low, real_high);
  } else {
    using Real = std::conditional_t<std::is_same_v<Computed<V>, float>, float, double>;
    const BinOf<Real> bin_of(static_cast<Real>(real_low), static_cast<Real>(real_high), bins);
    if (!(bin_of.width > 0 && bin_of.width < 1 && bin_of.scale <= std::numeric_limits<Real>::max()))
      refuse_range(real_low, real_high);
    f(bin_of);
  }
}

template <class In, class Count, class Low, class High>
TEGEL_LAUNCHES void histogram_of(Queue& q, In in, Leaf<Count> counts, Low low, High high) {
  using V = typename In::value_type;
  static_assert(Scalar<V> && Scalar<Count>, "histogram needs scalar elements and counts");
  const Operands inputs(q, "histogram", "input", in);
  const Operands written(q, "histogram", "output", counts);
  const Index bins = counts.layout.size();
  if (counts.layout.rank() != 1 || bins < 1 || bins > Index{1} << 30) {
    refuse("histogram: the output has shape ", counts.layout.shape(), ", but needs one axis of 1 to 2^30 bins");
  }
  Route route(inputs.shape());
  if constexpr (std::is_integral_v<Count>) {
    if (std::cmp_greater(route.size(), std::numeric_limits<Count>::max() + 0)) {
      refuse("histogram: a count of up to ", route.size(), " does not fit an output of ", 8 * sizeof(Count), " bits");
    }
  }
  written.demand_writable(inputs, false);
  route.axes = inputs.memory_order(route.end);
  inputs.follow(route);
  with_bins<V>(low, high, static_cast<int>(bins), [&](const auto& bin_of) {
    if constexpr (std::is_integral_v<Count> && sizeof(Count) >= 4) {
      assign(q, "histogram", outputs(counts), repeated(Count{0}));
      written.follow(Route(bins));
      count_bins(q, in, bin_of, counts, route.size());
    } else {
      const auto exact = zeros<Index>(q, bins);
      count_bins(q, in, bin_of, leaf_at(exact.data()), route.size());
      assign(q, "histogram", outputs(counts), node_of(exact));
    }
  });
}

}  // namespace detail::streams

namespace streams {

/// Cuts the range from `low` to `high` into as many equal bins as `counts` has, and writes how many elements lie in
/// each. As in torch.histc, `high` itself counts in the last bin; NaNs and elements outside the range count in none.
/// Integers between whole bounds are placed exactly.
template <class In, class Bins, class Low, class High>
TEGEL_LAUNCHES void histogram(Queue& q, const In& in, const Bins& counts, Low low, High high) {
  detail::streams::histogram_of(q, detail::streams::node_of(in), detail::streams::output_leaf(counts), low, high);
}

}  // namespace streams
}  // namespace TEGEL_NAMESPACE
