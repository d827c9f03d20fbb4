#pragma once

#include "tegel/ops/matmul/product.hpp"
#include "tegel/plan/tile_kit.hpp"

// The product of up to 16 rows and a matrix, both with k along their lines, as in a model's decoding.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int skinny_side = 16;
inline constexpr int most_skinny_warps = 16;
/// The bytes of each line that a warp loads before it multiplies.
inline constexpr int skinny_bytes = 256;

inline constexpr KernelTemplate skinny_matmul{"SkinnyMatmul", 2, 1, "tegel/ops/matmul/skinny_kernel.hpp"};

/// A block has 16 columns of b, and its warps share k out. They feed the tensor cores straight from global memory: any
/// order of k will do that both operands have, and so each lane loads 16 bytes at once. a has up to `Count` rows.
template <class T, class Out, int Count, class Epilogue = NoEpilogue>
struct SkinnyMatmul {
  static constexpr KernelId id = skinny_matmul(dtype_of<T>, dtype_of<Out>, Count);
  static constexpr LaunchOptions options{most_skinny_warps * warp_size, 0, Target::gpu};
  static constexpr int run = 16 / sizeof(T);
  static constexpr int ahead = skinny_bytes / 64;
  using Words = Array<std::uint32_t, 4>;

  Epilogue epilogue;

  TEGEL_FN void operator()(Thread t, const Product& p,
                           Shared<float, most_skinny_warps, Count, skinny_side + 4> slots) const {
    const Coord<3> at = p.batches.offsets(t.block.y);
    const Index first = t.block.x * skinny_side;
    const int line = t.lane() / 4;
    const auto depth = static_cast<int>(p.b.shape[0]);
    const auto load = [&](const Untyped<2>& from, Index offset, int k, bool exists) {
      return exists && k < depth ? bit_cast<Words>(load_run<T, run>(static_cast<const T*>(from.data) + offset + k))
                                 : Words{};
    };
    Fragment<float, skinny_side, Count, warp_size> sums{};
    const int warps = t.block_size.x / warp_size;
    TEGEL_NO_UNROLL
    for (int start = t.warp() * ahead * 4 * run; start < depth; start += warps * ahead * 4 * run) {
      Words cols[ahead][2], rows[ahead][Count / 8];
      unroll<ahead>([&](auto i) {
        const int k = start + (4 * int{i} + t.lane() % 4) * run;
        unroll<2>([&](auto j) {
          const Index col = first + line + 8 * j;
          cols[i][j] = load(p.b, at[1] + col * p.b.strides[1], k, col < p.b.shape[1]);
        });
        unroll<Count / 8>([&](auto j) {
          const Index row = line + 8 * j;
          rows[i][j] = load(p.a, at[0] + row * p.a.strides[0], k, row < p.a.shape[0]);
        });
      });
      unroll<2 * ahead>([&](auto step) {
        std::uint32_t left[1][4], right[Count / 8][2];
        unroll<4>([&](auto e) { left[0][e] = cols[step / 2][e % 2][step % 2 * 2 + e / 2]; });
        unroll<Count / 4>([&](auto e) { right[e / 2][e % 2] = rows[step / 2][e / 2][step % 2 * 2 + e % 2]; });
        multiply_words<T>(sums, left, right, t.lane());
      });
    }
    unroll<Count / 2>([&](auto e) {
      slots(t.warp(), e / 4 * 8 + t.lane() % 4 * 2 + e % 2, line + e / 2 % 2 * 8) =
          sums.held[e / 2 % 2][e / 4 * 2 + e % 2];
    });
    t.barrier();
    const Results& results = p.results;
    for (int i = t.local.x; i < p.a.shape[0] * skinny_side; i += t.block_size.x) {
      const int row = i / skinny_side;
      const Index col = first + i % skinny_side;
      if (col >= p.b.shape[1]) continue;
      const float scale = results.row_scales.data != nullptr ? results.row_scales(row) * results.col_scales(col) : 1;
      float sum = 0;
      for (int warp = 0; warp < warps; ++warp) sum += slots(warp, row, i % skinny_side);
      results.row_start<Out>(0, row)[at[2] + col * results.c.strides[2]] =
          element_as<Out>(results.numbering.finished(epilogue, sum * scale, t.block.y, row, col));
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
