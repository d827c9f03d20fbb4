#pragma once

#include "tegel/tensor/subview.hpp"

namespace TEGEL_NAMESPACE {

/// A box of `Size...` elements of the tensor V. It may start anywhere, and stick out on either side.
template <class V, Index... Size>
class Window {
 public:
  using element_type = typename V::element_type;
  using value_type = typename V::value_type;
  static constexpr int rank = V::rank;

  TEGEL_FN constexpr Window(const V& parent, const Coord<rank>& origin, const Coord<rank>& shape)
      : parent_(parent), origin_(origin), box_(shape) {}

  /// The element at a coordinate counted from the window's origin. It must lie inside the tensor.
  template <detail::Integer... I>
  TEGEL_FN constexpr element_type& operator()(I... coordinate) const {
    static_assert(sizeof...(I) == rank, "a window takes one index for each axis");
    return parent_(origin_ + Coord<rank>(coordinate...));
  }

  /// As a tensor's, with the edges of the whole tensor and coordinates counted from the window's origin.
  TEGEL_FN constexpr bool contains(const Coord<rank>& at) const { return parent_.contains(origin_ + at); }
  template <detail::EdgeRule Edge>
  TEGEL_FN constexpr value_type load(const Coord<rank>& at, Edge edge) const {
    return parent_.load(origin_ + at, edge);
  }
  TEGEL_FN constexpr void store(const Coord<rank>& at, value_type value) const { parent_.store(origin_ + at, value); }

  TEGEL_FN constexpr Coord<rank> shape() const { return box_.shape(); }
  TEGEL_FN constexpr Index extent(Index axis) const { return box_.extent(axis); }
  TEGEL_FN constexpr Index size() const { return box_.size(); }
  TEGEL_FN static constexpr Index capacity(Index axis) { return detail::nth<Size...>(axis); }

  // For `is_interior` and `interior`.
  TEGEL_FN constexpr bool is_inside(detail::Trusted) const {
    return detail::with_indices<rank>([&](auto... axis) {
      return ((origin_[axis] >= 0 && origin_[axis] + extent(axis) <= parent_.extent(axis)) && ...);
    });
  }

  TEGEL_FN constexpr auto inside(detail::Trusted) const {
    detail::arch::demand(is_inside(detail::Trusted{}), "interior: the window of shape ", shape(), " at ", origin_,
                         " sticks out of the shape ", parent_.shape());
    return detail::with_indices<rank>([&]<Index... A>(Const<A>... axis) {
      return detail::subview<detail::weakest(detail::alignment_after<V>(A, 1)...)>(
          parent_, (... + (origin_[A] * parent_.stride(A))),
          Layout(Axis(box_.axis(axis).extent, parent_.layout().axis(axis).stride)...));
    });
  }

 private:
  V parent_;
  Coord<rank> origin_;
  RowMajor<Size...> box_;
};

namespace detail {

template <class W>
inline constexpr bool is_window = false;
template <class V, Index... Size>
inline constexpr bool is_window<Window<V, Size...>> = true;

}  // namespace detail

/// The window of `Size...` elements that starts at (origin...), which may be negative: a tile with its halo.
template <Index... Size, Viewable V, detail::Integer... I>
TEGEL_FN constexpr auto window(V&& source, I... origin) {
  using View = detail::ViewOf<V>;
  static_assert(sizeof...(Size) == View::rank && sizeof...(I) == View::rank,
                "window takes one size and one origin for each axis, as in window<18, 18>(image, row - 1, col - 1)");
  return Window<View, Size...>(source.view(), {origin...}, {Size...});
}

/// The same with a run-time shape: `window(image, Coord{y, x}, Coord{height, width})`.
template <Viewable V, int N>
TEGEL_FN constexpr auto window(V&& source, const Coord<N>& origin, const Coord<N>& shape) {
  static_assert(N == detail::ViewOf<V>::rank, "window takes one size and one origin for each axis");
  return detail::with_indices<N>([&]<Index... A>(Const<A>...) {
    return Window<detail::ViewOf<V>, (A < 0 ? 0 : dyn)...>(source.view(), origin, shape);
  });
}

/// Whether no part of a window sticks out.
template <class V, Index... Size>
TEGEL_FN constexpr bool is_interior(const Window<V, Size...>& box) {
  return box.is_inside(detail::Trusted{});
}

/// Such a window as a plain tensor. Refused for any other.
template <class V, Index... Size>
TEGEL_FN constexpr auto interior(const Window<V, Size...>& box) {
  return box.inside(detail::Trusted{});
}

}  // namespace TEGEL_NAMESPACE
