#pragma once

#include "tegel/kernel/accumulate.hpp"
#include "tegel/stream/reduce/pass.hpp"

namespace TEGEL_NAMESPACE::detail::streams {

template <class T>
struct ElementOf {
  const T* values;
  TEGEL_FN const T& operator()(Index k) const { return values[k]; }
};

/// A task is `group` parts, each for at most a chunk of neighbouring lines.
template <class In, class M, class Out>
struct ReduceOnCpu {
  using A = typename M::value_type;
  using V = typename In::value_type;
  ReducePass<In, M, Out> pass;
  Index group;

  Index pieces() const { return pass.lines.outer * pass.parts * ceil_div(pass.lines.inner, chunk); }

  void operator()(Block<1> blk) const {
    const Lines lines = pass.lines;
    const Index across = ceil_div(lines.inner, chunk);
    for (Index piece = blk.index.x * group, last = min(piece + group, pieces()); piece < last; ++piece) {
      const Index number = across == 1 ? piece : piece / across;
      const Index line = pass.parts == 1 ? number : number / pass.parts;
      const Index begin = line * lines.length + (number - line * pass.parts) * pass.part;
      const Index end = min(begin + pass.part, (line + 1) * lines.length);
      if (lines.inner == 1) {
        pass.put(number, row(begin, end));
      } else {
        columns(number, begin, end, (piece - number * across) * chunk);
      }
    }
  }

 private:
  A row(Index begin, Index end) const {
    const M monoid = pass.monoid;
    A total = monoid.identity;
    if constexpr (M::commutes) {
      if (end - begin >= chunk) {
        constexpr int chains = count_within<A>(256, chunk);
        A totals[chains];
        for (A& one : totals) one = monoid.identity;
        for (; end - begin >= chunk; begin += chunk) {
          ChunkBuffer<V> chunk_buffer;
          const V* const values = pass.in.fetch(begin, chunk, chunk_buffer.data());
          for (int first = 0; first < chunk; first += chains) {
            for (int k = 0; k < chains; ++k) totals[k] = monoid(totals[k], static_cast<A>(values[first + k]));
          }
        }
        total = fold_row<A>(chains, ElementOf<A>{totals}, monoid);
      }
    }
    for_chunks(begin, end, [&](Index first, int count) {
      ChunkBuffer<V> chunk_buffer;
      const V* const values = pass.in.fetch(first, count, chunk_buffer.data());
      if constexpr (M::commutes) {
        total = monoid(total, fold_row<A>(count, ElementOf<V>{values}, monoid));
      } else {
        A piece = monoid.identity;
        for (int k = 0; k < count; ++k) piece = monoid(piece, static_cast<A>(values[k]));
        total = monoid(total, piece);
      }
    });
    return total;
  }

  void columns(Index number, Index begin, Index end, Index column) const {
    const Index inner = pass.lines.inner;
    const int count = static_cast<int>(min(inner - column, chunk));
    const M monoid = pass.monoid;
    ChunkBuffer<A> totals;
    for (int k = 0; k < count; ++k) totals.items[k] = monoid.identity;
    for (Index row = begin; row < end; ++row) {
      ChunkBuffer<V> chunk_buffer;
      const V* const values = pass.in.fetch(row * inner + column, count, chunk_buffer.data());
      for (int k = 0; k < count; ++k) totals.items[k] = monoid(totals.items[k], static_cast<A>(values[k]));
    }
    for (int k = 0; k < count; ++k) pass.put(number * inner + column + k, totals.items[k]);
  }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
