#pragma once

#include "tegel/kernel/copy.hpp"
#include "tegel/kernel/mma.hpp"
#include "tegel/stream/batches.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE::detail {

struct NoEpilogue {};

/// c = epilogue(a b), where batch number y starts at `batches.offsets(y)` in a, b and c.
template <class A, class B, class Out, class Epilogue>
struct Product {
  Batches<3> batches;
  A a;
  B b;
  Tensor<Out, Strided<dyn, dyn>> c;
  Epilogue epilogue;

  /// Applies the epilogue to the sums of one tile of c, and stores them.
  template <int Threads, class Sums>
  TEGEL_FN void store(const Block<Threads>& blk, Sums& sums, Index c_offset, Index tile_row, Index tile_col) const {
    const auto target = tile<Sums::rows, Sums::cols>(moved(c, c_offset), tile_row, tile_col);
    if constexpr (!std::is_same_v<Epilogue, NoEpilogue>) {
      for_each(blk, sums, [&](float& sum, int i, int j) {
        if (target.contains({i, j}))
          sum = finish(sum, blk.index.y, tile_row * Sums::rows + i, tile_col * Sums::cols + j);
      });
    }
    copy(blk, sums, target);
  }

 private:
  TEGEL_FN float finish(float sum, [[maybe_unused]] Index batch, [[maybe_unused]] Index row,
                        [[maybe_unused]] Index col) const {
    if constexpr (requires { epilogue(sum, batch, row, col); }) {
      return epilogue(sum, batch, row, col);
    } else if constexpr (requires { epilogue(sum, row, col); }) {
      return epilogue(sum, row, col);
    } else {
      static_assert(
          requires { epilogue(sum); }, "matmul's epilogue takes (sum), (sum, row, col) or (sum, batch, row, col)");
      return epilogue(sum);
    }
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
/// `Stages - 1` such steps are on their way to shared memory.
template <Index Rows, Index Cols, Index Depth, int Stages, int WarpRows, int WarpCols, int MinBlocks, int Parts = 2,
          int CopyParts = 1, int LaneRows = 8, bool Flip = false>
struct Tiling {
  static constexpr Index rows = Rows;
  static constexpr Index cols = Cols;
  static constexpr Index depth = Depth;
  static constexpr int stages = Stages;
  static constexpr int warp_rows = WarpRows;
  static constexpr int threads = WarpRows * WarpCols * warp_size;
  static constexpr int min_blocks = MinBlocks;
  static constexpr int lane_rows = LaneRows;
  static constexpr int parts = Parts;
  static constexpr int copy_parts = CopyParts;
  static constexpr bool flip = Flip;
};

template <Precision P, class T, class Tiles, bool ARowMajor, bool BRowMajor>
struct TiledMatmul {
  static constexpr bool tensor_cores = P == Precision::tf32 || Half<T>;
  static constexpr bool a_rows = ARowMajor && !Tiles::flip;
  static constexpr bool b_rows = BRowMajor || Tiles::flip;

  /// Tiles keep their order from global memory. A pad of 16 bytes spreads their lines over the banks; tf32 operands
  /// that are read across their lines need twice that.
  template <Index Rows, Index Cols, bool RowMajor, bool AlongK>
  struct Staging {
    static constexpr Index pitch =
        (RowMajor ? Cols : Rows) + (P == Precision::tf32 && !AlongK ? 32 : 16) / Index{sizeof(T)};
    using type = SharedTensor<T, Layout<Axis<Tiles::stages, pitch*(RowMajor ? Rows : Cols)>,
                                        Axis<Rows, RowMajor ? pitch : 1>, Axis<Cols, RowMajor ? 1 : pitch>>>;
  };
  using AStages = typename Staging<Tiles::rows, Tiles::depth, a_rows, a_rows>::type;
  using BStages = typename Staging<Tiles::depth, Tiles::cols, b_rows, !b_rows>::type;

  /// Without tensor cores a thread reads four neighbours at once: along k, or else four of its own rows or columns.
  using Placement = std::conditional_t<tensor_cores, Spread<Tiles::warp_rows, 8, 1, 2>,
                                       Spread<Tiles::warp_rows, Tiles::lane_rows, a_rows ? 1 : 4, b_rows ? 4 : 1>>;
  using scope_type = Block<Tiles::threads>;

  /// Blocks go down a band of tile rows before they go across, so that those that run together share a and b in L2.
  TEGEL_FN static Coord<2> tile_of(unsigned block, unsigned down, unsigned across) {
    constexpr unsigned band = 8;
    const unsigned first = block / across / band * band;
    const unsigned height = min(band, down - first);
    const unsigned within = block - first * across;
    return {first + within % height, within / height};
  }

  /// One of the parts into which a tile's rows, or else its columns, are cut for the fetch.
  template <bool RowMajor, class V>
  TEGEL_FN static auto lines(const V& t, Index part) {
    constexpr Index rows = V::capacity(0) / (RowMajor ? Tiles::copy_parts : 1);
    constexpr Index cols = V::capacity(1) / (RowMajor ? 1 : Tiles::copy_parts);
    return tile<rows, cols>(t, RowMajor ? part : 0, RowMajor ? 0 : part);
  }

  template <class Problem>
  TEGEL_FN void operator()(scope_type blk, const Problem& p, AStages a_stages, BStages b_stages) const {
    const Coord<3> at = p.batches.offsets(blk.index.y);
    const auto a = moved(p.a, at[0]);
    const auto b = moved(p.b, at[1]);
    const Coord<2> here =
        tile_of(blk.index.x, ceil_div(p.c.extent(0), Tiles::rows), ceil_div(p.c.extent(1), Tiles::cols));
    const Index steps = ceil_div(a.extent(1), Tiles::depth);
    Fragment<float, Tiles::rows, Tiles::cols, Tiles::threads, Placement> sums{};

    const auto a_tile = [&](Index step) { return tile<Tiles::rows, Tiles::depth>(a, here[0], step); };
    const auto b_tile = [&](Index step) { return tile<Tiles::depth, Tiles::cols>(b, step, here[1]); };
    const auto fetch = [&](Index step, int stage) {
      if (step < steps) {
        copy_async(blk, a_tile(step), slice(a_stages, stage), fill(0));
        copy_async(blk, b_tile(step), slice(b_stages, stage), fill(0));
      }
      commit_copies(blk);
    };
    constexpr int ahead = Tiles::stages - 1;
    TEGEL_NO_UNROLL
    for (int stage = 0; stage < ahead; ++stage) fetch(stage, stage);

    int stage = 0;
    int free_stage = ahead;
    const auto next_stage = [&] {
      free_stage = stage;
      stage = stage == ahead ? 0 : stage + 1;
    };
    // Away from every edge there is no branch, and each part of the fetch hides behind a part of the product.
    const bool inside = a_tile(0).extent(0) == Tiles::rows && b_tile(0).extent(1) == Tiles::cols;
    const Index unmasked_steps = inside ? max(a.extent(1) / Tiles::depth - ahead, 0) : 0;
    TEGEL_NO_UNROLL
    for (Index step = 0; step < unmasked_steps; ++step, next_stage()) {
      wait_copies<ahead - 1>(blk);
      blk.barrier();
      unroll<Tiles::parts>([&](auto part) {
        constexpr Index depth = Tiles::depth / Tiles::parts;
        mma<P>(blk, tile<Tiles::rows, depth>(slice(a_stages, stage), 0, part),
               tile<depth, Tiles::cols>(slice(b_stages, stage), part, 0), sums);
        if constexpr (part < Tiles::copy_parts) {
          copy_async(blk, lines<ARowMajor>(interior(a_tile(step + ahead)), part),
                     lines<ARowMajor>(slice(a_stages, free_stage), part));
          copy_async(blk, lines<BRowMajor>(interior(b_tile(step + ahead)), part),
                     lines<BRowMajor>(slice(b_stages, free_stage), part));
        }
      });
      commit_copies(blk);
    }
    TEGEL_NO_UNROLL
    for (Index step = unmasked_steps; step < steps; ++step, next_stage()) {
      wait_copies<ahead - 1>(blk);
      blk.barrier();
      fetch(step + ahead, free_stage);
      mma<P>(blk, slice(a_stages, stage), slice(b_stages, stage), sums);
    }
    p.store(blk, sums, at[2], here[0], here[1]);
  }
};

}  // namespace TEGEL_NAMESPACE::detail
