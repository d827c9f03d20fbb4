#pragma once

#include "tegel/arch/opencl/sync.hpp"

// Each block is a cluster of its own.
namespace TEGEL_NAMESPACE::detail::arch {

TEGEL_FN int cluster_rank() { return 0; }
TEGEL_FN Xyz<int> cluster_shape() { return {1, 1, 1}; }
TEGEL_FN void cluster_arrive(bool /*releases*/) {}
TEGEL_FN void cluster_wait() { block_barrier(); }

template <class T>
TEGEL_FN T* in_block(T* address, int /*rank*/) {
  return address;
}

}  // namespace TEGEL_NAMESPACE::detail::arch
