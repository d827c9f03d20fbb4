#pragma once

#include <cstring>

#include "tegel/arch/warp.hpp"
#include "tegel/base/scheduler_hooks.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

#ifdef TEGEL_CHECKED
using hooks::checker::rendezvous;
using hooks::checker::warp_barrier;
#else
/// A block barrier inside a collective. Kernels may not count on it to order their own accesses.
TEGEL_FN void rendezvous() { hooks::block_barrier(); }
TEGEL_FN void warp_barrier() { hooks::warp_exchange("", 1); }
#endif

/// The calling thread's number and the size of its block, for code that has no scope at hand.
TEGEL_FN int own_thread() { return scheduler::seat().thread; }
TEGEL_FN int own_block_size() { return scheduler::seat().threads; }

TEGEL_FN void block_barrier() { scheduler::block_barrier(); }

/// The same where all threads have come the same way.
TEGEL_FN void uniform_barrier() { scheduler::block_barrier(); }

template <class T>
TEGEL_FN const hooks::WarpExchange& exchange(const T& value) {
  static_assert(sizeof(T) <= hooks::WarpExchange::lane_bytes);
  return scheduler::warp_exchange(&value, sizeof(T));
}

/// Replaces `value` by what `lane` gave, if it took part.
template <class T>
TEGEL_FN void take(const hooks::WarpExchange& warp, int lane, T& value) {
  if (lane >= 0 && lane < 32 && (warp.lanes >> lane & 1U) != 0) {
    std::memcpy(static_cast<void*>(&value), warp.values[lane], sizeof(T));
  }
}

/// A bit for each lane that voted true.
TEGEL_FN std::uint32_t ballot(bool vote) {
  const hooks::WarpExchange& warp = exchange(vote);
  std::uint32_t votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= std::uint32_t{warp.values[lane][0] != 0} << lane;
  return votes & warp.lanes;
}

/// Another lane's value, or the caller's own where that lane lies outside the warp.
template <Shuffle How, class T>
TEGEL_FN T shuffle(T value, int operand, int lane) {
  take(exchange(value), source_lane<How>(operand, lane), value);
  return value;
}

/// Room for one T from each warp, shared by the block. All of a cluster's threads run on one worker.
template <class T>
TEGEL_FN T* warp_slots() {
  alignas(T) static thread_local unsigned char slots[hooks::max_cluster_blocks][32 * sizeof(T)];
  if constexpr (is_checked) return static_cast<T*>(hooks::checker::block_storage(slots, sizeof slots[0]));
  return reinterpret_cast<T*>(slots[hooks::cluster().rank]);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
