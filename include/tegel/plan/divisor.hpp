#pragma once

#include "tegel/base/index.hpp"

namespace TEGEL_NAMESPACE::detail {

/// A number from 1 to 2^31 that a plan knows, and by which a kernel divides with one multiplication.
class Divisor {
 public:
  Divisor() = default;
  TEGEL_FN explicit Divisor(Index divisor) : value(static_cast<unsigned>(divisor)) {
    while (Index{1} << shift_ < divisor) ++shift_;
    factor_ = static_cast<unsigned>(((Index{1} << (31 + shift_)) + divisor - 1) / divisor);
  }

  /// For 0 <= n < 2^31.
  TEGEL_FN unsigned quotient(unsigned n) const {
    return static_cast<unsigned>(static_cast<std::uint64_t>(2 * n) * factor_ >> 32) >> shift_;
  }

  /// Divides `n`, and returns the remainder.
  TEGEL_FN unsigned take(unsigned& n) const {
    const unsigned whole = n;
    n = quotient(whole);
    return whole - n * value;
  }

  unsigned value = 1;

 private:
  unsigned factor_ = 1U << 31;
  int shift_ = 0;
};

}  // namespace TEGEL_NAMESPACE::detail
