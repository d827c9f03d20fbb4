#pragma once

#include "tegel/kernel/hopper/mbarrier.hpp"
#include "tegel/plan/kit.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Lets a role's `Count` warpgroups start their products in turn (ping-pong), so that those of one run during the
/// others' softmax. All take equally many turns. No data depends on them, and the checker goes without, lest they hide
/// a race.
template <int Count>
class Turns {
 public:
  using Barriers = Shared<Mbarrier, Count>;

  /// A barrier of the block must follow.
  template <int Threads>
  TEGEL_FN static void prepare(const Block<Threads>& blk, const Barriers& barriers) {
    for (int i = 0; are_taken && i < Count; ++i) init_barrier(blk, barriers(i), Warpgroup::threads);
  }

  TEGEL_FN Turns(const Warpgroup& wg, const Barriers& barriers)
      : wg_(wg), barriers_(barriers), phase_(wg.number == 0 ? 0 : 1) {}

  template <class F>
  TEGEL_FN void take(F start_products) {
    if constexpr (are_taken) wait_phase(wg_, barriers_(wg_.number), phase_ ^= 1);
    start_products();
    if constexpr (are_taken) arrive(wg_, barriers_(wg_.number + 1 == Count ? 0 : wg_.number + 1));
  }

 private:
  static constexpr bool are_taken = Count > 1 && !is_checked;
  Warpgroup wg_;
  Barriers barriers_;
  /// The parity of the phase that was waited for last. The first warpgroup starts with phase -1, the others with 0.
  int phase_;
};

}  // namespace TEGEL_NAMESPACE::ops::detail
