#pragma once

#include "tegel/ops/sliding/plane_kernels.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate unfold_windows{"UnfoldWindows", 1, 0, "tegel/ops/sliding/unfold_kernel.hpp"};

/// A matrix with a row for each window, which holds its channels and taps in some order.
struct Unfolding {
  /// The first group of the first image, as (channel, row, column).
  Untyped<3> in;
  /// How far apart the others lie, along an axis of `inner` and along one outside it.
  Coord<2> apart;
  void* to;
  Index pitch;
  int depth;
  Slide rows, cols;
  Divisor inner, width;
  /// A group's channels, and the window's rows and columns.
  Divisor channels, taps_down, taps_across;
  bool channels_are_last;
  /// Whether the channels come last in aligned runs.
  bool has_runs;
};

/// x counts runs of 16 bytes in a row, y windows, and z groups and images. An int counts the pixels of an image with
/// its padding, and its offsets.
template <class T>
struct UnfoldWindows {
  static constexpr KernelId id = unfold_windows(dtype_of<T>);
  static constexpr LaunchOptions options{0, 0, Target::gpu};
  static constexpr int run = 16 / sizeof(T);

  TEGEL_FN void operator()(Thread t, const Unfolding& work, Index windows) const {
    auto outer = static_cast<unsigned>(t.global.z);
    const Index offset = work.inner.take(outer) * work.apart[0];
    const auto in = work.in.as<Tensor<const T, Strided<dyn, dyn, dyn>>>(offset + outer * work.apart[1]);
    auto row = static_cast<unsigned>(t.global.y);
    const unsigned col = work.width.take(row);
    // The digits of k, which step on from one element to the next.
    auto k = static_cast<unsigned>(t.global.x * run);
    const int left = work.depth - static_cast<int>(k);
    unsigned channel = work.channels_are_last ? work.channels.take(k) : 0;
    unsigned across = work.taps_across.take(k);
    unsigned down = work.taps_down.take(k);
    channel += k;
    const auto top = static_cast<unsigned>(work.rows.source(row, 0));
    const auto start = static_cast<unsigned>(work.cols.source(col, 0));
    const auto narrow = [](Index value) { return static_cast<unsigned>(value); };
    // Calls f(address) if element e of the run, which the digits name, lies in the image.
    const auto if_inside = [&](int e, auto f) {
      const unsigned y = top + down * work.rows.dilation;
      const unsigned x = start + across * work.cols.dilation;
      const auto at =
          static_cast<int>(channel * narrow(in.stride(0)) + y * narrow(in.stride(1)) + x * narrow(in.stride(2)));
      if (e < left && y < narrow(in.extent(1)) && x < narrow(in.extent(2))) f(in.data() + at);
    };
    T* const to = static_cast<T*>(work.to) + ((t.global.z * windows + t.global.y) * work.pitch + t.global.x * run);
    Array<T, run> values{};
    if (work.has_runs) {
      if_inside(0, [&](const T* from) { values = load_run<T, run>(from); });
      return store_run(to, values);
    }
    unroll<run>([&](auto e) {
      if_inside(e, [&](const T* from) { values[e] = *from; });
      const auto carries = [](unsigned& digit, bool steps, const Divisor& base) {
        digit += steps ? 1 : 0;
        const bool wraps = steps && digit == base.value;
        if (wraps) digit = 0;
        return wraps;
      };
      const bool moves = carries(channel, work.channels_are_last, work.channels) || !work.channels_are_last;
      channel += carries(down, carries(across, moves, work.taps_across), work.taps_down) ? 1 : 0;
    });
    store_run(to, values);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
