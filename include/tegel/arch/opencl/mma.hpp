#pragma once

#include "tegel/arch/mma_kinds.hpp"

// There are no tensor cores, so nothing calls these.
namespace TEGEL_NAMESPACE::detail::arch {

template <bool Transposed>
TEGEL_FN void load_matrices(std::uint32_t (&words)[4], const void* row, int lane);

template <MmaInput Input, class Sum>
TEGEL_FN void mma(const std::uint32_t (&a)[4], const std::uint32_t (&b)[2], Sum (&c)[4], int lane);

}  // namespace TEGEL_NAMESPACE::detail::arch
