#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/ops/sliding/epilogue.hpp"
#include "tegel/ops/sliding/row_kernels.hpp"
#include "tegel/tensor/vector_access.hpp"

// Kernels that slide a window over planes, for convolution and pooling. A `Taps` supplies the arithmetic:
//
//   padding()                    what lies outside the input, and what a total starts from
//   weight(k, c, i, j)           for output channel k, its input channel number c, and place (i, j) of the window
//   take(total, x, weight), finish(total)
namespace TEGEL_NAMESPACE::ops::detail {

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
struct Sliding {
  /// A thread of SlideDirect has one output in each part of a row.
  static constexpr int parts = 4;
  /// A block of SlideStaged has up to `threads` with a `run` of outputs each, and its inner loop takes `step` taps.
  static constexpr int threads = 256;
  static constexpr int run = 8;
  static constexpr int step = 4;
  /// The outputs of a block of SlideStrips.
  static constexpr int strip = 1024;

  Batches<2> images;
  Untyped<3> in;
  Untyped<3> out;
  Slide rows;
  Slide cols;
  /// The channels of a group, in the input and the output.
  Index inputs;
  Index outputs;
  Untyped<4> filter;
  Real divisor;
};

/// An output plane, its channel, and the input channels that it reads.
template <class T, class Out>
struct SlidingPlane {
  Tensor<const T, Strided<dyn, dyn, dyn>> in;
  Tensor<Out, Strided<dyn, dyn>> out;
  Index image;
  Index channel;

  TEGEL_FN SlidingPlane(const Sliding& work, Index number) {
    const Untyped<3>& all = work.out;
    image = all.shape[0] == 1 ? number : number / all.shape[0];
    channel = number - image * all.shape[0];
    const Index first = all.shape[0] == work.outputs ? 0 : channel / work.outputs * work.inputs;
    const Coord<2> start = work.images.offsets(image);
    const Untyped<2> one{all.data, {all.shape[1], all.shape[2]}, {all.strides[1], all.strides[2]}};
    in = work.in.as<decltype(in)>(start[0] + first * work.in.strides[0]);
    out = one.as<decltype(out)>(start[1] + channel * all.strides[0]);
  }
};

template <class W, class F>
struct FilterTaps {
  Tensor<const F, Strided<dyn, dyn, dyn, dyn>> filter;

  TEGEL_FN explicit FilterTaps(const Sliding& work) : filter(work.filter.as<decltype(filter)>()) {}
  TEGEL_FN static W padding() { return 0; }
  TEGEL_FN W weight(Index k, Index c, Index i, Index j) const { return static_cast<W>(filter(k, c, i, j)); }
  TEGEL_FN static W take(W total, W x, W weight) { return total + x * weight; }
  TEGEL_FN static W finish(W total) { return total; }
};

template <class W, bool Max>
struct PoolTaps {
  W divisor;

  TEGEL_FN explicit PoolTaps(const Sliding& work) : divisor(work.divisor.as<W>()) {}
  TEGEL_FN static W padding() { return pool_padding<W, Max>(); }
  TEGEL_FN static W weight(Index /*k*/, Index /*c*/, Index /*i*/, Index /*j*/) { return 1; }
  TEGEL_FN static W take(W total, W x, W /*weight*/) { return PoolOp<Max>{}(total, x); }
  TEGEL_FN W finish(W total) const { return Max ? total : total / divisor; }
};

enum class TapKind { filter, sum, max };

template <class W, class F, int Kind>
using TapsOf =
    std::conditional_t<TapKind{Kind} == TapKind::filter, FilterTaps<W, F>, PoolTaps<W, TapKind{Kind} == TapKind::max>>;

inline constexpr KernelTemplate slide_direct{"SlideDirect", 3, 1, "tegel/ops/sliding/plane_kernels.hpp"};
inline constexpr KernelTemplate slide_staged{"SlideStaged", 3, 0, "tegel/ops/sliding/plane_kernels.hpp"};
inline constexpr KernelTemplate slide_strips{"SlideStrips", 3, 1, "tegel/ops/sliding/plane_kernels.hpp"};

/// Reads global memory. A thread has one output in each part of a row, so that its loads overlap.
template <class T, class Out, class F, int Kind, class Epilogue = NoState>
struct SlideDirect {
  static constexpr KernelId id = slide_direct(dtype_of<T>, dtype_of<Out>, dtype_of<F>, Kind);
  static constexpr LaunchOptions options{0, 0, Target::gpu};
  static constexpr int parts = Sliding::parts;
  using W = Computed<T>;
  Epilogue epilogue;

  TEGEL_FN void operator()(Thread t, const Sliding& work, Index part_length) const {
    const SlidingPlane<T, Out> plane(work, t.global.z);
    const TapsOf<W, F, Kind> taps(work);
    const auto inside = [](Index i, Index end) {
      return static_cast<std::uint64_t>(i) < static_cast<std::uint64_t>(end);
    };
    const Index apart = part_length * work.cols.stride;
    Vec<W, parts> totals(taps.padding());
    TEGEL_NO_UNROLL
    for (Index c = 0; c < work.inputs; ++c) {
      TEGEL_NO_UNROLL
      for (int i = 0; i < work.rows.size; ++i) {
        const Index row = work.rows.source(t.global.y, i);
        const Index end = inside(row, plane.in.extent(1)) ? plane.in.extent(2) : 0;
        Index col = work.cols.source(t.global.x, 0);
        TEGEL_NO_UNROLL
        for (int j = 0; j < work.cols.size; ++j, col += work.cols.dilation) {
          const W weight = taps.weight(plane.channel, c, i, j);
          const Index offset = plane.in.layout()(c, row, col);
          Vec<W, parts> x(taps.padding());
          unroll<parts>([&](auto e) {
            if (inside(col + e * apart, end))
              x[e] = static_cast<W>(plane.in.data()[offset + e * apart * plane.in.stride(2)]);
          });
          unroll<parts>([&](auto e) { totals[e] = taps.take(totals[e], x[e], weight); });
        }
      }
    }
    unroll<parts>([&](auto e) {
      const Index col = t.global.x + e * part_length;
      if (col >= plane.out.extent(1)) return;
      plane.out(t.global.y, col) =
          static_cast<Out>(finished_at(epilogue, taps.finish(totals[e]), plane.image, plane.channel, t.global.y, col));
    });
  }
};

/// For strides and dilations of 1. A block takes a tile of outputs, and the window a part at a time. Each thread has a
/// run of neighbouring outputs, and slides their inputs through its registers.
template <class T, class Out, class Filter, class Epilogue = NoState>
struct SlideStaged {
  static constexpr KernelId id = slide_staged(dtype_of<T>, dtype_of<Out>, dtype_of<Filter>);
  static constexpr LaunchOptions options{Sliding::threads, 0, Target::gpu};
  static constexpr int run = Sliding::run;
  static constexpr int step = Sliding::step;
  using W = Computed<T>;
  using Taps = FilterTaps<W, Filter>;
  Epilogue epilogue;

  /// `weights` has the shape of a part of the window, with a multiple of `step` columns. `tile` is larger than the
  /// block's outputs by all its columns, and by its rows but one.
  TEGEL_FN void operator()(Thread t, const Sliding& work, Shared<W, dyn, dyn> tile, Shared<W, dyn, dyn> weights) const {
    const SlidingPlane<T, Out> plane(work, t.block.z);
    const Taps taps(work);
    const Index top = t.block.y * t.block_size.y;
    const Index left = t.block.x * t.block_size.x * run;
    const auto part_rows = static_cast<int>(weights.extent(0));
    const auto part_cols = static_cast<int>(weights.extent(1));
    Vec<W, run> totals(taps.padding());
    for (Index c = 0; c < work.inputs; ++c) {
      for (Index row = 0; row < work.rows.size; row += part_rows) {
        for (Index col = 0; col < work.cols.size; col += part_cols) {
          const auto rows = static_cast<int>(tegel::min(work.rows.size - row, part_rows));
          const auto cols = static_cast<int>(tegel::min(work.cols.size - col, part_cols));
          const Coord<3> corner{c, top + row - work.rows.before, left + col - work.cols.before};
          stage(t, plane.in, corner, tile, taps.padding());
          by_rows(t, rows, part_cols, [&](int i, int j) {
            weights(i, j) = j < cols ? taps.weight(plane.channel, c, row + i, col + j) : 0;
          });
          wait_copies(t);
          t.barrier();
          for (int i = 0; i < rows; ++i) {
            slide(taps, &tile(t.local.y + i, t.local.x * run), &weights(i, 0), cols, totals);
          }
          t.barrier();
        }
      }
    }
    unroll<run>([&](auto e) {
      const Index col = t.global.x * run + e;
      if (plane.out.contains({t.global.y, col}))
        totals[e] = finished_at(epilogue, totals[e], plane.image, plane.channel, t.global.y, col);
    });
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

  template <class In, class Tile>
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
      } else if constexpr (std::is_same_v<T, W>) {
        copy_run_async<1>(&tile(i, j), &in(corner[0], corner[1] + i, corner[2] + j));
      } else {
        tile(i, j) = static_cast<W>(in(corner[0], corner[1] + i, corner[2] + j));
      }
    });
    commit_copies(t);
  }

  TEGEL_FN static Vec<W, step> load_step(const W* from) { return load_aligned<step>(view(from, Const<step>{}), 0); }

  /// Takes one row of the window. A tap past its end is skipped, since even a weight of 0 would pass an infinity on.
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

/// Calls f(step), with a constant for the steps at which a loop can use whole vectors.
template <class F>
TEGEL_FN void with_step(Index step, F f) {
  if (step == 1) return f(Const<1>{});
  if (step == 2) return f(Const<2>{});
  f(step);
}

/// On the CPU, a block takes a strip of one output row, with a loop over the strip for each tap.
template <class T, class Out, class Filter, int Kind, class Epilogue = NoState>
struct SlideStrips {
  static constexpr KernelId id = slide_strips(dtype_of<T>, dtype_of<Out>, dtype_of<Filter>, Kind);
  static constexpr LaunchOptions options{0, 0, Target::cpu};
  static constexpr int length = Sliding::strip;
  using W = Computed<T>;
  Epilogue epilogue;

  TEGEL_FN void operator()(Block<1> blk, const Sliding& work) const {
    const SlidingPlane<T, Out> plane(work, blk.index.z);
    const TapsOf<W, Filter, Kind> taps(work);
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
      for (Index e = 0; e < count; ++e)
        out[e * apart] = static_cast<Out>(
            finished_at(epilogue, taps.finish(totals[e]), plane.image, plane.channel, blk.index.y, first + e));
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
