#pragma once

#include "tegel/arch/place.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// The part of a grid that one CUDA launch runs.
struct GridPart {
  /// For `Grid::over`, threads end at once from this `global.x` on, and from this one of the part's rows on.
  Index end_x;
  unsigned end_y;
  Index first_y;
  Index first_z;
  Xyz<Index> blocks;
  Fault* fault;
};

}  // namespace TEGEL_NAMESPACE::detail::arch
