#pragma once

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// How a shuffle's operand names the lane to read: itself, as a distance below or above, or as bits to flip.
enum class Shuffle { index, up, down, flip };

/// The largest value that a warp can exchange. Users are promised half, since the library may add a flag.
inline constexpr int max_exchange_bytes = 64;

}  // namespace TEGEL_NAMESPACE::detail::arch
