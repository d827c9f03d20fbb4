#pragma once

#include "tegel/ops/matmul/product.hpp"

// The product on GPUs, by `mma`.
namespace TEGEL_NAMESPACE::ops::detail {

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
  /// What a step adds to the time of a busy multiprocessor of a Hopper GPU. To measure it, force the tiling on a large
  /// product that it fetches in runs, and divide the time by 1.25 times the steps that one multiprocessor takes.
  int nanoseconds;
  /// How many blocks must share a multiprocessor for that. Fewer take about as long.
  int together = 1;
  /// Whether programs compile it ahead of time.
  bool is_listed = true;
};

// clang-format off
inline constexpr Tiling tilings[] = {
    {.kind = TilingFor::halves, .rows = 128, .cols = 256, .depth = 64, .warp_rows = 2, .warp_cols = 4, .min_blocks = 1, .parts = 4, .nanoseconds = 880},
    {.kind = TilingFor::halves, .rows = 128, .cols = 128, .depth = 32, .warp_rows = 2, .warp_cols = 2, .min_blocks = 2, .parts = 2, .nanoseconds = 250},
    {.kind = TilingFor::halves, .rows = 64, .cols = 64, .depth = 32, .warp_rows = 2, .warp_cols = 2, .min_blocks = 4, .parts = 2, .nanoseconds = 96},
    {.kind = TilingFor::halves, .rows = 32, .cols = 32, .depth = 32, .warp_rows = 1, .warp_cols = 1, .min_blocks = 16, .parts = 2, .nanoseconds = 48},
    {.kind = TilingFor::floats, .rows = 128, .cols = 128, .depth = 16, .warp_rows = 2, .warp_cols = 2, .min_blocks = 2, .parts = 4, .transposes = true, .nanoseconds = 1020, .together = 2},
    {.kind = TilingFor::floats, .rows = 128, .cols = 64, .depth = 16, .warp_rows = 4, .warp_cols = 1, .min_blocks = 3, .parts = 2, .transposes = true, .nanoseconds = 490, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 64, .cols = 128, .depth = 16, .warp_rows = 2, .warp_cols = 2, .min_blocks = 3, .parts = 2, .transposes = true, .nanoseconds = 507, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 64, .cols = 64, .depth = 16, .warp_rows = 2, .warp_cols = 1, .min_blocks = 6, .parts = 2, .transposes = true, .nanoseconds = 267, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 64, .cols = 64, .depth = 16, .warp_rows = 2, .warp_cols = 1, .min_blocks = 4, .parts = 2, .nanoseconds = 335},
    {.kind = TilingFor::floats, .rows = 128, .cols = 32, .depth = 16, .warp_rows = 4, .warp_cols = 1, .min_blocks = 4, .parts = 2, .nanoseconds = 308, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 32, .cols = 128, .depth = 16, .warp_rows = 1, .warp_cols = 4, .min_blocks = 4, .parts = 2, .nanoseconds = 295, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 32, .cols = 32, .depth = 32, .warp_rows = 2, .warp_cols = 1, .min_blocks = 8, .parts = 2, .nanoseconds = 200},
    {.kind = TilingFor::floats, .rows = 16, .cols = 64, .depth = 32, .warp_rows = 1, .warp_cols = 2, .min_blocks = 6, .parts = 2, .nanoseconds = 250, .is_listed = false},
    {.kind = TilingFor::floats, .rows = 64, .cols = 16, .depth = 32, .warp_rows = 2, .warp_cols = 1, .min_blocks = 6, .parts = 2, .nanoseconds = 268, .is_listed = false},
    {.kind = TilingFor::tf32, .rows = 128, .cols = 128, .depth = 16, .warp_rows = 2, .warp_cols = 2, .min_blocks = 2, .parts = 2, .nanoseconds = 495},
    {.kind = TilingFor::tf32, .rows = 64, .cols = 64, .depth = 16, .warp_rows = 2, .warp_cols = 1, .min_blocks = 4, .parts = 2, .nanoseconds = 175}};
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

/// A ring of tiles in shared memory, from element `First` on.
template <class T, class L, int Count, Index First>
struct TileRing {
  static constexpr Index size = round_up(L{}.max_offset() + 1, 128);
  static constexpr Index end = First + Count * size;
  template <class Memory>
  TEGEL_FN static Tensor<T, L, 128> at(const Memory& memory, int stage) {
    return Tensor<T, L, 128>(&memory(First + stage * size), L{});
  }
};

/// One thread's share in fetching an operand's tiles, `Run` neighbours at a time. What lies past an edge is zeros, at
/// the cost of one comparison for each run. The edge must not cut a run.
template <class T, class Tiles, Index Width, bool AlongK, int Run>
class TileFetcher {
  static constexpr int runs_in_line = (AlongK ? Tiles::depth : Width) / Run;
  static constexpr int lines_at_once = Tiles::threads / runs_in_line;
  static constexpr int count = (AlongK ? Width : Tiles::depth) / lines_at_once;
  static_assert(Tiles::threads % runs_in_line == 0 && count * Tiles::threads * Run == Width * Tiles::depth);

 public:
  /// `first` is the first tile's corner, from which the operand has `width` rows or columns of c.
  TEGEL_FN TileFetcher(unsigned thread, const T* first, Index pitch, Index width)
      : line_(static_cast<int>(thread / runs_in_line)),
        place_(static_cast<int>(thread % runs_in_line * Run)),
        next_(reinterpret_cast<const char*>(first + (line_ * pitch + place_))),
        pitch_(pitch * Index{sizeof(T)}),
        width_(static_cast<int>(tegel::min(width, Width)) - (AlongK ? line_ : place_)) {}

  /// Starts one of the `Tiles::parts` parts of the next tile, of which `depth` values of k exist.
  template <class To, Index Part>
  TEGEL_FN void start(const To& to, Const<Part> /*part*/, int depth) {
    constexpr int first = Part * count / Tiles::parts;
    const int lines = AlongK ? (place_ < depth ? width_ : 0) : (width_ > 0 ? depth - line_ : 0);
    unroll<(Part + 1) * count / Tiles::parts - first>([&](auto i) {
      const int line = (first + int{i}) * lines_at_once;
      T* const target =
          AlongK ? address_of(to, {line_, place_}, {line, 0}) : address_of(to, {place_, line_}, {0, line});
      copy_run_async<Run>(target, reinterpret_cast<const T*>(next_ + line * pitch_), line < lines);
    });
    if constexpr (Part + 1 == Tiles::parts) next_ += Tiles::depth * (AlongK ? Index{sizeof(T)} : pitch_);
  }

 private:
  int line_, place_;
  const char* next_;
  /// In bytes.
  Index pitch_;
  int width_;
};

/// Which tensors of floats move an element at a time, so that their lines need not be in whole runs of 16 bytes.
enum Unaligned { unaligned_a = 1, unaligned_b = 2, unaligned_c = 4 };

inline constexpr KernelTemplate tiled_matmul{"TiledMatmul", 2, 4, "tegel/ops/matmul/portable_kernel.hpp",
                                             /*takes_epilogue=*/true};

/// It reads b transposed, so that k is the last axis of both operands.
template <class T, class Out, int Number, bool ARowMajor, bool BRowMajor, int Loose = 0, class Epilogue = NoEpilogue>
struct TiledMatmul {
  static constexpr KernelId id = tiled_matmul(dtype_of<T>, dtype_of<Out>, Number, ARowMajor, BRowMajor, Loose);
  static constexpr LaunchOptions options{0, tilings[Number].min_blocks, Target::gpu};
  static constexpr Precision P = tilings[Number].kind == TilingFor::tf32 ? Precision::tf32 : Precision::full;
  using Tiles = TilingAt<Number>;
  template <Index Width, bool AlongK, Index First>
  using Stages = TileRing<T, decltype(staged_layout<P, T, Width, Tiles::depth, AlongK, Tiles::transposes>()),
                          Tiles::stages, First>;
  template <Index Width, bool AlongK, int Which>
  using Fetcher =
      TileFetcher<T, Tiles, Width, AlongK, (Loose & Which) != 0 || (AlongK && Tiles::transposes) ? 1 : 16 / sizeof(T)>;
  using AStages = Stages<Tiles::rows, ARowMajor, 0>;
  using BStages = Stages<Tiles::cols, !BRowMajor, AStages::end>;
  /// The sums for an unaligned c pass through the memory of the stages, so that neighbouring threads store neighbours.
  using Staging = Padded<Tiles::rows, Tiles::cols, 8>;
  static constexpr bool stages_sums = (Loose & unaligned_c) != 0;
  using Memory = Shared<T, tegel::max(BStages::end, stages_sums ? Staging{}.max_offset() + 1 : 0)>;
  using Placement =
      std::conditional_t<P == Precision::tf32 || Half<T>, Spread<Tiles::warp_rows, 8, 1, 2>,
                         Spread<Tiles::warp_rows, (Tiles::cols < 32 ? 8 : 4), ARowMajor && !Tiles::transposes ? 1 : 4,
                                BRowMajor || Tiles::transposes ? 4 : 1>>;
  using scope_type = Block<Tiles::threads>;

  Epilogue epilogue;

  TEGEL_FN void operator()(scope_type blk, const Product& p, Memory memory) const {
    const Coord<3> at = p.batches.offsets(blk.index.y);
    const Array<unsigned, 2> here =
        banded_tile(blk.index.x, ceil_div(p.a.shape[0], Tiles::rows), ceil_div(p.b.shape[1], Tiles::cols), 8);
    const Coord<2> corner{here[0] * Tiles::rows, here[1] * Tiles::cols};
    const Index k = blk.index.z * p.depth;
    const Index depth = tegel::min(p.a.shape[1] - k, p.depth);
    const unsigned thread = thread_number(blk);
    Fetcher<Tiles::rows, ARowMajor, unaligned_a> a(
        thread, static_cast<const T*>(p.a.data) + (at[0] + corner[0] * p.a.strides[0] + k * p.a.strides[1]),
        p.a.strides[ARowMajor ? 0 : 1], p.a.shape[0] - corner[0]);
    Fetcher<Tiles::cols, !BRowMajor, unaligned_b> b(
        thread, static_cast<const T*>(p.b.data) + (at[1] + k * p.b.strides[0] + corner[1] * p.b.strides[1]),
        p.b.strides[BRowMajor ? 0 : 1], p.b.shape[1] - corner[1]);
    // The plan keeps a split's depth within an int.
    auto unfetched = static_cast<int>(depth);
    const auto fetch = [&](int stage, auto part) {
      a.start(AStages::at(memory, stage), part, unfetched);
      b.start(BStages::at(memory, stage), part, unfetched);
      if (part + 1 == Tiles::parts) unfetched -= Tiles::depth;
    };
    constexpr int ahead = Tiles::stages - 1;
    TEGEL_NO_UNROLL
    for (int stage = 0; stage < ahead; ++stage) {
      unroll<Tiles::parts>([&](auto part) { fetch(stage, part); });
      commit_copies(blk);
    }

    // Each part of a fetch hides behind a part of the product. The short steps of tensor cores are unrolled once round
    // the ring, which makes each stage's address a constant.
    constexpr int unrolled = Half<T> ? Tiles::stages : 1;
    Fragment<float, Tiles::rows, Tiles::cols, Tiles::threads, Placement> sums{};
    int stage = 0;
    TEGEL_NO_UNROLL
    for (auto steps = static_cast<int>(ceil_div(depth, Tiles::depth)); steps > 0; steps -= unrolled) {
      TEGEL_UNROLL
      for (int i = 0; i < unrolled; ++i, stage = stage == ahead ? 0 : stage + 1) {
        if (i > 0 && i >= steps) break;
        if constexpr (unrolled == Tiles::stages) stage = i;
        wait_copies<ahead - 1>(blk);
        blk.barrier();
        unroll<Tiles::parts>([&](auto part) {
          constexpr Index deep = Tiles::depth / Tiles::parts;
          mma<P>(blk, tile<Tiles::rows, deep>(AStages::at(memory, stage), 0, int{part}),
                 transposed(tile<Tiles::cols, deep>(BStages::at(memory, stage), 0, int{part})), sums);
          fetch(stage == 0 ? ahead : stage - 1, part);
        });
        commit_copies(blk);
      }
    }
    wait_copies(blk);
    if (p.results.partials.data != nullptr) {
      return tegel::copy(blk, sums,
                         p.results.partial_tile<Tiles::rows, Tiles::cols>(blk.index.y * p.results.splits + blk.index.z,
                                                                          corner[0], corner[1]));
    }
    const auto target = p.finish<Out>(blk, epilogue, sums, at[2], here[0], here[1]);
    if constexpr (stages_sums) {
      const Tensor<float, Staging, 128> staged(memory.data(), Staging{});
      blk.barrier();
      tegel::copy(blk, sums, staged);
      blk.barrier();
      constexpr int apart = Tiles::threads / Tiles::cols, batch = 8;
      const auto j = static_cast<int>(thread % Tiles::cols);
      const auto rows = static_cast<int>(j < target.extent(1) ? target.extent(0) : 0);
      TEGEL_NO_UNROLL
      for (auto i = static_cast<int>(thread / Tiles::cols); i < rows; i += batch * apart) {
        float values[batch];
        unroll<batch>([&](auto e) { values[e] = *address_of(staged, {i, j}, {e * apart, 0}); });
        unroll<batch>([&](auto e) {
          if (i + int{e} * apart < rows) *address_of(target, {i, j}, {e * apart, 0}) = element_as<Out>(values[e]);
        });
      }
    } else {
      tegel::copy(blk, sums, target);
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
