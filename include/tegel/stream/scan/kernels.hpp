#pragma once

#include "tegel/stream/core/monoid.hpp"
#include "tegel/stream/core/sources.hpp"
#include "tegel/stream/scan/chain.hpp"

namespace TEGEL_NAMESPACE::detail::streams {

/// A block that waits for earlier tiles moves no data, so speed depends on how much the waiting blocks hold. Each
/// thread therefore parks one share in shared memory, beside the one in its registers.
template <class In, class M, class Out, bool Packed, class Links = Chain<M>>
struct ScanOnGpu {
  using A = typename M::value_type;
  static constexpr int threads = 256, min_blocks = Packed && sizeof(A) <= 4 ? 4 : 0;
  static constexpr int width = narrowest({In::width, Leaf<Out>::width, 8});
  using ThreadShare = ShareOf<count_within<A>(128, width * 8 < 32 ? width * 8 : 32), width, Packed>;
  static constexpr Index size = 2 * threads * ThreadShare::count;
  In in;
  Links chain;
  Leaf<Out> out;
  Index end;
  bool exclusive;

  TEGEL_FN void operator()(Thread given, Shared<A, ThreadShare::count, threads> parked,
                           Shared<A, threads / warp_size> cells) const {
    const Thread t = in_line_of<threads>(given);
    const Index tile = block_broadcast(t, [&] { return chain.take_tile(); });
    const auto share = [&](int number) {
      const Index first = tile * size + (t.warp() * 2 + number) * (warp_size * ThreadShare::count);
      return ThreadShare(first + t.lane() * ThreadShare::width, warp_size * ThreadShare::width, 0, end);
    };
    A carry = chain.monoid.identity;
    Array<A, ThreadShare::count> held;
    TEGEL_NO_UNROLL
    for (int number = 0;; ++number) {
      held = scan_in_warp(t, share(number), carry);
      if (number == 1) break;
      TEGEL_UNROLL
      for (int k = 0; k < ThreadShare::count; ++k) parked(k, t.local.x) = held[k];
    }
    carry = chain.before_warp(t, tile, carry, cells);
    if (chain.only_sums()) return;
    TEGEL_NO_UNROLL
    for (int number = 1;; --number) {
      out.store(share(number), [&](int k) { return chain.monoid.finish(chain.monoid(carry, held[k])); });
      if (number == 0) break;
      TEGEL_UNROLL
      for (int k = 0; k < ThreadShare::count; ++k) held[k] = parked(k, t.local.x);
    }
  }

 private:
  TEGEL_FN Array<A, ThreadShare::count> scan_in_warp(const Thread& t, const ThreadShare& whole, A& carry) const {
    const M& monoid = chain.monoid;
    Array<A, ThreadShare::count> values;
    whole.visit([&](const ThreadShare& share) {
      const auto loaded = in.load(share);
      TEGEL_UNROLL
      for (int k = 0; k < ThreadShare::count; ++k)
        values[k] = share.has(k) ? static_cast<A>(loaded[k]) : monoid.identity;
    });
    Array<A, ThreadShare::runs> runs;
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) {
      runs[k / ThreadShare::width] =
          k % ThreadShare::width == 0 ? values[k] : monoid(runs[k / ThreadShare::width], values[k]);
    }
    chain.scan_in_warp(t, runs, carry);
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) {
      const A before = runs[k / ThreadShare::width];
      runs[k / ThreadShare::width] = monoid(before, values[k]);
      values[k] = exclusive ? monoid.exclusive(before, values[k]) : runs[k / ThreadShare::width];
    }
    return values;
  }
};

/// Scans a tile into the cache, waits for the total before it, and writes it out.
template <class In, class M, class Out>
struct ScanOnCpu {
  using A = typename M::value_type;
  static constexpr Index size = chunk * count_within<A>(256, 64);
  In in;
  Chain<M> chain;
  Leaf<Out> out;
  Index end;
  bool exclusive;

  void operator()(Block<1> /*blk*/) const {
    const M monoid = chain.monoid;
    const Index tile = chain.take_tile();
    const Index begin = tile * size;
    const Index last = min(begin + size, end);
    ChunkBuffer<A> sums[size / chunk];
    A carries[size / chunk];
    A total = monoid.identity;
    for_chunks(begin, last, [&](Index first, int count) {
      ChunkBuffer<typename In::value_type> chunk_buffer;
      A* const to = sums[(first - begin) / chunk].data();
      scan_chunk(in.fetch(first, count, chunk_buffer.data()), count, to);
      carries[(first - begin) / chunk] = total;
      total = monoid(total, to[count - 1]);
    });
    const A earlier = chain.before(tile, total);
    for_chunks(begin, last, [&](Index first, int count) {
      A* const own = sums[(first - begin) / chunk].data();
      const A carry = monoid(earlier, carries[(first - begin) / chunk]);
      if (!exclusive) return out.put(first, count, [&](int k) { return monoid.finish(monoid(carry, own[k])); });
      ChunkBuffer<A> shifted;
      shifted.items[0] = monoid.exclusive(carry, own[0]);
      for (int k = 1; k < count; ++k) shifted.items[k] = monoid.exclusive(monoid(carry, own[k - 1]), own[k]);
      out.put(first, count, [&](int k) { return monoid.finish(shifted.items[k]); });
    });
  }

 private:
  template <class V>
  void scan_chunk(const V* from, int count, A* to) const {
    const M monoid = chain.monoid;
    if constexpr (std::is_arithmetic_v<A>) {
      if (count == chunk) return scan_in_pieces(from, to);
    }
    if (count < 1) return;
    A total = to[0] = static_cast<A>(from[0]);
    for (int k = 1; k < count; ++k) to[k] = total = monoid(total, static_cast<A>(from[k]));
  }

  /// Scans eight pieces each on its own, which a core overlaps, and then joins them in loops that vectorise.
  template <class V>
  void scan_in_pieces(const V* from, A* to) const {
    const M monoid = chain.monoid;
    constexpr int pieces = 8;
    constexpr int length = chunk / pieces;
    A carries[pieces];
    A carry = monoid.identity;
    for (int piece = 0; piece < pieces; ++piece) {
      A total = monoid.identity;
      unroll<length>(
          [&](auto k) { to[piece * length + k] = total = monoid(total, static_cast<A>(from[piece * length + k])); });
      carries[piece] = carry;
      carry = monoid(carry, total);
    }
    for (int piece = 1; piece < pieces; ++piece) {
      for (int k = 0; k < length; ++k) to[piece * length + k] = monoid(carries[piece], to[piece * length + k]);
    }
  }
};

/// The total of some neighbours since the last start of a line among them.
template <class A>
struct Segment {
  /// Set where there is such a start, and where it is the last element.
  static constexpr int has_start = 1;
  static constexpr int ends_at_start = 2;
  A total;
  int flags;
};

template <class A>
struct AsSegment {
  template <class V>
  TEGEL_FN Segment<A> operator()(const V& value, Index index) const {
    const Segment<A> segment{static_cast<A>(value), index == 0 ? Segment<A>::has_start | Segment<A>::ends_at_start : 0};
    return segment;
  }
};

/// Scans many lines as one.
template <class M>
struct Segmented {
  using value_type = Segment<typename M::value_type>;
  M monoid;
  value_type identity{monoid.identity, 0};

  TEGEL_FN value_type operator()(const value_type& a, const value_type& b) const {
    const value_type joined{monoid(a.total, b.total), a.flags & value_type::has_start};
    return b.flags != 0 ? b : joined;
  }
  TEGEL_FN auto finish(const value_type& segment) const { return monoid.finish(segment.total); }
  TEGEL_FN value_type exclusive(const value_type& before, const value_type& up_to) const {
    const value_type fresh{identity.total, value_type::has_start};
    return (up_to.flags & value_type::ends_at_start) != 0 ? fresh : before;
  }
};

/// A worker walks down a chunk of lines that lie side by side.
template <class In, class M, class Out>
struct ScanColumnsOnCpu {
  using A = typename M::value_type;
  In in;
  M monoid;
  Leaf<Out> out;
  Lines lines;
  bool exclusive;

  /// Takes a value into the current piece of a line, and returns what is stored for it.
  auto advance(const A& earlier, A& piece, const A& value) const {
    const A before = piece;
    piece = monoid(before, value);
    return monoid.finish(monoid(earlier, exclusive ? before : piece));
  }

  /// Ends a piece after `rows` rows, and returns the total of them all. `middle` and `high` are the larger pieces.
  A close(Index rows, A& piece, A& middle, A& high) const {
    middle = monoid(middle, piece);
    piece = monoid.identity;
    if (rows % (piece_length * piece_length) == 0) {
      high = monoid(high, middle);
      middle = monoid.identity;
    }
    return monoid(high, middle);
  }

  void operator()(Block<1> blk) const {
    const Index across = ceil_div(lines.inner, chunk);
    const Index column = blk.index.x % across * chunk;
    const int count = static_cast<int>(min(lines.inner - column, chunk));
    ChunkBuffer<A> piece, middle, high, earlier;
    for (int k = 0; k < count; ++k)
      piece.items[k] = middle.items[k] = high.items[k] = earlier.items[k] = monoid.identity;
    for (Index row = 0; row < lines.length; ++row) {
      const Index first = (blk.index.x / across * lines.length + row) * lines.inner + column;
      ChunkBuffer<typename In::value_type> chunk_buffer;
      const auto* const values = in.fetch(first, count, chunk_buffer.data());
      out.put(first, count,
              [&](int k) { return advance(earlier.items[k], piece.items[k], static_cast<A>(values[k])); });
      if ((row + 1) % piece_length != 0) continue;
      for (int k = 0; k < count; ++k) earlier.items[k] = close(row + 1, piece.items[k], middle.items[k], high.items[k]);
    }
  }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
