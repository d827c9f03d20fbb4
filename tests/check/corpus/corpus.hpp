#pragma once

#include <numeric>
#include <tegel/tegel.hpp>

// Small kernels with one bug each. `fixed` turns each into its repaired twin.
//
// Comments that start with //! hold the expected report. They stand above the line that it must name, and each is a
// piece of its text. The kernel must show nothing else, and its twin nothing at all.
namespace tegel::corpus {

struct Bug {
  const char* name;
  void (*run)(Queue& q, bool fixed);
  /// Its kernel lies between the bug before it and this line.
  const char* file;
  int line;
};

inline std::vector<Bug>& bugs() {
  static std::vector<Bug> all;
  return all;
}

/// Declares the host code of a bug, which has `q` and `fixed`.
#define BUG(name)                                                                                             \
  void run_##name(Queue& q, bool fixed);                                                                      \
  [[maybe_unused]] const bool has_##name = (bugs().push_back({#name, run_##name, __FILE__, __LINE__}), true); \
  void run_##name(Queue& q, bool fixed)

/// A buffer that holds 0, 1, 2 and so on.
template <class T = float, class... Extents>
auto ramp(Queue& q, Extents... extents) {
  std::vector<T> values((extents * ...));
  std::iota(values.begin(), values.end(), 0);
  return q.upload(values, extents...);
}

inline Buffer<int> zeros(Queue& q, int count) { return q.upload(std::vector<int>(count)); }

inline Grid grid(int blocks, int threads) { return {.blocks = blocks, .threads = threads}; }

}  // namespace tegel::corpus
