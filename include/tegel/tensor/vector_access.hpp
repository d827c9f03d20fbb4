#pragma once

#include "tegel/numeric/vec.hpp"
#include "tegel/tensor/subview.hpp"

// Vectors loaded from and stored to a tensor of scalars. A vector's lanes are the neighbours along the last axis, from
// a coordinate that is counted in scalars. No other element is touched: three lanes are exactly three elements.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class V>
using CoordIn = Coord<ViewOf<V>::rank>;

/// The lane type that a load gives: U, or the tensor's own for `void`.
template <class U, class V>
using Loaded = std::conditional_t<std::is_void_v<U>, typename ViewOf<V>::value_type, U>;

template <int Rank>
TEGEL_FN constexpr Coord<Rank> lane_coord(Coord<Rank> first, int lane) {
  static_assert(Rank > 0, "a vector access needs an axis");
  first[Rank - 1] += lane;
  return first;
}

template <int N, class View>
TEGEL_FN bool holds_vector(const View& t, const Coord<View::rank>& at) {
  return t.contains(at) && t.extent(View::rank - 1) - at[View::rank - 1] >= N;
}

/// Moves N lanes between addresses that are aligned for a vector of them.
template <int N, class T>
TEGEL_FN void move_lanes(T* to, const T* from) {
  arch::copy_aligned<(N == 3 ? 2 : N) * sizeof(T)>(to, from);
  if constexpr (N == 3) to[2] = from[2];
}

/// Whether a GPU can move the vector at `at` whole. A CPU needs no such test: its vector moves take any address.
/// The checker follows the GPU, but goes lane by lane to find those that lie outside.
template <int N, class View>
TEGEL_FN bool moves_whole([[maybe_unused]] const View& t, [[maybe_unused]] const Coord<View::rank>& at) {
  using L = typename View::layout_type;
  constexpr int last = View::rank - 1;
  constexpr std::size_t size = sizeof(Vec<typename View::value_type, N>);
  if constexpr (arch::sm == 0 && !arch::is_checked) {
    return false;
  } else {
    if (arch::checks_bounds && !holds_vector<N>(t, at)) return false;
    if constexpr (is_swizzled<L> || L::is_nested) {
      // Only an aligned run is sure to stay together.
      constexpr int lanes = size / sizeof(typename View::value_type);
      if constexpr (size > 16) {
        return false;
      } else {
        bool starts_aligned = at[last] % lanes == 0;
        if constexpr (is_swizzled<L>) starts_aligned &= t.layout().origin.value % lanes == 0;
        return starts_aligned && has_runs<lanes>(t, Const<last>{});
      }
    } else {
      return t.stride(last) == 1 && reinterpret_cast<std::uintptr_t>(&t(at)) % (size < 16 ? size : 16) == 0;
    }
  }
}

/// The same for a vector that is promised to be aligned.
template <int N, class View>
TEGEL_FN bool aligned_moves_whole([[maybe_unused]] const View& t, [[maybe_unused]] const Coord<View::rank>& at) {
  if constexpr (arch::checks_bounds) {
    return moves_whole<N>(t, at);
  } else {
    return arch::sm != 0;
  }
}

template <int N, class View>
TEGEL_FN void demand_aligned_vector(const View& t, const Coord<View::rank>& at) {
  using L = typename View::layout_type;
  constexpr int last = View::rank - 1;
  constexpr int needed = alignof(Vec<typename View::value_type, N>);
  static_assert(!is_swizzled<L> && (L::static_stride(last) == dyn || L::static_stride(last) == 1),
                "an aligned vector needs stride 1 along the last axis; load_vector and store_vector take any strides");
  arch::demand(t.stride(last) == 1, "the last axis has stride ", t.stride(last),
               ", but an aligned vector needs stride 1");
  const int found = alignment_of(reinterpret_cast<std::uintptr_t>(&t(at)));
  arch::demand(found >= needed, "element ", at, " is aligned to ", found, " bytes, but a vector of ", N, " needs ",
               needed, "; load_vector and store_vector take any address");
}

template <int N, class View>
TEGEL_FN auto read_vector(const View& t, const Coord<View::rank>& at, bool whole) {
  if (!whole) return generate_lanes<N>([&](int i) { return t(lane_coord(at, i)); });
  Vec<typename View::value_type, N> result;
  move_lanes<N>(&result[0], &t(at));
  return result;
}

template <class View, class U, int N, class Keep>
TEGEL_FN void write_vector(const View& t, const Coord<View::rank>& at, const Vec<U, N>& value, bool whole, Keep keep) {
  static_assert(!std::is_const_v<typename View::element_type>, "cannot write to a tensor of const elements");
  if constexpr (!std::is_const_v<typename View::element_type>) {
    const auto lanes = cast_lanes<typename View::value_type>(value);
    if (whole) return move_lanes<N>(&t(at), &lanes[0]);
    TEGEL_UNROLL
    for (int i = 0; i < N; ++i) {
      if (keep(i)) t(lane_coord(at, i)) = lanes[i];
    }
  }
}

}  // namespace detail

/// The N elements from `at` on, at any address and stride, converted to U if one is given. All must lie inside.
template <int N, class U = void, Viewable V>
TEGEL_FN auto load_vector(V&& source, detail::CoordIn<V> at) {
  const auto t = source.view();
  return detail::cast_lanes<detail::Loaded<U, V>>(detail::read_vector<N>(t, at, detail::moves_whole<N>(t, at)));
}

/// Only the lanes where `mask` holds are read, and need lie inside. The others are filled.
template <int N, class U = void, Viewable V, int Bytes, class F>
TEGEL_FN auto load_vector(V&& source, detail::CoordIn<V> at, const Mask<N, Bytes>& mask, detail::Fill<F> others) {
  using Lane = detail::Loaded<U, V>;
  const auto t = source.view();
  if (tegel::all(mask)) return load_vector<N, U>(t, at);
  return detail::generate_lanes<N>([&](int i) {
    return mask[i] ? tegel::convert<Lane>(t(detail::lane_coord(at, i))) : tegel::convert<Lane>(others.value);
  });
}

/// From any coordinate. Lanes outside the tensor get what `edge` says: `fill(value)`, `clamped` or `wrapped`.
template <int N, class U = void, Viewable V, detail::EdgeRule Edge>
TEGEL_FN auto load_vector(V&& source, detail::CoordIn<V> at, Edge edge) {
  using Lane = detail::Loaded<U, V>;
  const auto t = source.view();
  if (detail::holds_vector<N>(t, at)) return load_vector<N, U>(t, at);
  return detail::generate_lanes<N>([&](int i) {
    const auto coordinate = detail::lane_coord(at, i);
    if constexpr (detail::is_fill<Edge>) {
      return t.contains(coordinate) ? tegel::convert<Lane>(t(coordinate)) : tegel::convert<Lane>(edge.value);
    } else {
      return tegel::convert<Lane>(t.load(coordinate, edge));
    }
  });
}

/// As `load_vector`, from an element that is aligned as a vector is. The CPU refuses any other, and a GPU faults.
template <int N, class U = void, Viewable V>
TEGEL_FN auto load_aligned(V&& source, detail::CoordIn<V> at) {
  const auto t = source.view();
  detail::demand_aligned_vector<N>(t, at);
  return detail::cast_lanes<detail::Loaded<U, V>>(detail::read_vector<N>(t, at, detail::aligned_moves_whole<N>(t, at)));
}

/// Writes the lanes from `at` on, converted to the tensor's type, at any address and stride. All must lie inside.
template <Viewable V, class U, int N>
TEGEL_FN void store_vector(V&& target, detail::CoordIn<V> at, const Vec<U, N>& value) {
  const auto t = target.view();
  detail::write_vector(t, at, value, detail::moves_whole<N>(t, at), [](int) { return true; });
}

/// Only the lanes where `mask` holds are written, and need lie inside.
template <Viewable V, class U, int N, int Bytes>
TEGEL_FN void store_vector(V&& target, detail::CoordIn<V> at, const Vec<U, N>& value, const Mask<N, Bytes>& mask) {
  const auto t = target.view();
  const bool whole = tegel::all(mask) && detail::moves_whole<N>(t, at);
  detail::write_vector(t, at, value, whole, [&](int i) { return mask[i]; });
}

/// From any coordinate. Lanes outside the tensor are skipped.
template <Viewable V, class U, int N>
TEGEL_FN void store_clipped(V&& target, detail::CoordIn<V> at, const Vec<U, N>& value) {
  const auto t = target.view();
  if (detail::holds_vector<N>(t, at)) return store_vector(t, at, value);
  detail::write_vector(t, at, value, false, [&](int i) { return t.contains(detail::lane_coord(at, i)); });
}

/// As `store_vector`, to an element that is aligned as a vector of the tensor's type is.
template <Viewable V, class U, int N>
TEGEL_FN void store_aligned(V&& target, detail::CoordIn<V> at, const Vec<U, N>& value) {
  const auto t = target.view();
  detail::demand_aligned_vector<N>(t, at);
  detail::write_vector(t, at, value, detail::aligned_moves_whole<N>(t, at), [](int) { return true; });
}

}  // namespace TEGEL_NAMESPACE
