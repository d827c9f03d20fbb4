#pragma once

#include "tegel/tensor/subview.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Each shared tensor starts at a multiple of this many bytes.
inline constexpr int shared_alignment = 128;

/// Run-time strides can have any alignment.
template <class L>
TEGEL_FN constexpr int alignment_in_shared() {
  for (int axis = 0; axis < L::Leaves::rank; ++axis) {
    if (L::Leaves::static_stride(axis) == dyn) return 1;
  }
  return shared_alignment;
}

}  // namespace detail

/// A kernel parameter that `launch` supplies: a tensor with any layout in the block's shared memory. It starts out
/// with undefined contents.
template <class T, class L>
struct SharedTensor : Tensor<T, L, detail::alignment_in_shared<L>()> {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T> && alignof(T) <= detail::shared_alignment,
                "shared memory holds trivially copyable, non-const elements, aligned to at most 128 bytes");
  static_assert(!L::is_static || L().min_offset() >= 0, "shared memory needs strides of 0 or more");
  using Base = Tensor<T, L, detail::alignment_in_shared<L>()>;

  /// A request for shared memory, to pass to `launch`: the extents, or a layout, where they are not static.
  constexpr SharedTensor() requires(L::is_static) = default;
  template <class... Shape>
  TEGEL_FN constexpr explicit SharedTensor(const Shape&... shape) requires(sizeof...(Shape) > 0 &&
                                                                           std::is_constructible_v<L, Shape...>)
      : Base(detail::Trusted{}, nullptr, L(shape...)) {}

  TEGEL_FN constexpr SharedTensor(detail::Trusted trusted, T* data, const L& layout) : Base(trusted, data, layout) {}
};

/// Row-major shared memory: `Shared<float, 16, 16>`. `launch` takes the extents of a `Shared<float, dyn>` as one more
/// argument.
template <class T, Index... Extents>
using Shared = SharedTensor<T, RowMajor<Extents...>>;

namespace detail {

template <class P>
inline constexpr bool is_shared = false;
template <class T, class L>
inline constexpr bool is_shared<SharedTensor<T, L>> = true;

/// Where a shared parameter may start. The hardware's swizzles go by the address, and repeat after up to 1024 bytes.
template <class P>
inline constexpr int start_alignment = shared_alignment;
template <class T, int Bits, int Base, class L>
requires(Bits <= 3 &&
         sizeof(T) << Base ==
             16) inline constexpr int start_alignment<SharedTensor<T, Swizzled<Swizzle<Bits, Base, 3>, L>>> =
    shared_alignment << Bits;

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
