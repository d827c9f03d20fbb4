#pragma once

#include "tegel/arch/place.hpp"
#include "tegel/arch/sync.hpp"

#ifdef __CUDACC__
#include "tegel/arch/cuda/entry.hpp"
#endif

// A kernel's first parameter says who runs it: one thread, or a whole block.
namespace TEGEL_NAMESPACE {

inline constexpr int warp_size = 32;

/// These functions are found through their scope or fragment. In `tegel` itself, `using namespace tegel` would make
/// their names ambiguous with a user's kernel called `load` or `pipelined`.
namespace block_level {
struct FoundThroughArguments {};
}  // namespace block_level

namespace detail {
struct ScopeAccess;
template <int Threads>
class Team;
}  // namespace detail

/// One thread of a thread-level kernel.
class Thread : detail::arch::Place, block_level::FoundThroughArguments {
 public:
  // Each has `.x .y .z`. `local` and `block_size` are ints, and the others Indexes.
  using Place::block;
  using Place::block_size;
  using Place::global;
  using Place::grid_size;
  using Place::local;

  TEGEL_FN constexpr explicit Thread(const Place& place) : Place(place) {}

#ifdef __CUDACC__
  /// The calling thread, inside a `__global__` function of your own.
  __device__ static Thread current() { return Thread(detail::arch::current_place<0>()); }
#endif

  /// This thread's number in its block, with x fastest, and how many the block has.
  TEGEL_FN constexpr int number() const { return local.x + block_size.x * (local.y + block_size.y * local.z); }
  TEGEL_FN constexpr int count() const { return block_size.x * block_size.y * block_size.z; }

  TEGEL_FN constexpr int lane() const { return static_cast<int>(static_cast<unsigned>(number()) % warp_size); }
  TEGEL_FN constexpr int warp() const { return static_cast<int>(static_cast<unsigned>(number()) / warp_size); }

  /// Waits for all threads of the block. What they wrote before it, they can all read after it.
  TEGEL_FN void barrier() const {
    detail::arch::block_barrier();
  }  // NOLINT(readability-convert-member-functions-to-static)

 private:
  friend struct detail::ScopeAccess;
};

/// One block of a block-level kernel. On a GPU its `Threads` threads all run the kernel; on the CPU one runs it for
/// all. So the code must be uniform: it writes memory only through collectives, `for_each` or `once`.
template <int Threads>
class Block : block_level::FoundThroughArguments {
  static_assert(Threads >= 1 && Threads <= 1024, "a block has 1 to 1024 threads");

 public:
  static constexpr int threads = Threads;
  Xyz<Index> index;
  Xyz<Index> grid_size;

  TEGEL_FN constexpr explicit Block(const detail::arch::Place& place)
      : index(place.block),
        grid_size(place.grid_size),
        thread_(place.local.x),
        shares_registers_(place.shares_registers),
        fault_(place.fault) {}

#ifdef __CUDACC__
  /// The calling block, inside a `__global__` function of your own that runs with `Threads` threads a block.
  __device__ static Block current() {
    detail::arch::Place place = detail::arch::current_place<0>();
    const Thread thread(place);
    if (thread.count() != Threads) {
      printf("Block<%d>::current() needs %d threads a block, but the launch has %d\n", Threads, Threads,
             thread.count());
      __trap();
    }
    place.local.x = thread.number();
    return Block(place);
  }
#endif

  /// What the block wrote before it, the block can read after it.
  TEGEL_FN void barrier() const {
    if constexpr (detail::arch::real_threads) detail::arch::uniform_barrier();
  }

 private:
  friend struct detail::ScopeAccess;
  int thread_;
  int warpgroup_ = thread_ / 128;
  bool shares_registers_;
  detail::arch::Fault* fault_;
};

namespace detail {

struct ScopeAccess {
  /// For a block or a team, whose threads count from 0 too.
  template <template <int> class Group, int Threads>
  TEGEL_FN static constexpr Thread thread(const Group<Threads>& blk) {
    const Xyz<int> local{blk.thread_, 0, 0};
    const Xyz<int> size{Threads, 1, 1};
    return Thread(arch::place_of(local, blk.index, size, blk.grid_size, blk.fault_));
  }
  TEGEL_FN static constexpr Thread thread(const Thread& t) { return t; }

  template <int Threads>
  TEGEL_FN static constexpr Block<Threads> shifted(Block<Threads> blk, unsigned threads) {
    blk.thread_ += static_cast<int>(threads);
    return blk;
  }

  template <class B>
  TEGEL_FN static constexpr auto& warpgroup(B& blk) {
    return blk.warpgroup_;
  }

  TEGEL_FN static constexpr const arch::Place& place(const Thread& t) { return t; }

  template <int Threads>
  TEGEL_FN static constexpr bool shares_registers(const Block<Threads>& blk) {
    return blk.shares_registers_;
  }
};

/// The thread that is running a scope's code.
template <class S>
TEGEL_FN constexpr Thread thread_of(const S& scope) {
  return ScopeAccess::thread(scope);
}

/// The threads of a scope's block if its type says so, else 0.
template <class S>
inline constexpr int static_threads = 0;
template <int Threads>
inline constexpr int static_threads<Block<Threads>> = Threads;
template <int Threads>
inline constexpr int static_threads<Team<Threads>> = Threads;

/// Whether one thread does the work of the whole block.
template <class S>
inline constexpr bool runs_alone = static_threads<S> > 0 && !arch::real_threads;

}  // namespace detail

/// `Thread`, a `Block` or a role's `Warpgroup` or `Solo`. All threads of a block must call a collective together, with
/// the same arguments.
template <class S>
concept Scope = (std::is_same_v<S, Thread> || 0 < detail::static_threads<S>);

}  // namespace TEGEL_NAMESPACE
