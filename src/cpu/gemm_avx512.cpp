#include "gemm.hpp"

#ifdef __x86_64__
TEGEL_BEGIN_TARGET("avx512f,avx2,fma")
#include "gemm_blocks.hpp"
TEGEL_END_TARGET

void tegel::gemm::multiply_add_avx512(Index m, Index n, Index k, const Operand& a, const Operand& b, float* c,
                                      Index c_pitch) {
  Blocks<16, 32>::multiply_add(m, n, k, a, b, c, c_pitch);
}
#endif
