#pragma once

#include "tegel/stream/core/indices.hpp"
#include "tegel/stream/core/monoid.hpp"
#include "tegel/stream/core/targets.hpp"

// The kernels of a scatter whose elements may land in any order.
namespace TEGEL_NAMESPACE::detail::streams {

// A rule for collisions puts one cell at one offset of one target.

struct Unique {
  template <class Target>
  TEGEL_FN void operator()(const Target& target, Index offset, const typename Target::cell_type& cell) const {
    target.write(offset, cell);
  }
};

template <class Op>
struct Atomically {
  Op op;

  template <class Target>
  TEGEL_FN void operator()(const Target& target, Index offset, const typename Target::cell_type& cell) const {
    target.for_each_lane(offset, cell, *this);
  }

  template <class T>
  TEGEL_FN void operator()(T& element, const T& value) const {
    static_assert((sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8) && alignof(T) == sizeof(T),
                  "combine needs elements or lanes of 2, 4 or 8 aligned bytes; deterministic(op) takes any");
    if constexpr (std::is_same_v<Op, plus>) {
      atomic_add(element, value);
    } else if constexpr (std::is_same_v<Op, minimum>) {
      atomic_min(element, value);
    } else if constexpr (std::is_same_v<Op, maximum>) {
      atomic_max(element, value);
    } else {
      atomic_update(element, [&](const T& old) { return op(old, value); });
    }
  }
};

template <class Targets, class Rule>
struct Sink {
  Targets targets;
  Rule rule;

  template <class V>
  TEGEL_FN void put(Index where, const V& value) const {
    targets.for_each_output(
        [&](const auto& target, auto pick) { rule(target, target.offset_of(where), target.take(pick(value))); });
  }

  // These two leave a negative place out.
  template <class V>
  void put_chunk(const Index* where, const V* values, int count) const {
    targets.for_each_output([&](const auto& target, auto pick) {
      const auto put_each = [&](auto offset_of) {
        for (int k = 0; k < count; ++k) {
          if (where[k] >= 0) rule(target, offset_of(where[k]), target.take(pick(values[k])));
        }
      };
      if (target.is_packed()) return put_each([origin = target.origin](Index place) { return origin + place; });
      put_each([&](Index place) { return target.offset_of(place); });
    });
  }

  template <bool Packed = false, class Place, class V, Index Count>
  TEGEL_FN void put_all(const Array<Place, Count>& where, const Array<V, Count>& values) const {
    targets.for_each_output([&](const auto& target, auto pick) {
      if (Packed || target.one_row) {
        TEGEL_UNROLL
        for (int k = 0; k < Count; ++k) {
          if (where[k] >= 0) rule(target, target.offset_in_row(where[k]), target.take(pick(values[k])));
        }
      } else if constexpr (!Packed) {
        TEGEL_NO_UNROLL
        for (int k = 0; k < Count; ++k) {
          const Place place = element_of(where, k);
          if (place >= 0) rule(target, target.offset_of(place), target.take(pick(element_of(values, k))));
        }
      }
    });
  }
};

template <class Values, class In, class Out>
struct Scattering {
  using V = typename Values::value_type;
  Values values;
  In indices;
  Locator<typename In::value_type> locator;
  Out sink;
  Index size;

  /// For a CPU worker: puts the elements from `begin` to `end` whose places lie from `low` to `high`, in order.
  void put_in_order(Index begin, Index end, Index low, Index high) const {
    for_chunks(begin, end, [&](Index first, int count) {
      ChunkBuffer<typename In::value_type> index_room;
      ChunkBuffer<Index> places;
      locator.locate_chunk(indices.fetch(first, count, index_room.data()), first, count, places.data());
      if (low > 0 || high < INT64_MAX) {
        for (int k = 0; k < count; ++k) {
          places.items[k] = low <= places.items[k] && places.items[k] < high ? places.items[k] : -1;
        }
      }
      ChunkBuffer<V> value_room;
      sink.put_chunk(places.data(), values.fetch(first, count, value_room.data()), count);
    });
  }
};

template <class Work>
struct ScatterOnCpu {
  Work work;
  void operator()(Block<1> blk) const {
    work.put_in_order(blk.index.x * task, min(work.size, (blk.index.x + 1) * task), 0, INT64_MAX);
  }
};

template <class Work>
struct ScatterOnGpu {
  static constexpr int threads = 256;
  using ThreadShare = Share<count_within<typename Work::V>(64, 4), 1>;
  Work work;

  TEGEL_FN void operator()(Thread t) const {
    const ThreadShare share(t.block.x * (threads * ThreadShare::count) + t.local.x, threads, 0, work.size);
    const auto values = work.values.load(share);
    work.sink.put_all(work.locator.locate_all(work.indices, share), values);
  }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
