#pragma once

#include "tegel/base/array.hpp"

namespace TEGEL_NAMESPACE::detail {

/// As `Divisor`, for a number that only the kernel knows.
struct PlainDivisor {
  TEGEL_FN explicit PlainDivisor(Index divisor) : value(static_cast<unsigned>(divisor)) {}

  TEGEL_FN unsigned take(unsigned& n) const {
    const unsigned rest = n % value;
    n /= value;
    return rest;
  }

  unsigned value;
};

/// An order of `down` x `across` tiles. The numbers go down a band of rows before they go across, so that blocks that
/// run together share their operands in the L2 cache.
template <class Divisor>
class Bands {
 public:
  TEGEL_FN Bands(unsigned down, unsigned across, unsigned band)
      : down_(down),
        tiles_(Index{band < down ? band : down} * across),
        height_(band),
        last_height_((down - 1) % band + 1) {}

  /// The row and column of a tile.
  TEGEL_FN Array<unsigned, 2> operator()(unsigned number) const {
    unsigned within = tiles_.take(number);
    const unsigned first = number * height_.value;
    const unsigned row = Divisor(down_ - first < height_.value ? last_height_ : height_).take(within);
    return Array<unsigned, 2>{{first + row, within}};
  }

 private:
  unsigned down_;
  Divisor tiles_, height_, last_height_;
};

TEGEL_FN Array<unsigned, 2> banded_tile(unsigned number, unsigned down, unsigned across, unsigned band) {
  return Bands<PlainDivisor>(down, across, band)(number);
}

}  // namespace TEGEL_NAMESPACE::detail
