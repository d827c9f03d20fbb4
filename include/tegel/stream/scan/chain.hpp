#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/kernel/block_collectives.hpp"
#include "tegel/stream/core/share.hpp"

namespace TEGEL_NAMESPACE::detail::streams {

/// Hands each tile of a single-pass scan the total of all tiles before it: decoupled look-back, after Merrill and
/// Garland. Tiles are dealt out by ticket, so a tile waits only for those that have started. Their totals are
/// always combined from left to right, so timing never changes a bit.
template <class M>
struct Chain {
  using A = typename M::value_type;

  /// A tile's entry is cut into pieces of 32 bits, and each shares an atomic word with the entry's state. A reader that
  /// finds one state in all words has a whole value, so no fence is needed.
  static constexpr int pieces = (sizeof(A) + 3) / 4;
  enum State : unsigned { empty, own_total, running_total };

  static Index words_for(Index tiles) { return 1 + tiles * pieces; }

  M monoid;
  /// Zeros at first: the ticket counter, then the entries.
  std::uint64_t* words;

  TEGEL_FN Index take_tile() const { return static_cast<Index>(atomic_add(words[0], 1)); }

  /// For a CPU worker.
  A before(Index tile, const A& total) const {
    const Entry last = await(tile - 1);
    publish(tile, monoid(last.value, total), running_total);
    return last.value;
  }

  /// For a GPU warp whose runs are neighbours, run after run: replaces the total of each by that of `carry` and all
  /// runs before it, and adds them all to `carry`.
  template <Index Runs>
  TEGEL_FN void scan_in_warp(const Thread& t, Array<A, Runs>& runs, A& carry) const {
    TEGEL_UNROLL
    for (int run = 0; run < Runs; ++run) {
      const Prefix prefix = scan_lanes(t, runs[run]);
      runs[run] = monoid(carry, prefix.before);
      carry = monoid(carry, prefix.total);
    }
  }

  /// For a GPU block: from the total of each warp, that of all before it. `cells` has one element for each warp.
  template <class Cells>
  TEGEL_FN A before_warp(const Thread& t, Index tile, const A& total, const Cells& cells) const {
    return across_warps(t, total, cells, [&](const A& of_tile) {
      if (t.lane() == 0) publish(tile, of_tile, own_total);
      const A earlier = look_back(t, tile);
      if (t.lane() == 0) publish(tile, monoid(earlier, of_tile), running_total);
      return earlier;
    });
  }

  /// Whether this launch only adds up its tiles, and must write nothing else.
  TEGEL_FN static constexpr bool only_sums() { return false; }

 protected:
  /// The first warp calls before_tile(the tile's total), which returns the total of all earlier tiles.
  template <class Cells, class BeforeTile>
  TEGEL_FN A across_warps(const Thread& t, const A& total, const Cells& cells, BeforeTile before_tile) const {
    if (t.lane() == 0) cells(t.warp()) = total;
    t.barrier();
    if (t.warp() == 0) {
      const Prefix warps = scan_lanes(t, t.lane() < cells.size() ? cells(t.lane()) : monoid.identity);
      const A earlier = before_tile(warps.total);
      if (t.lane() < cells.size()) cells(t.lane()) = monoid(earlier, warps.before);
    }
    t.barrier();
    return cells(t.warp());
  }

 private:
  struct Prefix {
    A before;
    A total;
  };

  /// Goes back to the nearest running total, 32 tiles at a time, and from there forward again.
  TEGEL_FN A look_back(const Thread& t, Index tile) const {
    Index first = tile - warp_size;
    Row row = row_at(t, first);
    while (row.start < 0) row = row_at(t, first -= warp_size);
    for (A sum = monoid.identity;; row = row_at(t, first)) {
      TEGEL_UNROLL
      for (int lane = 0; lane < warp_size; ++lane) {
        const A value = shuffle_lanes<arch::Shuffle::index>(t, row.value, lane);
        if (lane >= row.start) sum = lane == row.start ? value : monoid(sum, value);
      }
      first += warp_size;
      if (first == tile) return sum;
    }
  }

  struct Entry {
    A value;
    unsigned state;
  };

  TEGEL_FN void publish(Index tile, const A& value, State state) const {
    unsigned bits[pieces] = {};
    std::memcpy(bits, &value, sizeof value);
    TEGEL_UNROLL
    for (int i = 0; i < pieces; ++i) atomic_store(words[1 + tile * pieces + i], std::uint64_t{state} << 32 | bits[i]);
  }

  /// Before tile 0 lies the identity.
  TEGEL_FN Entry await(Index tile) const {
    Entry entry{monoid.identity, tile < 0 ? running_total : empty};
    while (entry.state == empty) {
      unsigned bits[pieces];
      entry.state = own_total | running_total;
      TEGEL_UNROLL
      for (int i = 0; i < pieces; ++i) {
        const std::uint64_t word = atomic_load(words[1 + tile * pieces + i]);
        bits[i] = static_cast<unsigned>(word);
        entry.state &= static_cast<unsigned>(word >> 32);
      }
      std::memcpy(static_cast<void*>(&entry.value), bits, sizeof(A));
    }
    return entry;
  }

  TEGEL_FN Prefix scan_lanes(const Thread& t, const A& value) const {
    const A scanned = scan_of_lanes(t, value, monoid);
    const A previous = shuffle_lanes<arch::Shuffle::up>(t, scanned, 1);
    const Prefix prefix{t.lane() == 0 ? monoid.identity : previous,
                        shuffle_lanes<arch::Shuffle::index>(t, scanned, warp_size - 1)};
    return prefix;
  }

  /// The entries of 32 tiles, one in each lane.
  struct Row {
    A value;
    /// The last lane that has a running total, or -1.
    int start;
  };

  TEGEL_FN Row row_at(const Thread& t, Index first) const {
    const Entry entry = await(first + t.lane());
    const Row row{entry.value, warp_size - 1 - static_cast<int>(clz(warp_ballot(t, entry.state == running_total)))};
    return row;
  }
};

}  // namespace TEGEL_NAMESPACE::detail::streams
