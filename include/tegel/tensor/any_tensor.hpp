#pragma once

#include "tegel/layout/any_layout.hpp"
#include "tegel/tensor/view.hpp"

namespace TEGEL_NAMESPACE {

/// A view whose rank, shape and strides are all known only at run time, as a framework hands it over. Ops take it as
/// it is; `launch` checks it against a kernel's parameter and converts it.
template <class T>
class AnyTensor {
 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;

  AnyTensor() = default;

  /// Refused where the address is null or misaligned.
  AnyTensor(T* data, const AnyLayout& layout) : data_(data), layout_(layout) {
    TEGEL_TELL_CHECKER(note_view(data, layout.min_offset(), layout.max_offset(), sizeof(T)));
    static_cast<void>(Span<T>(data, RowMajor<dyn>(layout.size())));
  }

  template <class U>
  AnyTensor(const AnyTensor<U>& other) requires(std::is_same_v<T, const U>)
      : data_(other.data()), layout_(other.layout()) {}

  template <class U, class L, int A>
  AnyTensor(const Tensor<U, L, A>& other) requires(detail::SameOrMoreConst<T, U> && !detail::is_swizzled<L>)
      : data_(other.data()), layout_(other.layout()) {}

  T* data() const { return data_; }
  const AnyLayout& layout() const { return layout_; }
  int rank() const { return layout_.rank(); }
  const Dims& shape() const { return layout_.shape(); }
  const Dims& strides() const { return layout_.strides(); }
  Index extent(Index axis) const { return layout_.extent(axis); }
  Index stride(Index axis) const { return layout_.stride(axis); }
  Index size() const { return layout_.size(); }

  /// `Matrix<float>(any)`: refused where the rank, shape, strides or alignment do not fit.
  template <class U, class L, int A>
  explicit operator Tensor<U, L, A>() const requires(detail::SameOrMoreConst<U, T>) {
    return {data_, layout_.template as<L>()};
  }

 private:
  T* data_ = nullptr;
  AnyLayout layout_{Dims(0)};
};

template <class T, class L, int A>
AnyTensor(const Tensor<T, L, A>&) -> AnyTensor<T>;

/// The row-major tensor at `data` with a shape of any length, such as a `std::vector`.
template <class T, class Shape = Dims>
AnyTensor<T> view(T* data, const Shape& shape) requires(!detail::Integer<Shape> && detail::coord_rank<Shape> == 0 &&
                                                        std::is_convertible_v<Shape, Dims>) {
  return {data, AnyLayout(shape)};
}

/// The tensor at `data` with a shape and strides of any length.
template <class T>
AnyTensor<T> view(T* data, const Dims& shape, const Dims& strides) {
  return {data, AnyLayout(shape, strides)};
}

/// `source` with its last two axes exchanged.
template <class T>
AnyTensor<T> transposed(const AnyTensor<T>& source) {
  if (source.rank() < 2) detail::refuse("the shape ", source.shape(), " needs at least two axes to be transposed");
  Dims shape = source.shape();
  Dims strides = source.strides();
  std::swap(shape[source.rank() - 2], shape[source.rank() - 1]);
  std::swap(strides[source.rank() - 2], strides[source.rank() - 1]);
  return view(source.data(), shape, strides);
}

/// A tensor, a buffer or an `AnyTensor`: what ops take.
template <class X>
concept TensorLike = requires {
  typename X::element_type;  // A stream is no tensor: map it into a buffer first.
}
&&std::is_convertible_v<const X&, AnyTensor<typename X::element_type>>;

}  // namespace TEGEL_NAMESPACE
