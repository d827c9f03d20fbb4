#pragma once

#include "tegel/kernel/warp.hpp"
#include "tegel/ops/matmul/product.hpp"

// The product of up to four rows and a matrix, which is read once and straight from global memory.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int most_vectors = 4;
inline constexpr int vector_threads = 256;

/// The neighbours that a thread loads at once, where they are aligned. Across k, each has a sum of its own.
TEGEL_FN constexpr int vector_run(int element_bytes, bool along_k) { return along_k ? 16 / element_bytes : 4; }

inline constexpr KernelTemplate vector_matmul{"VectorMatmul", 2, 3, "tegel/ops/matmul/vector_kernel.hpp",
                                              /*takes_epilogue=*/true};

/// A block's x goes the way in which b's elements are neighbours: `AlongK`, or else along its rows.
template <class T, class Out, int Count, bool HasRuns, bool AlongK, class Epilogue = NoEpilogue>
struct VectorMatmul {
  static constexpr KernelId id = vector_matmul(dtype_of<T>, dtype_of<Out>, Count, HasRuns, AlongK);
  static constexpr LaunchOptions options{vector_threads, 0, Target::gpu};
  static constexpr int run = HasRuns ? vector_run(sizeof(T), AlongK) : 1;
  static constexpr int deep = AlongK ? run : 1;
  static constexpr int wide = run / deep;
  static constexpr int ahead = Count * deep > 8 ? 4 : 8;

  Epilogue epilogue;

  TEGEL_FN void operator()(Thread t, const Product& p, Shared<float, Count * wide, vector_threads> slots) const {
    const Results& results = p.results;
    const int sharers = AlongK ? t.block_size.x : t.block_size.y;
    const int member = AlongK ? t.local.x : t.local.y;
    const Index col = wide * (AlongK ? t.block.x * t.block_size.y + t.local.y : t.global.x);
    const Coord<3> at = p.batches.offsets(t.block.y);
    const Index first = t.block.z * p.depth + member * deep;
    const auto length =
        static_cast<int>(col < p.b.shape[1] ? tegel::min((t.block.z + 1) * p.depth, p.b.shape[0]) - first : 0);
    const auto count = static_cast<int>(p.a.shape[0]);
    const Index a_step = deep > 1 ? 1 : p.a.strides[1];
    const Index b_step = deep > 1 ? 1 : p.b.strides[0];
    const T* a = static_cast<const T*>(p.a.data) + (at[0] + first * a_step);
    const T* b = static_cast<const T*>(p.b.data) + (at[1] + first * b_step + col * p.b.strides[1]);
    const int apart = sharers * deep;

    float sums[Count * wide] = {};
    TEGEL_NO_UNROLL
    for (int k = 0; k < length; k += ahead * apart) {
      Array<T, run> right[ahead] = {};
      Array<T, deep> left[ahead][Count] = {};
      unroll<ahead>([&](auto i) {
        if (k + int{i} * apart >= length) return;
        right[i] = load_run<T, run>(b);
        unroll<Count>([&](auto row) {
          if (row == 0 || int{row} < count) left[i][row] = load_run<T, deep>(a + row * p.a.strides[0]);
        });
        a += apart * a_step;
        b += apart * b_step;
      });
      unroll<ahead * Count>([&](auto i) {
        unroll<run>([&](auto e) {
          sums[i % Count * wide + e % wide] +=
              static_cast<float>(left[i / Count][i % Count][e % deep]) * static_cast<float>(right[i / Count][e]);
        });
      });
    }

    const int step = AlongK ? 1 : t.block_size.x;
    TEGEL_NO_UNROLL
    for (int bit = step; bit < tegel::min(step * sharers, warp_size); bit *= 2) {
      unroll<Count * wide>([&](auto i) { sums[i] += warp_shuffle_xor(t, sums[i], bit); });
    }
    if (step * sharers > warp_size) {
      unroll<Count * wide>([&](auto i) { slots(i, t.number()) = sums[i]; });
      t.barrier();
      const int gap = tegel::max(step, warp_size);
      TEGEL_NO_UNROLL
      for (int other = gap; member == 0 && other < step * sharers; other += gap) {
        unroll<Count * wide>([&](auto i) { sums[i] += slots(i, t.number() + other); });
      }
    }
    if (member > 0 || col >= p.b.shape[1]) return;
    unroll<Count * wide>([&](auto i) {
      const Index row = i / wide;
      const Index j = col + i % wide;
      if (row >= count) return;
      if (results.partials.data != nullptr) {
        *results.partial_tile<1, 1>(t.block.y * results.splits + t.block.z, row, j).data() = sums[i];
      } else {
        results.row_start<Out>(0, row)[at[2] + j * results.c.strides[2]] =
            element_as<Out>(results.numbering.finished(epilogue, sums[i], t.block.y, row, j));
      }
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
