#pragma once

#include "tegel/arch/cpu/memory.hpp"
#include "tegel/arch/cpu/sync.hpp"
#include "tegel/arch/mma_kinds.hpp"
#include "tegel/base/gemm_hook.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// Loads four 8 x 8 matrices of 16-bit elements. Lane 8 i + r gives the address of row r of matrix i, aligned to 16
/// bytes. Word i receives that matrix's row lane / 4, columns 2 (lane % 4) and the next; or those of its transpose.
template <bool Transposed>
TEGEL_FN void load_matrices(std::uint32_t (&words)[4], const void* row, int lane) {
  std::uint16_t mine[8];
  load_aligned<16>(mine, row);
  const hooks::WarpExchange& warp = exchange(mine);
  for (int i = 0; i < 4; ++i) {
    words[i] = 0;
    for (int half = 0; half < 2; ++half) {
      const int r = lane / 4;
      const int c = lane % 4 * 2 + half;
      take(warp, 8 * i + (Transposed ? c : r), mine);
      words[i] |= std::uint32_t{mine[Transposed ? r : c]} << (16 * half);
    }
  }
}

/// One tensor-core step, by the whole warp.
template <MmaInput Input, class Sum>
TEGEL_FN void mma(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2], Sum (&c)[4], int lane) {
  std::uint32_t given[6] = {a[0], a[1], a[2], a[3], b[0], b[1]};
  const hooks::WarpExchange& warp = exchange(given);
  std::uint32_t rows[2][8];
  std::uint32_t cols[2][8];
  for (int word = 0; word < 8; ++word) {
    for (int i = 0; i < 2; ++i) {
      take(warp, lane / 4 * 4 + word % 4, given);
      rows[i][word] = given[word / 4 * 2 + i];
      take(warp, (lane % 4 * 2 + i) * 4 + word % 4, given);
      cols[i][word] = given[4 + word / 4];
    }
  }
  if constexpr (Input == MmaInput::s8) {
    const auto byte = [](const std::uint32_t* words, int k) {
      return static_cast<std::int8_t>(words[k / 4] >> k % 4 * 8);
    };
    for (int e = 0; e < 4; ++e) {
      for (int k = 0; k < 32; ++k) c[e] += byte(rows[e / 2], k) * byte(cols[e % 2], k);
    }
  } else {
    constexpr Index k = Input == MmaInput::tf32 ? 8 : 16;
    constexpr hooks::Element half = Input == MmaInput::f16 ? hooks::Element::f16 : hooks::Element::bf16;
    constexpr hooks::Element element = Input == MmaInput::tf32 ? hooks::Element::tf32 : half;
    TEGEL_TELL_CHECKER(stop_watching());
    hooks::multiply_add(2, 2, k, {rows, element, k, 1}, {cols, element, 1, k}, c, 2);
    TEGEL_TELL_CHECKER(start_watching());
  }
}

}  // namespace TEGEL_NAMESPACE::detail::arch
