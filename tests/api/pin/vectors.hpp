#pragma once

#include "pin.hpp"

namespace pin {

using Float2 = Vec<float, 2>;
using Float4 = Vec<float, 4>;
using Int4 = Vec<int, 4>;

static_assert(sizeof(f16) == 2 && sizeof(bf16) == 2 && sizeof(e4m3) == 1 && sizeof(e5m2) == 1);
static_assert(sizeof(Vec<float, 3>) == 16 && alignof(Float4) == 16 && std::is_trivially_copyable_v<Float4>);
static_assert(same<Float4::lane_type, float> && Float4::width == 4 && Mask<4>::width == 4);

inline void small_floats(f16 h, bf16 b, e4m3 e, e5m2 wide) {
  is<f16>(f16::from_bits(h.bits), h + h, h - 1, h * 0.5, h / h, +h, -h, h += h, h -= 1, h *= h, h /= 2);
  is<float>(h + b, h * 2.0F, e + e, wide * wide, float{h});
  is<bool>(h == b, h != b, h<1, h <= 1, h> 1, h >= 1);
  is<std::uint16_t>(h.bits, b.bits);
  is<std::uint8_t>(e.bits, wide.bits);
  using Limits = NumericLimits<f16>;
  is<f16>(Limits::lowest(), Limits::min(), Limits::max(), Limits::denorm_min(), Limits::epsilon());
  is<float>(NumericLimits<float>::infinity(), NumericLimits<float>::quiet_NaN());
}

inline void swizzles(Float4 v, const Float4 c) {
  is<Float4>(Float4(1), Float4(1, 2, c.xy()), Float4(Int4()), Vec(1.0F, 2.0F, 3.0F, 4.0F));
  is<float>(v.x = 1, v.y, v.z, v.w, v[0] = 1);
  is<Float2>(c.xy(), c.zw(), c.lo(), c.hi(), c.even(), c.odd(), lanes<"wx">(c), lanes<1, 2>(c));
  is<Vec<float, 3>>(c.xyz());
  v.xy() = c.zw();
  lanes<"wx">(v) += 1;
}

inline void operators(Float4 v, Int4 i, Mask<4> m) {
  is<Float4>(v + v, v - 1, 0.5 * v, v / v, +v, -v, v += v, v -= 1, v *= 2, v /= 2);
  is<Int4>(i % i, i & i, i | i, i ^ i, i << 1, i >> 1, ~i, ++i, i++, --i, i--);
  is<Int4>(i %= 2, i &= 1, i |= 1, i ^= 1, i <<= 1, i >>= 1);
  is<Mask<4>>(v == v, v != v, v<v, v <= v, v> 1, v >= 1, i && i, i || i, !i, Mask(i), Mask<4>(true));
  is<Mask<4>>(m & m, m | m, m ^ m, m && m, m || m, m == m, m != m, !m, ~m, m &= !m, m |= !m, m ^= !m);
  m.set(0, m[1]);
  i = m;
  is<bool>(any(m), all(m));
  is<int>(popcount(m));
  is<Float4>(select(m, v, 0), select(true, v, v));
}

inline void moving_lanes(Float4 v, Float2 half, Vec<int, 2> indices, Int4 i) {
  is<Float2>(shuffle<3, 0>(v), shuffle<7, 0>(v, v), shuffle(v, indices), shuffle(v, v, indices));
  is<Float4>(join(half, half), interleave(half, half), rotate<1>(v), shift<1>(v), reverse(v), iota<float, 4>());
  const auto [low, high] = split(v);
  const auto [even, odd] = deinterleave(v);
  is<Float2>(low, high, even, odd);
  is<float>(reduce_add(v), reduce_mul(v), reduce_min(v), reduce_max(v));
  is<int>(reduce_and(i), reduce_or(i), reduce_xor(i));
}

inline void conversions(Float4 v, Mask<4> m, float x, float y) {
  is<Int4>(convert<int>(v), convert<int>(m), convert_sat<int>(v), bit_cast<Int4>(v));
  is<f16>(convert<f16, Rounding::nearest_even>(x), convert<f16, Rounding::toward_zero>(x));
  is<int>(convert<int, Rounding::up>(x), convert_sat<int, Rounding::down>(x));
  swap(x, y);
}

}  // namespace pin
