#pragma once

#include "tegel/base/index.hpp"

// The CPU's matrix product, compiled once in src/cpu for each instruction set and chosen at run time.
namespace tegel::hooks {

/// How an operand is stored. `tf32` is a float, rounded to 10 fraction bits (ties away from zero) as it is read.
enum class Element { f32, tf32, f16, bf16 };

/// A matrix with any strides, counted in elements.
struct Operand {
  const void* data;
  Element element;
  Index row_stride;
  Index col_stride;
};

/// c[i * c_pitch + j] += sum over p < k of a(i, p) * b(p, j), for i < m and j < n, on the calling thread alone.
void multiply_add(Index m, Index n, Index k, const Operand& a, const Operand& b, float* c, Index c_pitch);

}  // namespace tegel::hooks
