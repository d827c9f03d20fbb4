#pragma once

#include "tegel/plan/tile_kit.hpp"

// Sequences and groups whose sizes lie on the device. One kernel checks them, and makes a table that others can trust.
namespace TEGEL_NAMESPACE::ops::detail {

/// A matrix of 32-bit or 64-bit integers, or nothing.
struct Integers {
  Untyped<2> all{};
  bool are_wide = false;

  TEGEL_FN Index operator()(Index row, Index col) const {
    const Index at = row * all.strides[0] + col * all.strides[1];
    return are_wide ? static_cast<const Index*>(all.data)[at] : static_cast<const std::int32_t*>(all.data)[at];
  }
  TEGEL_FN Index operator()(Index i) const { return (*this)(0, i); }

  /// That of the low 32 bits, which one load takes for both widths, so that several can be on their way.
  TEGEL_FN const std::int32_t* address(Index row, Index col) const {
    return static_cast<const std::int32_t*>(all.data) +
           (row * all.strides[0] + col * all.strides[1]) * (1 + int{are_wide});
  }
};

TEGEL_FN void require_length(const Thread& t, Index sequence, Index length, Index most) {
  require(t, length >= 0 && length <= most, "sequence", sequence, "has length", length, "but needs one from 0 to",
          most);
}

TEGEL_FN void require_page(const Thread& t, Index sequence, Index place, Index page, Index pool) {
  require(t, page >= 0 && page < pool, "page", place, "of sequence", sequence, "has number", page, "but there are",
          pool, "pages");
}

/// `count` rows from `first` on. Those before it have `first_tile` tiles.
struct Segment {
  int first, count, first_tile;
};

struct Segments {
  /// Null where each starts at row 0, and has `length` rows.
  const Segment* table;
  int count, length;
  /// A tile's rows.
  int tile;

  TEGEL_FN Segment operator[](Index number) const { return table != nullptr ? table[number] : Segment{0, length, 0}; }

  /// The segment of a tile that is counted over all of them, and its number there. It may lie past the last one's end.
  TEGEL_FN Coord<2> locate(Index slot) const {
    if (table == nullptr) {
      const unsigned each = ceil_div(length, tile);
      return {static_cast<unsigned>(slot) / each, static_cast<unsigned>(slot) % each};
    }
    int low = 0;
    for (int high = count; high - low > 1;) {
      const int middle = low + (high - low) / 2;
      (table[middle].first_tile <= slot ? low : high) = middle;
    }
    return {low, slot - table[low].first_tile};
  }
};

/// What the integers say: each segment's length from row 0; where each starts, and the last ends; or the sizes of
/// segments that follow each other, after which one more has the remaining rows.
enum class SegmentsBy { lengths, starts, sizes };

inline constexpr KernelTemplate list_segments{"ListSegments", 0, 1, "tegel/ops/segments/segments.hpp"};

/// One block, which on a CPU has one thread.
template <int By>
struct ListSegments {
  static constexpr KernelId id = list_segments(By);
  static constexpr LaunchOptions options{128};

  TEGEL_FN void operator()(Thread t, const Integers& given, const Segments& all, Segment* table) const {
    constexpr SegmentsBy by{By};
    const Index limit = all.length;
    const int threads = t.block_size.x;
    const auto place_after = [&](Index& total, Index size) {
      const Index first = total + (threads > 1 ? block_exclusive_scan(t, size, 0) : 0);
      total = threads > 1 ? block_broadcast(t, first + size, threads - 1) : first + size;
      return first;
    };
    Index rows = 0;
    Index tiles = 0;
    Index bad = -1;
    for (Index i = t.local.x; i < round_up(all.count, threads); i += threads) {
      const bool is_given = i < all.count - int{by == SegmentsBy::sizes};
      const Index value = is_given ? given(i) : 0;
      Index first = by == SegmentsBy::starts ? tegel::clamp(value, 0, limit) : 0;
      Index end = by == SegmentsBy::starts && is_given ? given(i + 1) : value;
      if constexpr (by == SegmentsBy::sizes) {
        const Index size = tegel::clamp(value, -1, limit + 1);
        first = place_after(rows, tegel::max(size, 0));
        end = i + 1 == all.count ? limit : first + size;
      }
      const bool fits = value >= 0 && value <= limit && first <= end && end <= limit;
      if (is_given && !fits && bad < 0) bad = i;
      const Index count = fits ? end - first : 0;
      const Index first_tile = place_after(tiles, ceil_div(count, all.tile));
      const auto narrow = [](Index number) { return static_cast<int>(tegel::min(number, INT32_MAX)); };
      if (i < all.count) table[i] = {fits ? narrow(first) : 0, narrow(count), narrow(first_tile)};
    }
    if (bad < 0) return;
    if constexpr (by == SegmentsBy::starts) {
      require(t, false, "sequence", bad, "goes from", given(bad), "to", given(bad + 1),
              "but starts must rise, from 0 to at most", limit);
    } else if constexpr (by == SegmentsBy::lengths) {
      require_length(t, bad, given(bad), limit);
    } else {
      require(t, false, "group", bad, "has size", given(bad), "but sizes must be 0 or more, and add up to at most",
              limit);
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
