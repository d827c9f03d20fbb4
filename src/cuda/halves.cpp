#include "tegel/numeric/small_float.hpp"
#include "warps.hpp"

namespace tegel::plain {

std::uint16_t narrow(double value, bool to_bfloat16) { return to_bfloat16 ? bf16(value).bits : f16(value).bits; }

float widen(std::uint16_t bits, bool from_bfloat16) {
  return from_bfloat16 ? float{bf16::from_bits(bits)} : float{f16::from_bits(bits)};
}

}  // namespace tegel::plain
