#pragma once

#include "tegel/stream/core/packed_leaf.hpp"
#include "tegel/stream/core/plane_walk.hpp"

// A stream is a tree of nodes, with tensors and counters as its leaves. Every node has
//   value_type, and width: the longest run that it can move in one access;
//   enlist(operands), which shows the host its leaves;
//   is_packed(), whether in all of them offsets rise with the positions, by 1;
//   packed(), if so, the same node with no more than a GPU's `load` needs;
//   node[position], one element;
//   load(share), a GPU thread's elements, of which those that do not exist are value_type{};
//   fetch(first, count, chunk_buffer), a pointer to a chunk on the CPU, for which it may use `chunk_buffer`.
namespace TEGEL_NAMESPACE::detail::streams {

/// A tensor of T, or for `void` a counter, whose elements are its offsets.
template <class T>
struct Leaf : Operand, Elements<T> {
  using value_type = typename Elements<T>::value_type;
  using Elements<T>::is_counter, Elements<T>::data;
  static constexpr bool is_always_packed = false;

  void enlist(Operands& operands) { operands.add(*this); }

  TEGEL_FN decltype(auto) operator[](Index position) const { return at(offset_of(position)); }

  /// The same, for an operand that is known to be one row.
  TEGEL_FN decltype(auto) in_row(Index position) const { return at(offset_in_row(position)); }

  template <class S>
  TEGEL_FN Array<value_type, S::count> load(const S& share) const {
    Array<value_type, S::count> values{};
    if (S::packed || is_packed()) {
      load_row(share, origin + share.first, Const<1>(), values);
    } else if constexpr (!S::packed) {
      if (const PlaneWalk walk(*this, share); walk.suits()) {
        load_plane(share, walk, values);
      } else if (share.present != 0) {
        load_rows(share, values);
      }
    }
    return values;
  }

  /// Writes get(k), converted, for each element k of the share.
  template <class S, class Get>
  TEGEL_FN void store(const S& share, Get get) const {
    const auto values = this->template converted<S::count>(get);
    if (S::packed || is_packed()) {
      store_row(share, origin + share.first, Const<1>(), values);
    } else if constexpr (!S::packed) {
      if (const PlaneWalk walk(*this, share); walk.suits()) {
        store_plane(share, walk, values);
      } else if (share.present != 0) {
        store_rows(share, values);
      }
    }
  }

  const value_type* fetch(Index first, int count, value_type* chunk_buffer) const {
    if constexpr (!is_counter) {
      if (is_packed()) return data + origin + first;
    }
    return fetch_rows(first, count, chunk_buffer);
  }

  /// Writes get(k), converted, at first + k.
  template <class Get>
  void put(Index first, int count, Get get) const {
    ChunkBuffer<T> chunk_buffer;
    T* const to = is_packed() ? data + origin + first : chunk_buffer.data();
    for (int k = 0; k < count; ++k) to[k] = element_as<T>(get(k));
    if (!is_packed()) put_rows(first, count, to);
  }

  TEGEL_FN bool is_packed() const { return one_row && elements.stride == 1; }

  auto packed() const {
    if constexpr (is_counter) {
      return *this;
    } else {
      return PackedLeaf<T>{{data + origin}};
    }
  }

 private:
  using Elements<T>::at, Elements<T>::load_row, Elements<T>::store_row;
  using Elements<T>::moves_runs, Elements<T>::load_runs, Elements<T>::store_runs;

  template <class S>
  TEGEL_FN void load_plane(const S& share, PlaneWalk walk, Array<value_type, S::count>& values) const {
    if constexpr (!is_counter && S::width > 1) {
      const auto place = [&](int /*k*/) { return data + walk.take_run(); };
      if (walk.keeps_runs(S::width) && moves_runs(share, walk.offset())) return load_runs(share, place, values);
    }
    walk.visit(share, [&](int k, Index offset) { values[k] = at(offset); });
  }

  template <class S>
  TEGEL_FN void store_plane(const S& share, PlaneWalk walk, const Array<value_type, S::count>& values) const {
    if constexpr (S::width > 1) {
      const auto place = [&](int /*k*/) { return data + walk.take_run(); };
      if (walk.keeps_runs(S::width) && moves_runs(share, walk.offset())) return store_runs(share, place, values);
    }
    walk.visit(share, [&](int k, Index offset) { at(offset) = values[k]; });
  }

  /// Calls f(piece, offset) for the pieces of one run that lie in different rows.
  template <class S, class F>
  TEGEL_FN void for_pieces(S run, F f) const {
    TEGEL_NO_UNROLL
    for (unsigned rest = run.present; rest != 0; rest &= ~run.present) {
      const int from = S::width == 1 ? 0 : static_cast<int>(ctz(rest));
      const RowPosition found_at = locate(run.first + from);
      run.present = rest & ((1U << min(from + found_at.left, S::width)) - 1);
      run.whole_runs = run.present == (1U << S::width) - 1;
      f(run, found_at.offset - from * elements.stride);
    }
  }

  // These loops stay rolled, for they hold divisions. Constant indices keep `values` in registers.
  template <class S>
  TEGEL_FN void load_rows(const S& share, Array<value_type, S::count>& values) const {
    TEGEL_NO_UNROLL
    for (int run = 0; run < S::runs; ++run) {
      Array<value_type, S::width> found{};
      for_pieces(share.run(run),
                 [&](const auto& piece, Index offset) { load_row(piece, offset, elements.stride, found); });
      TEGEL_UNROLL
      for (int k = 0; k < S::count; ++k) {
        if (k / S::width == run) values[k] = found[k % S::width];
      }
    }
  }

  template <class S>
  TEGEL_FN void store_rows(const S& share, const Array<value_type, S::count>& values) const {
    TEGEL_NO_UNROLL
    for (int run = 0; run < S::runs; ++run) {
      Array<value_type, S::width> part{};
      TEGEL_UNROLL
      for (int k = 0; k < S::count; ++k) {
        if (k / S::width == run) part[k % S::width] = values[k];
      }
      for_pieces(share.run(run),
                 [&](const auto& piece, Index offset) { store_row(piece, offset, elements.stride, part); });
    }
  }

  [[gnu::noinline]] const value_type* fetch_rows(Index first, int count, value_type* chunk_buffer) const {
    const Index apart = elements.stride;
    for (Index done = 0; done < count;) {
      const RowPosition found_at = locate(first + done);
      const Index some = min(found_at.left, count - done);
      if constexpr (!is_counter) {
        if (apart == 1 && some == count) return data + found_at.offset;
      }
      if (apart == 0) {
        const value_type value = at(found_at.offset);
        for (Index k = 0; k < some; ++k) chunk_buffer[done + k] = value;
      } else {
        for (Index k = 0; k < some; ++k) chunk_buffer[done + k] = at(found_at.offset + k * apart);
      }
      done += some;
    }
    return chunk_buffer;
  }

  [[gnu::noinline]] void put_rows(Index first, int count, const value_type* values) const {
    const Index apart = elements.stride;
    for (Index done = 0; done < count;) {
      const RowPosition found_at = locate(first + done);
      const Index some = min(found_at.left, count - done);
      T* const to = data + found_at.offset;
      for (Index k = 0; k < some; ++k) to[k * apart] = values[done + k];
      done += some;
    }
  }
};

/// Packed scratch memory, which needs no checks and no route.
template <class T>
Leaf<T> leaf_at(T* data) {
  Leaf<T> leaf;
  leaf.data = data;
  return leaf;
}

template <class T, class X>
Leaf<T> leaf_of(const X& tensor) {
  Leaf<T> leaf = leaf_at<T>(tensor.data());
  leaf.layout = tensor.layout();
  leaf.address = leaf.data;
  leaf.element_bytes = sizeof(T);
  if constexpr (requires { tensor.owner(Trusted{}); }) leaf.owner = tensor.owner(Trusted{});
  return leaf;
}

template <class X>
auto output_leaf(const X& tensor) {
  static_assert(TensorLike<X>, "an output must be a tensor, a buffer or an AnyTensor");
  static_assert(!std::is_const_v<typename X::element_type>, "cannot write to a tensor of const elements");
  return leaf_of<typename X::element_type>(tensor);
}

/// A tensor that kernels reach by row-major position, wherever they are on their route.
template <class X>
auto table_of(const X& tensor) {
  static_assert(TensorLike<X>, "this input must be a tensor, a buffer or an AnyTensor");
  auto leaf = leaf_of<const typename X::value_type>(tensor);
  leaf.kind = Operand::Kind::table;
  leaf.follow(Route(leaf.layout.shape()));
  return leaf;
}

template <class Void = void>
Leaf<Void> counter(const AnyLayout& layout, Operand::Kind kind = Operand::Kind::stream) {
  Leaf<Void> leaf;
  leaf.layout = layout;
  leaf.kind = kind;
  return leaf;
}

/// A stream as it is, and a tensor as a leaf.
template <class X>
auto node_of(const X& stream) {
  if constexpr (requires { &X::enlist; }) {
    return stream;
  } else {
    static_assert(TensorLike<X>, "a stream's input must be a tensor or a stream; for one value write repeated(value)");
    return leaf_of<const typename X::value_type>(stream);
  }
}

template <class X>
using NodeOf = decltype(node_of(std::declval<const X&>()));

}  // namespace TEGEL_NAMESPACE::detail::streams
