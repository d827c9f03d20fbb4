#pragma once

#include "tegel/arch/target.hpp"

// A warp's tensor-core step is C(16 x 8) += A(16 x K) B(K x 8). A 32-bit word holds P operands that are neighbours
// along k: four int8s, two of 16 bits, or one tf32; K is 8 P. With g = lane / 4 and q = lane % 4, a lane holds
//   a[i]: row g + 8 (i % 2),  from k = P (q + 4 (i / 2))
//   b[i]: column g,           from k = P (q + 4 i)
//   c[i]: row g + 8 (i / 2),  column 2 q + i % 2
namespace TEGEL_NAMESPACE::detail::arch {

enum class MmaInput { f16, bf16, tf32, s8 };

TEGEL_FN constexpr int least_sm_for(MmaInput input) { return input == MmaInput::f16 ? 75 : 80; }

/// Whether there are tensor cores for this input. The CPU imitates them where it runs real threads.
template <MmaInput Input>
inline constexpr bool has_mma = on_host || sm >= least_sm_for(Input);

}  // namespace TEGEL_NAMESPACE::detail::arch
