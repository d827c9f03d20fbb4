#pragma once

#include "tegel/arch/cuda/stop.hpp"
#include "tegel/arch/cuda/sync.hpp"
#include "tegel/arch/place.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

#if __CUDA_ARCH__ >= 900

TEGEL_FN int cluster_rank() { return static_cast<int>(__clusterRelativeBlockRank()); }

TEGEL_FN Xyz<int> cluster_shape() {
  const dim3 shape = __clusterDim();
  return {static_cast<int>(shape.x), static_cast<int>(shape.y), static_cast<int>(shape.z)};
}

TEGEL_FN void cluster_arrive(bool releases) {
  if (releases) {
    asm volatile("barrier.cluster.arrive.release;" ::: "memory");
  } else {
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  }
}

TEGEL_FN void cluster_wait() {
  const unsigned start = cycles();
  asm volatile("barrier.cluster.wait.acquire;" ::: "memory");
  end_if_left_waiting(start);  // rather than access a block that has ended
}

template <class T>
TEGEL_FN T* in_block(T* address, int rank) {
  return static_cast<T*>(__cluster_map_shared_rank(address, rank));
}

#else

TEGEL_FN int cluster_rank() { return 0; }
TEGEL_FN Xyz<int> cluster_shape() { return {1, 1, 1}; }
TEGEL_FN void cluster_arrive(bool /*releases*/) {}
TEGEL_FN void cluster_wait() { block_barrier(); }

template <class T>
TEGEL_FN T* in_block(T* address, int /*rank*/) {
  return address;
}

#endif

}  // namespace TEGEL_NAMESPACE::detail::arch
