#pragma once

#include "tegel/plan/kit.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Tensor cores drop low bits as they sum, fp8's most. So the sums of fp8 and of split floats are `folded` into true
/// floats after every 128 values of k, and where a scale changes along k they are `scaled` on the way.
enum class Summing { plain, folded, scaled };

/// The shape of a block's work: a tile of c, for which `multicast` blocks load b together.
struct WarpgroupTiling {
  int rows, cols;
  int multicast = 1;
  /// What 128 bytes of k take on an H100 whose multiprocessors are all busy. To measure it, force the tiling on a large
  /// product, and divide the time by the steps that one block takes.
  int nanoseconds;
};

inline constexpr WarpgroupTiling warpgroup_tilings[] = {{.rows = 128, .cols = 256, .multicast = 2, .nanoseconds = 640},
                                                        {.rows = 128, .cols = 192, .multicast = 2, .nanoseconds = 490},
                                                        {.rows = 128, .cols = 128, .nanoseconds = 360},
                                                        {.rows = 64, .cols = 128, .nanoseconds = 220},
                                                        {.rows = 64, .cols = 16, .nanoseconds = 175},
                                                        {.rows = 128, .cols = 128, .multicast = 2, .nanoseconds = 340},
                                                        {.rows = 128, .cols = 64, .nanoseconds = 240},
                                                        {.rows = 128, .cols = 256, .nanoseconds = 670},
                                                        {.rows = 128, .cols = 192, .nanoseconds = 520},
                                                        {.rows = 128, .cols = 160, .multicast = 2, .nanoseconds = 415},
                                                        {.rows = 128, .cols = 160, .nanoseconds = 440},
                                                        {.rows = 128, .cols = 96, .nanoseconds = 300},
                                                        {.rows = 128, .cols = 32, .nanoseconds = 220},
                                                        {.rows = 128, .cols = 16, .nanoseconds = 220},
                                                        {.rows = 64, .cols = 256, .nanoseconds = 400},
                                                        {.rows = 64, .cols = 192, .nanoseconds = 320},
                                                        {.rows = 64, .cols = 96, .nanoseconds = 200},
                                                        {.rows = 64, .cols = 64, .nanoseconds = 180},
                                                        {.rows = 64, .cols = 32, .nanoseconds = 175}};

/// The numbers of those that programs compile ahead of time. Only the thin one is for a mirrored product.
enum WarpgroupTiles { wide, medium, narrow, low, thin, paired };

}  // namespace TEGEL_NAMESPACE::ops::detail
