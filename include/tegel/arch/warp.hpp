#pragma once

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// How a shuffle's operand names the lane to read: itself, as a distance below or above, or as bits to flip.
enum class Shuffle { index, up, down, flip };

/// The lane that `lane` reads, which may lie outside the warp. Five bits of `operand` count.
template <Shuffle How>
TEGEL_FN constexpr int source_lane(int operand, int lane) {
  const int bits = operand & 31;
  if (How == Shuffle::up) return lane - bits;
  if (How == Shuffle::down) return lane + bits;
  return How == Shuffle::flip ? lane ^ bits : bits;
}

/// The lanes that have the same key. Only CUDA defines it.
template <class K>
TEGEL_FN std::uint32_t match(K key);

/// The largest value that a warp can exchange. Users are promised half, since the library may add a flag.
inline constexpr int max_exchange_bytes = 64;

}  // namespace TEGEL_NAMESPACE::detail::arch
