#pragma once

#include "tegel/ops/matmul/results.hpp"
#include "tegel/plan/tile_kit.hpp"

// Weights of 8 or 4 bits. Of 4 bits, each 32 bytes of a row hold 64 values, each plus 8: the first 32 in their low
// halves.
namespace TEGEL_NAMESPACE::ops::detail {

/// A weight of shape (n, k) is the packed integers times the scale of their group of neighbours along k.
struct PackedWeight {
  Untyped<2> packed, scales;
  int bits;
  Index group;

  TEGEL_FN static int value_in(std::uint8_t byte, int bits, bool is_high) {
    return bits == 8 ? static_cast<std::int8_t>(byte) : (is_high ? byte >> 4 : byte & 15) - 8;
  }
  TEGEL_FN std::uint8_t& byte(Index row, Index col) const {
    return packed.as<Tensor<std::uint8_t, Strided<dyn, dyn>>>()(row, col);
  }
  template <class T>
  TEGEL_FN T& scale(Index row, Index k) const {
    return scales.as<Tensor<T, Strided<dyn, dyn>>>()(row, k / group);
  }
};

/// A thread has a group's scale, a packed byte, or a value of the weight.
enum class Packing { find_scales, pack, unpack };

inline constexpr KernelTemplate pack_weight{"PackWeight", 1, 1, "tegel/ops/matmul/quantized_kernels.hpp"};

template <class T, int Stage>
struct PackWeight {
  static constexpr KernelId id = pack_weight(dtype_of<T>, Stage);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const Untyped<2>& whole, const PackedWeight& w) const {
    const auto weight = slice(whole.as<Tensor<T, Strided<dyn, dyn>>>(), t.global.y);
    const Index i = t.global.x;
    const float most = w.bits == 8 ? 127 : 7;
    if constexpr (Packing{Stage} == Packing::find_scales) {
      float peak = 0;
      for (Index k = i * w.group; k < tegel::min((i + 1) * w.group, weight.size()); ++k)
        peak = maximum{}(peak, tegel::abs(static_cast<float>(weight(k))));
      w.scale<T>(t.global.y, i * w.group) = T(peak / most);
    } else if constexpr (Packing{Stage} == Packing::pack) {
      const auto rounded = [&](Index k) {
        const float scale = k < weight.size() ? static_cast<float>(w.scale<T>(t.global.y, k)) : 0;
        return scale > 0 ? convert<int>(tegel::clamp(tegel::rint(static_cast<float>(weight(k)) / scale), -most, most))
                         : 0;
      };
      const Index k = i / 32 * 64 + i % 32;
      w.byte(t.global.y, i) =
          static_cast<std::uint8_t>(w.bits == 8 ? rounded(i) : rounded(k) + 8 + (rounded(k + 32) + 8) * 16);
    } else {
      const int value =
          PackedWeight::value_in(w.byte(t.global.y, w.bits == 8 ? i : i / 64 * 32 + i % 32), w.bits, i % 64 >= 32);
      weight(i) = T(static_cast<float>(value) * static_cast<float>(w.scale<T>(t.global.y, i)));
    }
  }
};

inline constexpr KernelTemplate quantized_product{"QuantizedProduct", 1, 1, "tegel/ops/matmul/quantized_kernels.hpp"};

/// For a few rows of x. The weights are the left operand, which they become in registers. x counts their tiles, y those
/// of x, and z the splits of k, each of so many `steps`.
template <class T, int Bits>
struct QuantizedProduct {
  static constexpr KernelId id = quantized_product(dtype_of<T>, Bits);
  static constexpr LaunchOptions options{.min_blocks = 4, .target = Target::gpu};
  static constexpr int rows = 64, cols = 16, depth = 128, slab = 32;

  TEGEL_FN void operator()(Block<128> blk, Tiled<const std::uint8_t, rows, depth * Bits / 8> packed,
                           Tiled<const T, cols, depth> x, const Untyped<2>& scales, const Divisor& slabs_a_group,
                           Index steps, const Results& results) const {
    const Range mine(blk.index.z * steps, tegel::min((blk.index.z + 1) * steps, x.tile_count(1)));
    const auto all_scales = transposed(scales.as<Tensor<const T, Strided<dyn, dyn>>>());
    Fragment<float, rows, cols, 128> sums{};
    for (const auto [step, bytes, values] : pipelined(blk, mine, packed.row(blk.index.x), x.row(blk.index.y))) {
      TEGEL_UNROLL
      for (int part = 0; part < depth / slab; ++part) {
        const auto given = load(blk, tile<rows, slab>(bytes, 0, part * Bits / 8));
        const Index group =
            tegel::min(Index{slabs_a_group.quotient(step * (depth / slab) + part)}, scales.shape[1] - 1);
        const auto scale = load<PerRow<float, decltype(given)>>(blk, tile<rows>(slice(all_scales, group), blk.index.x),
                                                                tegel::fill(0));
        const auto widened = [=](std::uint8_t byte, float by) {
          return T(static_cast<float>(PackedWeight::value_in(byte, Bits, part % 2 == 1)) * by);
        };
        mma(blk, elementwise(widened, given, scale), transposed(tile<cols, slab>(values, 0, part)), sums);
      }
    }
    tegel::copy(blk, sums, results.partial_tile<rows, cols>(blk.index.z, blk.index.x * rows, blk.index.y * cols));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
