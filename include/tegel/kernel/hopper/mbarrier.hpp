#pragma once

#include "tegel/kernel/cluster.hpp"
#include "tegel/kernel/hopper/team.hpp"

namespace TEGEL_NAMESPACE {

/// A barrier in shared memory, as in `Shared<Mbarrier, 4>`, on which some threads wait for others and for TMA. It goes
/// through phases 0, 1, 2, ...; each ends once its threads have arrived and the bytes that it expects have landed.
struct Mbarrier {
  std::uint64_t state;
  std::uint64_t stamp;
};

namespace detail {

/// Calls f(target, arrivals) for each target below `targets`, with arrivals that add up to the scope's threads.
template <Scope S, class F>
TEGEL_FN void count_arrivals(const S& scope, int targets, F f) {
  constexpr int threads = static_threads<S>;
  if constexpr (threads > 1 && !runs_alone<S>) {
    static_assert(threads % warp_size == 0, "a Block that arrives at an mbarrier needs whole warps");
    arch::warp_barrier();
    if (const int lane = thread_of(scope).lane(); lane < targets) f(lane, warp_size);
  } else {
    for (int target = 0; target < targets; ++target) f(target, threads > 1 ? threads : 1);
  }
}

template <Scope S>
TEGEL_FN void arrive_in_blocks(const S& scope, Mbarrier& barrier, int blocks) {
  count_arrivals(scope, blocks, [&](int rank, int arrivals) { arch::arrive_in_block(&barrier.state, rank, arrivals); });
}

/// Comes before `count` neighbouring barriers are set up, always together.
TEGEL_FN void retire_barriers(Mbarrier& first, int count) {
  arch::retire_barriers(&first.state, count, sizeof(Mbarrier) / sizeof first.state, first.stamp);
}

/// `init` sets up any number of barriers. They share one fence, which takes longer than all of them.
template <Scope S, class F>
TEGEL_FN void init_barriers(const S& scope, int arrivals, F init) {
  demand_tma(scope);
  arch::demand(0 < arrivals && arrivals < 1 << 20, "an mbarrier counts 1 to 1048575 arrivals, not ", arrivals);
  if (!acts_for(scope)) return;
  init();
  arch::publish_barriers();
}

}  // namespace detail

/// Starts phase 0, and has each phase wait for `arrivals` threads. A barrier of the block must follow before any use,
/// and one of the cluster before another block's. Once all its users are done, it may be set up again.
template <Scope S>
TEGEL_FN void init_barrier(const S& scope, Mbarrier& barrier, int arrivals) {
  detail::init_barriers(scope, arrivals, [&] {
    detail::retire_barriers(barrier, 1);
    detail::arch::init_barrier(&barrier.state, arrivals);
  });
}

/// Counts each thread of the scope as arrived. What they did before, a thread that has waited for the phase can see.
template <Scope S>
TEGEL_FN void arrive(const S& scope, Mbarrier& barrier) {
  detail::count_arrivals(scope, 1,
                         [&](int /*target*/, int arrivals) { detail::arch::arrive(&barrier.state, arrivals); });
}

/// The same at this barrier in every block of the cluster. It tells other blocks only that the scope's reads are done.
template <Scope S>
TEGEL_FN void arrive_in_cluster(const S& scope, Mbarrier& barrier) {
  detail::arrive_in_blocks(scope, barrier, Cluster(scope).size());
}

/// One arrival for the whole scope, after which the phase also waits for `bytes` from `load_async`.
template <Scope S>
TEGEL_FN void arrive_expecting(const S& scope, Mbarrier& barrier, int bytes) {
  detail::arch::demand(0 <= bytes && bytes < 1 << 20, "an mbarrier expects 0 to 1048575 bytes, not ", bytes);
  if (detail::acts_for(scope)) detail::arch::arrive_expecting(&barrier.state, bytes);
}

/// Waits until phase number `phase` has ended; -1 always has. Only its parity counts, so the next must not end too.
template <Scope S>
TEGEL_FN void wait_phase(const S& /*scope*/, Mbarrier& barrier, Index phase) {
  constexpr bool may_multiply = 0 < detail::static_threads<S> && detail::static_threads<S> % Warpgroup::threads == 0;
  detail::arch::wait_barrier<may_multiply>(&barrier.state, static_cast<int>(phase & 1));
}

/// Orders the scope's own accesses to shared memory before those of TMA and `mma_async`. A barrier or an `arrive` must
/// follow.
template <Scope S>
TEGEL_FN void fence_async(const S& /*scope*/) {
  detail::arch::fence_async();
}

}  // namespace TEGEL_NAMESPACE
