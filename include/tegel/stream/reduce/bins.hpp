#pragma once

#include "tegel/numeric/math.hpp"

// Which bin of a histogram an element falls in. Both kinds give `bins` for one that belongs in none.
namespace TEGEL_NAMESPACE::detail::streams {

/// By the arithmetic of torch.histc.
template <class Real>
struct BinOf {
  Real low;
  Real high;
  /// The bins and the range's width, both times the power of two that brings the width near 1.
  Real scale;
  Real width;
  Real inverse;
  int bins;

  BinOf(Real from, Real to, int count) : low(from), high(to), bins(count) {
    int exponent = 0;
    width = static_cast<Real>(__builtin_frexp(static_cast<double>(high - low), &exponent));
    scale = static_cast<Real>(__builtin_ldexp(bins, -exponent));
    inverse = 1 / width;
  }

  template <class V>
  TEGEL_FN int operator()(const V& value) const {
    const auto x = static_cast<Real>(value);
    const bool inside = (x >= low) & (x <= high);
    const int bin = min(static_cast<int>(divided(((inside ? x : low) - low) * scale)), bins - 1);
    return inside ? bin : bins;
  }

 private:
  /// A GPU's division would take longer than reading the element. One correction of a product gives its result.
  TEGEL_FN Real divided(Real x) const {
    if constexpr (arch::real_threads) {
      const Real guess = x * inverse;
      return tegel::fma(tegel::fma(-guess, width, x), inverse, guess);
    } else {
      return x / width;
    }
  }
};

/// For integers of type V between whole bounds: (x - low) * bins / (high - low), exactly.
template <class V>
struct WholeBinOf {
  using Word = std::uint64_t;
  using Wide = std::conditional_t<std::is_signed_v<V>, std::int64_t, Word>;
  /// The ends of the range, as far as a `Wide` reaches.
  Wide first = 1;
  Wide last = 0;
  /// The lower bound modulo 2^64, and the range's width.
  Word low;
  Word width;
  /// bins / width, rounded down to 64 binary places.
  Word whole;
  Word fraction;
  int bins;

  /// For a width from 1 to 2^64 - 1.
  WholeBinOf(__int128_t from, __int128_t to, int count)
      : low(static_cast<Word>(from)),
        width(static_cast<Word>(to - from)),
        whole(count / width),
        fraction(static_cast<Word>((static_cast<__uint128_t>(count % width) << 64) / width)),
        bins(count) {
    if (from > arch::highest<Wide> || to < arch::lowest<Wide>) return;
    first = from < arch::lowest<Wide> ? arch::lowest<Wide> : static_cast<Wide>(from);
    last = to > arch::highest<Wide> ? arch::highest<Wide> : static_cast<Wide>(to);
  }

  TEGEL_FN int operator()(V value) const {
    const Wide x = +value;
    const Word offset = static_cast<Word>(x) - low;
    const auto count = static_cast<Word>(bins);
    // The guess is the bin or the one before it. Products of 128 bits decide.
    const Word next = offset * whole + arch::mul_hi(offset, fraction) + 1;
    const Word edge = arch::mul_hi(next, width);
    const Word reached = arch::mul_hi(offset, count);
    const bool before = reached < edge || (reached == edge && offset * count < next * width);
    return x >= first && x <= last ? min(static_cast<int>(next - Word{before}), bins - 1) : bins;
  }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
