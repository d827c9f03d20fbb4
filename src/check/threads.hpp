#pragma once

#include <array>
#include <csetjmp>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "async_state.hpp"
#include "cpu/fiber.hpp"
#include "tegel/base/checker_hooks.hpp"
#include "unset_locals.hpp"

// The state of a running launch's threads, warps and blocks.
namespace tegel::check {

inline constexpr int warp_size = 32;

/// `copying` is a write that is still in flight, and `copied` one that has landed.
enum class Action : std::uint8_t { read, atomic_read, write, atomic_write, copying, copied };

constexpr unsigned bit(Action action) { return 1U << static_cast<int>(action); }
inline bool writes(Action action) { return action >= Action::write; }
inline bool is_atomic(Action action) { return action == Action::atomic_read || action == Action::atomic_write; }

struct Access {
  std::uintptr_t address;
  std::size_t bytes;
  Action action;
  Site site;
};

/// An earlier access to a word of memory.
struct Record {
  std::uint32_t block;
  /// On the block's clock.
  std::uint32_t time : 28;
  /// A bit for each byte of the word.
  std::uint32_t bytes : 4;
  std::uint32_t thread : 10;
  Action action : 3;
  Site site : 19;
};
inline constexpr Site recorded_sites = 1U << 19;
inline constexpr std::uint32_t never = (1U << 28) - 1;

struct Block;
struct Chunk;
struct Cluster;
struct Thread;
struct Warp;

/// src/cli/rewrite/checks.cpp makes this room.
inline constexpr std::size_t fence_bytes = 128;

/// A local array with `fence_bytes` of room on both sides, in a call at some `depth`.
struct FencedArray {
  const char* name;
  std::uintptr_t address;
  std::size_t bytes;
  int depth;
};

/// A stack, and what the compiler's hooks need to know of the thread that is on it.
struct Strand {
  explicit Strand(void (*body)()) : fiber(body) {}

  /// Whether a store of so many bytes may hold unset ones that no read has shown.
  bool may_store_unset(std::size_t bytes) const { return watches_locals && (bytes > 4 || has_passed_unset); }

  /// The thread's locals. It may write the first `writable` bytes of them unasked.
  std::uintptr_t stack = 0;
  std::size_t stack_bytes = 0;
  std::size_t writable = 0;
  /// Whether some of them are unset, are fenced arrays, or are the sums of an `mma_async`.
  bool watches_locals = false;
  UnsetLocals unset;
  /// Whether it has passed unset values on, to a shuffle or in a larger copy, and so may hold some anywhere.
  bool has_passed_unset = false;
  std::vector<FencedArray> arrays;
  /// The round of each loop that the thread is in, as far as its source tells the checker.
  struct Round {
    std::uint32_t number;
  };
  std::vector<Round> rounds;
  Thread* thread = nullptr;
  CallStack calls;
  std::jmp_buf escape{};
  cpu::Fiber fiber;
};

/// The strand whose accesses count. Null in host code, and while the checker itself is at work: the linker may have
/// given it the program's own, instrumented copy of any standard template.
inline constinit thread_local Strand* watched = nullptr;

/// A store that raced with another. Only once it is done can one tell whether both stored the same.
struct Collision {
  Access access;
  Record earlier;
  std::array<unsigned char, 4> before;
};

struct AsyncCopy {
  Access target;
  Access source;
  unsigned group;
};

struct Thread {
  /// A thread is `stopped` where the checker ended it, and `absent` past the end of a `Grid::over`.
  enum class State { running, at_barrier, in_warp, in_mask, in_cluster, in_group, at_mbarrier, ended, stopped, absent };

  Block* block = nullptr;
  Warp* warp = nullptr;
  int number = 0;
  State state = State::running;
  Strand* strand = nullptr;
  /// Where it waits, or was refused; and a digest of the rounds of the loops around that wait.
  Site site = 0;
  std::uint64_t rounds = 0;
  /// For a kernel of plain CUDA: whether it ended at its last brace, and not at a `return`.
  bool ran_to_end = false;

  /// Its turn on the processor: the steps that are left, and what it has done so far.
  int slice = 0;
  int polls = 0;
  bool wrote = false;

  /// Once it may be stuck: digests of its state at each poll, and whether one has come up again.
  std::vector<std::uint64_t> states;
  bool is_spinning = false;

  /// What it has acquired; what its next fence will acquire; and what its last fence released.
  Knowledge knows;
  Knowledge seen;
  Knowledge fenced;

  /// Whether `collisions`, `snapshot`, `guess` or `stored` holds anything, or the snapshot is being filled.
  bool is_unsettled = false;
  bool in_snapshot = false;
  std::vector<Collision> collisions;
  std::vector<Access> snapshot;
  /// In plain CUDA, a read that raced with an atomic. It may be the first guess of a loop of compare-exchanges.
  std::optional<Collision> guess;
  /// A store that may have copied unset locals.
  Access stored{};
  /// The address of its last volatile read.
  std::uintptr_t polled = 0;

  /// At the cluster's barrier.
  unsigned arrivals = 0;
  unsigned waits = 0;
  /// When it last came to the barrier of its cluster or its warpgroup.
  std::uint32_t gathered = 0;

  std::vector<AsyncCopy> copies;
  unsigned open_group = 0;
  /// Null until it uses TMA or wgmma.
  std::unique_ptr<AsyncWork> async;

  const hooks::checker::Turn* turn = nullptr;
  bool has_moved_registers = false;
  /// The start and the bytes of each tile of a `pipelined` loop whose step has ended.
  std::vector<std::pair<std::uintptr_t, std::size_t>> past_tiles;
  /// How often it has called a collective at each site.
  std::vector<std::pair<Site, std::uint32_t>> collectives;
  /// The findings that have counted this thread.
  std::vector<const void*> counted_in;
  /// For the profile: its accesses since its warp last came to rest.
  std::vector<Access> trail;
};

inline AsyncWork& async_work(Thread& t) {
  if (t.async == nullptr) t.async = std::make_unique<AsyncWork>();
  return *t.async;
}

struct Warp {
  int running = 0;
  /// A bit for each lane that waits in a collective, and whether that one orders memory.
  std::uint32_t waiting = 0;
  bool orders = false;
  /// What the warp did before this time, all its lanes have seen.
  std::uint32_t synced = 0;
  /// Exchanges alternate between two, since a lane may start the next before the others have read this one.
  int side = 0;
  hooks::WarpExchange* sides = nullptr;
};

/// A thread's last access to the shared memory of another block.
struct Visit {
  Thread* thread;
  Access access;
  Record record;
};

/// A call of a collective that does not wait, which some of its threads have made.
struct OpenCollective {
  const char* name;
  Thread* first;
  std::uint64_t arguments;
  int expected;
  std::vector<int> callers;
};

struct Block {
  Cluster* cluster = nullptr;
  Index number = 0;
  Index index[3] = {};
  bool is_resident = false;
  /// False outside the sample: then only its bounds are checked.
  bool is_checked = true;

  /// The clock moves at every barrier and release. All threads have seen what happened before `synced`. `met` is the
  /// time of the last collective.
  std::uint32_t now = 0;
  std::uint32_t synced = 0;
  std::uint32_t met = 0;

  int running = 0;
  int at_barrier = 0;
  bool orders = false;
  /// Since one of its threads last ended.
  Index steps = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;

  std::uintptr_t arenas = 0;
  std::vector<Chunk*> shared_chunks;
  /// What has been released to each atomic in shared memory.
  std::unordered_map<std::uintptr_t, Knowledge> released;
  std::vector<std::pair<const void*, std::size_t>> storage;
  /// By the visitor's `thread_key`.
  std::map<std::uint64_t, Visit> visits;

  /// By site, by the number of the call there, and by the scope's first thread.
  std::map<std::tuple<Site, std::uint32_t, int>, OpenCollective> collectives;

  std::map<std::uintptr_t, Mbarrier> mbarriers;
  /// The threads at each barrier of a group; and each warpgroup's agent for products, or 0.
  std::map<int, std::vector<Thread*>> groups;
  std::array<std::uint32_t, 8> product_agents{};
  /// The writes to global memory that its loads by TMA can see.
  Knowledge globally_fenced;
};

/// A place for blocks that are resident together, which is most often one. Those of a launch take turns in it.
struct Cluster {
  Index number = 0;
  int resident = 0;
  std::deque<Block> blocks;

  /// In a seeded schedule: its threads that can run, its rank, and whether it has waited since memory last changed.
  std::deque<Thread*> ready;
  std::uint64_t priority = 0;
  bool is_stalled = false;

  /// Its barrier: how often it has opened, the threads that it lacks, and what those before them have released.
  unsigned phases = 0;
  int awaited = 0;
  std::pair<Thread*, Site> last_arrival;
  Knowledge gathering;
  Knowledge released;
};

/// A digest of `so_far` and one more value.
inline std::uint64_t mixed(std::uint64_t so_far, std::uint64_t value) {
  const std::uint64_t product = (so_far ^ value) * 0x9e3779b97f4a7c15U;
  return (product ^ product >> 29) + 1;
}

// Keys of a Knowledge: one thread, one warp, or a whole block.
inline std::uint64_t thread_key(std::uint32_t block, unsigned thread) { return std::uint64_t{block} << 11 | thread; }
inline std::uint64_t warp_key(std::uint32_t block, unsigned thread) {
  return thread_key(block, 1024 + thread / warp_size);
}
inline std::uint64_t block_key(std::uint32_t block) { return thread_key(block, 2047); }

/// Whether a barrier of t's block has put `earlier` before whatever any of its threads does next.
[[gnu::always_inline]] inline bool is_synced(const Record& earlier, const Thread& t) {
  return earlier.block == static_cast<std::uint32_t>(t.block->number) && earlier.time < t.block->synced;
}

/// Whether t's own order or its barriers put `earlier` before whatever it does next.
[[gnu::always_inline]] inline bool precedes_in_block(const Record& earlier, const Thread& t) {
  const unsigned differing = earlier.thread ^ static_cast<unsigned>(t.number);
  return earlier.block == static_cast<std::uint32_t>(t.block->number) &&
         (earlier.time < t.block->synced || differing == 0 || (differing < warp_size && earlier.time < t.warp->synced));
}

[[gnu::always_inline]] inline bool is_known(const Record& earlier, const Knowledge& knows) {
  if (!knows) return false;
  // What TMA has loaded, a reader has seen land.
  const bool reads = !writes(earlier.action) || is_agent(earlier.block);
  return earlier.time < knows.time_of(block_key(earlier.block), reads) ||
         earlier.time < knows.time_of(thread_key(earlier.block, earlier.thread), reads) ||
         earlier.time < knows.time_of(warp_key(earlier.block, earlier.thread), reads);
}

/// Whether anything does.
[[gnu::always_inline]] inline bool precedes(const Record& earlier, const Thread& t) {
  return precedes_in_block(earlier, t) || is_known(earlier, t.knows);
}

/// Blocks lie farther apart than warpgroups, those farther than warps, and those farther than lanes.
[[gnu::always_inline]] inline int distance(const Record& a, std::uint32_t block, unsigned thread) {
  const unsigned differing = a.thread ^ thread;
  return a.block != block ? 3 : int{differing >= 4 * warp_size} + int{differing >= warp_size};
}
inline int distance(const Record& a, const Record& b) { return distance(a, b.block, b.thread); }

[[gnu::always_inline]] inline Record record_of(const Thread& t, const Access& access, unsigned bytes) {
  return Record{
      static_cast<std::uint32_t>(t.block->number), t.block->now,  bytes,
      static_cast<std::uint32_t>(t.number),        access.action, access.site < recorded_sites ? access.site : 0};
}

/// All that happens before t's next step, for another thread to acquire.
inline Knowledge release(const Thread& t) {
  const auto block = static_cast<std::uint32_t>(t.block->number);
  Knowledge all = t.knows;
  all.learn(block_key(block), t.block->synced);
  all.learn(warp_key(block, t.number), t.warp->synced);
  all.learn(thread_key(block, t.number), ++t.block->now);
  return all;
}

}  // namespace tegel::check
