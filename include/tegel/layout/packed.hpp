#pragma once

#include "tegel/layout/layout.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// The stride of an axis in a layout without gaps; `dyn` if it depends on a run-time extent.
template <bool LastFastest, Index... Extents>
TEGEL_FN constexpr Index packed_stride(Index axis) {
  Index stride = 1;
  for (Index i = 0; i < Index{sizeof...(Extents)}; ++i) {
    if (LastFastest ? i <= axis : i >= axis) continue;
    if (nth<Extents...>(i) < 0) return dyn;
    stride *= nth<Extents...>(i);
  }
  return stride;
}

template <bool LastFastest, class Indices, Index... Extents>
class Packed;

/// A layout without gaps: its strides follow from its shape.
template <bool LastFastest, Index... I, Index... Extents>
class Packed<LastFastest, std::integer_sequence<Index, I...>, Extents...>
    : public Layout<Axis<Extents, packed_stride<LastFastest, Extents...>(I)>...> {
  static_assert(((Extents >= 0 || Extents == dyn) && ...), "an extent must be 0 or more, or dyn");
  using Base = Layout<Axis<Extents, packed_stride<LastFastest, Extents...>(I)>...>;
  using Shape = Coord<sizeof...(Extents)>;

 public:
  constexpr Packed() = default;

  /// Takes every extent, the static ones too.
  template <Integer... E>
  TEGEL_FN constexpr explicit Packed(E... extents) requires(sizeof...(E) == sizeof...(Extents) && sizeof...(E) > 0)
      : Packed(Shape(extents...)) {}

  TEGEL_FN constexpr explicit Packed(const Shape& shape) : Packed(shape, strides_for(shape)) {}

  /// Refused unless the strides are those that the shape implies.
  TEGEL_FN constexpr Packed(const Shape& shape, const Shape& strides) : Packed(Trusted{}, shape, strides) {
    this->demand_equals(shape, strides);
  }

  TEGEL_FN constexpr Packed(Trusted trusted, const Shape& shape, const Shape& /*implied*/)
      : Base(trusted, shape, strides_for(shape)) {}

 private:
  TEGEL_FN static constexpr Shape strides_for(const Shape& shape) {
    Shape strides;
    packed_strides(shape.data(), sizeof...(Extents), LastFastest, strides.data());
    return strides;
  }
};

template <bool LastFastest, Index... Extents>
using PackedFor = Packed<LastFastest, std::make_integer_sequence<Index, sizeof...(Extents)>, Extents...>;

}  // namespace detail

/// No gaps, and the last axis is the fastest. `RowMajor<4, dyn>(4, n)`.
template <Index... Extents>
struct RowMajor : detail::PackedFor<true, Extents...> {
  using Base = detail::PackedFor<true, Extents...>;
  using Base::Base;
};

/// No gaps, and the first axis is the fastest.
template <Index... Extents>
struct ColMajor : detail::PackedFor<false, Extents...> {
  using Base = detail::PackedFor<false, Extents...>;
  using Base::Base;
};

namespace detail {

enum class Order { any, row_major, col_major };

/// The order that a layout's type promises even for its run-time strides.
template <class L>
inline constexpr Order order_of = Order::any;
template <Index... E>
inline constexpr Order order_of<RowMajor<E...>> = Order::row_major;
template <Index... E>
inline constexpr Order order_of<ColMajor<E...>> = Order::col_major;

/// The row-major layout whose extents have these types: static for a `Const`.
template <class... E>
using RowMajorOf = RowMajor<static_value<E>...>;

/// The row-major layout of a shape, with run-time extents.
template <int N>
TEGEL_FN constexpr auto row_major_for(const Coord<N>& shape) {
  return with_indices<N>([&](auto... axis) { return RowMajorOf<decltype(shape[axis])...>(shape); });
}

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
