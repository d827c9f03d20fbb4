#pragma once

#include <cstring>

#include "tegel/arch/opencl/builtins.hpp"
#include "tegel/arch/warp.hpp"
#include "tegel/base/unroll.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// Only block-level kernels ask, whose threads lie along x.
TEGEL_FN int own_thread() { return static_cast<int>(cl::local_id(0)); }
TEGEL_FN int own_block_size() { return static_cast<int>(cl::local_size(0)); }

TEGEL_FN void block_barrier() { tegel_meet(cl::Meeting::block, 0, 0); }
TEGEL_FN void uniform_barrier() { block_barrier(); }
TEGEL_FN void rendezvous() { block_barrier(); }
TEGEL_FN void warp_barrier() { tegel_meet(cl::Meeting::warp, 0, 0); }
TEGEL_FN std::uint32_t ballot(bool vote) {
  return static_cast<std::uint32_t>(tegel_meet(cl::Meeting::ballot, vote, 0));
}

template <Shuffle How, class T>
TEGEL_FN T shuffle(T value, int operand, int lane) {
  const int named = source_lane<How>(operand, lane);
  const int source = named >= 0 && named < 32 ? named : lane;
  std::uint64_t words[(sizeof(T) + 7) / 8] = {};
  std::memcpy(words, &value, sizeof(T));
  unroll<sizeof words / 8>([&](auto i) { words[i] = tegel_meet(cl::Meeting::shuffle, words[i], source); });
  std::memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

template <class T>
TEGEL_FN T* warp_slots() {
  alignas(T) __attribute__((shared)) static unsigned char slots[32 * sizeof(T)];
  return reinterpret_cast<T*>(slots);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
