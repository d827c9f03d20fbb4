#pragma once

#include "tegel/arch/target.hpp"
#include "tegel/layout/addressable.hpp"
#include "tegel/layout/axis.hpp"
#include "tegel/layout/coord.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// The value at `position` of a pack.
template <Index... Values>
TEGEL_FN constexpr Index nth(Index position) {
  const Index values[] = {Values..., 0};
  return values[position];
}

template <class L>
concept IsLayout = requires {
  L::static_stride(0);
};

/// Whether the type alone shows that every offset of a flat layout fits an int.
template <class Flat>
TEGEL_FN constexpr bool fits_int() {
  Index span = 0;
  for (Index i = 0; i < Flat::rank; ++i) {
    const Index most = Flat::capacity(i);
    const Index step = Flat::static_stride(i);
    if (most == dyn || most > INT32_MAX || step < -INT32_MAX || step > INT32_MAX) return false;
    span += most * (step < 0 ? -step : step);
    if (span > INT32_MAX) return false;
  }
  return true;
}

/// `int` where the types show that every offset of a flat layout fits one, and otherwise `Index`.
template <class Flat, class... I>
using OffsetOf = std::conditional_t<fits_int<Flat>() && ((sizeof(I) <= sizeof(int)) && ...), int, Index>;

/// The offset of element number `index` of the axes from First up to End, with the first fastest. The last has no end.
template <Index First, Index End, class Flat, class Offset>
TEGEL_FN constexpr Offset unfolded_offset([[maybe_unused]] const Flat& layout, [[maybe_unused]] Offset index) {
  if constexpr (First == End) {
    return 0;
  } else if constexpr (First + 1 == End) {
    return index * static_cast<Offset>(layout.axis(Const<First>{}).stride);
  } else {
    using Unsigned = std::make_unsigned_t<Offset>;
    const auto axis = layout.axis(Const<First>{});
    const auto extent = static_cast<Unsigned>(static_cast<Index>(axis.extent));
    return static_cast<Offset>(static_cast<Unsigned>(index) % extent) * static_cast<Offset>(axis.stride) +
           unfolded_offset<First + 1, End>(layout, static_cast<Offset>(static_cast<Unsigned>(index) / extent));
  }
}

}  // namespace detail

/// A map from coordinates to offsets: the sum of each coordinate times its axis's stride. Only run-time extents and
/// strides are stored. A mode may also be a layout itself: see nested.hpp.
template <class... Axes>
class Layout {
 public:
  static constexpr int rank = sizeof...(Axes);
  static constexpr bool is_nested = false;
  using Leaves = Layout;

  /// What the type says of an axis: a number, `dyn`, or for an extent also `up_to<N>`.
  TEGEL_FN static constexpr Index static_extent(Index axis) { return detail::nth<Axes::static_extent...>(axis); }
  TEGEL_FN static constexpr Index static_stride(Index axis) { return detail::nth<Axes::static_stride...>(axis); }

  /// The most elements an axis can have, or `dyn`.
  TEGEL_FN static constexpr Index capacity(Index axis) { return detail::capacity_of(static_extent(axis)); }

  static constexpr bool has_static_shape = ((Axes::static_extent >= 0) && ...);
  static constexpr bool has_static_capacity = ((Axes::static_extent != dyn) && ...);
  static constexpr bool is_static = has_static_shape && ((Axes::static_stride != dyn) && ...);

  constexpr Layout() = default;

  template <Index... E, Index... S>
  TEGEL_FN constexpr explicit Layout(Axis<E, S>... axes) requires(rank > 0 &&
                                                                  std::is_same_v<Layout<Axis<E, S>...>, Layout>)
      : Layout(detail::Trusted{}, {static_cast<Index>(axes.extent)...}, {static_cast<Index>(axes.stride)...}) {}

  /// Refused where a value contradicts the type, or the offsets would overflow.
  TEGEL_FN constexpr Layout(const Coord<rank>& shape, const Coord<rank>& strides)
      : Layout(detail::Trusted{}, shape, strides) {
    demand_equals(shape, strides);
  }

  TEGEL_FN constexpr Layout(detail::Trusted, const Coord<rank>& shape, const Coord<rank>& strides) {
    unroll<rank>([&]<Index I>(Const<I>) {
      if constexpr (static_extent(I) < 0) values_[Const<slot(I)>{}] = shape[I];
      if constexpr (static_stride(I) == dyn) values_[Const<slot(I + 1) - 1>{}] = strides[I];
    });
  }

  /// Axis I, with its static parts as constants.
  template <Index I>
  TEGEL_FN constexpr auto axis(Const<I> i) const {
    static_assert(0 <= I && I < rank, "no such axis: it must lie between 0 and the rank");
    return Axis<static_extent(I), static_stride(I)>(typed_extent(i), typed_stride(i));
  }

  /// For code that takes nested layouts too: here every mode is an axis, and every axis a leaf.
  template <Index I>
  TEGEL_FN constexpr auto mode(Const<I> i) const {
    return axis(i);
  }
  TEGEL_FN constexpr const Layout& leaves() const { return *this; }
  TEGEL_FN static constexpr Index first_leaf(Index axis) { return axis; }
  TEGEL_FN static constexpr bool is_axis(Index /*mode*/) { return true; }

  TEGEL_FN constexpr Coord<rank> shape() const { return shape(Indices{}); }
  TEGEL_FN constexpr Coord<rank> strides() const { return strides(Indices{}); }
  TEGEL_FN constexpr Index extent(Index axis) const { return pick(shape(), axis, Indices{}); }
  TEGEL_FN constexpr Index stride(Index axis) const { return pick(strides(), axis, Indices{}); }

  /// The number of coordinates.
  TEGEL_FN constexpr Index size() const { return size(Indices{}); }

  /// The least and the greatest offset; 0 and -1 for an empty layout.
  TEGEL_FN constexpr Index min_offset() const { return size() == 0 ? 0 : reach(-1); }
  TEGEL_FN constexpr Index max_offset() const { return size() == 0 ? -1 : reach(1); }

  /// The offset of a coordinate.
  template <detail::Integer... I>
  TEGEL_FN constexpr auto operator()(I... coordinate) const requires(sizeof...(I) == rank) {
    using Offset = detail::OffsetOf<Layout, I...>;
    return offset<Offset>(Indices{}, static_cast<Offset>(coordinate)...);
  }

  TEGEL_FN constexpr Index operator()(const Coord<rank>& coordinate) const { return offset_at(coordinate, Indices{}); }

  /// The offset of element number `index`, with the first axis fastest.
  template <detail::Integer I>
  TEGEL_FN constexpr auto operator()(I index) const requires(rank > 1) {
    return detail::unfolded_offset<0, rank>(*this, static_cast<detail::OffsetOf<Layout, I>>(index));
  }

#ifdef TEGEL_CHECKED
  /// Whether a coordinate lies inside. It makes no temporary, each use of which the checker would hear of.
  template <Index... I, class... C>
  constexpr bool holds(detail::Trusted, std::integer_sequence<Index, I...>, C... coordinate) const {
    return ((coordinate < static_cast<std::uint64_t>(static_cast<Index>(typed_extent(Const<I>{})))) && ...);
  }
#endif

 protected:
  /// Refuses unless this layout is the one described. The stride of an axis with one element does not matter.
  TEGEL_FN constexpr void demand_equals(const Coord<rank>& shape, const Coord<rank>& strides) const {
    demand_addressable(shape, strides);
    unroll<rank>([&]<Index I>(Const<I>) {
      constexpr Index most = capacity(I);
      constexpr bool bounded = detail::is_bounded(static_extent(I));
      detail::arch::demand(bounded ? shape[I] <= most : shape[I] == extent(I), "axis ", I, " has extent ", shape[I],
                           ", but its type needs extent ", bounded ? "at most " : "", most, "; the shape is ", shape);
    });
    unroll<rank>([&]<Index I>(Const<I>) {
      detail::arch::demand(size() == 0 || shape[I] == 1 || strides[I] == stride(I), "axis ", I, " has stride ",
                           strides[I], ", but its type needs stride ", stride(I), "; the shape is ", shape,
                           " and the strides are ", strides, ". A Strided layout takes any strides");
    });
  }

  /// Refuses negative extents, and layouts whose size or offsets do not fit an Index.
  TEGEL_FN static constexpr void demand_addressable(const Coord<rank>& shape, const Coord<rank>& strides) {
    detail::arch::demand(detail::arch::sm != 0 || detail::is_addressable(shape.data(), strides.data(), rank),
                         "the shape ", shape, detail::unaddressable());
  }

 private:
  using Indices = std::make_integer_sequence<Index, rank>;

  /// How many values the axes before `axis` store.
  TEGEL_FN static constexpr Index slot(Index axis) {
    Index count = 0;
    for (Index i = 0; i < axis; ++i) count += (static_extent(i) < 0 ? 1 : 0) + (static_stride(i) == dyn ? 1 : 0);
    return count;
  }

  template <Index I>
  TEGEL_FN constexpr detail::ExtentValue<static_extent(I)> typed_extent(Const<I>) const {
    if constexpr (static_extent(I) < 0) {
      return values_.items[Const<slot(I)>::value];
    } else {
      return {};
    }
  }

  template <Index I>
  TEGEL_FN constexpr detail::StrideValue<static_stride(I)> typed_stride(Const<I>) const {
    if constexpr (static_stride(I) == dyn) {
      return values_.items[Const<slot(I + 1) - 1>::value];
    } else {
      return {};
    }
  }

  template <Index... I>
  TEGEL_FN constexpr Coord<rank> shape(std::integer_sequence<Index, I...>) const {
    return {static_cast<Index>(typed_extent(Const<I>{}))...};
  }

  template <Index... I>
  TEGEL_FN constexpr Coord<rank> strides(std::integer_sequence<Index, I...>) const {
    return {static_cast<Index>(typed_stride(Const<I>{}))...};
  }

  template <Index... I>
  TEGEL_FN constexpr Index size(std::integer_sequence<Index, I...>) const {
    return (Index{1} * ... * static_cast<Index>(typed_extent(Const<I>{})));
  }

  /// values[axis] by selection: a run-time index would move a GPU's registers to memory.
  template <Index... I>
  TEGEL_FN static constexpr Index pick(const Coord<rank>& values, Index axis, std::integer_sequence<Index, I...>) {
    detail::arch::demand(0 <= axis && axis < rank, "there is no axis ", axis, " at rank ", rank);
    return (Index{0} + ... + (axis == I ? values[I] : 0));
  }

  template <class Offset, Index... I, class... C>
  TEGEL_FN constexpr Offset offset(std::integer_sequence<Index, I...>, C... coordinate) const {
    return (Offset{0} + ... + (coordinate * static_cast<Offset>(typed_stride(Const<I>{}))));
  }

  template <Index... I>
  TEGEL_FN constexpr Index offset_at([[maybe_unused]] const Coord<rank>& coordinate,
                                     std::integer_sequence<Index, I...> indices) const {
    return offset<Index>(indices, coordinate[I]...);
  }

  /// The farthest offset in the direction of `sign`.
  TEGEL_FN constexpr Index reach(Index sign) const {
    Index far = 0;
    unroll<rank>([&](auto i) { far += stride(i) * sign > 0 ? (extent(i) - 1) * stride(i) : 0; });
    return far;
  }

  static constexpr Index stored = ((Index{Axes::static_extent < 0} + Index{Axes::static_stride == dyn}) + ... + 0);
  [[no_unique_address]] detail::Array<Index, stored> values_{};
};

template <Index... E, Index... S>
Layout(Axis<E, S>...) -> Layout<Axis<E, S>...>;

/// Any strides, given at run time: `Strided<dyn, dyn>({rows, cols}, {row_stride, col_stride})`.
template <Index... Extents>
using Strided = Layout<Axis<Extents, dyn>...>;

namespace detail {
template <int Rank, Index... Extents>
struct AnyStrides : AnyStrides<Rank - 1, dyn, Extents...> {};
template <Index... Extents>
struct AnyStrides<0, Extents...> {
  using type = Strided<Extents...>;
};
}  // namespace detail

/// Static rows that lie `Cols + Padding` apart, as shared memory needs them to avoid bank conflicts.
template <Index Rows, Index Cols, Index Padding>
using Padded = Layout<Axis<Rows, Cols + Padding>, Axis<Cols, 1>>;

}  // namespace TEGEL_NAMESPACE
