#pragma once

#include "tegel/ops/matmul/product.hpp"

// The product on GPUs, by `mma`.
namespace TEGEL_NAMESPACE::ops::detail {

/// A matrix whose rows, or else whose columns, lie without gaps and start at multiples of 16 bytes.
template <class T, bool RowMajor>
using AlignedMatrix = Tensor<const T, Layout<Axis<dyn, RowMajor ? dyn : 1>, Axis<dyn, RowMajor ? 1 : dyn>>, 16>;

enum class TilingFor { halves, floats, tf32 };

/// The shape of a GPU's work: each block sums a tile of c, `depth` values of k at a time, while the next `stages - 1`
/// such steps are on their way to shared memory. A step is done in `parts`.
struct Tiling {
  TilingFor kind;
  int rows, cols, depth;
  int stages = 3;
  int warp_rows, warp_cols;
  int min_blocks;
  int parts;
  /// Whether floats whose neighbours lie along k are transposed on their way to shared memory.
  bool transposes = false;
  /// What a step adds to the time of a busy multiprocessor of an H100. It is measured as a `WarpgroupTiling`'s is.
  int nanoseconds;
  /// Whether programs compile it ahead of time.
  bool is_listed = true;
};

// clang-format off
inline constexpr Tiling tilings[] = {
    {.kind = TilingFor::halves, .rows = 128, .cols = 256, .depth = 64, .warp_rows = 2, .warp_cols = 4, .min_blocks = 1, .parts = 4, .nanoseconds = 1100},
    {.kind = TilingFor::halves, .rows = 128, .cols = 128, .depth = 32, .warp_rows = 2, .warp_cols = 2, .min_blocks = 2, .parts = 2, .nanoseconds = 310},
    {.kind = TilingFor::halves, .rows = 64, .cols = 64, .depth = 32, .warp_rows = 2, .warp_cols = 2, .min_blocks = 4, .parts = 2, .nanoseconds = 120},
    {.kind = TilingFor::halves, .rows = 32, .cols = 32, .depth = 32, .warp_rows = 1, .warp_cols = 1, .min_blocks = 16, .parts = 2, .nanoseconds = 60},
    {.kind = TilingFor::floats, .rows = 128, .cols = 128, .depth = 16, .warp_rows = 2, .warp_cols = 2, .min_blocks = 2, .parts = 4, .transposes = true, .nanoseconds = 1340},
    {.kind = TilingFor::floats, .rows = 64, .cols = 64, .depth = 16, .warp_rows = 2, .warp_cols = 1, .min_blocks = 4, .parts = 2, .transposes = true, .nanoseconds = 430, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 128, .cols = 128, .depth = 16, .warp_rows = 2, .warp_cols = 2, .min_blocks = 2, .parts = 4, .nanoseconds = 1400, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 128, .cols = 64, .depth = 16, .warp_rows = 4, .warp_cols = 1, .min_blocks = 3, .parts = 2, .nanoseconds = 750, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 64, .cols = 64, .depth = 16, .warp_rows = 2, .warp_cols = 1, .min_blocks = 4, .parts = 2, .nanoseconds = 400},
    {.kind = TilingFor::floats, .rows = 64, .cols = 64, .depth = 32, .warp_rows = 4, .warp_cols = 1, .min_blocks = 4, .parts = 2, .nanoseconds = 900, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 32, .cols = 32, .depth = 32, .warp_rows = 2, .warp_cols = 1, .min_blocks = 8, .parts = 2, .nanoseconds = 290},
    {.kind = TilingFor::floats, .rows = 16, .cols = 64, .depth = 32, .warp_rows = 1, .warp_cols = 2, .min_blocks = 6, .parts = 2, .nanoseconds = 300, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 64, .cols = 16, .depth = 32, .warp_rows = 2, .warp_cols = 1, .min_blocks = 6, .parts = 2, .nanoseconds = 330, .is_listed = false},
    {.kind = TilingFor::tf32, .rows = 128, .cols = 128, .depth = 16, .warp_rows = 2, .warp_cols = 2, .min_blocks = 2, .parts = 2, .nanoseconds = 620},
    {.kind = TilingFor::tf32, .rows = 64, .cols = 64, .depth = 16, .warp_rows = 2, .warp_cols = 1, .min_blocks = 4, .parts = 2, .nanoseconds = 220}};
// clang-format on

/// A tiling's members as constants, which nvcc lets kernels use.
template <int Number>
struct TilingAt {
  static constexpr Index rows = tilings[Number].rows;
  static constexpr Index cols = tilings[Number].cols;
  static constexpr Index depth = tilings[Number].depth;
  static constexpr int stages = tilings[Number].stages;
  static constexpr int warp_rows = tilings[Number].warp_rows;
  static constexpr int threads = warp_rows * tilings[Number].warp_cols * warp_size;
  static constexpr int parts = tilings[Number].parts;
  static constexpr bool transposes = tilings[Number].transposes;
};

/// The layout in shared memory of a tile with `Width` rows or columns of c and `Depth` values of k, in that order, such
/// that `mma` meets no bank conflict. `AlongK` says that in global memory neighbours lie along k.
template <Precision P, class T, Index Width, Index Depth, bool AlongK, bool Transposes>
TEGEL_FN constexpr auto staged_layout() {
  if constexpr (Half<T>) {
    // Padding would misalign the lines, which slows asynchronous copies.
    constexpr Index line = AlongK ? Depth : Width;
    using Mix = Swizzle<(line < 64 ? 2 : 3), 3, (line <= 64 ? 3 : (line == 128 ? 4 : 5))>;
    return Swizzled<Mix, std::conditional_t<AlongK, RowMajor<Width, Depth>, ColMajor<Width, Depth>>>{};
  } else if constexpr (AlongK && !Transposes) {
    return Padded<Width, Depth, 4>{};
  } else {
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

inline constexpr KernelTemplate tiled_matmul{"TiledMatmul", 2, 3, "tegel/ops/matmul/portable_kernel.hpp"};

/// It reads b transposed, so that k is the last axis of both operands.
template <class T, class Out, int Number, bool ARowMajor, bool BRowMajor, class Epilogue = NoEpilogue>
struct TiledMatmul {
  static constexpr KernelId id = tiled_matmul(dtype_of<T>, dtype_of<Out>, Number, ARowMajor, BRowMajor);
  static constexpr LaunchOptions options{0, tilings[Number].min_blocks, Target::gpu};
  static constexpr Precision P = tilings[Number].kind == TilingFor::tf32 ? Precision::tf32 : Precision::full;
  using Tiles = TilingAt<Number>;
  using AStages = TileRing<T, decltype(staged_layout<P, T, Tiles::rows, Tiles::depth, ARowMajor, Tiles::transposes>()),
                           Tiles::stages>;
  using BStages = TileRing<T, decltype(staged_layout<P, T, Tiles::cols, Tiles::depth, !BRowMajor, Tiles::transposes>()),
                           Tiles::stages>;
  using Placement =
      std::conditional_t<P == Precision::tf32 || Half<T>, Spread<Tiles::warp_rows, 8, 1, 2>,
                         Spread<Tiles::warp_rows, (Tiles::cols < 32 ? 8 : 4), ARowMajor && !Tiles::transposes ? 1 : 4,
                                BRowMajor || Tiles::transposes ? 4 : 1>>;
  using scope_type = Block<Tiles::threads>;

  Epilogue epilogue;

  /// Tiles with an edge are slower, so they start first.
  TEGEL_FN static Coord<2> tile_of(unsigned block, Index m, Index n) {
    const auto down = static_cast<unsigned>(m / Tiles::rows);
    const auto across = static_cast<unsigned>(n / Tiles::cols);
    const auto right = static_cast<unsigned>(n % Tiles::cols != 0 ? ceil_div(m, Tiles::rows) : 0);
    const unsigned bottom = m % Tiles::rows != 0 ? across : 0;
    if (block < right) return {block, across};
    if (block < right + bottom) return {down, block - right};
    const Array<unsigned, 2> at = banded_tile(block - right - bottom, down, across, 8);
    return {at[0], at[1]};
  }

  /// How far the last tile along an axis moves back so that it has no edge, where that keeps its lines aligned.
  template <Index Side, bool AlongK>
  TEGEL_FN static Index overlap(Index extent, Index number) {
    const Index beyond = (number + 1) * Side - extent;
    return number > 0 && beyond > 0 && (AlongK || beyond * sizeof(T) % 16 == 0) ? beyond : 0;
  }

  /// The rows from `first` to `end`, with the values of k of the block's split.
  template <class V>
  TEGEL_FN static V share_of(const V& t, Index first, Index end, Index split, Index depth) {
    const Index k = split * depth;
    return V(t.data() + (first * t.stride(0) + k * t.stride(1)),
             typename V::layout_type({end - first, tegel::min(t.extent(1) - k, depth)}, t.strides()));
  }

  /// Starts to fetch one part of a tile that has no edge. A part is made of whole lines of global memory.
  template <bool AlongK, class From, class To>
  TEGEL_FN static void fetch_part(const scope_type& blk, const From& from, const To& to, Index part) {
    constexpr Index width = To::capacity(0) / (AlongK ? Tiles::parts : 1);
    constexpr Index depth = To::capacity(1) / (AlongK ? 1 : Tiles::parts);
    const Coord<2> at{AlongK ? part : 0, AlongK ? 0 : part};
    copy_async(blk, tile<width, depth>(interior(from), at[0], at[1]), tile<width, depth>(to, at[0], at[1]));
  }

  TEGEL_FN void operator()(scope_type blk, const Product& p, typename AStages::Memory a_ring,
                           typename BStages::Memory b_ring) const {
    const Coord<3> at = p.batches.offsets(blk.index.y);
    const Coord<2> here = tile_of(blk.index.x, p.a.shape[0], p.b.shape[1]);
    // Sums that wait for other splits have whole tiles to go to.
    const bool is_partial = p.results.partials.data != nullptr;
    const Coord<2> skip{is_partial ? 0 : overlap<Tiles::rows, ARowMajor>(p.reach[0], here[0]),
                        is_partial ? 0 : overlap<Tiles::cols, !BRowMajor>(p.reach[1], here[1])};
    const auto a = share_of(p.a.as<AlignedMatrix<T, ARowMajor>>(at[0]), here[0] * Tiles::rows - skip[0], p.reach[0],
                            blk.index.z, p.depth);
    const auto b = share_of(transposed(p.b.as<AlignedMatrix<T, BRowMajor>>(at[1])), here[1] * Tiles::cols - skip[1],
                            p.reach[1], blk.index.z, p.depth);
    const auto a_tile = [&](Index step) { return tile<Tiles::rows, Tiles::depth>(a, 0, step); };
    const auto b_tile = [&](Index step) { return tile<Tiles::cols, Tiles::depth>(b, 0, step); };
    const Index steps = ceil_div(a.extent(1), Tiles::depth);
    const auto fetch = [&](Index step, int stage) {
      if (step < steps) {
        copy_async(blk, a_tile(step), AStages::at(a_ring, stage), tegel::fill(0));
        copy_async(blk, b_tile(step), BStages::at(b_ring, stage), tegel::fill(0));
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
    if (!is_partial) return p.store<Out>(blk, epilogue, sums, at[2], here[0], here[1], skip);
    tegel::copy(blk, sums,
                p.results.partial_tile<Tiles::rows, Tiles::cols>(blk.index.y * p.results.splits + blk.index.z,
                                                                 here[0] * Tiles::rows, here[1] * Tiles::cols));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
