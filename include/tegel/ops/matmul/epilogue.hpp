#pragma once

#include "tegel/kernel/fragment/fragment.hpp"
#include "tegel/plan/kit.hpp"

// How every kernel of `ops::matmul` applies the caller's epilogue.
namespace TEGEL_NAMESPACE::ops::detail {

using NoEpilogue = NoState;

template <class Epilogue>
TEGEL_FN float finished([[maybe_unused]] const Epilogue& epilogue, float sum, [[maybe_unused]] Index batch,
                        [[maybe_unused]] Index row, [[maybe_unused]] Index col) {
  if constexpr (std::is_same_v<Epilogue, NoEpilogue>) {
    return sum;
  } else if constexpr (requires { epilogue(sum, batch, row, col); }) {
    return epilogue(sum, batch, row, col);
  } else if constexpr (requires { epilogue(sum, row, col); }) {
    return epilogue(sum, row, col);
  } else {
    static_assert(
        requires { epilogue(sum); }, "matmul's epilogue takes (sum), (sum, row, col) or (sum, batch, row, col)");
    return epilogue(sum);
  }
}

/// Applies the epilogue to the sums that lie inside `target`, which is tile (tile_row, tile_col) of a matrix and starts
/// at sum `skip`.
template <Scope S, class Epilogue, class Sums, class Target>
TEGEL_FN void finish_tile(const S& scope, const Epilogue& epilogue, Sums& sums, const Target& target, Index batch,
                          Index tile_row, Index tile_col, const Coord<2>& skip = {}) {
  if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
    for_each(scope, sums, [&](float& sum, int i, int j) {
      const Coord<2> at{i - skip[0], j - skip[1]};
      if (target.contains(at))
        sum = finished(epilogue, sum, batch, tile_row * Sums::rows + at[0], tile_col * Sums::cols + at[1]);
    });
  }
}

}  // namespace TEGEL_NAMESPACE::ops::detail
