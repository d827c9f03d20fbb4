#pragma once

#include "tegel/layout/algebra.hpp"
#include "tegel/layout/modes.hpp"
#include "tegel/tensor/slice.hpp"

// Views that see the same elements through other axes. Nothing moves in memory.
namespace TEGEL_NAMESPACE {
namespace detail {

/// The static alignment that every offset of a tensor of type V keeps.
template <class V>
TEGEL_FN constexpr int alignment_of_offsets() {
  int alignment = V::static_alignment;
  for (int axis = 0; axis < V::rank; ++axis) alignment = weakest(alignment, alignment_after<V>(axis, 1));
  return alignment;
}

/// `t` through another layout, which has no swizzle and reaches only elements of `t`.
template <int Align, class V, class M>
TEGEL_FN constexpr auto relaid(const V& t, const M& layout) {
  using T = typename V::element_type;
  using Whole = decltype(within_swizzle_of(t.layout(), layout));
  return Tensor<T, Whole, (Align > int{alignof(T)} ? Align : 1)>(Trusted{}, t.data(),
                                                                 within_swizzle_of(t.layout(), layout));
}

/// `t` through the result of an operation on its layout. Refused where that reaches outside `t`.
template <algebra::Op Which, class V, class B>
TEGEL_FN constexpr auto view_by(const V& t, const B& operand) {
  constexpr bool keeps = algebra::PlanFor<Which, typename V::layout_type, B, true>::keeps_alignment;
  return relaid < keeps ? V::static_alignment
                        : alignment_of_offsets<V>() > (t, algebra::evaluate_inside<Which, true>(t.layout(), operand));
}

/// The same for a layout that has the same leaves, and the swizzle already.
template <class T, class L, int Align, class M>
TEGEL_FN constexpr Tensor<T, M, Align> regrouped(const Tensor<T, L, Align>& t, const M& layout) {
  return Tensor<T, M, Align>(Trusted{}, t.data(), layout);
}

/// Mode I of `layout` stretched to `extent`, or for I < 0 a new axis.
template <Index I, class L, class E>
TEGEL_FN constexpr auto broadcast_mode([[maybe_unused]] const L& layout, E extent) {
  if constexpr (I < 0) {
    return Axis(extent, Const<0>{});
  } else if constexpr (L::static_extent(I) == 1) {
    return Axis(extent, Const<0>{});
  } else {
    constexpr Index own = L::static_extent(I);
    static_assert(own < 0 || static_value<E> == dyn || own == static_value<E>,
                  "broadcast needs each axis to have the new extent already, or extent 1");
    const Index found = layout.extent(I);
    arch::demand(found == static_cast<Index>(extent) || (found == 1 && L::is_axis(I)), "broadcast: axis ", I,
                 " has extent ", found, ", but needs extent ", static_cast<Index>(extent), " or 1");
    if constexpr (own >= 0 || !L::is_axis(I)) {
      return layout.mode(Const<I>{});
    } else {
      return Axis(extent, found == 1 ? Index{0} : static_cast<Index>(layout.axis(Const<I>{}).stride));
    }
  }
}

/// `source` with `range` picked on one axis.
template <Index Along, class V, class R>
TEGEL_FN constexpr auto slice_along(const V& t, const R& range) {
  return with_indices<Along>([&]<Index... A>(Const<A>...) {
    return slice(t, (static_cast<void>(A), Whole{})..., range);
  });
}

}  // namespace detail

/// The view whose axis i is axis Order[i] of `source`.
template <Index... Order, Viewable V>
TEGEL_FN constexpr auto permute(V&& source) {
  return detail::regrouped(source.view(), permute<Order...>(source.view().layout()));
}

/// The view with an axis for each leaf of a nested layout. For one long axis, use `reshape`.
template <Viewable V>
TEGEL_FN constexpr auto flatten(V&& source) {
  return detail::regrouped(source.view(), flatten(source.view().layout()));
}

/// The view in which the axes from First up to, but without, End are one nested mode.
template <Index First, Index End, Viewable V>
TEGEL_FN constexpr auto group_modes(V&& source) {
  return detail::regrouped(source.view(), group_modes<First, End>(source.view().layout()));
}

/// `source` with one axis backwards.
template <Index Along, Viewable V>
TEGEL_FN constexpr auto flip(V&& source) {
  static_assert(0 <= Along && Along < detail::ViewOf<V>::rank, "no such axis: it must lie between 0 and the rank");
  const auto t = source.view();
  constexpr Index extent = detail::ViewOf<V>::layout_type::static_extent(Along);
  if constexpr (extent >= 0) {
    return detail::slice_along<Along>(t, Range(Const<extent - 1>{}, Const<-1>{}, Const<-1>{}));
  } else {
    return detail::slice_along<Along>(t, Range(t.extent(Along) - 1, Const<-1>{}, Const<-1>{}));
  }
}

/// Part number `index` when one axis is cut into `parts` of ceil(extent / parts) elements. The last ones may be
/// shorter, or empty. A `Const` that divides a static extent gives a static one.
template <Index Along, Viewable V, detail::Integer Parts>
TEGEL_FN constexpr auto split(V&& source, Parts parts, Index index) {
  using View = detail::ViewOf<V>;
  static_assert(0 <= Along && Along < View::rank, "no such axis: it must lie between 0 and the rank");
  const View t = source.view();
  const auto count = static_cast<Index>(parts);
  detail::arch::demand(0 <= index && index < count, "split: there is no part ", index, " of ", count);
  constexpr Index extent = View::layout_type::static_extent(Along);
  constexpr Index known = static_value < Parts >> 0 ? static_value<Parts> : 0;
  if constexpr (extent >= 0 && known > 0 && extent % (known > 0 ? known : 1) == 0) {
    constexpr Index length = extent / known;
    const auto first = detail::slice_along<Along>(t, Range(Const<0>{}, Const<length>{}));
    return detail::subview<detail::alignment_after<View>(Along, length)>(
        t, detail::offset_along<Along>(t.layout(), index * length), detail::without_swizzle(first.layout()));
  } else {
    const Index end = t.extent(Along);
    const Index length = ceil_div(end, count);
    const Index first = index * length < end ? index * length : end;
    return detail::slice_along<Along>(t, Range(first, end - first < length ? end : first + length));
  }
}

/// The flat view of these extents that has the elements of `source` in the same row-major order. Refused where the
/// sizes differ, or where no strides do that. An extent given as a `Const` is static.
template <Viewable V, detail::Integer E, detail::Integer... More>
TEGEL_FN constexpr auto reshape(V&& source, E extent, More... more) {
  using View = detail::ViewOf<V>;
  using L = typename View::layout_type;
  using Shape = detail::RowMajorOf<E, More...>;
  const View t = source.view();
  const Shape shape(extent, more...);
  if constexpr (detail::order_of<L> == detail::Order::row_major) {
    if constexpr (L::has_static_shape && Shape::has_static_shape) {
      static_assert(L().size() == Shape().size(), "reshape needs a shape with the same number of elements");
    }
    detail::arch::demand(t.size() == shape.size(), "reshape: the shape ", t.shape(), " has ", t.size(),
                         " elements, but the shape ", shape.shape(), " has ", shape.size());
    return detail::relaid < Shape::is_static || Shape::rank == 1 ? View::static_alignment : 1 > (t, shape);
  } else {
    return detail::view_by<detail::algebra::Op::reshape>(t, shape);
  }
}

template <Viewable V, int N>
TEGEL_FN constexpr auto reshape(V&& source, const Coord<N>& shape) {
  return detail::with_indices<N>([&](auto... axis) { return reshape(source, shape[axis]...); });
}

/// The view of these extents in which the axes of extent 1, and new axes in front, repeat their element with stride 0.
template <Viewable V, detail::Integer... E>
TEGEL_FN constexpr auto broadcast(V&& source, E... extents) {
  using View = detail::ViewOf<V>;
  constexpr Index rank = sizeof...(E);
  static_assert(rank >= View::rank && rank > 0,
                "broadcast takes an extent for each axis, and more for new axes in front");
  const View t = source.view();
  static_cast<void>(detail::RowMajorOf<E...>(extents...));  // refuses negative and overflowing extents
  const auto layout = detail::with_indices<rank>([&]<Index... A>(Const<A>...) {
    return detail::layout_of_modes(
        detail::broadcast_mode<A - (rank - View::rank)>(t.layout(), detail::nth_pick<A>(extents...))...);
  });
  constexpr bool keeps = View::layout_type::has_static_shape;
  return detail::relaid < keeps ? View::static_alignment : detail::alignment_of_offsets<View>() > (t, layout);
}

template <Viewable V, int N>
TEGEL_FN constexpr auto broadcast(V&& source, const Coord<N>& shape) {
  return detail::with_indices<N>([&](auto... axis) { return broadcast(source, shape[axis]...); });
}

// The algebra on a tensor's layout. Unlike a layout, a tensor ends: a result that would reach past it is refused.

template <Viewable V>
TEGEL_FN constexpr auto coalesce(V&& source) {
  return detail::view_by<detail::algebra::Op::coalesce>(source.view(), Const<1>{});
}

template <Viewable V, class B>
TEGEL_FN constexpr auto compose(V&& source, const B& inner) {
  return detail::view_by<detail::algebra::Op::compose>(source.view(), inner);
}

template <Viewable V, class B>
TEGEL_FN constexpr auto logical_divide(V&& source, const B& tiler) {
  return detail::view_by<detail::algebra::Op::logical_divide>(source.view(), tiler);
}

template <Viewable V, class B>
TEGEL_FN constexpr auto zipped_divide(V&& source, const B& tiler) {
  return detail::view_by<detail::algebra::Op::zipped_divide>(source.view(), tiler);
}

template <Viewable V, class B>
TEGEL_FN constexpr auto tiled_divide(V&& source, const B& tiler) {
  return detail::view_by<detail::algebra::Op::tiled_divide>(source.view(), tiler);
}

template <Viewable V, class B>
TEGEL_FN constexpr auto flat_divide(V&& source, const B& tiler) {
  return detail::view_by<detail::algebra::Op::flat_divide>(source.view(), tiler);
}

/// The memory of `source` as elements of type U. Refused unless they cover it exactly, and are aligned.
template <class U, Viewable V>
TEGEL_FN auto recast(V&& source) {
  using T = typename detail::ViewOf<V>::element_type;
  static_assert(std::is_trivially_copyable_v<T> && std::is_trivially_copyable_v<U>,
                "recast needs trivially copyable elements");
  using Element = std::conditional_t<std::is_const_v<T>, const U, U>;
  const auto t = source.view();
  auto layout = recast<Index{sizeof(T)}, Index{sizeof(U)}>(t.layout());
  constexpr int align = decltype(layout)::is_static ? detail::ViewOf<V>::static_alignment : 1;
  return Tensor<Element, decltype(layout), (align > int{alignof(U)} ? align : 1)>(reinterpret_cast<Element*>(t.data()),
                                                                                  layout);
}

}  // namespace TEGEL_NAMESPACE
