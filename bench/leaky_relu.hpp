#pragma once

#include "measure.hpp"

namespace tegel::bench {

inline constexpr float slope = 0.01F;

/// The kernel that a user would write.
TEGEL_FN void leaky_relu(Thread t, Span<const float> in, Span<float> out, float alpha) {
  const float x = in(t.global.x);
  out(t.global.x) = x > 0 ? x : alpha * x;
}

/// For an input that is the random sequence 1.
inline double leaky_relu_error(const std::vector<float>& out) {
  return relative_error(out, [](Index i) {
    const auto x = static_cast<double>(random_value<float>(i, 1));
    return x > 0 ? x : double{slope} * x;
  });
}

}  // namespace tegel::bench
