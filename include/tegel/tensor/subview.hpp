#pragma once

#include "tegel/layout/nested.hpp"
#include "tegel/tensor/tensor.hpp"

// What every view is built from.
namespace TEGEL_NAMESPACE::detail {

/// The static alignment left to a tensor of type V once its start moves along `axis` by a multiple of `step`.
template <class V>
TEGEL_FN constexpr int alignment_after(Index axis, Index step) {
  using L = typename V::layout_type;
  const Index each = L::is_axis(axis) || step == 0 ? step : 1;  // a nested mode may move by any of its strides
  std::uint64_t bytes = V::static_alignment;
  for (Index leaf = L::first_leaf(axis); leaf < L::first_leaf(axis + 1); ++leaf) {
    const Index stride = L::Leaves::static_stride(leaf);
    if (stride != dyn) bytes |= static_cast<std::uint64_t>(stride * each) * sizeof(typename V::value_type);
  }
  return alignment_of(bytes);
}

/// A tensor of type V, with an axis for each leaf.
template <class V>
using Flattened =
    Tensor<typename V::element_type, decltype(flattened(std::declval<typename V::layout_type>())), V::static_alignment>;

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
  using L = typename V::layout_type;
  if constexpr (L::is_nested) {
    const Index first = L::Leaves::static_extent(L::first_leaf(axis));
    const bool whole_runs = Width == 1 || L::is_axis(axis) || (first >= 0 && first % Width == 0);
    return whole_runs && always_has_runs<Flattened<V>, Width>(L::first_leaf(axis));
  } else {
    constexpr int bytes = Width * int{sizeof(typename V::value_type)};
    return Width == 1 || (L::static_stride(axis) == 1 && static_run_alignment<V>(axis) >= bytes);
  }
}

/// Whether `t` can.
template <int Width, Index I, class V>
TEGEL_FN bool has_runs(const V& t, Const<I> axis) {
  if constexpr (always_has_runs<V, Width>(I)) {
    return true;
  } else if constexpr (V::layout_type::is_nested) {
    constexpr Index first = V::layout_type::first_leaf(I);
    const Flattened<V> flat(Trusted{}, t.data(), flattened(t.layout()));
    return (V::layout_type::is_axis(I) || flat.extent(first) % Width == 0) && has_runs<Width>(flat, Const<first>{});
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
template <bool IsRowMajor, class... Modes>
TEGEL_FN constexpr auto layout_of(Modes... axes) {
  if constexpr (IsRowMajor) {
    return RowMajor<Modes::static_extent...>(Trusted{}, {static_cast<Index>(axes.extent)...}, {});
  } else {
    return layout_of_modes(axes...);
  }
}

}  // namespace TEGEL_NAMESPACE::detail
