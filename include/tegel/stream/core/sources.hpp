#pragma once

#include "tegel/stream/core/leaf.hpp"

// Streams that are computed as they are read. Every stream operation takes them wherever it takes an input tensor.
namespace TEGEL_NAMESPACE {
namespace detail::streams {

template <class... T>
using Bundle = Slots<std::make_integer_sequence<Index, sizeof...(T)>, T...>;

/// The element of a stream whose function returns nothing.
struct Nothing {};

template <class F, class... T>
TEGEL_FN auto result_of(const F& f, const T&... values) {
  if constexpr (std::is_void_v<decltype(f(values...))>) {
    f(values...);
    return Nothing();
  } else if constexpr (is_vec<std::remove_cvref_t<decltype(f(values...))>>) {
    return static_cast<typename std::remove_cvref_t<decltype(f(values...))>::vec_type>(f(values...));
  } else {
    return f(values...);
  }
}

template <class F, class Indices, class... In>
struct Mapped;

template <class F, Index... I, class... In>
struct Mapped<F, std::integer_sequence<Index, I...>, In...> {
  static_assert(std::is_invocable_v<const F&, const typename In::value_type&...>,
                "a stream's function must be const, and take one element of each input by value or const reference");
  using value_type = decltype(result_of(std::declval<F>(), std::declval<typename In::value_type>()...));
  static constexpr int width = narrowest({In::width...});
  F f;
  Bundle<In...> inputs;

  explicit Mapped(const F& function, const In&... nodes) : f(function), inputs{{nodes}...} {}

  void enlist([[maybe_unused]] Operands& operands) {
    (static_cast<Slot<I, In>&>(inputs).value.enlist(operands), ...);
    if constexpr (requires { f.enlist(operands); }) f.enlist(operands);
  }

  TEGEL_FN bool is_packed() const { return (slot<I>(inputs).is_packed() && ...); }

  auto packed() const {
    return Mapped<F, std::integer_sequence<Index, I...>, decltype(slot<I>(inputs).packed())...>(
        f, slot<I>(inputs).packed()...);
  }

  TEGEL_FN value_type operator[]([[maybe_unused]] Index position) const {
    return result_of(f, slot<I>(inputs)[position]...);
  }

  template <class S>
  TEGEL_FN Array<value_type, S::count> load(const S& share) const {
    return apply(share, slot<I>(inputs).load(share)...);
  }

  const value_type* fetch([[maybe_unused]] Index first, int count, value_type* chunk_buffer) const {
    apply_to_chunk(count, chunk_buffer,
                   slot<I>(inputs).fetch(first, count, ChunkBuffer<typename In::value_type>().data())...);
    return chunk_buffer;
  }

 private:
  template <class S, class... Loaded>
  TEGEL_FN Array<value_type, S::count> apply(const S& share, const Loaded&... loaded) const {
    Array<value_type, S::count> values{};
    TEGEL_UNROLL
    for (int k = 0; k < S::count; ++k) {
      if (share.has(k)) values[k] = result_of(f, loaded[k]...);
    }
    return values;
  }

  void apply_to_chunk(int count, value_type* to, const typename In::value_type*... from) const {
    // The compiler knows that no store changes a copy.
    const std::conditional_t<std::is_trivially_copyable_v<F> && sizeof(F) <= 128, F, const F&> function = f;
    for (int k = 0; k < count; ++k) to[k] = result_of(function, from[k]...);
  }
};

template <class T>
struct Always {
  T value;
  TEGEL_FN T operator()() const { return value; }
};

template <class T>
struct Converted {
  template <class U>
  TEGEL_FN T operator()(const U& x) const {
    return element_as<T>(x);
  }
};

struct Bundled {
  template <class... T>
  TEGEL_FN Bundle<T...> operator()(const T&... values) const {
    const Bundle<T...> bundle{{values}...};
    return bundle;
  }
};

struct AsCoord {
  template <class... I>
  TEGEL_FN Coord<sizeof...(I)> operator()(I... i) const {
    return Coord<sizeof...(I)>(i...);
  }
};

/// Each half counts from its own end, so that both ends are exact.
template <class T>
struct Between {
  using Real = std::conditional_t<std::is_same_v<Computed<T>, float>, float, double>;
  Real first;
  Real last;
  Real step;
  Index steps;

  TEGEL_FN T operator()(Index i) const {
    return static_cast<T>(2 * i <= steps ? first + step * static_cast<Real>(i)
                                         : last - step * static_cast<Real>(steps - i));
  }
};

/// The element of `source` in which the centre of a resized one lies.
template <class T, int N>
struct Nearest {
  Leaf<const T> source;
  Coord<N> from;
  Coord<N> to;

  void enlist(Operands& operands) { source.enlist(operands); }

  TEGEL_FN T operator()(const Coord<N>& at) const {
    Index position = 0;
    unroll<N>([&](auto axis) {
      const bool same = from[axis] == to[axis];
      position = position * from[axis] + (same ? at[axis] : (2 * at[axis] + 1) * from[axis] / (2 * to[axis]));
    });
    return source[position];
  }
};

/// The counter whose elements are their index along one axis of `shape`.
template <class Void = void>
Leaf<Void> counter_along(const Dims& shape, Index axis, Operand::Kind kind = Operand::Kind::stream) {
  Dims strides;
  for (int i = 0; i < shape.size(); ++i) strides.push_back(i == axis ? 1 : 0);
  return counter<Void>(AnyLayout(shape, strides), kind);
}

}  // namespace detail::streams

/// The stream of f(in...), with the inputs broadcast together. Nothing runs until an operation reads it, so a chain of
/// these takes one pass and no memory. It holds views, and must not outlive their buffers.
template <class F, class... In>
auto mapped(const F& f, const In&... in) {
  static_assert(!std::is_function_v<F> && !std::is_pointer_v<F>,
                "a stream's function must be a function object or a TEGEL_LAMBDA, not a plain function");
  using Indices = std::make_integer_sequence<Index, sizeof...(In)>;
  return detail::streams::Mapped<F, Indices, detail::streams::NodeOf<In>...>(f, detail::streams::node_of(in)...);
}

/// What a function returns for `outputs(...)`: one value for each.
template <class... T>
TEGEL_FN auto results(const T&... values) {
  return detail::streams::Bundled()(values...);
}

/// The stream of results(in...).
template <class... In>
auto zipped(const In&... in) {
  return mapped(detail::streams::Bundled{}, in...);
}

/// One value, broadcast to any shape.
template <class T>
auto repeated(const T& value) {
  return mapped(detail::streams::Always<T>{value});
}

namespace detail::streams {

template <int N>
auto coordinates_in(const Dims& shape, Operand::Kind kind) {
  return with_indices<N>([&](auto... axis) { return mapped(AsCoord{}, counter_along(shape, axis, kind)...); });
}

}  // namespace detail::streams

/// Each element's own coordinate along the last N axes, as a `Coord<N>`. It takes its shape from the other operands.
template <int N>
auto coordinates() {
  static_assert(N >= 1 && N <= max_rank, "coordinates have 1 to 8 axes");
  Dims ones;
  for (int axis = 0; axis < N; ++axis) ones.push_back(1);
  return detail::streams::coordinates_in<N>(ones, detail::streams::Operand::Kind::open);
}

/// 0, 1, 2, ... in row-major order over a shape: `iota(n)`, `iota<int>(rows, cols)` or `iota(t.shape())`.
template <class T = Index, class... Extents>
auto iota(const Extents&... extents) requires(std::is_constructible_v<Dims, const Extents&...>) {
  return mapped(detail::streams::Converted<T>{}, detail::streams::counter(AnyLayout(Dims(extents...))));
}

/// `count` evenly spaced values from `first` to `last`, both included. They run along `axis`, counted from the end.
template <class T = float>
auto linspace(double first, double last, Index count, int axis = -1) {
  if (axis >= 0 || axis < -max_rank) detail::refuse("linspace: the axis is ", axis, ", but must be from -8 to -1");
  Dims shape(count);
  while (shape.size() < -axis) shape.push_back(1);
  using Real = typename detail::streams::Between<T>::Real;
  const double step = count > 1 ? (last - first) / static_cast<double>(count - 1) : 0;
  const detail::streams::Between<T> line{static_cast<Real>(first), static_cast<Real>(last), static_cast<Real>(step),
                                         count - 1};
  return mapped(line, detail::streams::counter(AnyLayout(shape)));
}

/// A tensor stretched or shrunk to new extents, by repeating or skipping elements: each takes the nearest.
template <TensorLike X, detail::Integer... E>
auto resized(const X& tensor, E... extents) {
  constexpr int rank = sizeof...(E);
  static_assert(rank > 0, "resized needs the new extents");
  detail::streams::Nearest<typename X::value_type, rank> nearest{detail::streams::table_of(tensor), {}, {extents...}};
  const AnyLayout& from = nearest.source.layout;
  const AnyLayout to{Dims(nearest.to)};
  const auto refuse = [&](const char* reason) {
    detail::refuse("resized: the shape ", from.shape(), " cannot become ", to.shape(), ": ", reason);
  };
  if (from.rank() != rank) refuse("it needs one extent for each axis");
  if (from.size() == 0 && to.size() > 0) refuse("it has no element to repeat");
  for (int axis = 0; axis < rank; ++axis) {
    nearest.from[axis] = from.extent(axis);
    if (from.extent(axis) != to.extent(axis) && from.extent(axis) > INT64_MAX / 2 / max(to.extent(axis), 1)) {
      refuse("an old extent times its new one must stay below 2^62");
    }
  }
  return mapped(nearest, detail::streams::coordinates_in<rank>(to.shape(), detail::streams::Operand::Kind::stream));
}

template <TensorLike X, int N>
auto resized(const X& tensor, const Coord<N>& shape) {
  return detail::with_indices<N>([&](auto... axis) { return resized(tensor, shape[axis]...); });
}

}  // namespace TEGEL_NAMESPACE
