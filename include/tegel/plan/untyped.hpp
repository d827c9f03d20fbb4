#pragma once

#include "tegel/numeric/convert.hpp"
#include "tegel/tensor/tensor.hpp"

// Kernels' arguments that are the same for every element type, so that one plan can fill them in.
namespace TEGEL_NAMESPACE::detail {

template <int Rank>
struct Untyped {
  void* data = nullptr;
  Coord<Rank> shape;
  Coord<Rank> strides;

  /// The tensor as a V, which the plan has seen that it fits, moved on by `offset` elements.
  template <class V>
  TEGEL_FN V as(Index offset = 0) const {
    return V(Trusted{}, static_cast<typename V::element_type*>(data) + offset,
             typename V::layout_type(Trusted{}, shape, strides));
  }
};

/// A number for kernels that compute in `float` or in `double`. The first kind never meets a double.
class Real {
 public:
  Real() = default;
  TEGEL_FN Real(double value) : single_(static_cast<float>(value)), bits_(tegel::bit_cast<std::uint64_t>(value)) {}

  template <class W>
  TEGEL_FN W as() const {
    if constexpr (sizeof(W) == 4) {
      return single_;
    } else {
      return tegel::bit_cast<double>(bits_);
    }
  }

 private:
  float single_ = 0;
  std::uint64_t bits_ = 0;
};

}  // namespace TEGEL_NAMESPACE::detail
