#pragma once

// Thread-block clusters. Where the target or the launch has none, each block is a cluster of its own.
//
//   cluster_rank(), cluster_shape()    the block's number in its cluster, x fastest; the cluster's blocks along each
//   axis cluster_arrive(releases)           counts this thread as arrived; with `releases`, its earlier accesses come
//   first cluster_wait()                     waits until all threads of the cluster have arrived in_block(address,
//   rank)            an address in this block's shared memory, as the same place in another's

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/cluster.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/cluster.hpp"
#else
#include "tegel/arch/cpu/cluster.hpp"
#endif
