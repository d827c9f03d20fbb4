#pragma once

#include "tegel/kernel/shared.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/plan/kit.hpp"

// Permuted copies to an output without gaps, on a GPU, where an int counts all offsets. These kernels are compiled for
// their number of axes. Their code and their arguments are short, since a small launch mostly waits for both.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int lean_threads = 256;

/// Axes of one tensor that a number walks, the fastest first.
struct LeanWalk {
  static constexpr int most = 5;

  struct Axis {
    int stride = 0;
    Divisor extent;
  };

  Axis axes[most];

  template <int Rank>
  TEGEL_FN int offset(unsigned number) const {
    int at = 0;
    unroll<Rank - 1>([&](auto axis) { at += static_cast<int>(axes[axis].extent.take(number)) * axes[axis].stride; });
    return at + static_cast<int>(number) * axes[Rank - 1].stride;
  }
};

/// The output is so many `groups` of neighbours.
struct LeanGroups {
  static constexpr int most_runs = 8;

  const void* in;
  void* out;
  unsigned groups;
  /// Where the runs of a group lie in the input, from its first.
  int within[most_runs];
  LeanWalk starts;
};

inline constexpr KernelTemplate gather_groups{"GatherGroups", 2, 4, "tegel/ops/transpose/lean_kernels.hpp"};

/// Threads take the groups in the output's order, `Each` at a time. A group is `Runs` aligned runs of the input.
template <class T, class Out, int Rank, int Run, int Runs, int Each>
struct GatherGroups {
  static constexpr KernelId id = gather_groups(dtype_of<T>, dtype_of<Out>, Rank, Run, Runs, Each);
  static constexpr LaunchOptions options{lean_threads, 0, Target::gpu};

  TEGEL_FN void operator()(Thread t, const LeanGroups& work) const {
    const unsigned first = static_cast<unsigned>(t.block.x) * (Each * lean_threads) + t.local.x;
    Array<T, Run> held[Each][Runs];
    unroll<Each>([&](auto i) {
      const int start = work.starts.offset<Rank>(tegel::min(first + int{i} * lean_threads, work.groups - 1));
      unroll<Runs>([&](auto run) {
        held[i][run] = load_run<T, Run>(static_cast<const T*>(work.in) + (start + (run > 0 ? work.within[run] : 0)));
      });
    });
    Out* const out = static_cast<Out*>(work.out) + first * (Runs * Run);
    unroll<Each>([&](auto i) {
      Array<Out, Runs * Run> group;
      unroll<Runs * Run>([&](auto e) { group[e] = element_as<Out>(held[i][e / Run][e % Run]); });
      if (first + int{i} * lean_threads < work.groups) store_run(out + i * (lean_threads * Runs * Run), group);
    });
  }
};

/// The same for groups of any `size`, whose elements lie apart in the input.
struct StagedGroups {
  static constexpr int threads = 128, most = 64;
  /// Sizes share a kernel up to the next multiple of this.
  TEGEL_FN static constexpr int step(int size) { return size > 16 ? 8 : 4; }

  const void* in;
  void* out;
  unsigned groups;
  int size;
  LeanWalk starts;
  int within[most];
};

inline constexpr KernelTemplate gather_staged{"GatherStaged", 2, 3, "tegel/ops/transpose/lean_kernels.hpp"};

/// A thread reads `Each` groups of at most `Most`. Its warp lines them up in shared memory, and stores aligned runs.
template <class T, class Out, int Rank, int Most, int Each>
struct GatherStaged {
  static constexpr KernelId id = gather_staged(dtype_of<T>, dtype_of<Out>, Rank, Most, Each);
  static constexpr LaunchOptions options{StagedGroups::threads, 0, Target::gpu};
  static constexpr int run = 16 / sizeof(Out);

  TEGEL_FN void operator()(Thread t, const StagedGroups& work,
                           Shared<Out, StagedGroups::threads * Each * Most> staged) const {
    t.local.y = t.local.z = 0;
    t.block_size = {StagedGroups::threads, 1, 1};
    const unsigned first = (static_cast<unsigned>(t.block.x) * StagedGroups::threads + t.warp() * warp_size) * Each;
    if (first >= work.groups) return;
    const auto exists = [&](int k) { return k <= Most - StagedGroups::step(Most) || k < work.size; };
    T held[Each][Most] = {};
    unroll<Each>([&](auto i) {
      const T* const in = static_cast<const T*>(work.in) +
                          work.starts.offset<Rank>(tegel::min(first + int{i} * warp_size + t.lane(), work.groups - 1));
      unroll<Most>([&](auto k) {
        if (exists(k)) held[i][k] = in[work.within[k]];
      });
    });
    Out* const cells = staged.data() + t.warp() * (warp_size * Each * Most);
    unroll<Each>([&](auto i) {
      Out* const group = cells + (int{i} * warp_size + t.lane()) * work.size;
      unroll<Most>([&](auto k) {
        if (exists(k)) group[k] = element_as<Out>(held[i][k]);
      });
    });
    warp_barrier(t);
    Out* const out = static_cast<Out*>(work.out) + first * work.size;
    const int count = static_cast<int>(tegel::min(work.groups - first, unsigned{warp_size * Each})) * work.size;
    unroll<(Each * Most + run - 1) / run>([&](auto i) {
      const int at = (int{i} * warp_size + t.lane()) * run;
      if (at + run <= count) store_run(out + at, load_run<Out, run>(cells + at));
    });
    if (const int at = count / run * run + t.lane(); at < count) out[at] = cells[at];
  }
};

/// Planes whose columns follow one another in the input, as their rows do in the output.
struct LeanPlanes {
  const void* in;
  void* out;
  int height, width;
  /// Where the rows of all planes start in the input, and their columns in the output.
  LeanWalk rows, cols;
};

inline constexpr KernelTemplate transpose_lean{"TransposeLean", 2, 3, "tegel/ops/transpose/lean_kernels.hpp"};

/// A block for each tile. Each lane finds one of its warp's rows, and one of its columns.
template <class T, class Out, int Rank, int Rows, int Cols>
struct TransposeLean {
  static constexpr KernelId id = transpose_lean(dtype_of<T>, dtype_of<Out>, Rank, Rows, Cols);
  static constexpr LaunchOptions options{lean_threads, 0, Target::gpu};
  static constexpr int warps = lean_threads / warp_size;

  TEGEL_FN void operator()(Thread t, const LeanPlanes& work,
                           SharedTensor<T, Padded<Rows, Cols, (sizeof(T) < 4 ? 4 / sizeof(T) : 1)>> staged) const {
    // Whole warps spare each shuffle a test.
    t.local.y = t.local.z = 0;
    t.block_size = {lean_threads, 1, 1};
    const int lane = t.lane(), warp = t.warp();
    const auto top = static_cast<int>(t.block.x) * Rows, left = static_cast<int>(t.block.y) * Cols;
    const auto start_of = [&](const LeanWalk& lines, int first, int count) {
      return lines.offset<Rank>(static_cast<int>(t.block.z) * count +
                                tegel::min(first + warp + warps * lane, count - 1));
    };
    const int row_start = start_of(work.rows, top, work.height);
    T held[Rows / warps][Cols / warp_size];
    unroll<Rows / warps>([&](auto turn) {
      const int start = warp_shuffle(t, row_start, int{turn});
      unroll<Cols / warp_size>([&](auto part) {
        held[turn][part] =
            static_cast<const T*>(work.in)[start + tegel::min(left + lane + int{part} * warp_size, work.width - 1)];
      });
    });
    const int col_start = start_of(work.cols, left, work.width) + top;
    unroll<Rows / warps>([&](auto turn) {
      unroll<Cols / warp_size>(
          [&](auto part) { staged(warp + int{turn} * warps, lane + int{part} * warp_size) = held[turn][part]; });
    });
    t.barrier();
    unroll<Cols / warps>([&](auto turn) {
      const int j = warp + int{turn} * warps;
      Out* const out = static_cast<Out*>(work.out) + (warp_shuffle(t, col_start, int{turn}) + lane);
      unroll<Rows / warp_size>([&](auto part) {
        const int i = lane + int{part} * warp_size;
        const Out value = element_as<Out>(staged(i, j));
        if (left + j < work.width && top + i < work.height) out[part * warp_size] = value;
      });
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
