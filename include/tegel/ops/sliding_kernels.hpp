#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/numeric/min_max.hpp"
#include "tegel/stream/core/batches.hpp"
#include "tegel/tensor/vector_access.hpp"

// Kernels that slide a window over planes, for convolution and pooling. A `Taps` supplies the arithmetic:
//
//   padding()                    what lies outside the input, and what a total starts from
//   weight(k, c, i, j)           for output channel k, its input channel number c, and place (i, j) of the window
//   take(total, x, weight), finish(total)
namespace TEGEL_NAMESPACE::detail {

/// How the window moves along one axis.
struct Slide {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int before = 0;

  /// The input under place `tap` of the window of output `i`.
  TEGEL_FN Index source(Index i, int tap) const { return i * stride - before + Index{tap} * dilation; }
};

/// One op's work. Each image has channels, rows and columns. A grid counts the output's planes along z.
template <class T, class Out, class Taps>
struct Sliding {
  Taps taps;
  Batches<2> images;
  Tensor<const T, Strided<dyn, dyn, dyn>> in;
  Tensor<Out, Strided<dyn, dyn, dyn>> out;
  Slide rows;
  Slide cols;
  /// The channels of a group, in the input and the output.
  Index inputs;
  Index outputs;

  /// An output plane, its channel, and the input channels that it reads.
  struct Plane {
    Tensor<const T, Strided<dyn, dyn, dyn>> in;
    Tensor<Out, Strided<dyn, dyn>> out;
    Index channel;
  };

  TEGEL_FN Plane plane(Index number) const {
    const Index channels = out.extent(0);
    const Index image = channels == 1 ? number : number / channels;
    const Index channel = number - image * channels;
    const Index first = channels == outputs ? 0 : channel / outputs * inputs;
    const Coord<2> start = images.offsets(image);
    const Strided<dyn, dyn> layout(Trusted{}, {out.extent(1), out.extent(2)}, {out.stride(1), out.stride(2)});
    const Plane found{{Trusted{}, in.data() + start[0] + first * in.stride(0), in.layout()},
                      {Trusted{}, out.data() + start[1] + channel * out.stride(0), layout},
                      channel};
    return found;
  }
};

/// Reads global memory. A thread has one output in each part of a row, so that its loads overlap.
struct SlideDirect {
  static constexpr int parts = 4;

  template <class T, class Out, class Taps>
  TEGEL_FN void operator()(Thread t, const Sliding<T, Out, Taps>& work, Index part_length) const {
    using W = Computed<T>;
    const auto plane = work.plane(t.global.z);
    const auto inside = [](Index i, Index end) {
      return static_cast<std::uint64_t>(i) < static_cast<std::uint64_t>(end);
    };
    const Index apart = part_length * work.cols.stride;
    Vec<W, parts> totals(work.taps.padding());
    TEGEL_NO_UNROLL
    for (Index c = 0; c < work.inputs; ++c) {
      TEGEL_NO_UNROLL
      for (int i = 0; i < work.rows.size; ++i) {
        const Index row = work.rows.source(t.global.y, i);
        const Index end = inside(row, plane.in.extent(1)) ? plane.in.extent(2) : 0;
        Index col = work.cols.source(t.global.x, 0);
        TEGEL_NO_UNROLL
        for (int j = 0; j < work.cols.size; ++j, col += work.cols.dilation) {
          const W weight = work.taps.weight(plane.channel, c, i, j);
          const Index offset = plane.in.layout()(c, row, col);
          Vec<W, parts> x(work.taps.padding());
          unroll<parts>([&](auto e) {
            if (inside(col + e * apart, end))
              x[e] = static_cast<W>(plane.in.data()[offset + e * apart * plane.in.stride(2)]);
          });
          unroll<parts>([&](auto e) { totals[e] = work.taps.take(totals[e], x[e], weight); });
        }
      }
    }
    unroll<parts>([&](auto e) {
      plane.out.store({t.global.y, t.global.x + e * part_length}, static_cast<Out>(work.taps.finish(totals[e])));
    });
  }
};

/// For strides and dilations of 1. A block takes a tile of outputs, and the window a part at a time. Each thread has a
/// run of neighbouring outputs, and slides their inputs through its registers.
struct SlideStaged {
  static constexpr int threads = 256;
  static constexpr int run = 8;
  /// The taps that one turn of the inner loop takes.
  static constexpr int step = 4;

  /// `weights` has the shape of a part of the window, with a multiple of `step` columns. `tile` is larger than the
  /// block's outputs by all its columns, and by its rows but one.
  template <class T, class Out, class Taps, class W>
  TEGEL_FN void operator()(Thread t, const Sliding<T, Out, Taps>& work, Shared<W, dyn, dyn> tile,
                           Shared<W, dyn, dyn> weights) const {
    const auto plane = work.plane(t.block.z);
    const Index top = t.block.y * t.block_size.y;
    const Index left = t.block.x * t.block_size.x * run;
    const auto part_rows = static_cast<int>(weights.extent(0));
    const auto part_cols = static_cast<int>(weights.extent(1));
    Vec<W, run> totals(work.taps.padding());
    for (Index c = 0; c < work.inputs; ++c) {
      for (Index row = 0; row < work.rows.size; row += part_rows) {
        for (Index col = 0; col < work.cols.size; col += part_cols) {
          const auto rows = static_cast<int>(tegel::min(work.rows.size - row, part_rows));
          const auto cols = static_cast<int>(tegel::min(work.cols.size - col, part_cols));
          const Coord<3> corner{c, top + row - work.rows.before, left + col - work.cols.before};
          stage(t, plane.in, corner, tile, work.taps.padding());
          by_rows(t, rows, part_cols, [&](int i, int j) {
            weights(i, j) = j < cols ? work.taps.weight(plane.channel, c, row + i, col + j) : 0;
          });
          wait_copies(t);
          t.barrier();
          for (int i = 0; i < rows; ++i) {
            slide(work.taps, &tile(t.local.y + i, t.local.x * run), &weights(i, 0), cols, totals);
          }
          t.barrier();
        }
      }
    }
    unroll<run>([&](auto e) { totals[e] = work.taps.finish(totals[e]); });
    store_clipped(plane.out, {t.global.y, t.global.x * run}, totals);
  }

 private:
  /// Shares out f(i, j), with a warp along each row.
  template <class F>
  TEGEL_FN static void by_rows(const Thread& t, int rows, int cols, F f) {
    const int width = tegel::max(t.block_size.x, warp_size);
    for (int i = t.number() / width; i < rows; i += t.count() / width) {
      for (int j = t.number() & (width - 1); j < cols; j += width) f(i, j);
    }
  }

  template <class In, class Tile, class W>
  TEGEL_FN static void stage(const Thread& t, const In& in, const Coord<3>& corner, const Tile& tile, W padding) {
    const auto span = [&](int axis, Index edge) {
      return static_cast<int>(tegel::clamp(edge - corner[axis], Index{0}, tile.extent(axis - 1)));
    };
    const int top = span(1, 0);
    const int bottom = span(1, in.extent(1));
    const int left = span(2, 0);
    const int right = span(2, in.extent(2));
    by_rows(t, static_cast<int>(tile.extent(0)), static_cast<int>(tile.extent(1)), [&](int i, int j) {
      if (i < top || i >= bottom || j < left || j >= right) {
        tile(i, j) = padding;
      } else if constexpr (std::is_same_v<typename In::value_type, W> && arch::has_async_copy) {
        arch::copy_async<sizeof(W)>(&tile(i, j), &in(corner[0], corner[1] + i, corner[2] + j));
      } else {
        tile(i, j) = static_cast<W>(in(corner[0], corner[1] + i, corner[2] + j));
      }
    });
    commit_copies(t);
  }

  template <class W>
  TEGEL_FN static Vec<W, step> load_step(const W* from) {
    return load_aligned<step>(view(from, Const<step>{}), 0);
  }

  /// Takes one row of the window. A tap past its end is skipped, since even a weight of 0 would pass an infinity on.
  template <class Taps, class W>
  TEGEL_FN static void slide(const Taps& taps, const W* inputs, const W* weights, int count, Vec<W, run>& totals) {
    Vec<W, step> x[3] = {load_step(inputs), load_step(inputs + step), {}};
    for (int j = 0; j < count; j += step) {
      x[2] = load_step(inputs + j + run);
      const Vec<W, step> weight = load_step(weights + j);
      unroll<step>([&](auto tap) {
        if (j + tap >= count) return;
        unroll<run>(
            [&](auto e) { totals[e] = taps.take(totals[e], x[(e + tap) / step][(e + tap) % step], weight[tap]); });
      });
      x[0] = x[1];
      x[1] = x[2];
    }
  }
};

/// On the CPU, a block takes a strip of one output row, with a loop over the strip for each tap.
struct SlideStrips {
  static constexpr int length = 1024;
  using scope_type = Block<1>;

  template <class T, class Out, class Taps>
  TEGEL_FN void operator()(Block<1> blk, const Sliding<T, Out, Taps>& work) const {
    using W = Computed<T>;
    const auto plane = work.plane(blk.index.z);
    const Taps& taps = work.taps;
    const T* const data = plane.in.data();
    const Index first = blk.index.x * length;
    const Index count = tegel::min(plane.out.extent(1) - first, length);
    const Index stride = work.cols.stride;
    const Index step = stride * plane.in.stride(2);
    const W padding = taps.padding();
    alignas(64) W totals[length];
    for (Index e = 0; e < count; ++e) totals[e] = padding;
    for (Index c = 0; c < work.inputs; ++c) {
      for (int i = 0; i < work.rows.size; ++i) {
        const Index row = work.rows.source(blk.index.y, i);
        const Index width = 0 <= row && row < plane.in.extent(1) ? plane.in.extent(2) : 0;
        for (int j = 0; j < work.cols.size; ++j) {
          const W weight = taps.weight(plane.channel, c, i, j);
          const Index col = work.cols.source(first, j);
          // How many of the strip's outputs read a column before `edge`.
          const auto before = [&](Index edge) -> Index {
            return edge <= col ? 0 : (col + count * stride <= edge ? count : ceil_div(edge - col, stride));
          };
          const Index from = before(0);
          const Index to = before(width);
          const Index offset = plane.in.layout()(c, row, col);
          for (Index e = 0; e < from; ++e) totals[e] = taps.take(totals[e], padding, weight);
          with_step(step, [&](auto apart) {
            for (Index e = from; e < to; ++e) {
              totals[e] = taps.take(totals[e], static_cast<W>(data[offset + e * apart]), weight);
            }
          });
          for (Index e = to; e < count; ++e) totals[e] = taps.take(totals[e], padding, weight);
        }
      }
    }
    Out* const out = &plane.out(blk.index.y, first);
    with_step(plane.out.stride(1), [&](auto apart) {
      for (Index e = 0; e < count; ++e) out[e * apart] = static_cast<Out>(taps.finish(totals[e]));
    });
  }

 private:
  /// Calls f(step), with a constant for the steps at which a loop can use whole vectors.
  template <class F>
  TEGEL_FN static void with_step(Index step, F f) {
    if (step == 1) return f(Const<1>{});
    if (step == 2) return f(Const<2>{});
    f(step);
  }
};

}  // namespace TEGEL_NAMESPACE::detail
