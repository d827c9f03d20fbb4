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
    const auto residual = mirrored ? transposed(fused.residual) : fused.residual;
    const T* const corner = residual.data() + residual.layout()(origin);
    const auto rows = static_cast<int>(tegel::min(end[0] - origin[0], Sums::rows));
    const auto cols = static_cast<int>(tegel::min(end[1] - origin[1], Sums::cols));
    if constexpr (Half<T> && Sums::cols % 16 == 0 &&
                  std::is_same_v<Sums, Fragment<float, 64, Sums::cols, 128, Spread<4, 8, 1, 2>>>) {
      // A second fragment fits the registers only as words, each with a thread's two neighbours.
      using Words = Fragment<std::uint32_t, 64, Sums::cols / 2, 128, Spread<4, 8, 1, 1>>;
      const bool has_words =
          residual.stride(1) == 1 && residual.stride(0) % 2 == 0 && reinterpret_cast<std::uintptr_t>(corner) % 4 == 0;
      if (has_words && rows == Sums::rows && cols == Sums::cols) {
        const Untyped<2> words{const_cast<T*>(corner), {Words::rows, Words::cols}, {residual.stride(0) / 2, 1}};
        const auto pairs =
            load<Words>(scope, words.as<Tensor<const std::uint32_t, Layout<Axis<64, dyn>, Axis<Words::cols, 1>>>>());
        sums = elementwise([](float sum, T value) { return sum + static_cast<float>(value); }, sums,
                           bit_cast<typename Sums::template With<T>>(pairs));
        return;
      }
    }
    for_each(scope, sums, [&](float& sum, int i, int j) {
      sum += static_cast<float>(i < rows && j < cols ? corner[i * residual.stride(0) + j * residual.stride(1)] : T{});
    });
  }
};

}  // namespace detail
}  // namespace TEGEL_NAMESPACE::ops
