#pragma once

#include "tegel/stream/scan/scan.hpp"
#include "tegel/stream/scatter/kernels.hpp"

// The deterministic scatter. A GPU takes one batch of elements after another, sorts it by place with a stable radix
// sort, and gives each place's elements to one thread. On the CPU each worker owns a stretch of the target.
namespace TEGEL_NAMESPACE::detail::streams {

struct KeepLast {
  template <class T>
  TEGEL_FN T operator()(const T& /*old*/, const T& value) const {
    return value;
  }
};

/// The rule for collisions where only one thread touches a place.
template <class Op>
struct Alone {
  Op op;

  template <class Target>
  TEGEL_FN void operator()(const Target& target, Index offset, const typename Target::cell_type& cell) const {
    if constexpr (std::is_same_v<Op, KeepLast>) {
      target.write(offset, cell);
    } else {
      target.write(offset, static_cast<typename Target::cell_type>(op(target.read(offset), cell)));
    }
  }
};

template <class Work>
struct ScatterOwnStretch {
  Work work;
  Index stretch;
  void operator()(Block<1> blk) const {
    work.put_in_order(0, work.size, blk.index.x * stretch, (blk.index.x + 1) * stretch);
  }
};

/// A key holds a place in its low `place_bits`, and a position in the batch above them. A bad index gets the place past
/// the last.
struct Keys {
  std::uint64_t* words;
  Index first;
  Index count;
  Index places;
  int place_bits;

  TEGEL_FN Index place(Index i) const { return static_cast<Index>(words[i] & ((std::uint64_t{1} << place_bits) - 1)); }
  TEGEL_FN Index position(Index i) const { return first + static_cast<Index>(words[i] >> place_bits); }
};

template <class In>
struct MakeKeys {
  static constexpr int threads = 256;
  In indices;
  Locator<typename In::value_type> locator;
  Keys keys;

  TEGEL_FN void operator()(Thread t) const {
    const Index i = t.global.x;
    if (i >= keys.count) return;
    const Index where = locator(indices[keys.first + i], keys.first + i);
    keys.words[i] = static_cast<std::uint64_t>(i) << keys.place_bits | (where < 0 ? keys.places : where);
  }
};

/// One digit of the sort. A warp takes a tile: first it counts its digits, and once those counts have been scanned it
/// moves its keys.
template <class Count, bool Moves>
struct SortDigit {
  static constexpr int threads = warp_size;
  static constexpr int bits = 8;
  static constexpr int digits = 1 << bits;
  static constexpr Index tile = 1024;
  Keys keys;
  std::uint64_t* sorted;
  /// digits x tiles.
  Count* counts;
  int shift;

  TEGEL_FN void operator()(Thread given, Shared<int, digits> next) const {
    const Thread t = in_line_of<threads>(given);
    const auto count_of = [&](int digit) -> Count& { return counts[digit * t.grid_size.x + t.block.x]; };
    for (int digit = t.lane(); digit < digits; digit += threads) next(digit) = Moves ? count_of(digit) : 0;
    t.barrier();
    for (Index first = t.block.x * tile, end = min(first + tile, keys.count); first < end; first += threads) {
      const Index i = first + t.lane();
      const int digit = i < end ? static_cast<int>(keys.place(i) >> shift) & (digits - 1) : 0;
      if constexpr (Moves) {
        std::uint32_t alike = warp_ballot(t, i < end);
        TEGEL_UNROLL
        for (int bit = 0; bit < bits; ++bit) {
          const bool set = (digit >> bit & 1) != 0;
          alike &= warp_ballot(t, set) ^ (set ? 0U : ~0U);
        }
        const int to = next(digit) + static_cast<int>(popcount(alike & ((1U << t.lane()) - 1)));
        if (i < end) sorted[to] = keys.words[i];
        t.barrier();
        if (i < end && alike >> t.lane() == 1) next(digit) = to + 1;
        t.barrier();
      } else if (i < end) {
        atomic_add(next(digit), 1);
      }
    }
    t.barrier();
    for (int digit = t.lane(); !Moves && digit < digits; digit += threads) count_of(digit) = next(digit);
  }
};

/// Sorts `keys` by place. They end up in either buffer.
template <class Count = int>
TEGEL_LAUNCHES void sort_keys(Queue& q, Keys& keys, std::uint64_t* spare) {
  using Tell = SortDigit<Count, false>;
  using Move = SortDigit<Count, true>;
  const Index tiles = ceil_div(keys.count, Tell::tile);
  const auto counts = q.allocate<Count>(tiles * Tell::digits);
  for (int shift = 0; shift < keys.place_bits; shift += Tell::bits) {
    launch_blocks(q, tiles, Tell{keys, spare, counts.data(), shift});
    exclusive_scan(q, counts, counts);
    launch_blocks(q, tiles, Move{keys, spare, counts.data(), shift});
    std::swap(keys.words, spare);
  }
}

/// One thread writes each place.
template <class Values, class Out>
struct FoldPlaces {
  static constexpr int threads = 256;
  Values values;
  Out sink;
  Keys keys;

  TEGEL_FN void operator()(Thread t) const {
    const Index i = t.global.x;
    if (i >= keys.count || keys.place(i) == keys.places) return;
    const Index where = keys.place(i);
    if constexpr (std::is_same_v<decltype(sink.rule.op), KeepLast>) {
      if (i + 1 == keys.count || keys.place(i + 1) != where) sink.put(where, values[keys.position(i)]);
    } else if (i == 0 || keys.place(i - 1) != where) {
      sink.targets.for_each_output([&](const auto& target, auto pick) {
        const Index offset = target.offset_of(where);
        auto cell = target.read(offset);
        for (Index k = i; k < keys.count && keys.place(k) == where; ++k) {
          cell = static_cast<decltype(cell)>(sink.rule.op(cell, target.take(pick(values[keys.position(k)]))));
        }
        target.write(offset, cell);
      });
    }
  }
};

template <class Values, class In, class Out>
TEGEL_LAUNCHES void scatter_in_order(Queue& q, const Scattering<Values, In, Out>& work, Index places) {
  by_device(q, [&](auto gpu) {
    if constexpr (decltype(gpu)::value) {
      const int place_bits = 64 - static_cast<int>(clz(places | 1));
      const Index batch = min(Index{1} << min(24, 64 - place_bits), max(ceil_div(work.size, 5), min(work.size, 4096)));
      const auto words = q.allocate<std::uint64_t>(2 * batch);
      for (Index first = 0; first < work.size; first += batch) {
        Keys keys{words.data(), first, min(batch, work.size - first), places, place_bits};
        launch_blocks(q, ceil_div(keys.count, 256), MakeKeys<In>{work.indices, work.locator, keys});
        sort_keys(q, keys, words.data() + batch);
        launch_blocks(q, ceil_div(keys.count, 256), FoldPlaces<Values, Out>{work.values, work.sink, keys});
      }
    } else {
      const Index workers = min(q.device().compute_units, ceil_div(work.size, task));
      launch_tasks(q, workers, ScatterOwnStretch<Scattering<Values, In, Out>>{work, ceil_div(places, workers)});
    }
  });
}

}  // namespace TEGEL_NAMESPACE::detail::streams
