#pragma once

#include <tegel/tegel.hpp>

// One request of one warp each, with what it costs on a Hopper GPU. scripts/compare_profile.py measures that again.
namespace tegel::patterns {

struct Pattern {
  const char* name;
  bool is_shared;
  bool stores;
  int bytes;
  /// The element that a lane takes, or -1 for none.
  int (*element)(int lane);
  /// In sectors or wavefronts.
  int cost;
};

inline const Pattern all[] = {
    {"global, 4 bytes, in a row", false, false, 4, [](int i) { return i; }, 4},
    {"global, 4 bytes, from element 1", false, false, 4, [](int i) { return i + 1; }, 5},
    {"global, 4 bytes, stride 2", false, false, 4, [](int i) { return 2 * i; }, 8},
    {"global, 4 bytes, stride 32", false, false, 4, [](int i) { return 32 * i; }, 32},
    {"global, 4 bytes, one element", false, false, 4, [](int) { return 3; }, 1},
    {"global, 4 bytes, reversed", false, false, 4, [](int i) { return 31 - i; }, 4},
    {"global, 4 bytes, 10 lanes", false, false, 4, [](int i) { return i < 10 ? i : -1; }, 2},
    {"global, 2 bytes, in a row", false, false, 2, [](int i) { return i; }, 2},
    {"global, 8 bytes, in a row", false, false, 8, [](int i) { return i; }, 8},
    {"global, 16 bytes, in a row", false, false, 16, [](int i) { return i; }, 16},
    {"global, 16 bytes, stride 2", false, false, 16, [](int i) { return 2 * i; }, 32},
    {"global store, 4 bytes, stride 3", false, true, 4, [](int i) { return 3 * i; }, 12},
    {"global store, 16 bytes, in a row", false, true, 16, [](int i) { return i; }, 16},
    {"shared, 4 bytes, in a row", true, false, 4, [](int i) { return i; }, 1},
    {"shared, 4 bytes, a column at pitch 32", true, false, 4, [](int i) { return 32 * i; }, 32},
    {"shared, 4 bytes, a column at pitch 33", true, false, 4, [](int i) { return 33 * i; }, 1},
    {"shared, 4 bytes, stride 2", true, false, 4, [](int i) { return 2 * i; }, 2},
    {"shared, 4 bytes, one element", true, false, 4, [](int) { return 3; }, 1},
    {"shared, 4 bytes, 4 words of one bank", true, false, 4, [](int i) { return i / 8 * 32; }, 4},
    {"shared, 2 bytes, in a row", true, false, 2, [](int i) { return i; }, 1},
    {"shared, 8 bytes, in a row", true, false, 8, [](int i) { return i; }, 2},
    {"shared, 8 bytes, stride 2", true, false, 8, [](int i) { return 2 * i; }, 4},
    {"shared, 8 bytes, in pairs", true, false, 8, [](int i) { return i / 2; }, 1},
    {"shared, 8 bytes, half-warps alike", true, false, 8, [](int i) { return i % 16; }, 2},
    {"shared, 8 bytes, 16 lanes", true, false, 8, [](int i) { return i < 16 ? i : -1; }, 1},
    {"shared, 16 bytes, in a row", true, false, 16, [](int i) { return i; }, 4},
    {"shared, 16 bytes, stride 2", true, false, 16, [](int i) { return 2 * i; }, 8},
    {"shared, 16 bytes, a column at pitch 8", true, false, 16, [](int i) { return 8 * i; }, 32},
    {"shared, 16 bytes, a column at pitch 9", true, false, 16, [](int i) { return 9 * i; }, 4},
    {"shared, 16 bytes, in pairs", true, false, 16, [](int i) { return i / 2; }, 2},
    {"shared, 16 bytes, every second lane alike", true, false, 16, [](int i) { return i / 4 * 2 + i % 2; }, 2},
    {"shared, 16 bytes, one element", true, false, 16, [](int) { return 3; }, 2},
    {"shared, 16 bytes, quarter-warps alike", true, false, 16, [](int i) { return i % 8; }, 4},
    {"shared, 16 bytes, 8 lanes", true, false, 16, [](int i) { return i < 8 ? i : -1; }, 1},
    {"shared, 16 bytes, pairs that conflict", true, false, 16, [](int i) { return i / 2 * 2; }, 4},
    {"shared store, 4 bytes, stride 4", true, true, 4, [](int i) { return 4 * i; }, 4},
    {"shared store, 8 bytes, in a row", true, true, 8, [](int i) { return i; }, 2},
    {"shared store, 16 bytes, stride 2", true, true, 16, [](int i) { return 2 * i; }, 8},
};

inline constexpr int room = 1056;

/// A GPU reads this from its constant bank, which adds to none of the counts.
struct Elements {
  int of[32];
};

/// The pattern is the only request of its kind: loads are answered by stores, and stores by loads.
template <class T>
TEGEL_FN void request(Thread t, const Elements& elements, bool is_shared, bool stores, Span<T> global, Span<T> other,
                      Shared<T, room> shared) {
  const int lane = t.lane();
  const int i = elements.of[lane];
  if (!is_shared) {
    if (i >= 0 && stores) global(i) = other(lane);
    if (i >= 0 && !stores) other(lane) = global(i);
  } else if (stores) {
    if (i >= 0) shared(i) = other(lane);
    t.barrier();
    if (i >= 0) global(lane) = shared(i);
  } else {
    for (int j = lane; j < room; j += 32) shared(j) = global(j);
    t.barrier();
    if (i >= 0) other(lane) = shared(i);
  }
}

template <class T>
void launch_as(Queue& q, const Pattern& pattern) {
  Elements elements{};
  for (int lane = 0; lane < 32; ++lane) elements.of[lane] = pattern.element(lane);
  const std::vector<T> values(room);
  launch<request<T>>(q, Grid{.blocks = 1, .threads = 32}, elements, pattern.is_shared, pattern.stores, q.upload(values),
                     q.upload(values));
}

inline void launch_pattern(Queue& q, const Pattern& pattern) {
  if (pattern.bytes == 2) launch_as<short>(q, pattern);
  if (pattern.bytes == 4) launch_as<float>(q, pattern);
  if (pattern.bytes == 8) launch_as<Vec<float, 2>>(q, pattern);
  if (pattern.bytes == 16) launch_as<Vec<float, 4>>(q, pattern);
}

}  // namespace tegel::patterns
