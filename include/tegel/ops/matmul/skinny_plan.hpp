#pragma once

#include "tegel/ops/matmul/request.hpp"
#include "tegel/ops/matmul/skinny_kernel.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// Launches SkinnyMatmul, if the product suits it. For a large b, TMA is the quicker way.
inline bool add_skinny_matmul(Plan& plan, const CheckedProduct& p) {
  const Index m = p.c.extent(-2);
  const Index bytes = p.a.extent(-1) * p.a.element_bytes;
  const Batches<3> batches = matmul_batches(p.a, p.b, p.c);
  const Index blocks = ceil_div(p.c.extent(-1), skinny_side);
  const Index all = blocks * batches.count();
  const Index units = plan.machine.compute_units;
  if (m > skinny_side || bytes == 0 || bytes % 16 != 0 || bytes > 1024 * all ||
      all * skinny_side * bytes > units << 18 || !has_aligned_lines(p.a, true, false) ||
      !has_aligned_lines(p.b, false, false))
    return false;
  const Index warps = clamp(min(ceil_div(bytes, skinny_bytes), 24 * units / all), 1, most_skinny_warps);
  plan.launch(skinny_matmul(p.a.dtype, p.c.dtype, round_up(m, 8)), Grid{{blocks, batches.count()}, warps * warp_size},
              Product{batches, p.a.last_axes<2>(), p.b.last_axes<2>(), 0, p.results(1, 0)});
  return true;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
