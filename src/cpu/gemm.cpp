#include <bit>
#include <cstdint>

#include "tegel/base/gemm_hook.hpp"

namespace tegel::hooks {
namespace {

float read(const Operand& x, Index row, Index col) {
  const Index at = row * x.row_stride + col * x.col_stride;
  if (x.element == Element::f32) return static_cast<const float*>(x.data)[at];
  if (x.element == Element::tf32) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<const float*>(x.data)[at]);
    return std::bit_cast<float>((bits & 0x7fffffff) > 0x7f800000 ? bits : (bits + 0x1000) & ~0x1fffU);
  }
  const std::uint32_t bits = static_cast<const std::uint16_t*>(x.data)[at];
  if (x.element == Element::bf16) return std::bit_cast<float>(bits << 16);
  const std::uint32_t moved = (bits & 0x7fff) << 13;
  const float size =
      moved >= 0x0f800000 ? std::bit_cast<float>(moved | 0x7f800000) : std::bit_cast<float>(moved) * 0x1p112F;
  return bits & 0x8000 ? -size : size;
}

}  // namespace

void multiply_add(Index m, Index n, Index k, const Operand& a, const Operand& b, float* c, Index c_pitch) {
  for (Index i = 0; i < m; ++i) {
    for (Index p = 0; p < k; ++p) {
      const float left = read(a, i, p);
      for (Index j = 0; j < n; ++j) c[i * c_pitch + j] += left * read(b, p, j);
    }
  }
}

}  // namespace tegel::hooks
