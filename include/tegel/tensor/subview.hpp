#pragma once

#include "tegel/tensor/tensor.hpp"

// What every view is built from.
namespace TEGEL_NAMESPACE::detail {

/// The static alignment left to a tensor of type V once its start moves along `axis` by a multiple of `step`.
template <class V>
TEGEL_FN constexpr int alignment_after(Index axis, Index step) {
  const Index stride = V::layout_type::static_stride(axis);
  const auto bytes = stride == dyn ? 0 : static_cast<std::uint64_t>(stride * step) * sizeof(typename V::value_type);
  return alignment_of(bytes | V::static_alignment);
}

/// The least of some alignments.
template <class... A>
TEGEL_FN constexpr int weakest(A... alignments) {
  return alignment_of((0 | ... | alignments));
}

/// The static alignment of every run of neighbouring elements along `axis`, which has stride 1.
template <class V>
TEGEL_FN constexpr int static_run_alignment(Index axis) {
  using L = typename V::layout_type;
  int alignment = V::static_alignment;
  for (int i = 0; i < V::rank; ++i) {
    if (i != axis && L::capacity(i) != 1) alignment = weakest(alignment, alignment_after<V>(i, 1));
  }
  if constexpr (is_swizzled<L>) alignment = weakest(alignment, L::swizzle_type::run * sizeof(typename V::value_type));
  return alignment;
}

/// Whether every tensor of type V can be accessed `Width` elements at a time along `axis`, from any multiple of
/// `Width`.
template <class V, int Width>
TEGEL_FN constexpr bool always_has_runs(Index axis) {
  constexpr int bytes = Width * int{sizeof(typename V::value_type)};
  return Width == 1 || (V::layout_type::static_stride(axis) == 1 && static_run_alignment<V>(axis) >= bytes);
}

/// Whether `t` can.
template <int Width, Index I, class V>
TEGEL_FN bool has_runs(const V& t, Const<I> axis) {
  if constexpr (always_has_runs<V, Width>(I)) {
    return true;
  } else {
    bool overlaps = false;
    unroll<V::rank>([&](auto other) { overlaps |= other != axis && t.stride(other) == 1 && t.extent(other) > 1; });
    return t.stride(axis) == 1 && !overlaps && t.alignment() >= Width * int{sizeof(typename V::value_type)};
  }
}

/// The elements of `t` that `layout` reaches from `offset`, which is counted in t's strides.
template <int Align, class T, class L, int A, class M>
TEGEL_FN constexpr auto subview(const Tensor<T, L, A>& t, Index offset, const M& layout) {
  constexpr int align = Align > int{alignof(T)} ? Align : 1;
  if constexpr (is_swizzled<L>) {
    using Moved = Swizzled<typename L::swizzle_type, M, Origin>;
    const Origin origin{static_cast<int>(t.layout().origin.value + offset)};
    return Tensor<T, Moved, align>(Trusted{}, t.data(), Moved(layout, origin));
  } else {
    return Tensor<T, M, align>(Trusted{}, t.data() + offset, layout);
  }
}

/// The layout of these axes, typed as row-major where the caller knows that it is.
template <bool IsRowMajor, Index... E, Index... S>
TEGEL_FN constexpr auto layout_of(Axis<E, S>... axes) {
  if constexpr (IsRowMajor) {
    return RowMajor<E...>(Trusted{}, {static_cast<Index>(axes.extent)...}, {});
  } else {
    return Layout<Axis<E, S>...>(axes...);
  }
}

}  // namespace TEGEL_NAMESPACE::detail
