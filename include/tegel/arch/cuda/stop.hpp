#pragma once

#include "tegel/arch/message.hpp"

// How a launch ends once one of its threads has failed. A trap would spoil the whole CUDA context. So that thread
// exits, and each that then waits in vain, at an mbarrier or on an atomic, finds the fault and exits too.
namespace TEGEL_NAMESPACE::detail::arch {

/// Tells this launch from its neighbours, and is not 0. A graph's replays may repeat it.
__device__ __forceinline__ std::uint64_t launch_number() {
  std::uint64_t grid = 0;
  asm volatile("mov.u64 %0, %%gridid;" : "=l"(grid));
  return grid + 1;
}

/// Tells this block from those that had its place before.
__device__ __forceinline__ std::uint64_t block_stamp() {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15U;
  return (launch_number() * odd + (blockIdx.x | std::uint64_t{blockIdx.y | blockIdx.z << 16} << 32)) * odd;
}

/// The fault of this launch, of an earlier one, or null. Waiting threads have no `Place` to find it through.
__device__ __forceinline__ volatile Fault* volatile& recent_fault() {
  static volatile Fault* volatile faults[64];
  return faults[launch_number() % 64];
}

TEGEL_FN unsigned cycles() {
  unsigned now = 0;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now));
  return now;
}

/// A thread that exits early first stays this long, about a millisecond, if its block is part of a cluster. A block
/// that has ended must not be accessed, so its neighbours need time to come to a wait. TMA's loads need less.
inline constexpr unsigned linger_cycles = 1U << 21;

__device__ __forceinline__ void linger(unsigned stay) {
  for (const unsigned start = cycles(); cycles() - start < stay;) __nanosleep(1000);
}

/// A thread that `Multiplies` may have wgmma in flight. Left to add that wait, ptxas may serialise every product.
template <bool Multiplies = false>
[[noreturn]] __device__ __forceinline__ void end_thread() {
#if __CUDA_ARCH__ >= 900
  linger(__clusterSizeInBlocks() > 1 ? linger_cycles : linger_cycles / 32);
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if constexpr (Multiplies) asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#endif
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}

/// A warpgroup's barrier would wait for a warp that has exited. So the warp's last lane to fail arrives there, late
/// enough for those who wait to ask why.
__device__ __forceinline__ void leave_warpgroup() {
  // For each warp of the GPU: a stamp of its block, and below that the lanes that have failed.
  static unsigned long long failed[256][64];
  unsigned unit = 0;
  unsigned warp = 0;
  asm volatile("mov.u32 %0, %%smid; mov.u32 %1, %%warpid;" : "=r"(unit), "=r"(warp));
  const unsigned long long stamp = block_stamp() >> 32 << 32;
  unsigned long long now = 0;
  for (unsigned long long seen = 0, expected = 1; seen != expected;) {
    expected = seen;
    now = (seen >> 32 << 32 == stamp ? seen : stamp) | 1U << threadIdx.x % 32;
    seen = atomicCAS(&failed[unit % 256][warp % 64], expected, static_cast<unsigned>(now) == ~0U ? 0 : now);
  }
  if (static_cast<unsigned>(now) != ~0U) return;
  linger(linger_cycles);
  asm volatile("barrier.arrive %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
}

[[noreturn]] __device__ __forceinline__ void stop_launch(volatile Fault& fault, bool in_warpgroup) {
  fault.stopped_launch = launch_number();
  recent_fault() = &fault;
  __threadfence_system();
  if (in_warpgroup) leave_warpgroup();
  end_thread();
}

/// It reads global memory, so only long waits ask.
template <bool Multiplies = false>
__device__ __forceinline__ void end_if_launch_stopped() {
  const volatile Fault* const fault = recent_fault();
  if (fault != nullptr && fault->stopped_launch == launch_number()) end_thread<Multiplies>();
}

/// After a barrier that was entered at cycle `start`. It also opens once a missing party has failed and ended.
__device__ __forceinline__ void end_if_left_waiting(unsigned start) {
  if (cycles() - start > linger_cycles / 16) end_if_launch_stopped();
}

}  // namespace TEGEL_NAMESPACE::detail::arch
