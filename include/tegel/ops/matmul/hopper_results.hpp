#pragma once

#include "tegel/kernel/for_each.hpp"
#include "tegel/ops/matmul/epilogue.hpp"
#include "tegel/plan/hopper_kit.hpp"
#include "tegel/tensor/slice.hpp"
#include "tegel/tensor/tile.hpp"

// How the sums of Hopper's matmul kernel reach c, where TMA does not take them there.
namespace TEGEL_NAMESPACE::ops::detail {

/// Where the sums go. With k cut into `splits`, they go to `partials` first, at batch * splits + split. A product that
/// is `mirrored` has the transpose of the caller's c.
struct Results {
  /// The columns that a thread of SumSplits has.
  static constexpr int run = 2;

  template <class Out>
  TEGEL_FN auto target() const {
    return c.as<Tensor<Out, Strided<dyn, dyn, dyn>>>();
  }

  TEGEL_FN auto sums() const { return partials.as<Tensor<float, RowMajor<dyn, dyn, dyn>>>(); }

  template <class Epilogue>
  TEGEL_FN float finished(const Epilogue& epilogue, float sum, Index batch, Index row, Index col) const {
    return detail::finished(epilogue, sum, first_batch + batch, mirrored ? col : row, mirrored ? row : col);
  }

  Untyped<3> c;
  Untyped<3> partials;  // row-major, with rows of whole runs
  int splits;
  bool mirrored;
  Index first_batch;
};

inline constexpr KernelTemplate sum_splits{"SumSplits", 1, 0, "tegel/ops/matmul/hopper_results.hpp"};

/// Adds the splits of k up, in order.
template <class Out, class Epilogue = NoEpilogue>
struct SumSplits {
  static constexpr KernelId id = sum_splits(dtype_of<Out>);
  static constexpr LaunchOptions options{0, 0, Target::gpu};
  static constexpr int width = Results::run;
  static constexpr int ahead = 16;
  Epilogue epilogue;

  TEGEL_FN void operator()(Thread t, const Results& results) const {
    const auto partials = results.sums();
    const auto c = results.target<Out>();
    const Index batch = t.global.z;
    const Index row = t.global.y;
    const Index col = width * t.global.x;
    const float* next = &partials(batch * results.splits, row, col);
    Array<float, width> sums{};
    TEGEL_NO_UNROLL
    for (int left = results.splits; left > 0; left -= ahead) {
      Array<float, width> splits[ahead] = {};  // all loads come before the first use
      unroll<ahead>([&](auto i) {
        if (int{i} < left) splits[i] = load_run<float, width>(next + i * partials.stride(0));
      });
      unroll<ahead * width>([&](auto i) { sums[i % width] += splits[i / width][i % width]; });
      next += ahead * partials.stride(0);
    }
    unroll<width>([&](auto i) {
      if (col + i >= c.extent(2)) return;
      c(batch, row, col + i) = element_as<Out>(results.finished(epilogue, sums[i], batch, row, col + i));
    });
  }
};

/// A copy of single elements in which each thread walks down a column. `copy` would work out every address afresh.
template <class From, class To>
TEGEL_FN void copy_down_columns(const Warpgroup& wg, const From& from, const To& to) {
  constexpr int height = From::capacity(0) * min(From::capacity(1), Warpgroup::threads) / Warpgroup::threads;
  constexpr int ahead = 8;
  for_each(wg, Coord<2>(From::capacity(0) / height, From::capacity(1)), [&](Index part, Index col) {
    if (col >= to.extent(1)) return;
    const auto end = static_cast<int>(min(to.extent(0), (part + 1) * height));
    TEGEL_NO_UNROLL
    for (auto row = static_cast<int>(part * height); row < end; row += ahead) {
      typename To::value_type values[ahead];
      unroll<ahead>([&](auto i) { values[i] = from(row + int{i}, static_cast<int>(col)); });
      unroll<ahead>([&](auto i) {
        if (row + int{i} < end) *address_of(to, {row, col}, {i, 0}) = values[i];
      });
    }
  });
}

/// Stores a tile of c through shared memory. Straight from the fragment, each store would touch parts of eight sectors.
template <class Sums, class Staging, class Matrix>
TEGEL_FN void store_by_threads(const Warpgroup& wg, const Sums& sums, const Staging& staging, const Matrix& c,
                               int tile_row, int tile_col) {
  constexpr int cols = Staging::capacity(1);
  constexpr int rounds = Sums::cols / cols;
  unroll<rounds>([&]<Index I>(Const<I>) {
    wg.barrier();
    stage_columns<I * cols>(wg, sums, staging);
    wg.barrier();
    const auto to = tile<64, cols>(c, tile_row, tile_col * rounds + I);
    if (c.stride(0) == 1) return copy_down_columns(wg, transposed(staging), transposed(to));
    copy_down_columns(wg, staging, to);
  });
}

}  // namespace TEGEL_NAMESPACE::ops::detail
