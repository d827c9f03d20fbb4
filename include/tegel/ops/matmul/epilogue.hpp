#pragma once

#include "tegel/base/swap.hpp"
#include "tegel/kernel/fragment/fragment.hpp"
#include "tegel/plan/kit.hpp"

// How every kernel of `ops::matmul` applies the caller's epilogue.
namespace TEGEL_NAMESPACE::ops::detail {

using NoEpilogue = NoState;

/// Some epilogues have a way to `finish` a whole tile of sums.
template <class Epilogue>
struct ByTiles {};

/// How a launch's places are the caller's. A product that is `mirrored` has the transpose of the caller's c.
struct Numbering {
  Index first_batch = 0;
  bool mirrored = false;

  template <class Epilogue>
  TEGEL_FN float finished([[maybe_unused]] const Epilogue& epilogue, float sum, Index batch, Index row,
                          Index col) const {
    if (mirrored) tegel::swap(row, col);
    if constexpr (std::is_same_v<Epilogue, NoEpilogue>) {
      return sum;
    } else if constexpr (requires { epilogue(sum, batch, row, col); }) {
      return epilogue(sum, first_batch + batch, row, col);
    } else if constexpr (requires { epilogue(sum, row, col); }) {
      return epilogue(sum, row, col);
    } else {
      static_assert(
          requires { epilogue(sum); }, "matmul's epilogue takes (sum), (sum, row, col) or (sum, batch, row, col)");
      return epilogue(sum);
    }
  }

  /// The same for sums whose first lies at `origin`, as far as they lie before `end`.
  template <Scope S, class Epilogue, class Sums>
  TEGEL_FN void finish(const S& scope, const Epilogue& epilogue, Sums& sums, Index batch, const Coord<2>& origin,
                       const Coord<2>& end) const {
    if constexpr (requires { ByTiles<Epilogue>::exists; }) {
      ByTiles<Epilogue>::finish(scope, epilogue, sums, origin, end, mirrored);
    } else if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
      for_each(scope, sums, [&](float& sum, int i, int j) {
        const Index row = origin[0] + i;
        const Index col = origin[1] + j;
        if (row < end[0] && col < end[1]) sum = finished(epilogue, sum, batch, row, col);
      });
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
