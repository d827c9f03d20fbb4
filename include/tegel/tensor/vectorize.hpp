#pragma once

#include "tegel/numeric/vec.hpp"
#include "tegel/tensor/subview.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Axis I of `layout`, counted in vectors of N elements along the last axis.
template <Index N, Index I, class L>
TEGEL_FN constexpr auto vector_axis(const L& layout) {
  const auto axis = layout.axis(Const<I>{});
  const Index extent = axis.extent;
  const Index stride = axis.stride;
  if constexpr (I + 1 < L::rank) {
    static_assert(
        L::static_stride(I) == dyn || L::static_stride(I) % N == 0 || L::capacity(I) == 1,
        "vectorize needs every other stride to be a multiple of the width; use copy, which takes any strides");
    arch::demand(extent <= 1 || stride % N == 0, "vectorize: axis ", I, " has stride ", stride,
                 ", but vectors need a multiple of ", N);
    return Axis(axis.extent, axis.stride / Const<N>{});
  } else {
    static_assert(L::static_stride(I) == dyn || L::static_stride(I) == 1,
                  "vectorize needs stride 1 along the last axis; use copy, which takes any strides");
    static_assert(L::capacity(I) == dyn || L::capacity(I) % N == 0,
                  "vectorize needs the last extent to be a multiple of the width");
    arch::demand(stride == 1 || layout.size() == 0, "vectorize: the last axis has stride ", stride,
                 ", but vectors need stride 1");
    arch::demand(extent % N == 0, "vectorize: the last axis has extent ", extent, ", but vectors need a multiple of ",
                 N);
    if constexpr (is_bounded(L::static_extent(I))) {
      return Axis(Bounded<L::capacity(I) / N>(extent / N), Const<1>{});
    } else {
      return Axis(axis.extent / Const<N>{}, Const<1>{});
    }
  }
}

/// Axis I of `layout`, counted in the lanes of its N-lane vectors.
template <Index N, Index I, class L>
TEGEL_FN constexpr auto scalar_axis(const L& layout) {
  const auto axis = layout.axis(Const<I>{});
  if constexpr (I + 1 < L::rank) {
    return Axis(axis.extent, axis.stride * Const<N>{});
  } else {
    static_assert(L::static_stride(I) == dyn || L::static_stride(I) == 1 || L::capacity(I) == 1,
                  "scalarize needs stride 1 along the last axis");
    const Index extent = axis.extent;
    const Index stride = axis.stride;
    arch::demand(stride == 1 || extent <= 1, "scalarize: the last axis has stride ", stride, ", but it needs stride 1");
    if constexpr (is_bounded(L::static_extent(I))) {
      return Axis(Bounded<L::capacity(I) * N>(extent * N), Const<1>{});
    } else {
      return Axis(axis.extent * Const<N>{}, Const<1>{});
    }
  }
}

}  // namespace detail

/// `source` as a tensor of `Vec<T, N>`, each made of N neighbours along the last axis. Refused unless the extent,
/// strides and address all fit whole, aligned vectors.
template <int N, Viewable V>
TEGEL_FN auto vectorize(V&& source) {
  using View = detail::ViewOf<V>;
  using L = typename View::layout_type;
  using Vector = Vec<typename View::value_type, N>;
  using Element = std::conditional_t<std::is_const_v<typename View::element_type>, const Vector, Vector>;
  static_assert(N != 3, "vectorize cannot make 3-vectors, which take the room of four lanes");
  static_assert(View::rank > 0, "vectorize needs an axis");
  static_assert(!detail::is_swizzled<L>, "vectorize cannot see through a swizzle; use copy, which can");
  const View t = source.view();
  const auto layout = detail::with_indices<View::rank>([&]<Index... A>(Const<A>...) {
    return detail::layout_of<detail::order_of<L> == detail::Order::row_major>(detail::vector_axis<N, A>(t.layout())...);
  });
  constexpr int align = View::static_alignment > int{alignof(Vector)} ? View::static_alignment : 1;
  return Tensor<Element, std::remove_const_t<decltype(layout)>, align>(reinterpret_cast<Element*>(t.data()), layout);
}

/// A tensor of vectors as one of their lanes, N times as long on the last axis: the inverse of `vectorize`.
template <Viewable V>
TEGEL_FN auto scalarize(V&& source) {
  using View = detail::ViewOf<V>;
  using L = typename View::layout_type;
  static_assert(detail::is_vec<typename View::value_type>, "scalarize needs a tensor of vectors");
  using Lane = typename View::value_type::lane_type;
  using Element = std::conditional_t<std::is_const_v<typename View::element_type>, const Lane, Lane>;
  constexpr int width = View::value_type::width;
  static_assert(width != 3, "scalarize cannot take 3-vectors, which have the room of four lanes");
  static_assert(View::rank > 0 && !detail::is_swizzled<L>, "scalarize needs an axis, and cannot see through a swizzle");
  const View t = source.view();
  const auto layout = detail::with_indices<View::rank>([&]<Index... A>(Const<A>...) {
    return detail::layout_of<detail::order_of<L> == detail::Order::row_major>(
        detail::scalar_axis<width, A>(t.layout())...);
  });
  return Tensor<Element, std::remove_const_t<decltype(layout)>, View::static_alignment>(
      detail::Trusted{}, reinterpret_cast<Element*>(t.data()), layout);
}

}  // namespace TEGEL_NAMESPACE
