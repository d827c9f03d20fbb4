#pragma once

#include "tegel/layout/swizzle.hpp"

// Layouts whose modes are layouts themselves. A coordinate still has one integer for each mode; within a mode it
// unfolds with the first leaf fastest.
namespace TEGEL_NAMESPACE {
namespace detail {

/// Whether L is a nested layout; false for any other type, such as `AnyLayout`.
template <class L>
concept NestedLayout = L::is_nested;

/// A mode's axes, side by side.
template <class Mode>
struct LeavesOf {
  static_assert(IsLayout<Mode> && !is_swizzled<Mode>,
                "a mode must be an Axis or a Layout; a swizzle goes around the whole layout");
  using type = typename Mode::Leaves;
};
template <Index E, Index S>
struct LeavesOf<Axis<E, S>> {
  using type = Layout<Axis<E, S>>;
};

template <class... Flat>
struct Joined;
template <class... A>
struct Joined<Layout<A...>> {
  using type = Layout<A...>;
};
template <class... A, class... B, class... Rest>
struct Joined<Layout<A...>, Layout<B...>, Rest...> : Joined<Layout<A..., B...>, Rest...> {};

template <Index I, class First, class... Rest>
struct NthType : NthType<I - 1, Rest...> {};
template <class First, class... Rest>
struct NthType<0, First, Rest...> {
  using type = First;
};

/// An Axis as a layout of rank 1, and a layout as it is.
template <class Mode>
TEGEL_FN constexpr auto as_layout(const Mode& mode) {
  if constexpr (is_axis<Mode>) {
    return Layout<Mode>(mode);
  } else {
    return mode;
  }
}

/// The other way round: a flat layout of rank 1 as its Axis.
template <class Mode>
TEGEL_FN constexpr auto as_mode(const Mode& mode) {
  if constexpr (is_axis<Mode> || is_swizzled<Mode>) {
    return mode;
  } else if constexpr (Mode::rank == 1 && !Mode::is_nested) {
    return mode.axis(Const<0>{});
  } else {
    return mode;
  }
}

}  // namespace detail

/// `Layout<Layout<Axis<2, 1>, Axis<4, 8>>, Axis<4, 2>>` is ((2,4),4):((1,8),2). It stores what its leaves store.
template <class... Modes>
requires(!(detail::is_axis<Modes> && ...)) class Layout<Modes...> {
 public:
  using Leaves = typename detail::Joined<typename detail::LeavesOf<Modes>::type...>::type;
  template <Index I>
  using Mode = typename detail::NthType<I, Modes...>::type;

  static constexpr int rank = sizeof...(Modes);
  static constexpr bool is_nested = true;
  static constexpr bool has_static_shape = Leaves::has_static_shape;
  static constexpr bool has_static_capacity =
      ((detail::is_axis<Modes> ? detail::LeavesOf<Modes>::type::has_static_capacity
                               : detail::LeavesOf<Modes>::type::has_static_shape) &&
       ...);
  static constexpr bool is_static = Leaves::is_static;

  /// The position of a mode's first leaf among all leaves; for `rank`, their number.
  TEGEL_FN static constexpr Index first_leaf(Index mode) {
    Index count = 0;
    for (Index i = 0; i < mode; ++i) count += detail::nth<detail::LeavesOf<Modes>::type::rank...>(i);
    return count;
  }

  TEGEL_FN static constexpr bool is_axis(Index mode) { return detail::nth<detail::is_axis<Modes>...>(mode) != 0; }

  /// A nested mode's extent is the product of its leaves'. It has no stride, and says `dyn`.
  TEGEL_FN static constexpr Index static_extent(Index mode) {
    if (is_axis(mode)) return Leaves::static_extent(first_leaf(mode));
    Index extent = 1;
    for (Index i = first_leaf(mode); i < first_leaf(mode + 1); ++i) {
      if (Leaves::static_extent(i) < 0) return dyn;
      extent *= Leaves::static_extent(i);
    }
    return extent;
  }
  TEGEL_FN static constexpr Index static_stride(Index mode) {
    return is_axis(mode) ? Leaves::static_stride(first_leaf(mode)) : dyn;
  }
  TEGEL_FN static constexpr Index capacity(Index mode) { return detail::capacity_of(static_extent(mode)); }

  constexpr Layout() = default;

  TEGEL_FN constexpr explicit Layout(const Modes&... modes) {
    Coord<Leaves::rank> shape;
    Coord<Leaves::rank> strides;
    Index next = 0;
    (collect(detail::as_layout(modes).leaves(), shape, strides, next), ...);
    leaves_ = Leaves(detail::Trusted{}, shape, strides);
  }

  /// From the extents and strides of all leaves. Refused where a value contradicts the type.
  TEGEL_FN constexpr Layout(const Coord<Leaves::rank>& shape, const Coord<Leaves::rank>& strides)
      : leaves_(shape, strides) {}

  TEGEL_FN constexpr Layout(detail::Trusted trusted, const Coord<Leaves::rank>& shape,
                            const Coord<Leaves::rank>& strides)
      : leaves_(trusted, shape, strides) {}

  /// The flat layout with an axis for each leaf.
  TEGEL_FN constexpr const Leaves& leaves() const { return leaves_; }

  /// Mode I: an Axis or a layout.
  template <Index I>
  TEGEL_FN constexpr auto mode(Const<I>) const {
    static_assert(0 <= I && I < rank, "no such mode: it must lie between 0 and the rank");
    constexpr Index first = first_leaf(I);
    if constexpr (is_axis(I)) {
      return leaves_.axis(Const<first>{});
    } else {
      return part<Mode<I>, first>(std::make_integer_sequence<Index, first_leaf(I + 1) - first>{});
    }
  }

  template <Index I>
  TEGEL_FN constexpr auto axis(Const<I>) const {
    static_assert(is_axis(I), "this needs an axis with one stride, but the mode is nested; flatten the tensor first");
    return leaves_.axis(Const<first_leaf(I)>{});
  }

  TEGEL_FN constexpr Coord<rank> shape() const { return box(std::make_integer_sequence<Index, rank>{}).shape(); }
  TEGEL_FN constexpr Index extent(Index mode) const {
    return box(std::make_integer_sequence<Index, rank>{}).extent(mode);
  }
  TEGEL_FN constexpr Index size() const { return leaves_.size(); }
  TEGEL_FN constexpr Index min_offset() const { return leaves_.min_offset(); }
  TEGEL_FN constexpr Index max_offset() const { return leaves_.max_offset(); }

  TEGEL_FN constexpr Index stride(Index mode) const { return strides()[mode]; }
  TEGEL_FN constexpr Coord<rank> strides() const {
    static_assert(rank < 0, "this needs one stride for each axis, but the layout is nested; flatten the tensor first");
    return Coord<rank>();
  }

  /// The offset of a coordinate.
  template <detail::Integer... I>
  TEGEL_FN constexpr auto operator()(I... coordinate) const requires(sizeof...(I) == rank) {
    return offset<detail::OffsetOf<Leaves, I...>>(std::make_integer_sequence<Index, rank>{}, coordinate...);
  }

  TEGEL_FN constexpr Index operator()(const Coord<rank>& coordinate) const {
    return detail::with_indices<rank>([&](auto... mode) { return (*this)(coordinate[mode]...); });
  }

  /// The offset of element number `index`, with the first mode fastest.
  template <detail::Integer I>
  TEGEL_FN constexpr auto operator()(I index) const requires(rank > 1) {
    return leaves_(index);
  }

 private:
  template <class Flat>
  TEGEL_FN static constexpr void collect(const Flat& flat, Coord<Leaves::rank>& shape, Coord<Leaves::rank>& strides,
                                         Index& next) {
    unroll<Flat::rank>([&](auto i) {
      shape[next] = flat.axis(i).extent;
      strides[next++] = flat.axis(i).stride;
    });
  }

  template <class Part, Index First, Index... I>
  TEGEL_FN constexpr Part part(std::integer_sequence<Index, I...>) const {
    using Values = Coord<sizeof...(I)>;
    return Part(detail::Trusted{}, Values(leaves_.shape()[First + I]...), Values(leaves_.strides()[First + I]...));
  }

  /// A flat layout of this one's shape.
  template <Index... I>
  TEGEL_FN constexpr auto box(std::integer_sequence<Index, I...>) const {
    return Layout<Axis<static_extent(I), 0>...>(
        detail::Trusted{}, Coord<rank>(detail::as_layout(mode(Const<I>{})).size()...), Coord<rank>());
  }

  template <class Offset, Index... I, class... C>
  TEGEL_FN constexpr Offset offset(std::integer_sequence<Index, I...>, C... coordinate) const {
    return (Offset{0} + ... +
            detail::unfolded_offset<first_leaf(I), first_leaf(I + 1)>(leaves_, static_cast<Offset>(coordinate)));
  }

  [[no_unique_address]] Leaves leaves_{};
};

namespace detail {

/// The flat layout of a layout's leaves, inside the same swizzle.
template <class L>
TEGEL_FN constexpr auto flattened(const L& layout) {
  if constexpr (L::is_nested) {
    return within_swizzle_of(layout, layout.leaves());
  } else {
    return layout;
  }
}

/// What coordinate `index` of mode I adds to an offset, before any swizzle.
template <Index I, class L>
TEGEL_FN constexpr Index offset_along(const L& layout, Index index) {
  return unfolded_offset<L::first_leaf(I), L::first_leaf(I + 1)>(layout.leaves(), index);
}

/// Whether two layouts, or modes, are nested alike.
template <class A, class B>
TEGEL_FN constexpr bool same_nesting() {
  if constexpr (is_axis<A> || is_axis<B>) {
    return is_axis<A> && is_axis<B>;
  } else if constexpr (A::rank != B::rank || !A::is_nested || !B::is_nested) {
    return A::rank == B::rank && A::is_nested == B::is_nested;
  } else {
    return with_indices<A::rank>([]<Index... I>(Const<I>...) {
      return (same_nesting<typename A::template Mode<I>, typename B::template Mode<I>>() && ...);
    });
  }
}

/// The layout of these modes. Unlike `Layout(mode)`, it never copies a single one.
template <class... Modes>
TEGEL_FN constexpr Layout<Modes...> layout_of_modes(const Modes&... modes) {
  if constexpr (sizeof...(Modes) == 0) {
    return Layout<>();
  } else {
    return Layout<Modes...>(modes...);
  }
}

/// The leaf as far from the end of its mode as `leaf` is from the start.
template <class L>
TEGEL_FN constexpr Index mirrored_leaf(Index leaf) {
  Index mode = 0;
  while (L::first_leaf(mode + 1) <= leaf) ++mode;
  return L::first_leaf(mode) + L::first_leaf(mode + 1) - 1 - leaf;
}

/// A flat layout with the same elements in the same row-major order.
template <class L>
TEGEL_FN constexpr auto row_major_leaves(const L& layout) {
  if constexpr (NestedLayout<L>) {
    return with_indices<L::Leaves::rank>([&]<Index... I>(Const<I>...) {
      return layout_of_modes(layout.leaves().axis(Const<mirrored_leaf<L>(I)>{})...);
    });
  } else {
    return layout;
  }
}

}  // namespace detail

/// The layout whose modes are these axes and layouts. A flat layout of rank 1 becomes an Axis.
template <class... Modes>
TEGEL_FN constexpr auto nest(const Modes&... modes) {
  return detail::layout_of_modes(detail::as_mode(modes)...);
}

}  // namespace TEGEL_NAMESPACE
