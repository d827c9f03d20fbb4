#pragma once

#include "tegel/kernel/for_each.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/plan/kit.hpp"

// Keys of any type are sorted as unsigned integers of their size, in rows that have no gaps.
namespace TEGEL_NAMESPACE::ops::detail {

struct KeyOrder {
  /// The sign bit, if there is one, and the same for floats alone. The greatest magnitude that is no NaN. All ones, to
  /// descend.
  std::uint64_t sign, float_sign, greatest, flip;

  /// Rises with the key. The two zeros are equal, and so are all NaNs, which are the greatest.
  template <class U>
  TEGEL_FN U rank_of(U key) const {
    const auto rank = static_cast<U>((key & static_cast<U>(float_sign)) != 0 ? U{0} - key : key ^ sign);
    const bool is_nan = static_cast<U>(key & ~sign) > static_cast<U>(greatest);
    return static_cast<U>((is_nan ? ~U{0} : rank) ^ flip);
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
struct alignas(8) RankedKey {
  U rank;
  int number;

  TEGEL_FN static RankedKey none() { return {static_cast<U>(~U{0}), INT32_MAX}; }
  TEGEL_FN bool comes_before(const RankedKey& other) const {
    if constexpr (sizeof(U) <= 4) {
      const auto joined = [](const RankedKey& key) {
        return std::uint64_t{key.rank} << 32 | static_cast<std::uint32_t>(key.number);
      };
      return joined(*this) < joined(other);
    } else {
      return rank < other.rank || (rank == other.rank && number < other.number);
    }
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
