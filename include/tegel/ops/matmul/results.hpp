#pragma once

#include "tegel/ops/matmul/fused.hpp"

// Where the sums of a product go, and the kernel that finishes those of a split k.
namespace TEGEL_NAMESPACE::ops::detail {

/// The factors for the rows of a, or for the columns of b: one for each 2^shift of those lines and each 128 values of
/// k.
struct Scales {
  static constexpr int block = 128;
  const float* data = nullptr;
  Index line_stride = 0;
  Index k_stride = 0;
  int shift = 0;
  Index last_line = 0;

  TEGEL_FN const float& operator()(Index line, int k_block = 0) const {
    return data[(tegel::min(line, last_line) >> shift) * line_stride + k_block * k_stride];
  }
};

/// With k split, the sums go to `partials` first, at batch * splits + split.
struct Results {
  /// The columns that a thread of SumSplits has.
  static constexpr int run = 4;

  Untyped<3> c;
  /// Null, or floats in rows of whole runs and whole tiles.
  Untyped<3> partials{};
  int splits = 1;
  Numbering numbering{};
  /// Where not 0, c's rows are those of images that lie this far apart.
  Index image_stride = 0;
  Divisor image_rows{};
  /// Both or neither.
  Scales row_scales{};
  Scales col_scales{};
  /// Whether each 64 rows of partials are panels of 8 columns, one after another, which tensor cores' sums fill best.
  bool has_panels = false;

  template <class Out>
  TEGEL_FN Out* row_start(Index batch, Index row) const {
    Out* start = static_cast<Out*>(c.data) + batch * c.strides[0];
    if (image_stride != 0) {
      auto image = static_cast<unsigned>(row);
      row = image_rows.take(image);
      start += image * image_stride;
    }
    return start + row * c.strides[1];
  }

  /// Whether neighbours in c lie down its columns.
  TEGEL_FN bool runs_down() const { return image_stride != 0 || (c.strides[1] == 1 && c.strides[2] != 1); }

  template <Index Rows, Index Cols>
  TEGEL_FN auto partial_tile(Index matrix, Index row, Index col) const {
    using Tile = Tensor<float, Layout<Axis<Rows, dyn>, Axis<Cols, 1>>, 16>;
    const Untyped<2> one{partials.data, {Rows, Cols}, {partials.strides[1], 1}};
    return one.as<Tile>(matrix * partials.strides[0] + row * partials.strides[1] + col);
  }

  /// Where one sum lies, with or without panels.
  TEGEL_FN float* partial(Index matrix, Index row, Index col) const {
    const Index place = has_panels ? (row & ~63) * partials.strides[1] + (col & ~7) * 64 + (row & 63) * 8 + (col & 7)
                                   : row * partials.strides[1] + col;
    return static_cast<float*>(partials.data) + (matrix * partials.strides[0] + place);
  }

  /// Applies the epilogue to a run of sums that starts inside c, along a row or else `down` a column, and stores those
  /// that lie inside. Going down needs a c with no images.
  template <class Out, class Epilogue>
  TEGEL_FN void store(const Epilogue& epilogue, const Array<float, run>& sums, Index batch, Index row, Index col,
                      bool down = false) const {
    const Index left = down ? c.shape[1] - row : c.shape[2] - col;
    const Index apart = down ? c.strides[1] : c.strides[2];
    Out* const to = row_start<Out>(batch, row) + col * c.strides[2];
    const auto value = [&](int i) {
      return element_as<Out>(numbering.finished(epilogue, sums[i], batch, down ? row + i : row, down ? col : col + i));
    };
    if constexpr (16 % (run * sizeof(Out)) == 0) {
      if (left >= run && apart == 1 && reinterpret_cast<std::uintptr_t>(to) % (run * sizeof(Out)) == 0)
        return store_run(to, Array<Out, run>{{value(0), value(1), value(2), value(3)}});
    }
    unroll<run>([&](auto i) {
      if (i < left) to[i * apart] = value(i);
    });
  }
};

inline constexpr KernelTemplate sum_splits{"SumSplits", 1, 0, "tegel/ops/matmul/results.hpp", /*takes_epilogue=*/true};

inline constexpr int summing_threads = 256;

/// Adds the splits of k up, always in one order. Where c runs down its columns, so do pairs of threads. A block's z
/// counts the threads that share a run's splits.
template <class Out, class Epilogue = NoEpilogue>
struct SumSplits {
  static constexpr KernelId id = sum_splits(dtype_of<Out>);
  static constexpr LaunchOptions options{summing_threads, 0, Target::gpu};
  static constexpr int run = Results::run;
  static constexpr int ahead = 8;
  Epilogue epilogue;

  TEGEL_FN void operator()(Thread t, const Results& results, Shared<float, run, summing_threads> slots) const {
    const Index batch = t.block.z;
    const Index row = results.runs_down() ? t.global.x / 2 : t.global.y;
    const Index col = run * (results.runs_down() ? 2 * t.global.y + t.global.x % 2 : t.global.x);
    const Index left = row < results.c.shape[1] ? results.c.shape[2] - col : 0;
    const int sharers = t.block_size.z;
    const Index apart = sharers * results.partials.strides[0];
    const float* next = results.partial(batch * results.splits + t.local.z, row, col);
    Array<float, run> sums{};
    TEGEL_NO_UNROLL
    for (int rest = left > 0 ? results.splits - t.local.z : 0; rest > 0;
         rest -= ahead * sharers, next += ahead * apart) {
      Array<float, run> splits[ahead] = {};  // all loads come before the first use
      unroll<ahead>([&](auto i) {
        if (int{i} * sharers < rest) splits[i] = load_run<float, run>(next + i * apart);
      });
      unroll<ahead * run>([&](auto i) { sums[i % run] += splits[i / run][i % run]; });
    }
    if (sharers > 1) {
      unroll<run>([&](auto i) { slots(i, t.number()) = sums[i]; });
      t.barrier();
      for (int other = 1; t.local.z == 0 && other < sharers; ++other) {
        unroll<run>([&](auto i) { sums[i] += slots(i, t.number() + other * t.block_size.x * t.block_size.y); });
      }
    }
    if (left <= 0 || t.local.z > 0) return;
    if (results.row_scales.data != nullptr) {
      unroll<run>([&](auto i) { sums[i] *= results.row_scales(row) * results.col_scales(col + i); });
    }
    results.store<Out>(epilogue, sums, batch, row, col);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
