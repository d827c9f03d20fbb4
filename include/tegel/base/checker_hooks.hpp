#pragma once

#include <cstddef>

#include "tegel/base/scheduler_hooks.hpp"

/// In a checked build, calls the hook `call` at run time. In any other it is nothing at all.
#ifdef TEGEL_CHECKED
#define TEGEL_TELL_CHECKER(call) (__builtin_is_constant_evaluated() ? void() : ::tegel::hooks::checker::call)
#else
#define TEGEL_TELL_CHECKER(call) void()
#endif

// What checked kernels tell the checker in src/check. Loads, stores and atomics need no call here: the compiler reports
// them. All of these are harmless outside a kernel, unless they wait.
namespace tegel::hooks::checker {

/// Around work that is the library's own and not the kernel's. Both calls stand in one function.
void stop_watching();
void start_watching();

/// The library is about to throw, because it refuses a call or because a `require` failed.
void about_to_refuse();
void about_to_fail();

/// Reports a coordinate outside a tensor, and returns room for a harmless element.
void* outside(const void* data, const Index* coordinate, const Index* shape, int rank, std::size_t element_bytes);

/// The same for a lane that a vector lacks.
void* outside_lanes(Index lane, int width, std::size_t lane_bytes);

/// Host code has made a tensor of the elements from `first` to `last`, counted from `data`.
void note_view(const volatile void* data, Index first, Index last, std::size_t element_bytes);

/// What tells one argument of a collective from another. An address among the thread's own locals does not count.
struct Fingerprint {
  const volatile void* data;
  std::uint64_t rest;
};

/// The thread is number `thread` of the `threads` that must all make this call, with the same arguments.
void join_collective(const char* name, int thread, int threads, const Fingerprint* arguments, int count);

/// What an operator that must commute gives for one pair of values, in each order.
void compare_orders(const void* result, const void* swapped, std::size_t bytes);

/// For the profile: the instructions that a call gets on the imitated GPU, and why not faster ones, or "".
void note_instructions(const char* call, const char* instructions, const char* reason);

/// Whether the launch is being repeated, and so must print nothing.
bool is_muted();

/// As the scheduler's hooks. Only the two barriers order memory; `rendezvous` is a collective's own block barrier.
Seat seat();
void block_barrier();
void rendezvous();
void warp_barrier();
const WarpExchange& warp_exchange(const void* value, std::size_t bytes);
const ClusterState& cluster();
void cluster_arrive(bool releases);
void cluster_wait();

/// Room that the block's threads share, the same for each `key`. It is not watched.
void* block_storage(const void* key, std::size_t bytes);

/// Whether an address lies in the block's shared memory; and whether it lies neither there nor in the thread's own.
bool is_shared(const void* address);
bool is_global(const void* address);

/// cp.async. A copy lands at the wait that covers it, and no sooner.
void copy_async(void* shared, const void* global, int bytes, int valid_bytes);
void commit_copies();
void wait_copies(int pending);

/// Says that the block has met, as far as this part of its shared memory goes, but that nothing else may count on it.
void hand_over(const void* shared, std::size_t bytes);

/// The reads that fill a swizzle count only if it is not then assigned to.
void begin_snapshot();
void end_snapshot();
void forget_snapshot();

/// A `pipelined` loop gives the thread a tile, or takes it back.
void hold_tile(const void* shared, std::size_t bytes, bool is_held);

/// The thread's role asks for another share of the registers.
void move_registers();

/// Around a callback that one thread runs for its block, or a role. Of the locals above `frame` it may write only
/// `lent`.
struct Lent {
  const volatile void* data;
  std::size_t bytes;
};
struct Turn {
  const void* frame;
  const Lent* lent;
  std::size_t count;
  bool is_role;
  const Turn* outer;
};
void begin_turn(Turn& turn);
void end_turn(const Turn& turn);

}  // namespace tegel::hooks::checker
