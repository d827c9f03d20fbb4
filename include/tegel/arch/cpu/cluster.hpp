#pragma once

#include "tegel/arch/place.hpp"
#include "tegel/base/scheduler_hooks.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

TEGEL_FN int cluster_rank() { return scheduler::cluster().rank; }

TEGEL_FN Xyz<int> cluster_shape() {
  const hooks::ClusterState& cluster = scheduler::cluster();
  return {cluster.shape[0], cluster.shape[1], cluster.shape[2]};
}

TEGEL_FN void cluster_arrive(bool releases) { scheduler::cluster_arrive(releases); }
TEGEL_FN void cluster_wait() { scheduler::cluster_wait(); }

template <class T>
TEGEL_FN T* in_block(T* address, int rank) {
  const hooks::ClusterState& cluster = scheduler::cluster();
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(cluster.shared[cluster.rank]);
  demand(offset <= cluster.shared_bytes, "shared_of needs a Shared parameter or a view of one, but got other memory");
  return reinterpret_cast<T*>(cluster.shared[rank] + offset);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
