#pragma once

#include "tegel/base/array.hpp"

namespace TEGEL_NAMESPACE::detail {

/// The row and column of tile `number` among `down` x `across`. The numbers go down a `band` of rows before they go
/// across, so that blocks that run together share their operands in the L2 cache.
TEGEL_FN Array<unsigned, 2> banded_tile(unsigned number, unsigned down, unsigned across, unsigned band) {
  const unsigned first = number / across / band * band;
  const unsigned height = down - first < band ? down - first : band;
  const unsigned within = number - first * across;
  return Array<unsigned, 2>{{first + within % height, within / height}};
}

}  // namespace TEGEL_NAMESPACE::detail
