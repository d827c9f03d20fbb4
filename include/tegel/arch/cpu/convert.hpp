#pragma once

#include "tegel/arch/float_format.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

template <class Format>
TEGEL_FN float widen(typename Format::Bits bits) {
  return soft_widen<Format>(bits);
}

template <class Format>
TEGEL_FN typename Format::Bits narrow(float x) {
  return soft_narrow<Format>(x);
}

template <class Format>
TEGEL_FN void narrow_pair(float a, float b, typename Format::Bits& first, typename Format::Bits& second) {
  first = soft_narrow<Format>(a);
  second = soft_narrow<Format>(b);
}

TEGEL_FN float round_to_tf32(float x) { return soft_round_to_tf32(x); }

template <class I, class F>
TEGEL_FN I truncate(F x) {
  return soft_truncate<I>(x);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
