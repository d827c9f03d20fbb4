#pragma once

// Conversions between float and the formats of float_format.hpp. All round to nearest, with ties to even.
//
//   float widen<Format>(Bits)
//   Bits  narrow<Format>(float)
//   void  narrow_pair<Format>(float, float, Bits&, Bits&)
//   float round_to_tf32(float)      to 10 fraction bits, ties away from zero; NaN and infinity stay
//   I     truncate<I>(float or double)   toward zero, saturating; NaN gives 0

#include "tegel/arch/float_format.hpp"
#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

template <class I>
inline constexpr I highest = static_cast<I>(static_cast<std::make_unsigned_t<I>>(-1) >> int{std::is_signed_v<I>});
template <class I>
inline constexpr I lowest = static_cast<I>(~highest<I>);

template <class I, class F>
TEGEL_FN constexpr I soft_truncate(F x) {
  constexpr F low = static_cast<F>(lowest<I>);
  constexpr I top_bit = highest<I> / 2 + 1;
  constexpr F past_high = 2 * static_cast<F>(top_bit);
  const F raised = x > low ? x : low;
  const I inside = static_cast<I>(x < past_high ? raised : F{0});
  return x >= past_high ? highest<I> : inside;
}

}  // namespace TEGEL_NAMESPACE::detail::arch

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/convert.hpp"
#else
#include "tegel/arch/cpu/convert.hpp"
#endif
