#pragma once

#include "tegel/stream/core/indices.hpp"
#include "tegel/stream/core/targets.hpp"

namespace TEGEL_NAMESPACE {
namespace detail::streams {

template <class T, class In, class Out>
struct Gathering {
  Leaf<const T> source;
  In indices;
  Locator<typename In::value_type> locator;
  Out out;
  Index size;
  bool fills;
  T filler;

  TEGEL_FN T read(Index where) const { return where < 0 ? filler : source[where]; }
  TEGEL_FN void write(Index position, Index where, const T& value) const {
    if (where >= 0 || (fills && position < size)) out.write(out.offset_of(position), out.take(value));
  }
};

template <class T, class In, class Out>
struct GatherOnGpu : Gathering<T, In, Out> {
  static constexpr int threads = 256;
  using ThreadShare = Share<count_within<T>(64, 4), 1>;

  TEGEL_FN void operator()(Thread t) const {
    const ThreadShare share(t.block.x * (threads * ThreadShare::count) + t.local.x, threads, 0, this->size);
    const auto where = this->locator.locate_all(this->indices, share);
    Array<T, ThreadShare::count> values;
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) values[k] = this->read(where[k]);
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) this->write(share.position(k), where[k], values[k]);
  }
};

template <class T, class In, class Out>
struct GatherOnCpu : Gathering<T, In, Out> {
  void operator()(Block<1> blk) const {
    for_chunks(blk.index.x * task, min(this->size, (blk.index.x + 1) * task), [&](Index first, int count) {
      ChunkBuffer<typename In::value_type> chunk_buffer;
      ChunkBuffer<Index> places;
      this->locator.locate_chunk(this->indices.fetch(first, count, chunk_buffer.data()), first, count, places.data());
      for (int k = 0; k < count; ++k) this->write(first + k, places.items[k], this->read(places.items[k]));
    });
  }
};

template <class T, class In, class Out, class Rule>
TEGEL_LAUNCHES void gather_stream(Queue& q, Leaf<const T> source, In indices, Out out, [[maybe_unused]] Rule rule) {
  const Operands sources(q, "gather", "source", source);
  const Operands inputs(q, "gather", "index tensor", indices);
  const Operands written(q, "gather", "output", out);
  const Route route(out.layout.shape());
  inputs.demand_fit(route.end);
  // An index that is refused is read again at the end, when its place must still hold it.
  written.demand_writable(inputs, true);
  written.demand_apart(sources);
  constexpr BadIndex bad = bad_index_rule<std::conditional_t<is_fill<Rule>, BadIndexRule<BadIndex::skip>, Rule>>();
  Locator<typename In::value_type> locator("gather", "source", source.layout, route.size(), bad);
  if (route.size() == 0) return;
  inputs.follow(route);
  written.follow(route);
  T filler{};
  if constexpr (is_fill<Rule>) filler = static_cast<T>(rule.value);
  watching_indices(q, indices, locator, false, [&] {
    const Gathering<T, In, Out> work{source, indices, locator, out, route.size(), is_fill<Rule>, filler};
    by_device(q, [&](auto gpu) {
      if constexpr (decltype(gpu)::value) {
        using Kernel = GatherOnGpu<T, In, Out>;
        launch_blocks(q, ceil_div(work.size, Kernel::threads * Kernel::ThreadShare::count), Kernel{work});
      } else {
        launch_tasks(q, ceil_div(work.size, task), GatherOnCpu<T, In, Out>{work});
      }
    });
  });
}

}  // namespace detail::streams

namespace streams {

/// out = source(indices). An index is a flat row-major position, or a coordinate as a `Coord` or an integer `Vec`. The
/// indices broadcast to out's shape, and `out` may be `lanes<"xy">(tensor)`. `bad` is the rule for an index outside the
/// source: `refused`, `skipped`, `clamped`, `wrapped` or `fill(value)`.
template <class Source, class Indices, class Out, class Rule = std::remove_const_t<decltype(refused)>>
TEGEL_LAUNCHES void gather(Queue& q, const Source& source, const Indices& indices, const Out& out, Rule bad = {}) {
  using namespace detail::streams;
  gather_stream(q, table_of(source), node_of(indices), cells_of(target_of(out)), bad);
}

}  // namespace streams
}  // namespace TEGEL_NAMESPACE
