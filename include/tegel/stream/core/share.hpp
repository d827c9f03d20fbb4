#pragma once

#include "tegel/kernel/warp.hpp"
#include "tegel/numeric/math.hpp"
#include "tegel/runtime/queue.hpp"

// How streams divide their work. On a GPU a thread takes a share of a few short runs; on the CPU a worker takes one
// chunk after another, each in loops that vectorise.
namespace TEGEL_NAMESPACE::detail::streams {

/// The positions of one GPU thread: `Runs` runs of `Width` neighbours, `gap` apart, as far as they lie in [begin, end).
/// `gap` is a multiple of `Width`. `Packed` promises that every operand's offsets rise with the positions, by 1.
template <int Runs, int Width, bool Packed = false>
struct Share {
  static constexpr bool packed = Packed;
  static constexpr int runs = Runs;
  static constexpr int width = Width;
  static constexpr int count = Runs * Width;
  static_assert(count <= 32);

  Index first;
  Index gap;
  /// A bit for each element that exists.
  unsigned present = ~0U >> (32 - count);
  /// Whether each run exists wholly or not at all.
  bool whole_runs = true;

  TEGEL_FN Share(Index start, Index apart) : first(start), gap(apart) {}

  /// Only so many of the first runs exist.
  TEGEL_FN Share(Index start, Index apart, Index existing) : first(start), gap(apart) {
    if (existing < Runs) present = existing > 0 ? (1U << static_cast<int>(existing) * Width) - 1 : 0;
  }

  TEGEL_FN Share(Index start, Index apart, Index begin, Index end) : first(start), gap(apart) {
    if (begin <= first && position(count - 1) < end) return;
    present = 0;
    TEGEL_NO_UNROLL
    for (int run = 0; run < Runs; ++run) {
      const auto below = [&](Index bound) { return (1U << clamp(bound - (first + run * gap), 0, Width)) - 1; };
      const unsigned bits = below(end) & ~below(begin);
      present |= bits << (run * Width);
      whole_runs &= bits == 0 || bits == (1U << Width) - 1;
    }
  }

  /// Only those within so many positions, its `reach`, exist.
  TEGEL_FN static Share leading(Index start, int apart, int reach) {
    const int existing = reach > 0 ? ceil_div(reach, apart) : 0, missing = (existing - 1) * apart + Width - reach;
    Share share(start, apart, existing);
    if (existing > 0 && existing <= Runs && missing > 0) share.present >>= missing, share.whole_runs = false;
    return share;
  }

  TEGEL_FN Index distance(int k) const { return k / Width * gap + k % Width; }
  TEGEL_FN Index position(int k) const { return first + distance(k); }
  TEGEL_FN bool has(int k) const { return (present >> k & 1U) != 0; }

  TEGEL_FN bool is_whole() const { return present == ~0U >> (32 - count); }

  TEGEL_FN Share<1, Width, Packed> run(int number) const {
    Share<1, Width, Packed> one(first + number * gap, 0);
    const unsigned all = one.present;
    one.present &= present >> (number * Width);
    one.whole_runs = one.present == all;
    return one;
  }

  /// Calls f(share). For packed operands a whole share gets a copy of f's code, free of all tests.
  template <class F>
  TEGEL_FN void visit(F f) const {
    if (Packed && is_whole()) {
      f(Share(first, gap));
    } else {
      f(*this);
    }
  }
};

/// The share of at most `Count` elements, a power of two, whose runs are at most `Width` long.
template <int Count, int Width, bool Packed = false>
using ShareOf = Share<(Count > Width ? Count / Width : 1), (Count > Width ? Width : Count), Packed>;

constexpr int narrowest(std::initializer_list<int> widths) {
  int least = 16;
  for (const int width : widths) least = width < least ? width : least;
  return least;
}

/// How many Ts, a power of two up to `most`, fit in `bytes`; at least one.
template <class T>
constexpr int count_within(int bytes, int most) {
  while (most > 1 && most * sizeof(T) > static_cast<std::size_t>(bytes)) most /= 2;
  return most;
}

/// values[k]. An index that is known only at run time would move a GPU's array from registers to memory.
template <class T, Index Count>
TEGEL_FN T element_of(const Array<T, Count>& values, int k) {
  T found = values[0];
  TEGEL_UNROLL
  for (int i = 1; i < Count; ++i) {
    if (i == k) found = values[i];
  }
  return found;
}

/// A thread of a one-dimensional block, with the block's size made a constant.
template <int Threads>
TEGEL_FN Thread in_line_of(Thread t) {
  t.local.y = t.local.z = 0;
  t.block_size.x = Threads;
  t.block_size.y = t.block_size.z = 1;
  return t;
}

/// The most elements that a CPU worker holds at once.
inline constexpr int chunk = 256;

/// The elements of one task for a CPU worker.
inline constexpr Index task = 64 * chunk;

/// Space for a chunk. Unlike an Array it is never cleared.
template <class T>
struct ChunkBuffer {
  alignas(T) alignas(64) T items[chunk];
  ChunkBuffer() {}  // NOLINT(modernize-use-equals-default)
  T* data() { return items; }
};

/// Calls f(first, count) for the chunks of [begin, end), in order.
template <class F>
void for_chunks(Index begin, Index end, F f) {
  for (Index first = begin; first < end; first += chunk) f(first, static_cast<int>(min(end - first, chunk)));
}

// Which kernels this file's compiler builds. These differ between compilers, so they have internal linkage.
constexpr bool builds_gpu_kernels = reaches_gpus || arch::cpu_runs_real_threads;
constexpr Target cpu_target = builds_gpu_kernels ? Target::cpu : Target::any;

/// Calls f(std::true_type{}) where the queue runs a GPU's kernels, and f(std::false_type{}) where it runs the CPU's.
template <class F>
TEGEL_LAUNCHES void by_device([[maybe_unused]] const Queue& q, F f) {
  if constexpr (builds_gpu_kernels) {
    if (!runs_cpu_kernels(q.device())) return f(std::true_type{});
  }
  if constexpr (!arch::cpu_runs_real_threads) f(std::false_type{});
}

/// Calls f(std::true_type{}, nodes.packed()...) if all are packed, else f(std::false_type{}, nodes...). Packed operands
/// get kernels of their own, since the code for any strides takes twice the registers even where it does not run.
template <class F, class... Nodes>
TEGEL_LAUNCHES void by_packing(F f, const Nodes&... nodes) {
  if ((nodes.is_packed() && ...)) return f(std::true_type{}, nodes.packed()...);
  f(std::false_type{}, nodes...);
}

template <class Kernel>
constexpr int min_blocks_of() {
  if constexpr (requires { Kernel::min_blocks; }) {
    return Kernel::min_blocks;
  } else {
    return 0;
  }
}

/// Launches a thread-level kernel that states its most `threads`, and may state its `min_blocks`.
template <class Kernel, class... Arguments>
TEGEL_LAUNCHES void launch_on(Queue& q, const Grid& grid, const Kernel& kernel, const Arguments&... arguments) {
  constexpr LaunchOptions options{.max_threads = Kernel::threads,
                                  .min_blocks = min_blocks_of<Kernel>(),
                                  .target = gpu_target,
                                  .dependent_launch = true};
  launch<options>(q, grid, kernel, arguments...);
}

/// The same on blocks of that many.
template <class Kernel, class... Arguments>
TEGEL_LAUNCHES void launch_blocks(Queue& q, Index blocks, const Kernel& kernel, const Arguments&... arguments) {
  launch_on(q, Grid{.blocks = blocks, .threads = Kernel::threads}, kernel, arguments...);
}

/// Launches a kernel whose blocks are the CPU's tasks.
template <class Kernel, class... Arguments>
TEGEL_LAUNCHES void launch_tasks(Queue& q, Index tasks, const Kernel& kernel, const Arguments&... arguments) {
  launch<LaunchOptions{.target = cpu_target}>(q, Grid{.blocks = tasks}, kernel, arguments...);
}

template <class T>
struct Clear {
  T* cells;
  TEGEL_FN void operator()(Thread t) const { cells[t.global.x] = T{}; }
};

/// Scratch memory that holds zeros.
template <class T>
TEGEL_LAUNCHES Buffer<T> zeros(Queue& q, Index count) {
  Buffer<T> cells = q.scratch<T>(Trusted{}, count);
  launch<LaunchOptions{.dependent_launch = true}>(q, Grid::over(count), Clear<T>{cells.data()});
  return cells;
}

}  // namespace TEGEL_NAMESPACE::detail::streams
