#pragma once

#include "tegel/layout/layout.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

TEGEL_FN constexpr bool is_valid_swizzle(Index bits, Index base, Index shift) {
  return bits >= 0 && base >= 0 && shift >= bits && bits + base + shift < 31;
}

template <class Offset>
TEGEL_FN constexpr Offset swizzled_offset(Offset offset, int bits, int base, int shift) {
  return offset ^ ((offset >> shift) & (((1 << bits) - 1) << base));
}

}  // namespace detail

/// A permutation of offsets: the `Bits` bits from `Base + Shift` up are XORed onto the `Bits` bits from `Base` up.
/// Aligned runs of 2^Base elements stay together.
template <int Bits, int Base, int Shift>
struct Swizzle {
  static_assert(detail::is_valid_swizzle(Bits, Base, Shift),
                "a swizzle needs Shift >= Bits, and Bits + Base + Shift below 31");
  static constexpr int bits = Bits;
  static constexpr int base = Base;
  static constexpr int shift = Shift;
  static constexpr Index run = Index{1} << Base;
  /// Offsets move only within aligned groups of this many elements.
  static constexpr Index group = Index{1} << (Base + Bits);
  /// The permutation repeats after this many elements.
  static constexpr Index period = group << Shift;

  template <class Offset>
  TEGEL_FN constexpr Offset operator()(Offset offset) const {
    return detail::swizzled_offset(offset, Bits, Base, Shift);
  }
};

namespace detail {

/// Where a view of a swizzled tensor starts. A swizzle is not linear, so the pointer cannot move there.
struct Origin {
  int value = 0;
};

/// Holds an origin, in no room if it is a constant. It is a base because nvcc misplaces empty members.
template <class Start>
struct WithOrigin {
  Start origin{};
};
template <Index Value>
struct WithOrigin<Const<Value>> {
  static constexpr Const<Value> origin{};
};

}  // namespace detail

/// The layout S(origin + L(coordinate)). Its strides are L's, before the swizzle.
template <class S, class L, class Origin = Const<0>>
struct Swizzled : L, detail::WithOrigin<Origin> {
  using swizzle_type = S;
  using inner_type = L;
  using detail::WithOrigin<Origin>::origin;

  constexpr Swizzled() = default;
  TEGEL_FN constexpr explicit Swizzled(const L& inner, [[maybe_unused]] Origin start = {}) : L(inner) {
    if constexpr (!detail::is_constant<Origin>) origin = start;
  }

  template <class... I>
  TEGEL_FN constexpr auto operator()(I... coordinate) const {
    return S{}(static_cast<int>(origin.value) + static_cast<const L&>(*this)(coordinate...));
  }

  /// Bounds on the offsets: the ends of the groups that L reaches.
  TEGEL_FN constexpr Index min_offset() const {
    return this->size() == 0 ? 0 : (origin.value + L::min_offset()) & -S::group;
  }
  TEGEL_FN constexpr Index max_offset() const {
    return this->size() == 0 ? -1 : (origin.value + L::max_offset()) | (S::group - 1);
  }
};

namespace detail {

template <class L>
inline constexpr bool is_swizzled = false;
template <class S, class L, class Origin>
inline constexpr bool is_swizzled<Swizzled<S, L, Origin>> = true;

template <class L>
TEGEL_FN constexpr auto without_swizzle(const L& layout) {
  if constexpr (is_swizzled<L>) {
    return static_cast<const typename L::inner_type&>(layout);
  } else {
    return layout;
  }
}

/// `inner`, inside the swizzle that `like` has, if any.
template <class L, class M>
TEGEL_FN constexpr auto within_swizzle_of([[maybe_unused]] const L& like, const M& inner) {
  if constexpr (is_swizzled<L>) {
    return Swizzled<typename L::swizzle_type, M, std::remove_const_t<decltype(L::origin)>>(inner, like.origin);
  } else {
    return inner;
  }
}

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
