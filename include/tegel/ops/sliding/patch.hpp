#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/plan/kit.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// A box of an image that a block of threads moves to or from shared memory. Its axes are in the order of memory, the
/// slowest first, and an int counts the image's offsets.
struct Patch {
  static constexpr int threads = 128;
  /// A thread moves so many neighbours along the slowest axis at a time.
  static constexpr int batch = 8;
  using Place = Array<int, 3>;

  void* data;
  Place extents, strides;
  /// Tile i starts at i * steps - before.
  Place steps, before;
  /// The box's size, in runs of 16 bytes along the fastest axis if it `has_runs`.
  int outer;
  Divisor middle, inner;
  unsigned batches;
  bool has_runs;
  bool channels_are_last;
  /// In shared memory.
  int pitches[2];
  /// If not 0, the even places along the middle axis come first there, and the odd ones from this cell on.
  int odd = 0;

  TEGEL_FN int middle_at(int j) const { return odd == 0 ? j * pitches[1] : (j >> 1) * pitches[1] + (j & 1) * odd; }

  /// Zeros stand for what lies outside the image. `tile` is (channel, row, column).
  template <class T>
  TEGEL_FN void load(unsigned thread, Index image, const Place& tile, T* staged) const {
    constexpr int run = run_length(sizeof(T), 1);
    const T* const first = static_cast<const T*>(data) + image;
    visit(thread, tile, has_runs ? run : 1, [&](const Batch& b) {
      T* to = staged + b.cell;
      const T* from = first + b.offset;
      if (has_runs) {
        TEGEL_NO_UNROLL
        for (int i = 0; i < b.count; ++i, to += pitches[0], from += strides[0])
          b.has(i) ? copy_run_async<run>(to, from) : store_run(to, Array<T, run>{});
        return;
      }
      T held[batch] = {};
      TEGEL_UNROLL
      for (int i = 0; i < batch; ++i, from += strides[0]) {
        if (b.has(i)) held[i] = *from;
      }
      TEGEL_UNROLL
      for (int i = 0; i < batch; ++i, to += pitches[0]) {
        if (i < b.count) *to = held[i];
      }
    });
  }

  template <class T>
  TEGEL_FN void store(unsigned thread, Index image, const Place& tile, const T* staged) const {
    constexpr int run = run_length(sizeof(T), 1);
    visit(thread, tile, has_runs ? run : 1, [&](const Batch& b) {
      const auto move = [&]<Index Run>(Const<Run>) {
        const T* from = staged + b.cell;
        T* to = static_cast<T*>(data) + image + b.offset;
        TEGEL_UNROLL
        for (int i = 0; i < batch; ++i, from += pitches[0], to += strides[0]) {
          if (b.has(i)) store_run(to, load_run<T, Run>(from));
        }
      };
      has_runs ? move(Const<run>{}) : move(Const<1>{});
    });
  }

 private:
  /// Where its first run lies in shared memory and in the image. Those from `first` on, so many `inside`, exist there.
  struct Batch {
    int cell, offset, count, first;
    unsigned inside;
    TEGEL_FN bool has(int i) const { return static_cast<unsigned>(i - first) < inside; }
  };

  template <class F>
  TEGEL_FN void visit(unsigned thread, const Place& tile, int run, F f) const {
    int corner[3];
    unroll<3>([&](auto i) { corner[i] = (channels_are_last ? tile[(i + 1) % 3] : tile[i]) * steps[i] - before[i]; });
    const auto within = [&](int axis, int i) {
      return static_cast<unsigned>(corner[axis] + i) < static_cast<unsigned>(extents[axis]);
    };
    TEGEL_NO_UNROLL
    for (unsigned unit = thread; unit < batches; unit += threads) {
      unsigned rest = unit;
      const auto k = static_cast<int>(inner.take(rest)) * run;
      const auto j = static_cast<int>(middle.take(rest));
      const auto i = static_cast<int>(rest) * batch;
      const int count = tegel::min(outer - i, batch), first = tegel::max(-(corner[0] + i), 0);
      const int end = within(1, j) && within(2, k) ? tegel::min(extents[0] - (corner[0] + i), count) : 0;
      f(Batch{i * pitches[0] + middle_at(j) + k,
              (corner[0] + i) * strides[0] + (corner[1] + j) * strides[1] + (corner[2] + k) * strides[2], count, first,
              static_cast<unsigned>(tegel::max(end - first, 0))});
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
