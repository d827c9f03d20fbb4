#pragma once

#include "tegel/kernel/require.hpp"
#include "tegel/stream/core/monoid.hpp"
#include "tegel/stream/core/sources.hpp"
#include "tegel/stream/scan/two_passes.hpp"

namespace TEGEL_NAMESPACE {

/// None to `Most` values: what one element gives to `compact`.
template <class T, int Most = 1>
struct Some {
  static_assert(Most >= 1, "Some holds at least one value");
  using value_type = T;
  static constexpr int capacity = Most;
  detail::Array<T, Most> values{};
  /// Counts on past `Most`, so that `compact` can report it.
  int count = 0;

  TEGEL_FN void push(const T& value) {
    TEGEL_UNROLL
    for (int i = 0; i < Most; ++i) {
      if (i == count) values[i] = value;
    }
    ++count;
  }
};

namespace detail::streams {

template <class X>
inline constexpr bool is_some = false;
template <class T, int Most>
inline constexpr bool is_some<Some<T, Most>> = true;

template <class Keep>
struct KeepIf {
  Keep keep;
  template <class T>
  TEGEL_FN Some<T> operator()(const T& value) const {
    Some<T> some;
    some.values[0] = value;
    some.count = keep(value) ? 1 : 0;
    return some;
  }
};

using CountsSum = Monoid<plus, Index>;

template <class In, class Out, class Count, class Links = Chain<CountsSum>>
struct Compaction {
  using V = typename In::value_type;
  In in;
  Links chain;
  Leaf<Out> out;
  Count* count;
  Index end;
  Index room;

  /// For whoever holds the last position.
  template <class S>
  TEGEL_FN void finish(const S& scope, Index total) const {
    *count = static_cast<Count>(total);
    require(scope, total <= room, "compact: the output has room for", room, "values but there are", total);
  }

  template <class S>
  TEGEL_FN static void demand_held(const S& scope, int pushed) {
    constexpr int most = V::capacity;
    require(scope, pushed <= most, "compact: an element pushed", pushed, "values but its Some holds", most);
  }
};

template <class In, class Out, class Count, class Links = Chain<CountsSum>>
struct CompactOnGpu : Compaction<In, Out, Count, Links> {
  using V = typename In::value_type;
  static constexpr int threads = 256;
  using ThreadShare = ShareOf<count_within<V>(128, In::width * 4 < 16 ? In::width * 4 : 16), In::width>;
  static constexpr Index size = threads * ThreadShare::count;

  TEGEL_FN void operator()(Thread given, Shared<Index, threads / warp_size> cells) const {
    const Thread t = in_line_of<threads>(given);
    const Index tile = block_broadcast(t, [&] { return this->chain.take_tile(); });
    const Index first = tile * size + t.warp() * (warp_size * ThreadShare::count) + t.lane() * ThreadShare::width;
    const ThreadShare share(first, warp_size * ThreadShare::width, 0, this->end);
    const auto somes = this->in.load(share);
    Array<Index, ThreadShare::runs> next{};
    int most = 0;
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) {
      next[k / ThreadShare::width] += min(somes[k].count, V::capacity);
      most = max(most, somes[k].count);
    }
    Index in_warp = 0;
    this->chain.scan_in_warp(t, next, in_warp);
    const Index earlier = this->chain.before_warp(t, tile, in_warp, cells);
    if (this->chain.only_sums()) return;
    TEGEL_UNROLL
    for (int run = 0; run < ThreadShare::runs; ++run) next[run] += earlier;
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count * V::capacity; ++k) {
      const V& some = somes[k / V::capacity];
      if (k % V::capacity >= some.count) continue;
      const Index to = next[k / V::capacity / ThreadShare::width]++;
      if (to < this->room) this->out.in_row(to) = element_as<Out>(some.values[k % V::capacity]);
    }
    if (t.local.x == threads - 1 && tile == t.grid_size.x - 1) this->finish(t, next[ThreadShare::runs - 1]);
    this->demand_held(t, most);
  }
};

template <class In, class Out, class Count>
struct CompactOnCpu : Compaction<In, Out, Count> {
  using V = typename In::value_type;
  static constexpr Index size = chunk * count_within<V>(512, 64);

  void operator()(Block<1> blk) const {
    const Index tile = this->chain.take_tile();
    // Every value is written here, and the next one takes its place unless it counts. So nothing branches.
    typename V::value_type kept[size * V::capacity + 1];
    Index total = 0;
    int most = 0;
    for_chunks(tile * size, min((tile + 1) * size, this->end), [&](Index first, int count) {
      ChunkBuffer<V> chunk_buffer;
      const V* const somes = this->in.fetch(first, count, chunk_buffer.data());
      for (int k = 0; k < count; ++k) {
        for (int i = 0; i < V::capacity; ++i) kept[total + i] = somes[k].values[i];
        total += min(somes[k].count, V::capacity);
        most = max(most, somes[k].count);
      }
    });
    const Index start = this->chain.before(tile, total);
    for_chunks(start, min(start + total, this->room), [&](Index first, int count) {
      this->out.put(first, count, [&](int k) { return kept[first - start + k]; });
    });
    if (tile == blk.grid_size.x - 1) this->finish(blk, start + total);
    this->demand_held(blk, most);
  }
};

template <class In, class Out, class Count>
TEGEL_LAUNCHES void compact_stream(Queue& q, In in, Leaf<Out> out, Leaf<Count> count) {
  static_assert(is_some<typename In::value_type>, "compact needs a predicate, or a stream of Some<T, N>");
  static_assert(std::is_integral_v<Count> && sizeof(Count) >= 4, "compact counts in an integer of 32 or 64 bits");
  const Operands inputs(q, "compact", "input", in);
  const Operands written(q, "compact", "output", out);
  const Operands counted(q, "compact", "count", count);
  const Route route(inputs.shape());
  if (out.layout.rank() != 1) refuse("compact: the output has shape ", out.layout.shape(), ", but needs one axis");
  if (count.layout.size() != 1)
    refuse("compact: the count has shape ", count.layout.shape(), ", but needs one element");
  const Index most = capped_product(route.size(), In::value_type::capacity);
  if (std::cmp_greater(most, std::numeric_limits<Count>::max())) {
    refuse("compact: there may be ", most, " values, which needs a count of 64 bits");
  }
  written.demand_writable(inputs, false);
  counted.demand_apart(inputs);
  counted.demand_apart(written);
  inputs.follow(route);
  written.follow(Route(out.layout.shape()));
  by_device(q, [&](auto gpu) {
    using Kernel = std::conditional_t<decltype(gpu)::value, CompactOnGpu<In, Out, Count>, CompactOnCpu<In, Out, Count>>;
    const Index tiles = max(ceil_div(route.size(), Kernel::size), 1);
    with_chain(q, gpu, CountsSum{plus{}, 0}, tiles, [&](const auto& chain) {
      using Links = std::remove_cvref_t<decltype(chain)>;
      const Compaction<In, Out, Count, Links> work{in, chain, out, count.data, route.size(), out.layout.size()};
      if constexpr (decltype(gpu)::value) {
        launch_blocks(q, tiles, CompactOnGpu<In, Out, Count, Links>{work});
      } else {
        launch_tasks(q, tiles, Kernel{work});
      }
    });
  });
}

}  // namespace detail::streams

namespace streams {

/// Writes the values of a stream of `Some<T, N>` to the start of `out`, in row-major order, and their number to the one
/// element of `count`. Those for which `out` has no room are dropped, and the queue's next wait throws.
template <class In, class Out, class Count>
TEGEL_LAUNCHES void compact(Queue& q, const In& in, const Out& out, const Count& count) {
  using namespace detail::streams;
  compact_stream(q, node_of(in), output_leaf(out), output_leaf(count));
}

/// The same for the elements of `in` for which keep(element) holds.
template <class In, class Out, class Count, class Keep>
TEGEL_LAUNCHES void compact(Queue& q, const In& in, const Out& out, const Count& count, const Keep& keep) {
  streams::compact(q, mapped(detail::streams::KeepIf<Keep>{keep}, in), out, count);
}

}  // namespace streams
}  // namespace TEGEL_NAMESPACE
