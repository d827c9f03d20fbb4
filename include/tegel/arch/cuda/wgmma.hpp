#pragma once

#include "tegel/arch/cuda/hopper.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// Only the low word changes from one product to the next.
struct MatrixDescriptor {
  unsigned low;
  unsigned high;
};

TEGEL_FN MatrixDescriptor describe_matrix(const hooks::SharedMatrix& matrix) {
  const unsigned mode = matrix.swizzle == 128 ? 1 : (matrix.swizzle == 64 ? 2 : 3);
  // In a cluster, the high bits of a shared address name its block.
  return {(shared_address(matrix.start) & 0x3FFFF) >> 4 | static_cast<unsigned>(matrix.leading_bytes) >> 4 << 16,
          static_cast<unsigned>(matrix.stride_bytes) >> 4 | mode << 30};
}

TEGEL_FN MatrixDescriptor advanced(MatrixDescriptor matrix, int bytes) {
  return {matrix.low + bytes / 16, matrix.high};
}

TEGEL_FN void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }
TEGEL_FN void pin(std::uint32_t& value) { asm volatile("" : "+r"(value)::"memory"); }

// In a loop with branches, ptxas 12.6 and 13.0 let another wgmma's operand overwrite one that was set before the loop.
// So the operand is made anew from this zero, which ptxas can neither fold nor move out of the loop.
TEGEL_FN std::uint32_t opaque_zero() { return __shfl_sync(~0U, threadIdx.x, 0) >> 16; }

TEGEL_FN void begin_products() { TEGEL_SM90A("wgmma.fence.sync.aligned;" ::: "memory"); }
TEGEL_FN void commit_products() { TEGEL_SM90A("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
TEGEL_FN bool wait_products() {
  TEGEL_SM90A("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
  return true;
}

/// The parts of the instruction's text that do not depend on its width.
template <hooks::MatrixElement Element>
struct WgmmaTypes;
#define TEGEL_TYPES(name, depth)                                  \
  template <>                                                     \
  struct WgmmaTypes<hooks::MatrixElement::name> {                 \
    static constexpr char text[] = depth ".f32." #name "." #name; \
  }
TEGEL_TYPES(f16, "k16");
TEGEL_TYPES(bf16, "k16");
TEGEL_TYPES(e4m3, "k32");
TEGEL_TYPES(e5m2, "k32");
TEGEL_TYPES(tf32, "k8");

/// Which operands are transposed. An operand in registers has a blank here, and only halves have anything.
template <bool IsFixed, char A, bool B>
struct WgmmaOrder {
  static constexpr char text[] = {',', A, A == ' ' ? ' ' : ',', B ? '1' : '0', '\0'};
};
template <char A, bool B>
struct WgmmaOrder<true, A, B> {
  static constexpr char text[] = " ";
};

// The sums are operands 0 and up: their names, and their values in the order of the instruction.
// clang-format off
#define TEGEL_LAST(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define TEGEL_TEN(t) TEGEL_LAST(t) ","
#define TEGEL_THIRTY TEGEL_TEN() TEGEL_TEN(1) TEGEL_TEN(2)
#define TEGEL_SIXTY TEGEL_THIRTY TEGEL_TEN(3) TEGEL_TEN(4) TEGEL_TEN(5)
#define TEGEL_NINETY TEGEL_SIXTY TEGEL_TEN(6) TEGEL_TEN(7) TEGEL_TEN(8)
#define TEGEL_NAMES_16 "%0,%1,%2,%3,%4,%5,%6,%7"
#define TEGEL_NAMES_32 TEGEL_TEN() "%10,%11,%12,%13,%14,%15"
#define TEGEL_NAMES_64 TEGEL_THIRTY "%30,%31"
#define TEGEL_NAMES_80 TEGEL_THIRTY TEGEL_LAST(3)
#define TEGEL_NAMES_96 TEGEL_THIRTY TEGEL_TEN(3) "%40,%41,%42,%43,%44,%45,%46,%47"
#define TEGEL_NAMES_112 TEGEL_THIRTY TEGEL_TEN(3) TEGEL_TEN(4) "%50,%51,%52,%53,%54,%55"
#define TEGEL_NAMES_128 TEGEL_SIXTY "%60,%61,%62,%63"
#define TEGEL_NAMES_160 TEGEL_SIXTY TEGEL_TEN(6) TEGEL_LAST(7)
#define TEGEL_NAMES_192 TEGEL_NINETY "%90,%91,%92,%93,%94,%95"
#define TEGEL_NAMES_224 TEGEL_NINETY TEGEL_TEN(9) TEGEL_TEN(10) "%110,%111"
#define TEGEL_NAMES_256 TEGEL_NINETY TEGEL_TEN(9) TEGEL_TEN(10) TEGEL_TEN(11) "%120,%121,%122,%123,%124,%125,%126,%127"
#define TEGEL_SUMS_8(j) "+f"(sums[0][j]), "+f"(sums[0][j + 1]), "+f"(sums[1][j]), "+f"(sums[1][j + 1])
#define TEGEL_SUMS_16(j) TEGEL_SUMS_8(j), TEGEL_SUMS_8(j + 2)
#define TEGEL_SUMS_32(j) TEGEL_SUMS_16(j), TEGEL_SUMS_16(j + 4)
#define TEGEL_SUMS_64(j) TEGEL_SUMS_32(j), TEGEL_SUMS_32(j + 8)
#define TEGEL_SUMS_80(j) TEGEL_SUMS_64(j), TEGEL_SUMS_16(j + 16)
#define TEGEL_SUMS_96(j) TEGEL_SUMS_64(j), TEGEL_SUMS_32(j + 16)
#define TEGEL_SUMS_112(j) TEGEL_SUMS_96(j), TEGEL_SUMS_16(j + 24)
#define TEGEL_SUMS_128(j) TEGEL_SUMS_64(j), TEGEL_SUMS_64(j + 16)
#define TEGEL_SUMS_160(j) TEGEL_SUMS_128(j), TEGEL_SUMS_32(j + 32)
#define TEGEL_SUMS_192(j) TEGEL_SUMS_128(j), TEGEL_SUMS_64(j + 32)
#define TEGEL_SUMS_224(j) TEGEL_SUMS_128(j), TEGEL_SUMS_96(j + 32)
#define TEGEL_SUMS_256(j) TEGEL_SUMS_128(j), TEGEL_SUMS_128(j + 32)

// `form` gets a width, and the numbers of the operands that follow the sums.
#define TEGEL_EACH_WIDTH(form) \
  if constexpr (Held == 4) form(16, 8, 9, 10, 11, 12, 13, 14, 15); \
  if constexpr (Held == 8) form(32, 16, 17, 18, 19, 20, 21, 22, 23); \
  if constexpr (Held == 16) form(64, 32, 33, 34, 35, 36, 37, 38, 39); \
  if constexpr (Held == 20) form(80, 40, 41, 42, 43, 44, 45, 46, 47); \
  if constexpr (Held == 24) form(96, 48, 49, 50, 51, 52, 53, 54, 55); \
  if constexpr (Held == 28) form(112, 56, 57, 58, 59, 60, 61, 62, 63); \
  if constexpr (Held == 32) form(128, 64, 65, 66, 67, 68, 69, 70, 71); \
  if constexpr (Held == 40) form(160, 80, 81, 82, 83, 84, 85, 86, 87); \
  if constexpr (Held == 48) form(192, 96, 97, 98, 99, 100, 101, 102, 103); \
  if constexpr (Held == 56) form(224, 112, 113, 114, 115, 116, 117, 118, 119); \
  if constexpr (Held == 64) form(256, 128, 129, 130, 131, 132, 133, 134, 135)

#define TEGEL_WGMMA(n, type, order, keep, b, a_names, ...)                                                      \
  TEGEL_SM90A("{ .reg .pred p; setp.ne.b32 p, %" #keep ", 0; wgmma.mma_async.sync.aligned.m64n" #n "%" #type   \
              " {" TEGEL_NAMES_##n "}, " a_names ", %" #b ", p, 1, 1%" #order "; }"                             \
              : TEGEL_SUMS_##n(0)                                                                               \
              : "C"(WgmmaTypes<Element>::text), "C"(WgmmaOrder<(Element > hooks::MatrixElement::bf16), a_order, BTransposed>::text),           \
                "r"(static_cast<int>(accumulates)), "l"(joined(b_matrix.low, b_matrix.high)), __VA_ARGS__)
#define TEGEL_FROM_SHARED(n, type, order, keep, b, a0, a1, a2, a3) \
  TEGEL_WGMMA(n, type, order, keep, b, "%" #a0, "l"(joined(a.low, a.high)))
#define TEGEL_FROM_REGISTERS(n, type, order, keep, b, a0, a1, a2, a3) \
  TEGEL_WGMMA(n, type, order, keep, b, "{%" #a0 ",%" #a1 ",%" #a2 ",%" #a3 "}", "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]))
// clang-format on

template <hooks::MatrixElement Element, bool ATransposed, bool BTransposed, int Held>
TEGEL_FN void wgmma(const MatrixDescriptor& a, const MatrixDescriptor& b_matrix, float (&sums)[2][Held],
                    bool accumulates, int /*thread*/) {
  [[maybe_unused]] constexpr char a_order = ATransposed ? '1' : '0';
  TEGEL_EACH_WIDTH(TEGEL_FROM_SHARED);
}

template <hooks::MatrixElement Element, bool BTransposed, int Held>
TEGEL_FN void wgmma(const std::uint32_t (&a)[4], const MatrixDescriptor& b_matrix, float (&sums)[2][Held],
                    bool accumulates, int /*thread*/) {
  [[maybe_unused]] constexpr char a_order = ' ';
  TEGEL_EACH_WIDTH(TEGEL_FROM_REGISTERS);
}

}  // namespace TEGEL_NAMESPACE::detail::arch

#undef TEGEL_TYPES
#undef TEGEL_LAST
#undef TEGEL_TEN
#undef TEGEL_THIRTY
#undef TEGEL_SIXTY
#undef TEGEL_NINETY
#undef TEGEL_NAMES_16
#undef TEGEL_NAMES_32
#undef TEGEL_NAMES_64
#undef TEGEL_NAMES_80
#undef TEGEL_NAMES_96
#undef TEGEL_NAMES_112
#undef TEGEL_NAMES_128
#undef TEGEL_NAMES_160
#undef TEGEL_NAMES_192
#undef TEGEL_NAMES_224
#undef TEGEL_NAMES_256
#undef TEGEL_SUMS_8
#undef TEGEL_SUMS_16
#undef TEGEL_SUMS_32
#undef TEGEL_SUMS_64
#undef TEGEL_SUMS_80
#undef TEGEL_SUMS_96
#undef TEGEL_SUMS_112
#undef TEGEL_SUMS_128
#undef TEGEL_SUMS_160
#undef TEGEL_SUMS_192
#undef TEGEL_SUMS_224
#undef TEGEL_SUMS_256
#undef TEGEL_EACH_WIDTH
#undef TEGEL_WGMMA
#undef TEGEL_FROM_SHARED
#undef TEGEL_FROM_REGISTERS
