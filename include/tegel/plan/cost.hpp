#pragma once

#include <cmath>

#include "tegel/base/macros.hpp"

// For the models of cost in plans.
namespace TEGEL_NAMESPACE::ops::detail {

/// The `Power`-norm of some times, which overlap, but not wholly.
template <int Power, class... Times>
double overlapped(Times... times) {
  if constexpr (Power == 1) {
    return (times + ...);
  } else {
    return std::sqrt(overlapped<Power / 2>(times * times...));
  }
}

}  // namespace TEGEL_NAMESPACE::ops::detail
