#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/mma/mma.hpp"
#include "tegel/numeric/math.hpp"
#include "tegel/ops/matmul_operands.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE::detail {

/// c = epilogue(a b), where batch number y starts at `batches.offsets(y)` in a, b and c.
template <class A, class B, class Out, class Epilogue>
struct Product {
  Batches<3> batches;
  A a;
  B b;
  Tensor<Out, Strided<dyn, dyn>> c;
  Epilogue epilogue;

  /// Applies the epilogue to the sums of one tile of c, and stores them. The first `skip` rows and columns of the sums
  /// lie before the tile.
  template <int Threads, class Sums>
  TEGEL_FN void store(const Block<Threads>& blk, Sums& sums, Index c_offset, Index tile_row, Index tile_col,
                      const Coord<2>& skip = {}) const {
    const auto target = tile<Sums::rows, Sums::cols>(moved(c, c_offset), tile_row, tile_col);
    finish_tile(blk, epilogue, sums, target, blk.index.y, tile_row, tile_col, skip);
    if (skip == Coord<2>{}) return copy(blk, sums, target);
    for_each(blk, sums, [&](float sum, int i, int j) {
      target.store({i - skip[0], j - skip[1]}, element_as<Out>(sum));
    });
  }
};

/// The CPU's kernel: one `mma` for each tile of c, straight from a and b, which it packs as suits the caches.
template <Precision P, Index Rows, Index Cols>
struct DirectMatmul {
  using scope_type = Block<warp_size>;

  template <class Problem>
  TEGEL_FN void operator()(scope_type blk, const Problem& p) const {
    const Coord<3> at = p.batches.offsets(blk.index.y);
    const Index row = blk.index.x / ceil_div(p.c.extent(1), Cols);
    const Index col = blk.index.x % ceil_div(p.c.extent(1), Cols);
    const Range rows(row * Rows, min(row * Rows + Rows, p.c.extent(0)));
    const Range cols(col * Cols, min(col * Cols + Cols, p.c.extent(1)));
    Fragment<float, Rows, Cols, warp_size> sums{};
    mma<P>(blk, slice(moved(p.a, at[0]), rows), slice(moved(p.b, at[1]), whole, cols), sums);
    p.store(blk, sums, at[2], row, col);
  }
};

/// A matrix whose rows, or else whose columns, lie without gaps and start at multiples of 16 bytes.
template <class T, bool RowMajor>
using AlignedMatrix = Tensor<const T, Layout<Axis<dyn, RowMajor ? dyn : 1>, Axis<dyn, RowMajor ? 1 : dyn>>, 16>;

/// The shape of a GPU's work: each block sums a Rows x Cols tile of c, `Depth` values of k at a time, while the next
/// `Stages - 1` such steps are on their way to shared memory. A step is done in `Parts`.
template <Index Rows, Index Cols, Index Depth, int Stages, int WarpRows, int WarpCols, int MinBlocks, int Parts>
struct Tiling {
  static constexpr Index rows = Rows;
  static constexpr Index cols = Cols;
  static constexpr Index depth = Depth;
  static constexpr int stages = Stages;
  static constexpr int warp_rows = WarpRows;
  static constexpr int threads = WarpRows * WarpCols * warp_size;
  static constexpr int min_blocks = MinBlocks;
  static constexpr int parts = Parts;
};

/// The layout in shared memory of a tile with `Width` rows or columns of c and `Depth` values of k, in that order, such
/// that `mma` meets no bank conflict. `AlongK` says that in global memory neighbours lie along k.
template <Precision P, class T, Index Width, Index Depth, bool AlongK>
TEGEL_FN constexpr auto staged_layout() {
  if constexpr (Half<T>) {
    // Padding would misalign the lines, which slows asynchronous copies.
    constexpr Index line = AlongK ? Depth : Width;
    using Mix = Swizzle<(line < 64 ? 2 : 3), 3, (line <= 64 ? 3 : (line == 128 ? 4 : 5))>;
    return Swizzled<Mix, std::conditional_t<AlongK, RowMajor<Width, Depth>, ColMajor<Width, Depth>>>{};
  } else if constexpr (P == Precision::tf32 && AlongK) {
    return Padded<Width, Depth, 4>{};
  } else {
    // Multiply-adds want a thread's rows side by side for each k, even if the fetch must then transpose the tile.
    constexpr Index transposing_pad = AlongK ? 4 : 0;
    return Layout<Axis<Width, 1>, Axis<Depth, Width + (P == Precision::tf32 ? 8 : transposing_pad)>>{};
  }
}

/// A ring of tiles in shared memory.
template <class T, class L, int Count>
struct TileRing {
  static constexpr Index size = round_up(L{}.max_offset() + 1, 128);
  using Memory = Shared<T, Count, size>;
  TEGEL_FN static Tensor<T, L, 128> at(const Memory& memory, int stage) {
    return Tensor<T, L, 128>(&memory(stage, 0), L{});
  }
};

/// The GPU's kernel. It reads b transposed, so that k is the last axis of both operands.
template <Precision P, class T, class Tiles, bool ARowMajor, bool BRowMajor>
struct TiledMatmul {
  using AStages = TileRing<T, decltype(staged_layout<P, T, Tiles::rows, Tiles::depth, ARowMajor>()), Tiles::stages>;
  using BStages = TileRing<T, decltype(staged_layout<P, T, Tiles::cols, Tiles::depth, !BRowMajor>()), Tiles::stages>;
  using Placement = std::conditional_t<P == Precision::tf32 || Half<T>, Spread<Tiles::warp_rows, 8, 1, 2>,
                                       Spread<Tiles::warp_rows, 4, 4, 4>>;
  using scope_type = Block<Tiles::threads>;

  /// The rows of a and the columns of b that may be read, with any padding.
  Coord<2> reach;

  /// Tiles with an edge are slower, so they start first. The other blocks go down a band of tile rows before they go
  /// across, so that those that run together share a and b in L2.
  TEGEL_FN static Coord<2> tile_of(unsigned block, Index m, Index n) {
    const auto down = static_cast<unsigned>(m / Tiles::rows);
    const auto across = static_cast<unsigned>(n / Tiles::cols);
    const auto right = static_cast<unsigned>(n % Tiles::cols != 0 ? ceil_div(m, Tiles::rows) : 0);
    const unsigned bottom = m % Tiles::rows != 0 ? across : 0;
    if (block < right) return {block, across};
    if (block < right + bottom) return {down, block - right};
    block -= right + bottom;
    constexpr unsigned band = 8;
    const unsigned first = block / across / band * band;
    const unsigned height = min(band, down - first);
    const unsigned within = block - first * across;
    return {first + within % height, within / height};
  }

  /// How far the last tile along an axis moves back so that it has no edge, where that keeps its lines aligned.
  template <Index Side, bool AlongK>
  TEGEL_FN static Index overlap(Index extent, Index number) {
    const Index beyond = (number + 1) * Side - extent;
    return number > 0 && beyond > 0 && (AlongK || beyond * sizeof(T) % 16 == 0) ? beyond : 0;
  }

  template <class V>
  TEGEL_FN static V rows_between(const V& t, Index first, Index end) {
    return V(t.data() + first * t.stride(0), typename V::layout_type({end - first, t.extent(1)}, t.strides()));
  }

  /// Starts to fetch one part of a tile that has no edge. A part is made of whole lines of global memory.
  template <bool AlongK, class From, class To>
  TEGEL_FN static void fetch_part(const scope_type& blk, const From& from, const To& to, Index part) {
    constexpr Index width = To::capacity(0) / (AlongK ? Tiles::parts : 1);
    constexpr Index depth = To::capacity(1) / (AlongK ? 1 : Tiles::parts);
    const Coord<2> at{AlongK ? part : 0, AlongK ? 0 : part};
    copy_async(blk, tile<width, depth>(interior(from), at[0], at[1]), tile<width, depth>(to, at[0], at[1]));
  }

  template <class Problem>
  TEGEL_FN void operator()(scope_type blk, const Problem& p, typename AStages::Memory a_ring,
                           typename BStages::Memory b_ring) const {
    const Coord<3> at = p.batches.offsets(blk.index.y);
    const Coord<2> here = tile_of(blk.index.x, p.c.extent(0), p.c.extent(1));
    const Coord<2> skip{overlap<Tiles::rows, ARowMajor>(reach[0], here[0]),
                        overlap<Tiles::cols, !BRowMajor>(reach[1], here[1])};
    const auto a = rows_between(moved(p.a, at[0]), here[0] * Tiles::rows - skip[0], reach[0]);
    const auto b = rows_between(transposed(moved(p.b, at[1])), here[1] * Tiles::cols - skip[1], reach[1]);
    const auto a_tile = [&](Index step) { return tile<Tiles::rows, Tiles::depth>(a, 0, step); };
    const auto b_tile = [&](Index step) { return tile<Tiles::cols, Tiles::depth>(b, 0, step); };
    const Index steps = ceil_div(a.extent(1), Tiles::depth);
    const auto fetch = [&](Index step, int stage) {
      if (step < steps) {
        copy_async(blk, a_tile(step), AStages::at(a_ring, stage), fill(0));
        copy_async(blk, b_tile(step), BStages::at(b_ring, stage), fill(0));
      }
      commit_copies(blk);
    };
    constexpr int ahead = Tiles::stages - 1;
    TEGEL_NO_UNROLL
    for (int stage = 0; stage < ahead; ++stage) fetch(stage, stage);

    Fragment<float, Tiles::rows, Tiles::cols, Tiles::threads, Placement> sums{};
    int stage = 0;
    const auto free_stage = [&] { return stage == 0 ? ahead : stage - 1; };
    // Away from every edge there is no branch, and each part of the fetch hides behind a part of the product. The short
    // steps of tensor cores are unrolled once round the ring, which makes each stage's address a constant.
    constexpr int unrolled = Half<T> ? Tiles::stages : 1;
    const bool inside = a_tile(0).extent(0) == Tiles::rows && b_tile(0).extent(0) == Tiles::cols;
    const Index unmasked_steps = inside ? a.extent(1) / Tiles::depth - ahead : 0;
    Index step = 0;
    TEGEL_NO_UNROLL
    while (step + unrolled <= unmasked_steps) {
      TEGEL_UNROLL
      for (int i = 0; i < unrolled; ++i, ++step, stage = stage == ahead ? 0 : stage + 1) {
        if constexpr (unrolled == Tiles::stages) stage = i;
        wait_copies<ahead - 1>(blk);
        blk.barrier();
        TEGEL_UNROLL
        for (int part = 0; part < Tiles::parts; ++part) {
          constexpr Index depth = Tiles::depth / Tiles::parts;
          mma<P>(blk, tile<Tiles::rows, depth>(AStages::at(a_ring, stage), 0, part),
                 transposed(tile<Tiles::cols, depth>(BStages::at(b_ring, stage), 0, part)), sums);
          fetch_part<ARowMajor>(blk, a_tile(step + ahead), AStages::at(a_ring, free_stage()), part);
          fetch_part<!BRowMajor>(blk, b_tile(step + ahead), BStages::at(b_ring, free_stage()), part);
        }
        commit_copies(blk);
      }
    }
    TEGEL_NO_UNROLL
    for (; step < steps; ++step, stage = stage == ahead ? 0 : stage + 1) {
      wait_copies<ahead - 1>(blk);
      blk.barrier();
      fetch(step + ahead, free_stage());
      mma<P>(blk, AStages::at(a_ring, stage), transposed(BStages::at(b_ring, stage)), sums);
    }
    p.store(blk, sums, at[2], here[0], here[1], skip);
  }
};

}  // namespace TEGEL_NAMESPACE::detail
