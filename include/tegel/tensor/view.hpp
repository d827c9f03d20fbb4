#pragma once

#include "tegel/tensor/tensor.hpp"

// Tensors over memory that something else owns.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class A>
concept UntypedAddress = std::is_integral_v<A> || std::is_void_v<std::remove_pointer_t<A>>;

template <class R>
concept HostContainer = requires(R& values) {
  values.data() + values.size();
  values.begin();
};

template <class A, Index... Extents>
struct ArrayLayout {
  using type = RowMajor<Extents...>;
};
template <class A, std::size_t N, Index... Extents>
struct ArrayLayout<A[N], Extents...> : ArrayLayout<A, Extents..., Index{N}> {};

}  // namespace detail

/// The tensor at `data` with any layout.
template <class T, detail::IsLayout L>
TEGEL_FN Tensor<T, L> view(T* data, const L& layout) {
  return {data, layout};
}

/// The row-major tensor at `data`. An extent given as a `Const` is static.
template <class T, detail::Integer E, detail::Integer... More>
TEGEL_FN auto view(T* data, E extent, More... more) {
  return view(data, detail::RowMajorOf<E, More...>(extent, more...));
}

template <class T, int N>
TEGEL_FN auto view(T* data, const Coord<N>& shape) {
  return view(data, detail::row_major_for(shape));
}

#ifdef TEGEL_HAS_HOST
/// The row-major tensor over a `std::vector` or the like, with rank 1 or the extents given. Refused unless they hold
/// exactly its values.
template <detail::HostContainer R, class... Shape>
auto view(R& values, const Shape&... shape) {
  if constexpr (sizeof...(Shape) == 0) {
    return view(values.data(), values.size());
  } else {
    const auto t = view(values.data(), shape...);
    static_assert(((detail::Integer<Shape> || detail::coord_rank<Shape> != 0) && ...),
                  "view takes a container with extents alone; for a layout, give it the container's data()");
    if (t.size() != static_cast<Index>(values.size())) {
      detail::refuse("view: there are ", values.size(), " values, but the shape ", t.shape(), " needs ", t.size());
    }
    return t;
  }
}
#endif

/// The static tensor over a built-in array, such as `__shared__ float cells[32][33]`.
template <class A>
TEGEL_FN auto view(A& array) requires(std::is_bounded_array_v<A>) {
  return view(reinterpret_cast<std::remove_all_extents_t<A>*>(&array), typename detail::ArrayLayout<A>::type{});
}

/// The same, at an address that came as an integer or a void pointer: `view<float>(address, rows, cols)`.
template <class T, class Address, class... Shape>
TEGEL_FN auto view(Address address, Shape... shape) requires(detail::UntypedAddress<Address>) {
  static_assert(sizeof(Address) >= sizeof(void*), "an address needs a 64-bit integer");
  return view(reinterpret_cast<T*>(address), shape...);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace TEGEL_NAMESPACE
