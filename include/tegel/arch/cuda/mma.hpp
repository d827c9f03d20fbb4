#pragma once

#include "tegel/arch/cuda/memory.hpp"
#include "tegel/arch/mma_kinds.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

template <bool Transposed>
TEGEL_FN void load_matrices(std::uint32_t (&w)[4], const void* row, int /*lane*/) {
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "r"(shared_address(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "r"(shared_address(row))
                 : "memory");
  }
}

#define TEGEL_MMA(SHAPE, TYPE)                                                        \
  asm volatile("mma.sync.aligned." SHAPE ".row.col.f32." TYPE "." TYPE                \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                       \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <MmaInput Input>
TEGEL_FN void mma(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2], float (&c)[4], int /*lane*/) {
  if constexpr (Input == MmaInput::tf32) {
    TEGEL_MMA("m16n8k8", "tf32");
  } else if constexpr (Input == MmaInput::bf16) {
    TEGEL_MMA("m16n8k16", "bf16");
  } else if constexpr (sm >= 80) {
    TEGEL_MMA("m16n8k16", "f16");
  } else {
    TEGEL_UNROLL
    for (int half = 0; half < 2; ++half) {
      asm volatile(
          "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
          : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
    }
  }
}

#undef TEGEL_MMA

template <MmaInput Input>
TEGEL_FN void mma(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2], std::int32_t (&c)[4], int /*lane*/) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

}  // namespace TEGEL_NAMESPACE::detail::arch
