#pragma once

#include "tegel/ops/matmul/results.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate apply_scales{"ApplyScales", 1, 0, "tegel/ops/matmul/scaled_kernel.hpp"};

/// A matrix whose last axis is k, times its scales.
template <class T>
struct ApplyScales {
  static constexpr KernelId id = apply_scales(dtype_of<T>);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const Untyped<2>& from, const Scales& scales, const Untyped<2>& to) const {
    const auto value = static_cast<float>(from.as<Tensor<const T, Strided<dyn, dyn>>>()(t.global.y, t.global.x));
    to.as<Matrix<float>>()(t.global.y, t.global.x) =
        value * scales(t.global.y, static_cast<int>(t.global.x / Scales::block));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
