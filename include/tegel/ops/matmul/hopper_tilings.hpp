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
  /// The blocks that share a multiprocessor. One's waits and stores then hide behind another's products.
  int resident = 1;
  /// The steps, of 128 bytes of k, that one stage holds. Handing a stage over takes longer than a small tile's step.
  int steps = 1;
  /// Whether it is for a c of halves whose neighbours lie down its columns, which TMA then stores.
  bool stores_down = false;

  /// How many stages fit a block's share of shared memory, beside so many bytes for each row of results.
  TEGEL_FN constexpr int stages_beside(int row_bytes) const {
    return tegel::min(((228 / resident - 2) * 1024 - rows * row_bytes) / ((rows + cols) * steps * 128), 16);
  }
};

inline constexpr WarpgroupTiling warpgroup_tilings[] = {
    {.rows = 128, .cols = 256, .multicast = 2},
    {.rows = 128, .cols = 192, .multicast = 2},
    {.rows = 128, .cols = 128},
    {.rows = 64, .cols = 128},
    {.rows = 64, .cols = 16},
    {.rows = 128, .cols = 128, .multicast = 2},
    {.rows = 128, .cols = 64},
    {.rows = 128, .cols = 256},
    {.rows = 128, .cols = 192},
    {.rows = 128, .cols = 160},
    {.rows = 64, .cols = 256},
    {.rows = 64, .cols = 192},
    {.rows = 64, .cols = 96},
    {.rows = 64, .cols = 64},
    {.rows = 64, .cols = 32},
    {.rows = 128, .cols = 96},
    {.rows = 192, .cols = 192},
    {.rows = 192, .cols = 128},
    {.rows = 192, .cols = 96},
    {.rows = 192, .cols = 64},
    {.rows = 64, .cols = 128, .resident = 2},
    {.rows = 128, .cols = 64, .resident = 2},
    {.rows = 128, .cols = 32, .resident = 2},
    {.rows = 64, .cols = 64, .resident = 3},
    {.rows = 64, .cols = 16, .resident = 2, .steps = 2},
    {.rows = 64, .cols = 32, .resident = 2, .steps = 2},
    {.rows = 64, .cols = 32, .steps = 2},
    {.rows = 64, .cols = 64, .steps = 2},
    {.rows = 64, .cols = 96, .multicast = 2, .steps = 2},
    {.rows = 64, .cols = 128, .multicast = 2, .steps = 2},
    {.rows = 128, .cols = 160, .stores_down = true},
    {.rows = 128, .cols = 112, .stores_down = true},
    {.rows = 128, .cols = 96, .stores_down = true},
    {.rows = 192, .cols = 112, .stores_down = true},
    {.rows = 128, .cols = 224, .multicast = 2},
    {.rows = 128, .cols = 224},
    {.rows = 64, .cols = 112},
};

/// The numbers of those that programs compile ahead of time. Only the thin one is for a mirrored product.
enum WarpgroupTiles { wide, medium, narrow, low, thin, paired };

}  // namespace TEGEL_NAMESPACE::ops::detail
