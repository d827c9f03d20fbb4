#pragma once

#include "tegel/kernel/cluster.hpp"
#include "tegel/stream/core/leaf.hpp"
#include "tegel/stream/core/monoid.hpp"

// One pass of a reduction cuts each line into parts, and combines each part in order. The cuts depend only on the shape
// and the device, and nothing is atomic, so the bits never vary.
namespace TEGEL_NAMESPACE::detail::streams {

/// The most blocks in a cluster.
inline constexpr int most_joined = 8;

/// `Out` is a leaf.
template <class In, class M, class Out>
struct ReducePass {
  using A = typename M::value_type;
  In in;
  M monoid;
  Out out;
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
      put_run<1>(number, &total);
    }
  }

  /// The totals of so many whole lines. Several are neighbours in a packed output.
  template <int Count>
  TEGEL_FN void put_run(Index number, const A* totals) const {
    if constexpr (Count == 1) {
      out[number] = element_as<typename Out::value_type>(monoid.finish(*totals));
    } else {
      using Run = ShareOf<Count, Out::width, true>;
      out.store(Run(number, Run::width), [&](int k) { return monoid.finish(totals[k]); });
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

}  // namespace TEGEL_NAMESPACE::detail::streams
