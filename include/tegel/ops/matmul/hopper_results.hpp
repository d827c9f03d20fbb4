#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/for_each.hpp"
#include "tegel/ops/matmul/results.hpp"
#include "tegel/plan/hopper_kit.hpp"

// How the sums of Hopper's matmul kernel reach c, where `store_async` does not take them there.
namespace TEGEL_NAMESPACE::ops::detail {

/// Stores the `rows` x `cols` first elements of `staged` from (row, col) of a matrix on. Neighbouring threads write
/// neighbouring elements.
template <class Staging>
TEGEL_FN void store_staged(const Warpgroup& wg, const Staging& staged, const Results& results, int batch, int row,
                           int col) {
  using Out = typename Staging::value_type;
  constexpr int width = Staging::capacity(1);
  const auto rows = static_cast<int>(tegel::min(results.c.shape[1] - row, 64));
  const auto cols = static_cast<int>(tegel::min(results.c.shape[2] - col, width));
  const Index apart = results.c.strides[2];
  if (results.runs_down()) {
    constexpr int run = 16 / sizeof(Out);
    for_each(wg, {2, 64}, [&](Index half, Index i) {
      if (i >= rows) return;
      Out* const to = results.row_start<Out>(batch, row + i) + col * apart;
      TEGEL_NO_UNROLL
      for (int j = static_cast<int>(half) * run; j < cols; j += 2 * run) {
        const Array<Out, run> values = load_run<Out, run>(&staged(static_cast<int>(i), j));
        Out* next = to + j * apart;
        unroll<run>([&](auto e) {
          if (j + int{e} < cols) *next = values[e];
          next += apart;
        });
      }
    });
  } else {
    for_each(wg, {4, warp_size}, [&](Index warp, Index lane) {
      TEGEL_NO_UNROLL
      for (auto j = static_cast<int>(lane); j < cols; j += warp_size) {
        Out values[16];
        unroll<16>([&](auto e) { values[e] = *address_of(staged, {16 * warp, j}, {e, 0}); });
        Out* next = results.row_start<Out>(batch, row + 16 * warp) + (col + j) * apart;
        unroll<16>([&](auto e) {
          if (16 * warp + e < rows) *next = values[e];
          next += results.c.strides[1];
        });
      }
    });
  }
}

/// Stores sums through shared memory. Straight from the fragment, each store would touch parts of eight sectors.
template <class Sums, class Staging>
TEGEL_FN void store_by_threads(const Warpgroup& wg, const Sums& sums, const Staging& staging, const Results& results,
                               int batch, int row, int col) {
  constexpr int cols = Staging::capacity(1);
  TEGEL_NO_UNROLL
  for (int first = 0; first < Sums::cols; first += cols) {
    wg.barrier();
    unroll<Sums::cols / cols>([&]<Index I>(Const<I>) {
      if (first == I * cols) stage_columns<I * cols>(wg, sums, staging);
    });
    wg.barrier();
    store_staged(wg, staging, results, batch, row, col + first);
  }
}

/// Stores floats as panels of 8 columns, which lie `Pitch` apart. Each store of a warp then fills two cache lines,
/// where in rows it would touch eight.
template <int Pitch, Index Cols>
TEGEL_FN void store_panels(const Warpgroup& wg, const WarpgroupFragment<float, Cols>& sums, float* to) {
  auto pairs = bit_cast<Fragment<Array<float, 2>, 64, Cols / 2, Warpgroup::threads, Spread<4, 8, 1, 1>>>(sums);
  for_each(wg, pairs, [&](const auto& pair, unsigned i, unsigned j) {
    store_run(to + (i * 8 + j % 4 * 2) + j / 4 * Pitch, pair);
  });
}

/// As `store_async`, to a tile of the transpose of c.
template <class Sums, class To, class Staging>
TEGEL_FN void store_transposed(const Warpgroup& wg, const Sums& sums, const To& to, const Staging& staging) {
  wait_stores(wg);
  wg.barrier();
  tegel::copy(wg, sums, transposed(staging));
  fence_async(wg);
  wg.barrier();
  store_async(wg, staging, to);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
