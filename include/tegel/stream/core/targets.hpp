#pragma once

#include "tegel/numeric/lanes.hpp"
#include "tegel/stream/core/outputs.hpp"

// Tensors that are written one element at a time, whole or in some lanes only. Both kinds have
//   cell_type, what is written of an element, and take(value), which makes one;
//   read(offset) and write(offset, cell);
//   for_each_lane(offset, cell, f), which calls f(scalar in memory, scalar of the cell).
namespace TEGEL_NAMESPACE {
namespace detail::streams {

template <class T>
struct WholeCells : Leaf<T> {
  using cell_type = T;

  template <class V>
  TEGEL_FN static T take(const V& value) {
    return element_as<T>(value);
  }
  TEGEL_FN T read(Index offset) const { return this->data[offset]; }
  TEGEL_FN void write(Index offset, const T& cell) const { this->data[offset] = cell; }

  template <class F>
  TEGEL_FN void for_each_lane(Index offset, const T& cell, F f) const {
    T& element = this->data[offset];
    if constexpr (is_vec<T>) {
      TEGEL_UNROLL
      for (int lane = 0; lane < T::width; ++lane) f(element[lane], cell[lane]);
    } else {
      f(element, cell);
    }
  }
};

template <class T, int... Lanes>
struct SomeLanes : Leaf<T> {
  static_assert(((1U << Lanes) | ...) == ((1U << Lanes) + ...), "a swizzle that is written to must not repeat a lane");
  static constexpr int count = sizeof...(Lanes);
  using cell_type = Shaped<typename T::lane_type, (count > 1 ? count : 0)>;

  /// A value has the lanes that are named, or all lanes, or is a scalar for each.
  template <class V>
  TEGEL_FN static cell_type take(const V& value) {
    if constexpr (width_of<V> == T::width && T::width != count) {
      return static_cast<cell_type>(choose_lanes<Lanes...>(value));
    } else {
      static_assert(width_of<V> == 0 || width_of<V> == count,
                    "a value for some lanes needs as many as are named, or as many as the target has");
      return static_cast<cell_type>(value);
    }
  }

  TEGEL_FN cell_type read(Index offset) const {
    const T& element = this->data[offset];
    return cell_type(element[Lanes]...);
  }

  TEGEL_FN void write(Index offset, const cell_type& cell) const {
    T staged{};
    int next = 0;
    ((staged[Lanes] = lane_at(cell, next++)), ...);
    copy_chosen<((1U << Lanes) | ...), 0, padded_width(T::width)>(this->data[offset], staged);
  }

  template <class F>
  TEGEL_FN void for_each_lane(Index offset, const cell_type& cell, F f) const {
    T& element = this->data[offset];
    int next = 0;
    (f(element[Lanes], lane_at(cell, next++)), ...);
  }
};

template <LaneText Text, class T, int... I>
auto named_lanes(const Leaf<T>& leaf, std::integer_sequence<int, I...>) {
  return SomeLanes<T, LaneNames(Text.text).index[I]...>{leaf};
}

template <class T>
WholeCells<T> cells_of(const Leaf<T>& leaf) {
  return {leaf};
}

template <class T, int... Lanes>
SomeLanes<T, Lanes...> cells_of(const SomeLanes<T, Lanes...>& some) {
  return some;
}

template <Index... I, class... Out>
auto cells_of(const OutputList<std::integer_sequence<Index, I...>, Out...>& list) {
  if (list.route.size() != AnyLayout(list.shape).size()) refuse("scatter takes no subdomain; slice the target instead");
  return outputs(cells_of(slot<I>(list.leaves))...);
}

}  // namespace detail::streams

/// For `scatter` and `gather`: a tensor of vectors of which only the lanes named are written, as in
/// `lanes<"xy">(image)`.
template <detail::LaneText Text, TensorLike X>
auto lanes(const X& tensor) {
  using T = typename X::value_type;
  static_assert(detail::is_vec<T>, "only a tensor of vectors has lanes");
  static_assert(sizeof(lanes<Text>(T())) > 0);  // has the swizzle checked
  using Indices = std::make_integer_sequence<int, detail::LaneNames(Text.text).count>;
  return detail::streams::named_lanes<Text>(detail::streams::output_leaf(tensor), Indices{});
}

}  // namespace TEGEL_NAMESPACE
