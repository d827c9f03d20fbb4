#pragma once

#include "tegel/kernel/for_each.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/plan/kit.hpp"

// Keys of any type are sorted as unsigned integers of their size, in rows that have no gaps.
namespace TEGEL_NAMESPACE::ops::detail {

struct KeyOrder {
  /// The sign bit, if there is one. For floats, the greatest magnitude that is no NaN. All ones, to descend.
  std::uint64_t sign, greatest, flip;

  /// Rises with the key. The two zeros are equal, and so are all NaNs, which are the greatest.
  template <class U>
  TEGEL_FN U rank_of(U key) const {
    const auto top = static_cast<U>(sign);
    const auto size = static_cast<U>(key & ~top);
    const auto real = static_cast<U>(size > static_cast<U>(greatest) ? ~U{0} : (key != size ? top - size : top + size));
    return static_cast<U>((greatest != 0 ? real : key ^ top) ^ static_cast<U>(flip));
  }
};

/// Rows of keys, and of their places in the caller's rows. Places that are null are not wanted, or count from 0.
struct KeyRows {
  void* keys;
  void* places;
  bool places_are_wide;

  template <class U>
  TEGEL_FN U& key(Index at) const {
    return static_cast<U*>(keys)[at];
  }
  TEGEL_FN int place(Index start, int i) const {
    return places != nullptr ? static_cast<const int*>(places)[start + i] : i;
  }

  template <class U>
  TEGEL_FN void put(Index at, U value, int place) const {
    key<U>(at) = value;
    if (places != nullptr && places_are_wide) static_cast<Index*>(places)[at] = place;
    if (places != nullptr && !places_are_wide) static_cast<int*>(places)[at] = place;
  }
};

struct Sorting {
  KeyOrder order;
  KeyRows from, to;
  Index rows;
  int length;
};

/// A key's rank with its number, so that no two are equal.
template <class U>
struct RankedKey {
  U rank;
  int number;

  TEGEL_FN static RankedKey none() { return {static_cast<U>(~U{0}), INT32_MAX}; }
  TEGEL_FN bool comes_before(const RankedKey& other) const {
    return rank < other.rank || (rank == other.rank && number < other.number);
  }
};

inline constexpr KernelTemplate take_values{"TakeValues", 0, 1, "tegel/ops/sorting/keys.hpp"};

/// Brings each value to where its key went. They move as `count` units of `Bytes`.
template <int Bytes>
struct TakeValues {
  static constexpr KernelId id = take_values(Bytes);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const int* places, Index length, const void* from, void* to, Index count) const {
    const Index start = t.global.y * length;
    for (Index unit = 0; unit < count; ++unit) {
      const Index source = (start + places[start + t.global.x]) * count + unit;
      store_run(static_cast<unsigned char*>(to) + ((start + t.global.x) * count + unit) * Bytes,
                load_run<unsigned char, Bytes>(static_cast<const unsigned char*>(from) + source * Bytes));
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
