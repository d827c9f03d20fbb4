#pragma once

#include "tegel/tensor/tensor.hpp"

// To and from any type with the interface of std::mdspan, such as those of libcu++ and Kokkos.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class M>
TEGEL_FN constexpr void check_mdspan() {
  static_assert(M::is_always_strided(), "a tensor needs an mdspan whose layout has strides");
  static_assert(std::is_same_v<typename M::data_handle_type, typename M::element_type*> &&
                    std::is_same_v<typename M::reference, typename M::element_type&>,
                "a tensor needs an mdspan whose accessor is a plain pointer");
}

template <class M>
TEGEL_FN constexpr Index mdspan_extent(std::size_t axis) {
  return M::static_extent(axis) == ~std::size_t{0} ? dyn : static_cast<Index>(M::static_extent(axis));
}

TEGEL_CALLS_ANY
template <class M, std::size_t... I>
TEGEL_FN auto tensor_of_mdspan(const M& span, std::index_sequence<I...>) {
  using L = Strided<mdspan_extent<M>(I)...>;
  const L layout(Coord<L::rank>(span.extent(I)...), Coord<L::rank>(span.stride(I)...));
  const Index first = layout.size() == 0 ? 0 : static_cast<Index>(span.mapping()(typename M::index_type{I * 0}...));
  return Tensor<typename M::element_type, L>(span.data_handle() + first, layout);
}

TEGEL_CALLS_ANY
template <class M, class V, std::size_t... I>
TEGEL_FN M mdspan_of_tensor(const V& t, std::index_sequence<I...>) {
  using Mapping = typename M::mapping_type;
  using Small = typename M::index_type;
  static_cast<void>(Strided<mdspan_extent<M>(I)...>(t.shape(), t.strides()));  // refuses other static extents
  const bool rising = ((t.stride(I) > 0 || t.extent(I) == 1) && ...);
  arch::demand(rising || t.size() == 0, "an mdspan needs positive strides, but the strides are ", t.strides());
  const Index steps[] = {(t.stride(I) > 0 ? t.stride(I) : 1)..., 0};
  const Index span = t.layout().max_offset() + 1;
  const bool fits =
      static_cast<Small>(span) == span && static_cast<Small>(t.size()) == t.size() &&
      ((static_cast<Small>(t.extent(I)) == t.extent(I) && static_cast<Small>(steps[I]) == steps[I]) && ...);
  arch::demand(fits, "the shape ", t.shape(), " with strides ", t.strides(),
               " does not fit the mdspan's index type of ", 8 * sizeof(Small), " bits");
  const typename M::extents_type extents(static_cast<Small>(t.extent(I))...);
  if constexpr (std::is_constructible_v<Mapping, typename M::extents_type>) {
    const Mapping mapping(extents);
    const Coord<V::rank> implied(mapping.stride(I)...);
    arch::demand(t.size() == 0 || ((t.extent(I) == 1 || t.stride(I) == implied[I]) && ...), "the strides are ",
                 t.strides(), ", but the mdspan's layout needs ", implied, "; layout_stride takes others");
    return M(t.data(), mapping);
  } else {
    using Strides = std::remove_cvref_t<decltype(std::declval<Mapping>().strides())>;
    return M(t.data(), Mapping(extents, Strides{static_cast<Small>(steps[I])...}));
  }
}

}  // namespace detail

/// The tensor with the elements of an mdspan. Static extents stay static, and the layout is `Strided`.
template <class M>
TEGEL_FN auto from_mdspan(const M& span) {
  detail::check_mdspan<M>();
  return detail::tensor_of_mdspan(span, std::make_index_sequence<M::rank()>{});
}

/// The mdspan of type M with the elements of `source`. Refused where the extents or strides do not fit M.
template <class M, Viewable V>
TEGEL_FN M to_mdspan(V&& source) {
  using View = detail::ViewOf<V>;
  detail::check_mdspan<M>();
  static_assert(
      M::rank() == View::rank && detail::SameOrMoreConst<typename M::element_type, typename View::element_type>,
      "to_mdspan needs an mdspan of the tensor's rank and element type");
  static_assert(!detail::is_swizzled<typename View::layout_type>, "an mdspan cannot hold a swizzle");
  return detail::mdspan_of_tensor<M>(source.view(), std::make_index_sequence<M::rank()>{});
}

}  // namespace TEGEL_NAMESPACE
