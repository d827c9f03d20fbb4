#pragma once

#include "tegel/arch/hopper.hpp"
#include "tegel/kernel/require.hpp"
#include "tegel/kernel/scope.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// The part of a block that runs one role. It is a scope, and its code is uniform, as a `Block`'s is.
template <int Threads>
class Team : block_level::FoundThroughArguments {
 public:
  static constexpr int threads = Threads;
  /// The block's, as in `Block`.
  Xyz<Index> index;
  Xyz<Index> grid_size;
  /// Which of its role's warpgroups this is.
  int number;

  TEGEL_FN constexpr Team(Trusted, const Thread& t, int thread, int warpgroup, int in_role)
      : index(t.block),
        grid_size(t.grid_size),
        number(in_role),
        thread_(thread),
        warpgroup_(warpgroup),
        fault_(ScopeAccess::place(t).fault) {}

  /// What the team wrote before it, the team can read after it.
  TEGEL_FN void barrier() const {
    // Barrier 0 is the block's.
    if constexpr (Threads > 1 && arch::real_threads) arch::group_barrier(1 + warpgroup_, Threads);
  }

 private:
  friend struct ScopeAccess;
  int thread_;
  int warpgroup_;
  arch::Fault* fault_;
};

}  // namespace detail

/// Four warps that work together.
using Warpgroup = detail::Team<128>;

/// One thread that works for its block, as a producer does.
using Solo = detail::Team<1>;

namespace detail {

/// Calls f(solo) in one thread of a warpgroup.
template <class F>
TEGEL_FN void run_solo(const Thread& t, int warpgroup, const F& f) {
  if (arch::is_elected(t.number() % Warpgroup::threads)) f(Solo(Trusted{}, t, 0, warpgroup, 0));
  arch::reconverge();
}

/// Whether this thread is the one that acts for its scope. A `Thread` acts for itself.
template <Scope S>
TEGEL_FN bool acts_for(const S& scope) {
  return static_threads<S> <= 1 || thread_of(scope).number() == 0;
}

/// Ends the thread with a fault where the code was built for a GPU that lacks a unit.
template <Scope S>
TEGEL_FN void demand_tma(const S& scope) {
  if constexpr (!arch::has_tma) require(scope, false, "mbarriers and TMA need code built for sm_90 or later");
}

template <Scope S>
TEGEL_FN void demand_wgmma(const S& scope) {
  if constexpr (!arch::has_wgmma) require(scope, false, "mma_async needs code built for sm_90a");
}

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
