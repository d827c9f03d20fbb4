#pragma once

#include "tegel/kernel/combine.hpp"
#include "tegel/plan/kit.hpp"

namespace TEGEL_NAMESPACE::ops {

/// The first two are those of the OCP's microscaling specification.
enum class BlockFormat { mxfp4, mxfp8, nvfp4 };

namespace detail {

TEGEL_FN constexpr int block_length(BlockFormat format) { return format == BlockFormat::nvfp4 ? 16 : 32; }
TEGEL_FN constexpr int value_bits(BlockFormat format) { return format == BlockFormat::mxfp8 ? 8 : 4; }

/// A row-major matrix in blocks along its rows. Its values are aligned to 16 bytes.
struct ScaledBlocks {
  std::uint8_t* values;
  std::uint8_t* scales;
  Index rows, blocks;
  bool swizzled;
  float global_scale;

  TEGEL_FN std::uint8_t& scale(Index row, Index block) const {
    if (!swizzled) return scales[row * blocks + block];
    return scales[(row / 128 * ceil_div(blocks, 4) + block / 4) * 512 + row % 32 * 16 + row % 128 / 32 * 4 + block % 4];
  }
};

template <BlockFormat Format>
TEGEL_FN float scale_value(std::uint8_t bits) {
  if constexpr (Format == BlockFormat::nvfp4) return static_cast<float>(bit_cast<e4m3>(bits));
  return bits == 255 ? NumericLimits<float>::quiet_NaN()
                     : bit_cast<float>(bits == 0 ? 1U << 22 : std::uint32_t{bits} << 23);
}

/// E2M1 has the magnitudes 0, 0.5, 1, 1.5, 2, 3, 4 and 6. This rounds to the nearest, with ties to even, and saturates.
TEGEL_FN std::uint32_t fp4_bits(float x) {
  const float size = tegel::abs(x);
  const float steps = tegel::rint(size * (size < 2 ? 2 : (size < 4 ? 1 : 0.5F)));
  const float code = tegel::fmin(steps + (size < 2 ? 0.0F : (size < 4 ? 2.0F : 4.0F)), 7.0F);
  return static_cast<std::uint32_t>(code) | bit_cast<std::uint32_t>(x) >> 31 << 3;
}

TEGEL_FN float fp4_value(std::uint32_t bits) {
  const auto size = static_cast<float>(0xC8643210U >> 4 * (bits & 7) & 15) / 2;
  return (bits & 8) != 0 ? -size : size;
}

inline constexpr KernelTemplate encode_blocks{"EncodeBlocks", 1, 1, "tegel/ops/matmul/block_scaled_kernels.hpp"};

/// A thread has a block of a row-major matrix that is aligned to 16 bytes, or a scale that only pads.
template <class T, int Which>
struct EncodeBlocks {
  static constexpr KernelId id = encode_blocks(dtype_of<T>, Which);
  static constexpr LaunchOptions options{};
  static constexpr BlockFormat format{Which};
  static constexpr int length = block_length(format);
  static constexpr int bits = value_bits(format);

  TEGEL_FN void operator()(Thread t, const void* in, const ScaledBlocks& out) const {
    std::uint8_t& scale = out.scale(t.global.y, t.global.x);
    if (t.global.y >= out.rows || t.global.x >= out.blocks) {
      scale = 0;
      return;
    }
    constexpr int run = 16 / sizeof(T);
    const Index first = (t.global.y * out.blocks + t.global.x) * length;
    float x[length];
    float peak = 0;
    unroll<length / run>([&](auto i) {
      const Array<float, run> some = load_run<float, run>(static_cast<const T*>(in) + (first + i * run));
      unroll<run>([&](auto e) { peak = maximum{}(peak, tegel::abs(x[i * run + e] = some[e])); });
    });
    std::uint8_t code = 0;
    float factor = 0;
    if constexpr (format == BlockFormat::nvfp4) {
      code = bit_cast<std::uint8_t>(convert_sat<e4m3>(peak / 6 * out.global_scale));
      factor = code != 0 ? out.global_scale / scale_value<format>(code) : 0;
    } else {
      // The peak gets the exponent of the greatest value.
      const auto exponent = static_cast<int>(bit_cast<std::uint32_t>(peak) >> 23 & 255);
      code = static_cast<std::uint8_t>(exponent == 255 ? 255 : tegel::max(exponent - (bits == 8 ? 8 : 2), 0));
      factor = 1 / scale_value<format>(code);
    }
    scale = code;
    constexpr int words = tegel::min(length * bits / 32, 4);
    unroll<length * bits / 32 / words>([&](auto part) {
      Array<std::uint32_t, words> packed{};
      unroll<words * 32 / bits>([&](auto e) {
        const float value = x[part * words * 32 / bits + e] * factor;
        packed[e * bits / 32] |=
            (bits == 8 ? std::uint32_t{bit_cast<std::uint8_t>(convert_sat<e4m3>(value))} : fp4_bits(value))
            << e * bits % 32;
      });
      store_run(out.values + (first * bits / 8 + part * 16), bit_cast<Array<std::uint8_t, 4 * words>>(packed));
    });
  }
};

inline constexpr KernelTemplate decode_blocks{"DecodeBlocks", 1, 1, "tegel/ops/matmul/block_scaled_kernels.hpp"};

/// A thread has 16 bytes of the result.
template <class T, int Which>
struct DecodeBlocks {
  static constexpr KernelId id = decode_blocks(dtype_of<T>, Which);
  static constexpr LaunchOptions options{};
  static constexpr BlockFormat format{Which};
  static constexpr int bits = value_bits(format);
  static constexpr int run = 16 / sizeof(T);

  TEGEL_FN void operator()(Thread t, const ScaledBlocks& in, void* out) const {
    const Index first = t.global.y * in.blocks * block_length(format) + t.global.x * run;
    const auto bytes = load_run<std::uint8_t, run * bits / 8>(in.values + first * bits / 8);
    const float scale =
        scale_value<format>(in.scale(t.global.y, t.global.x * run / block_length(format))) / in.global_scale;
    Array<T, run> values;
    unroll<run>([&](auto e) {
      const std::uint8_t byte = bytes[e * bits / 8];
      values[e] =
          static_cast<T>(scale * (bits == 8 ? static_cast<float>(bit_cast<e4m3>(byte)) : fp4_value(byte >> e % 2 * 4)));
    });
    store_run(static_cast<T*>(out) + first, values);
  }
};

struct ScaleSums {
  float factor;

  TEGEL_FN float operator()(float sum) const { return sum * factor; }
};

}  // namespace detail
}  // namespace TEGEL_NAMESPACE::ops
