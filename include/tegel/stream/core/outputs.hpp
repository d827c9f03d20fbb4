#pragma once

#include "tegel/stream/core/sources.hpp"

// Where `map` and `scatter` write.
namespace TEGEL_NAMESPACE {
namespace detail::streams {

/// What goes to output I of N.
template <Index I, Index N, class V>
TEGEL_FN const auto& result_for(const V& value) {
  if constexpr (requires { slot<0>(value); }) {
    static_assert(
        requires { slot<N - 1>(value); } && !requires { slot<N>(value); }, "there must be one result for each output");
    return slot<I>(value);
  } else {
    static_assert(N == 1, "several outputs need a function that returns results(a, b, ...), or zipped(a, b, ...)");
    return value;
  }
}

template <class Indices, class... Out>
struct OutputLeaves;

/// All that a kernel needs of any number of outputs.
template <Index... I, class... Out>
struct OutputLeaves<std::integer_sequence<Index, I...>, Out...> {
  static constexpr Index count = sizeof...(Out);
  static constexpr int width = narrowest({Out::width...});
  Bundle<Out...> leaves;

  explicit OutputLeaves(const Out&... out) : leaves{{out}...} {}

  void enlist([[maybe_unused]] Operands& operands) { (static_cast<Slot<I, Out>&>(leaves).value.enlist(operands), ...); }

  TEGEL_FN bool is_packed() const { return (slot<I>(leaves).is_packed() && ...); }

  auto packed() const {
    return OutputLeaves<std::integer_sequence<Index, I...>, decltype(slot<I>(leaves).packed())...>(
        slot<I>(leaves).packed()...);
  }

  /// Calls f(output, pick) for each, where pick(value) is its part of a stream's element.
  TEGEL_CALLS_ANY
  template <class F>
  TEGEL_FN void for_each_output([[maybe_unused]] F f) const {
    (f(slot<I>(leaves), Pick<I>()), ...);
  }

 private:
  template <Index J>
  struct Pick {
    template <class V>
    TEGEL_FN const auto& operator()(const V& value) const {
      return result_for<J, count>(value);
    }
  };
};

/// Outputs of one shape, and the box of it to visit.
template <class Indices, class... Out>
struct OutputList : OutputLeaves<Indices, Out...> {
  Dims shape;
  Route route;

  explicit OutputList(const Dims& extents, const Out&... out)
      : OutputLeaves<Indices, Out...>(out...), shape(extents), route(extents) {}

  const OutputLeaves<Indices, Out...>& written() const { return *this; }
};

template <class... Out>
using Outputs = OutputList<std::make_integer_sequence<Index, sizeof...(Out)>, Out...>;

template <class X>
inline constexpr bool is_outputs = false;
template <class Indices, class... Out>
inline constexpr bool is_outputs<OutputList<Indices, Out...>> = true;

template <class X>
inline constexpr bool has_lane_mask = false;
template <class Indices, class... Out>
inline constexpr bool has_lane_mask<OutputList<Indices, Out...>> = (requires { typename Out::cell_type; } || ...);

template <class X>
auto target_of(const X& out) {
  if constexpr (std::is_base_of_v<Operand, X>) {
    return out;
  } else {
    return output_leaf(out);
  }
}

}  // namespace detail::streams

/// Several tensors of one shape, as the output of `map` or the target of `scatter`.
template <class First, class... Rest>
auto outputs(const First& first, const Rest&... rest) {
  using detail::streams::target_of;
  using List = detail::streams::Outputs<decltype(target_of(first)), decltype(target_of(rest))...>;
  return List(target_of(first).layout.shape(), target_of(first), target_of(rest)...);
}

/// For `map`: a shape and no output. The function writes to tensors that it holds.
template <class... Extents>
auto domain(const Extents&... extents) requires(std::is_constructible_v<Dims, const Extents&...>) {
  using List = std::conditional_t<sizeof...(Extents) != 0, detail::streams::Outputs<>, void>;
  return List(AnyLayout(Dims(extents...)).shape());
}

namespace detail::streams {

template <class X>
auto outputs_of(const X& out) {
  if constexpr (is_outputs<X>) {
    return out;
  } else {
    return outputs(out);
  }
}

}  // namespace detail::streams

/// For `map`: only the box of an output from `begin` up to, but without, `end`. Unlike with a slice, the inputs and the
/// coordinates are those of the whole output.
template <class Out>
auto subdomain(const Out& out, const Dims& begin, const Dims& end) {
  auto list = detail::streams::outputs_of(out);
  bool inside = begin.size() == list.shape.size() && end.size() == list.shape.size();
  for (int axis = 0; inside && axis < begin.size(); ++axis) {
    inside = 0 <= begin[axis] && begin[axis] <= end[axis] && end[axis] <= list.shape[axis];
  }
  if (!inside) detail::refuse("subdomain: the box from ", begin, " to ", end, " is not within the shape ", list.shape);
  list.route.begin = begin;
  list.route.end = end;
  return list;
}

}  // namespace TEGEL_NAMESPACE
