#include "gemm.hpp"

#include <memory>
#include <vector>

#include "gemm_blocks.hpp"

namespace tegel::gemm {

void multiply_add_baseline(Index m, Index n, Index k, const Operand& a, const Operand& b, float* c, Index c_pitch) {
#ifdef __aarch64__
  constexpr int registers = 32;
#else
  constexpr int registers = 16;
#endif
  Blocks<4, registers>::multiply_add(m, n, k, a, b, c, c_pitch);
}

std::span<const Variant> variants() {
  static const std::vector<Variant> found = [] {
    std::vector<Variant> result;
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f")) result.push_back({"avx512", multiply_add_avx512});
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) result.push_back({"avx2", multiply_add_avx2});
#endif
    result.push_back({"baseline", multiply_add_baseline});
    return result;
  }();
  return found;
}

float* scratch() {
  struct alignas(64) Buffer {
    float values[scratch_floats];
  };
  thread_local const auto buffer = std::make_unique_for_overwrite<Buffer>();
  return buffer->values;
}

}  // namespace tegel::gemm

void tegel::hooks::multiply_add(Index m, Index n, Index k, const Operand& a, const Operand& b, float* c,
                                Index c_pitch) {
  static const auto fastest = gemm::variants().front().multiply_add;
  fastest(m, n, k, a, b, c, c_pitch);
}
