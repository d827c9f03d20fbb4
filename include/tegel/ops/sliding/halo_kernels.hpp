#pragma once

#include "tegel/base/swap.hpp"
#include "tegel/kernel/mma/mma.hpp"
#include "tegel/ops/sliding/patch.hpp"
#include "tegel/ops/sliding/plane_kernels.hpp"

// Convolution with few channels in a group, on a GPU. A block takes a tile of some channels, rows and columns of the
// output, and holds all inputs under it, its halo, in shared memory.
namespace TEGEL_NAMESPACE::ops::detail {

/// A grid has tiles of channels along x, those of a plane along y, and images along z. Each `Place` is (channel, row,
/// column).
struct Halo {
  Patch in;
  Patch::Place tile;
  Divisor tiles_across;
  /// In shared memory: how far apart the inputs lie, and where the first window starts.
  Patch::Place strides;
  int first;

  TEGEL_FN Patch::Place tile_of(const Block<Patch::threads>& blk) const {
    auto row = static_cast<unsigned>(blk.index.y);
    const auto col = static_cast<int>(tiles_across.take(row));
    return Patch::Place{{static_cast<int>(blk.index.x), static_cast<int>(row), col}};
  }
};

/// How SlideChannels shares out a tile. Threads slide along columns where channels are last, and else along rows.
struct ChannelItems {
  /// A tile's items, from the fastest on: channels, rows and runs; or columns, runs and channels.
  Divisor fastest, middle;
  unsigned count;
  Divisor taps_across, taps;
};

inline constexpr KernelTemplate slide_channels{"SlideChannels", 3, 4, "tegel/ops/sliding/halo_kernels.hpp"};

/// For channels that do not mix. An item is a `Run` of outputs of `Width` channels, whose windows are `Stride` apart
/// with no dilation. `Together` taps share their loads.
template <class T, class Out, class F, int Stride, int Run = 7, int Together = 4, int Width = 1,
          class Epilogue = NoState>
struct SlideChannels {
  static constexpr KernelId id = slide_channels(dtype_of<T>, dtype_of<Out>, dtype_of<F>, Stride, Run, Together, Width);
  static constexpr LaunchOptions options{0, 0, Target::gpu};
  using W = Computed<T>;
  Epilogue epilogue;

  /// `weights` is (tap, channel).
  TEGEL_FN void operator()(Block<Patch::threads> blk, const Sliding& work, const Halo& halo, const ChannelItems& items,
                           Shared<T, dyn> inputs, Shared<W, dyn> weights) const {
    const unsigned thread = thread_number(blk);
    const Patch::Place tile = halo.tile_of(blk);
    const Coord<2> start = work.images.offsets(blk.index.z);
    halo.in.load(thread, start[0], tile, inputs.data());
    commit_copies(blk);
    const int channels = halo.tile[0];
    const FilterTaps<W, F> taps(work);
    // A thread takes a tap of a few channels at a time, so that its loads overlap.
    constexpr int batch = 4;
    TEGEL_NO_UNROLL
    for (unsigned i = thread; i < ceil_div(channels, batch) * items.taps.value; i += Patch::threads) {
      unsigned group = i;
      const unsigned tap = items.taps.take(group);
      unsigned row = tap;
      const unsigned col = items.taps_across.take(row);
      const int first = static_cast<int>(group) * batch;
      W held[batch];
      unroll<batch>([&](auto e) {
        held[e] = taps.weight(tegel::min(tile[0] * channels + first + e, work.out.shape[0] - 1), 0, row, col);
      });
      unroll<batch>([&](auto e) {
        if (first + int{e} < channels) weights(tap * channels + first + e) = held[e];
      });
    }
    wait_copies(blk);
    blk.barrier();

    const bool last = Width > 1 || halo.in.channels_are_last;
    const int down = halo.strides[1], across = halo.strides[2];
    const int along = last ? across : down;
    const int aside = last ? down * work.rows.dilation : across * work.cols.dilation;
    const int taps_along = last ? work.cols.size : work.rows.size;
    const int taps_aside = last ? work.rows.size : work.cols.size;
    const int weights_along = last ? channels : channels * work.cols.size;
    const int weights_aside = last ? channels * work.cols.size : channels;
    TEGEL_NO_UNROLL
    for (unsigned item = thread; item < items.count; item += Patch::threads) {
      unsigned slowest = item;
      const unsigned fastest = items.fastest.take(slowest);
      const unsigned middle = items.middle.take(slowest);
      const auto c = static_cast<int>(last ? fastest * Width : slowest);
      const auto y = static_cast<int>(last ? middle : middle * Run);
      const auto x = static_cast<int>(last ? slowest * Run : fastest);
      const int channel = tile[0] * channels + c, row = tile[1] * halo.tile[1] + y, col = tile[2] * halo.tile[2] + x;
      const auto extent = [&](int axis) { return static_cast<int>(work.out.shape[axis]); };
      if (channel >= extent(0) || row >= extent(1) || col >= extent(2)) continue;
      const T* in = inputs.data() + halo.first + c * halo.strides[0] + y * work.rows.stride * down +
                    x * work.cols.stride * across;
      const W* weight = weights.data() + c;
      W totals[Run][Width] = {};
      TEGEL_NO_UNROLL
      for (int i = 0; i < taps_aside; ++i, in += aside, weight += weights_aside) {
        if (taps_along == Together) {
          slide(in, along, weight, weights_along, Together, totals);
          continue;
        }
        TEGEL_NO_UNROLL
        for (int j = 0; j < taps_along; j += Together)
          slide(in + j * along, along, weight + j * weights_along, weights_along, taps_along - j, totals);
      }
      const auto stride = [&](int axis) { return static_cast<int>(work.out.strides[axis]); };
      Out* const out = static_cast<Out*>(work.out.data) + start[1];
      const int offset = channel * stride(0) + row * stride(1) + col * stride(2);
      const int left = last ? extent(2) - col : extent(1) - row;
      TEGEL_UNROLL
      for (int e = 0; e < Run; ++e) {
        if (e >= left) continue;
        Array<Out, Width> results;
        unroll<Width>([&](auto k) {
          results[k] = static_cast<Out>(finished_at(epilogue, totals[e][k], blk.index.z, channel + k,
                                                    last ? row : row + e, last ? col + e : col));
        });
        store_run(out + (offset + e * (last ? stride(2) : stride(1))), results);
      }
    }
  }

 private:
  /// Takes up to `count` taps. The others are skipped, since even a weight of 0 would pass an infinity on.
  TEGEL_FN static void slide(const T* in, int along, const W* weights, int apart, int count, W (&totals)[Run][Width]) {
    constexpr int before = (Run - 1) * Stride;
    Array<W, Width> x[before + Together] = {};
    TEGEL_UNROLL
    for (int e = 0; e < before + Together; ++e) {
      if (e <= before || e - before < count) x[e] = load_run<W, Width>(in + e * along);
    }
    TEGEL_UNROLL
    for (int tap = 0; tap < Together; ++tap) {
      if (tap >= count) break;
      const Array<W, Width> weight = load_run<W, Width>(weights + tap * apart);
      TEGEL_UNROLL
      for (int e = 0; e < Run * Width; ++e)
        totals[e / Width][e % Width] += x[e / Width * Stride + tap][e % Width] * weight[e % Width];
    }
  }
};

/// What MultiplyGroups needs beside its halo.
struct GroupProducts {
  /// The most pixels of a tile, and a step of k with its pitch in shared memory.
  static constexpr int pixels = 128, step = 16, pitch = 24;

  /// A row of so many aligned `runs` for each output channel. Channels are last in it where they are in the input.
  const void* filter;
  int runs, depth, steps;
  /// In shared memory, its pixels lie evenly apart.
  Patch out;
  /// A tile's groups, and its output channels of each.
  int groups;
  int outputs;
  Divisor tile_cols, channels, taps_down, taps_across;
  /// So many values of k at a time are aligned neighbours in shared memory: 1, 2 or 8.
  int neighbours;
};

inline constexpr KernelTemplate multiply_groups{"MultiplyGroups", 2, 2, "tegel/ops/sliding/halo_kernels.hpp"};

/// For halves, on tensor cores. Threads gather the windows of up to `Rows` pixels from the halo into a fragment, and
/// take a slice of `Cols` output channels at a time. A block takes the same tile of every image that its z steps
/// through.
template <class T, class Out, int Rows = GroupProducts::pixels, int Cols = 32, class Epilogue = NoState>
struct MultiplyGroups {
  static constexpr KernelId id = multiply_groups(dtype_of<T>, dtype_of<Out>, Rows, Cols);
  static constexpr LaunchOptions options{0, Cols > 32 ? 4 : 6, Target::gpu};
  static constexpr int pixels = GroupProducts::pixels, step = GroupProducts::step;
  static_assert(pixels == Patch::threads);
  template <class E, int Width>
  using Pixels = Fragment<E, Rows, Width, Patch::threads, Spread<Patch::threads / warp_size, 8, 1, 2>>;
  static constexpr int pitch = GroupProducts::pitch;
  using Filter = Shared<T, dyn>;
  Epilogue epilogue;

  /// `filter` has the steps of each group's slices. `starts` gets the place of each pixel's window in the halo, and
  /// `offsets` that of each k in a window, both in bytes. Any k past the last reads the run of zeros that ends
  /// `inputs`.
  TEGEL_FN void operator()(Block<Patch::threads> blk, const Sliding& work, const Halo& halo, const GroupProducts& own,
                           Shared<T, dyn> inputs, Filter filter, Shared<Out, dyn> results, Shared<int, pixels> starts,
                           Shared<int, dyn> offsets) const {
    const unsigned thread = thread_number(blk);
    const Patch::Place tile = halo.tile_of(blk);
    Index image = blk.index.z;
    Coord<2> start = work.images.offsets(image);

    halo.in.load(thread, start[0], tile, inputs.data());
    load_filter(thread, own, tile[0] * halo.tile[0], static_cast<int>(work.out.shape[0]), filter);
    commit_copies(blk);
    list_places(thread, work, halo, own, starts, offsets);
    if (thread < 8) inputs(inputs.size() - 1 - thread) = T{};
    // The next image's halo is on its way while the results are stored.
    TEGEL_NO_UNROLL
    while (image < work.images.count()) {
      wait_copies(blk);
      blk.barrier();
      multiply_halo(blk, work, halo, own, image, inputs, filter, results, starts, offsets);
      blk.barrier();
      const Index target = start[1];
      if ((image += blk.grid_size.z) < work.images.count()) {
        start = work.images.offsets(image);
        halo.in.load(thread, start[0], tile, inputs.data());
        commit_copies(blk);
      }
      own.out.store(thread, target, tile, results.data());
    }
  }

 private:
  /// A thread's pixels, which are 8 apart. Of each 8 columns it has two neighbours.
  static constexpr int held = Rows / 32;
  using Slice = Tensor<const T, Padded<Cols, step, pitch - step>, 16>;
  using Sums = Array<Array<float, Cols / 4>, held>;

  TEGEL_FN void multiply_halo(const Block<Patch::threads>& blk, const Sliding& work, const Halo& halo,
                              const GroupProducts& own, [[maybe_unused]] Index image, const Shared<T, dyn>& inputs,
                              const Filter& filter, const Shared<Out, dyn>& results, const Shared<int, pixels>& starts,
                              const Shared<int, dyn>& offsets) const {
    const unsigned thread = thread_number(blk);
    const int outputs = own.outputs;
    const int zeros = 2 * (static_cast<int>(inputs.size()) - 8);
    const auto lane = static_cast<int>(thread) % warp_size, top = static_cast<int>(thread) / warp_size * (8 * held);
    const bool by_matrices = has_load_matrices && own.neighbours == 8;
    // The windows that the thread reads. For `load_matrices` it names a row of each 16 pixels instead.
    int windows[held];
    unroll<held>([&](auto i) {
      windows[i] = starts(top + (by_matrices ? int{i} / 2 * 16 + lane % 16 : int{i} * 8 + lane / 4));
    });
    const auto input_at = [&](int byte) {
      return reinterpret_cast<const T*>(reinterpret_cast<const char*>(inputs.data()) + tegel::min(byte, zeros));
    };
    int block = 0;
    TEGEL_NO_UNROLL
    for (int group = 0; group < own.groups; ++group) {
      TEGEL_NO_UNROLL
      for (int first = 0; first < outputs; first += Cols, block += own.steps) {
        Pixels<float, Cols> sums{};
        // gather(places, i, words) gives the thread's pairs of k, two of pixel i and two of the next.
        const auto multiply = [&](auto gather) {
          TEGEL_NO_UNROLL
          for (int number = 0; number < own.steps; ++number) {
            Array<std::uint32_t[4], held / 2> words;
            const int* const places = &offsets(number * step);
            unroll<held / 2>([&](auto i) { gather(places, 2 * int{i}, words[i]); });
            mma(blk, share_as<Pixels<T, step>>(words),
                transposed(Slice(filter.data() + (block + number) * Cols * pitch, {})), sums);
          }
        };
        const auto by_pairs = [&](auto pair_at) {
          multiply([&](const int* places, int i, std::uint32_t(&words)[4]) {
            unroll<4>([&](auto e) {
              words[e] = tegel::bit_cast<std::uint32_t>(pair_at(windows[i + e / 2], places + lane % 4 * 2 + e % 2 * 8));
            });
          });
        };
        if (by_matrices) {
          if constexpr (has_load_matrices) {
            multiply([&](const int* places, int i, std::uint32_t(&words)[4]) {
              load_matrices<false>(words, input_at(windows[i] + places[lane / 16 * 8]), lane);
              tegel::swap(words[1], words[2]);
            });
          }
        } else if (own.neighbours > 1) {
          by_pairs([&](int window, const int* places) { return load_run<T, 2>(input_at(window + places[0])); });
        } else {
          by_pairs([&](int window, const int* places) {
            return Array<T, 2>{{*input_at(window + places[0]), *input_at(window + places[1])}};
          });
        }
        const int base = group * outputs + first, left = outputs - first;
        if constexpr (!std::is_same_v<Epilogue, NoState>) {
          const Patch::Place tile = halo.tile_of(blk);
          for_each(blk, sums, [&](float& sum, int pixel, int j) {
            const auto row = static_cast<int>(own.tile_cols.quotient(pixel));
            const Coord<3> at{tile[0] * halo.tile[0] + base + j, tile[1] * halo.tile[1] + row,
                              (tile[2] - row) * halo.tile[2] + pixel};
            if (j < left && row < halo.tile[1] && at[0] < work.out.shape[0] && at[1] < work.out.shape[1] &&
                at[2] < work.out.shape[2])
              sum = finished_at(epilogue, sum, image, at[0], at[1], at[2]);
          });
        }
        const auto keep = [&](auto apart, auto aside) {
          for_each(blk, sums, [&](float sum, int pixel, int j) {
            if (j < left) (results.data() + (pixel * apart + base * aside))[j * aside] = static_cast<Out>(sum);
          });
        };
        if (!own.out.channels_are_last) {
          keep(1, pixels + 8);
        } else if (outputs % 2 != 0) {
          keep(own.out.pitches[1], 1);
        } else {
          keep_pairs(share_as<Sums>(sums),
                     results.data() + ((top + lane / 4) * own.out.pitches[1] + base + lane % 4 * 2),
                     8 * own.out.pitches[1], left - lane % 4 * 2);
        }
      }
      for (int& window : windows) window += 2 * static_cast<int>(own.channels.value) * halo.strides[0];
    }
  }

  /// Between a fragment and the thread's share of it. Their sizes differ in the host's pass, which never runs this.
  template <class To, class From>
  TEGEL_FN static To share_as([[maybe_unused]] const From& from) {
    if constexpr (sizeof(To) == sizeof(From)) {
      return tegel::bit_cast<To>(from);
    } else {
      return To{};
    }
  }

  /// Stores the thread's sums as far as channels are `left`, with its pixels so far `apart`.
  TEGEL_FN static void keep_pairs(const Sums& sums, Out* to, int apart, int left) {
    TEGEL_UNROLL
    for (int j = 0; j < Cols / 8; ++j) {
      if (8 * j >= left) break;
      TEGEL_UNROLL
      for (int i = 0; i < held; ++i) {
        const Vec<Out, 2> both = convert<Out>(Vec<float, 2>(sums[i][2 * j], sums[i][2 * j + 1]));
        store_run(to + i * apart + 8 * j, tegel::bit_cast<Array<Out, 2>>(both));
      }
    }
  }

  /// Rows that fill up a slice, and runs that fill up a step, get zeros.
  TEGEL_FN static void load_filter(unsigned thread, const GroupProducts& own, int first, int end,
                                   const Filter& filter) {
    // Eight threads read neighbouring runs of a row.
    const int slices = ceil_div(own.outputs, Cols), lane = static_cast<int>(thread) % 8;
    TEGEL_NO_UNROLL
    for (auto row = static_cast<int>(thread) / 8; row < own.groups * slices * Cols; row += Patch::threads / 8) {
      const int group = slices == 1 ? row / Cols : row / Cols / slices;
      const int within = row - group * slices * Cols, channel = first + group * own.outputs + within;
      const int runs = within < own.outputs && channel < end ? own.runs : 0;
      const T* from = static_cast<const T*>(own.filter) + (channel * runs + lane) * 8;
      T* to = filter.data() + ((row / Cols * own.steps + lane / 2) * Cols + row % Cols) * pitch + lane % 2 * 8;
      TEGEL_NO_UNROLL
      for (int run = lane; run < 2 * own.steps; run += 8, from += 4 * step, to += 4 * Cols * pitch)
        run < runs ? copy_run_async<8>(to, from) : store_run(to, Array<T, 8>{});
    }
  }

  TEGEL_FN static void list_places(unsigned thread, const Sliding& work, const Halo& halo, const GroupProducts& own,
                                   const Shared<int, pixels>& starts, const Shared<int, dyn>& offsets) {
    const auto bytes_to = [&](unsigned channel, unsigned row, unsigned col) {
      const int across = halo.in.channels_are_last ? halo.in.middle_at(static_cast<int>(col)) : static_cast<int>(col);
      return 2 * (static_cast<int>(channel * halo.strides[0] + row * halo.strides[1]) + across);
    };
    auto row = static_cast<unsigned>(tegel::min(static_cast<int>(thread), halo.tile[1] * halo.tile[2] - 1));
    const unsigned col = own.tile_cols.take(row);
    starts(thread) = 2 * halo.first + bytes_to(0, row * work.rows.stride, col * work.cols.stride);
    TEGEL_NO_UNROLL
    for (auto k = static_cast<int>(thread); k < own.steps * step; k += Patch::threads) {
      auto rest = static_cast<unsigned>(k);
      const unsigned channel = halo.in.channels_are_last ? own.channels.take(rest) : 0;
      const unsigned across = own.taps_across.take(rest), down = own.taps_down.take(rest);
      offsets(k) =
          k >= own.depth ? 1 << 30 : bytes_to(channel + rest, down * work.rows.dilation, across * work.cols.dilation);
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
