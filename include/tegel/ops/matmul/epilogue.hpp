#pragma once

#include "tegel/base/swap.hpp"
#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/ops/elementwise/activation.hpp"
#include "tegel/plan/kit.hpp"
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

}  // namespace TEGEL_NAMESPACE::ops

// How every kernel of `ops::matmul` applies the caller's epilogue.
namespace TEGEL_NAMESPACE::ops::detail {

using NoEpilogue = NoState;

template <class Epilogue>
inline constexpr bool is_fused = false;
template <class T, Activation Kind>
inline constexpr bool is_fused<Fused<T, Kind>> = true;

/// `Fused` for a whole tile of sums, which so has its loads side by side. The other arguments are those of `finish`.
template <Scope S, class T, Activation Kind, class Sums>
TEGEL_FN void fuse_tile(const S& scope, const Fused<T, Kind>& fused, Sums& sums, const Coord<2>& origin,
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

/// How a launch's places are the caller's. A product that is `mirrored` has the transpose of the caller's c.
struct Numbering {
  Index first_batch = 0;
  bool mirrored = false;

  template <class Epilogue>
  TEGEL_FN float finished([[maybe_unused]] const Epilogue& epilogue, float sum, Index batch, Index row,
                          Index col) const {
    if (mirrored) tegel::swap(row, col);
    if constexpr (std::is_same_v<Epilogue, NoEpilogue>) {
      return sum;
    } else if constexpr (requires { epilogue(sum, batch, row, col); }) {
      return epilogue(sum, first_batch + batch, row, col);
    } else if constexpr (requires { epilogue(sum, row, col); }) {
      return epilogue(sum, row, col);
    } else {
      static_assert(
          requires { epilogue(sum); }, "matmul's epilogue takes (sum), (sum, row, col) or (sum, batch, row, col)");
      return epilogue(sum);
    }
  }

  /// The same for sums whose first lies at `origin`, as far as they lie before `end`.
  template <Scope S, class Epilogue, class Sums>
  TEGEL_FN void finish(const S& scope, const Epilogue& epilogue, Sums& sums, Index batch, const Coord<2>& origin,
                       const Coord<2>& end) const {
    if constexpr (is_fused<Epilogue>) {
      fuse_tile(scope, epilogue, sums, origin, end, mirrored);
    } else if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
      for_each(scope, sums, [&](float& sum, int i, int j) {
        const Index row = origin[0] + i;
        const Index col = origin[1] + j;
        if (row < end[0] && col < end[1]) sum = finished(epilogue, sum, batch, row, col);
      });
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
