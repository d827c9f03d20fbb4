#pragma once

#include "tegel/ops/sliding/plane_kernels.hpp"

// Kernels whose threads run along channels.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate slide_channels{"SlideChannels", 3, 1, "tegel/ops/sliding/channel_kernels.hpp"};
inline constexpr KernelTemplate unfold_windows{"UnfoldWindows", 1, 0, "tegel/ops/sliding/channel_kernels.hpp"};

/// A thread's outputs in SlideChannels.
struct ChannelTile {
  static constexpr int run = 4;
  TEGEL_FN static constexpr int cols(int stride) { return stride == 1 ? 7 : 4; }
};

/// For channels that do not mix, and that lie in aligned runs in the input, the output and the filter, with no dilation
/// along rows. x counts runs and then groups of columns, y rows and z images.
template <class T, class Out, class F, int Stride, class Epilogue = NoState>
struct SlideChannels {
  static constexpr KernelId id = slide_channels(dtype_of<T>, dtype_of<Out>, dtype_of<F>, Stride);
  static constexpr LaunchOptions options{0, 0, Target::gpu};
  static constexpr int run = ChannelTile::run;
  static constexpr int cols = ChannelTile::cols(Stride);
  /// The taps of a row that share their loads.
  static constexpr int together = 4;
  static constexpr int span = (cols - 1) * Stride + together;
  using W = Computed<T>;
  Epilogue epilogue;

  TEGEL_FN void operator()(Thread t, const Sliding& work, const Divisor& runs) const {
    const FilterTaps<W, F> taps(work);
    auto group = static_cast<unsigned>(t.global.x);
    const Index channel = runs.take(group) * run;
    const Index first = Index{group} * cols;
    const Coord<2> start = work.images.offsets(t.global.z);
    const auto width = static_cast<unsigned>(work.in.shape[2]);
    const auto apart = static_cast<int>(work.in.strides[2]);
    const auto run_at = [](const auto* from) { return load_aligned<run>(view(from, Const<run>{}), 0); };
    Vec<W, run> totals[cols] = {};
    TEGEL_NO_UNROLL
    for (int i = 0; i < work.rows.size; ++i) {
      const Index row = work.rows.source(t.global.y, i);
      const unsigned end = row >= 0 && row < work.in.shape[1] ? width : 0;
      const T* const in = static_cast<const T*>(work.in.data) + (start[0] + row * work.in.strides[1] + channel);
      TEGEL_NO_UNROLL
      for (int j = 0; j < work.cols.size; j += together) {
        const auto col = static_cast<int>(first * Stride) - work.cols.before + j;
        const int left = work.cols.size - j;
        Vec<T, run> given[span] = {};
        Vec<F, run> weights[together] = {};
        unroll<span>([&](auto e) {
          if (static_cast<unsigned>(col + int{e}) < end) given[e] = run_at(in + Index{col + int{e}} * apart);
        });
        unroll<together>([&](auto tap) {
          if (int{tap} < left) weights[tap] = run_at(&taps.filter(channel, 0, i, j + int{tap}));
        });
        Vec<W, run> x[span];
        unroll<span>([&](auto e) { x[e] = convert<W>(given[e]); });
        unroll<together>([&](auto tap) {
          if (int{tap} >= left) return;
          const Vec<W, run> weight = convert<W>(weights[tap]);
          unroll<cols>([&](auto e) { totals[e] += x[e * Stride + tap] * weight; });
        });
      }
    }
    Out* const out = static_cast<Out*>(work.out.data) + (start[1] + t.global.y * work.out.strides[1] + channel);
    unroll<cols>([&](auto e) {
      if (first + e >= work.out.shape[2]) return;
      unroll<run>([&](auto c) {
        totals[e][c] = finished_at(epilogue, totals[e][c], t.global.z, channel + c, t.global.y, first + e);
      });
      store_aligned(view(out + (first + e) * work.out.strides[2], Const<run>{}), 0, totals[e]);
    });
  }
};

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
    Array<T, run> values{};
    unroll<run>([&](auto e) {
      const unsigned y = top + down * work.rows.dilation;
      const unsigned x = start + across * work.cols.dilation;
      const auto at =
          static_cast<int>(channel * narrow(in.stride(0)) + y * narrow(in.stride(1)) + x * narrow(in.stride(2)));
      if (int{e} < left && y < narrow(in.extent(1)) && x < narrow(in.extent(2))) values[e] = in.data()[at];
      const auto carries = [](unsigned& digit, bool steps, const Divisor& base) {
        digit += steps ? 1 : 0;
        const bool wraps = steps && digit == base.value;
        if (wraps) digit = 0;
        return wraps;
      };
      const bool moves = carries(channel, work.channels_are_last, work.channels) || !work.channels_are_last;
      channel += carries(down, carries(across, moves, work.taps_across), work.taps_down) ? 1 : 0;
    });
    store_run(static_cast<T*>(work.to) + ((t.global.z * windows + t.global.y) * work.pitch + t.global.x * run), values);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
