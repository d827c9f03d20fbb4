#pragma once

#include "tegel/base/index.hpp"

namespace TEGEL_NAMESPACE::detail {

/// std::array for kernels: nvcc lets device code call the standard one only with an extra flag.
template <class T, Index N>
struct Array {
  T items[N];

  TEGEL_FN constexpr T& operator[](Index i) { return items[i]; }
  TEGEL_FN constexpr const T& operator[](Index i) const { return items[i]; }
};

template <class T>
struct Array<T, 0> {};

}  // namespace TEGEL_NAMESPACE::detail
