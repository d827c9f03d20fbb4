#pragma once

#include <cstring>

#include "tegel/arch/warp.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// Lanes that have ended, or that a short block lacks, count as arrived.
inline constexpr unsigned all_lanes = 0xffffffffU;

TEGEL_FN int own_thread() {
  return static_cast<int>(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
}
TEGEL_FN int own_block_size() { return static_cast<int>(blockDim.x * blockDim.y * blockDim.z); }

// __syncthreads needs a warp's lanes at one instruction. Outside uniform code, the compiler may have copied it.
TEGEL_FN void uniform_barrier() { __syncthreads(); }
TEGEL_FN void block_barrier() { __barrier_sync(0); }
TEGEL_FN void rendezvous() { block_barrier(); }
TEGEL_FN void warp_barrier() { __syncwarp(); }
TEGEL_FN std::uint32_t ballot(bool vote) { return __ballot_sync(all_lanes, vote); }

template <class K>
TEGEL_FN std::uint32_t match(K key) {
  return __match_any_sync(all_lanes, key);
}

template <Shuffle How, class T>
TEGEL_FN T shuffle(T value, int operand, int /*lane*/) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  std::memcpy(words, &value, sizeof(T));
  TEGEL_UNROLL
  for (unsigned& word : words) {
    if constexpr (How == Shuffle::index) word = __shfl_sync(all_lanes, word, operand);
    if constexpr (How == Shuffle::up) word = __shfl_up_sync(all_lanes, word, operand);
    if constexpr (How == Shuffle::down) word = __shfl_down_sync(all_lanes, word, operand);
    if constexpr (How == Shuffle::flip) word = __shfl_xor_sync(all_lanes, word, operand);
  }
  std::memcpy(&value, words, sizeof(T));
  return value;
}

template <class T>
TEGEL_FN T* warp_slots() {
  alignas(T) __shared__ unsigned char slots[32 * sizeof(T)];
  return reinterpret_cast<T*>(slots);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
