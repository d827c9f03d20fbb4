#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/ops/elementwise/activation.hpp"
#include "tegel/ops/matmul/epilogue.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE::ops {

/// An epilogue for `matmul`: activation(sum + bias(col)) + residual(row, col). Either tensor may be left out.
template <class T, Activation Kind = Activation::none>
struct Fused {
  Tensor<const T, Strided<dyn>> bias{};
  Tensor<const T, Strided<dyn, dyn>> residual{};

  TEGEL_FN float operator()(float sum, Index row, Index col) const {
    if (bias.data() != nullptr) sum += static_cast<float>(bias(col));
    sum = detail::activated<Kind>(sum);
    return residual.data() != nullptr ? sum + static_cast<float>(residual(row, col)) : sum;
  }
};

namespace detail {

/// A tile's loads then overlap, which those under a test for each element do not.
template <class T, Activation Kind>
struct ByTiles<Fused<T, Kind>> {
  static constexpr bool exists = true;

  template <Scope S, class Sums>
  TEGEL_FN static void finish(const S& scope, const Fused<T, Kind>& fused, Sums& sums, const Coord<2>& origin,
                              const Coord<2>& end, bool mirrored) {
    const auto add = [&](auto values, const auto& from) {
      tegel::copy(scope, from, values, tegel::fill(0));
      sums = elementwise([](float sum, T value) { return sum + static_cast<float>(value); }, sums, values);
    };
    if (fused.bias.data() != nullptr) {
      const auto rest = slice(fused.bias, mirrored ? Range(origin[0], end[0]) : Range(origin[1], end[1]));
      mirrored ? add(PerRow<T, Sums>{}, tile<Sums::rows>(rest, 0)) : add(PerCol<T, Sums>{}, tile<Sums::cols>(rest, 0));
    }
    sums = elementwise([](float sum) { return activated<Kind>(sum); }, sums);
    if (fused.residual.data() == nullptr) return;
    // A second fragment would not fit the registers.
    const auto residual = mirrored ? transposed(fused.residual) : fused.residual;
    const T* const corner = residual.data() + residual.layout()(origin);
    const auto rows = static_cast<int>(tegel::min(end[0] - origin[0], Sums::rows));
    const auto cols = static_cast<int>(tegel::min(end[1] - origin[1], Sums::cols));
    for_each(scope, sums, [&](float& sum, int i, int j) {
      sum += static_cast<float>(i < rows && j < cols ? corner[i * residual.stride(0) + j * residual.stride(1)] : T{});
    });
  }
};

}  // namespace detail
}  // namespace TEGEL_NAMESPACE::ops
