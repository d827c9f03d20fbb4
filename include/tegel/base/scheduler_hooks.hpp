#pragma once

#include <cstddef>

#include "tegel/base/index.hpp"

// What kernels on the CPU need from the scheduler in src/cpu.
namespace tegel::hooks {

/// A thread's number within its block. Having a type of its own tells the compiler that a kernel's stores cannot
/// change it, which lets the loop over threads vectorise.
enum class ThreadNumber : int {};

/// The block that a worker is running.
struct BlockState {
  Index index[3];
  unsigned char* shared;
  /// The first thread that has not started.
  ThreadNumber next;
  /// Asks `run` to start no thread, and to say where its frame ends, less its copy of the arguments.
  bool only_measures;
  std::uintptr_t frame_end;
};

/// An address just past the caller's frame.
std::uintptr_t stack_pointer();

/// A grid to run. `run` starts the block's threads in order from `next`, and keeps `next` up to date. When a thread
/// blocks, the scheduler calls `run` again on another stack; so `run` returns once it finds `next` moved by another.
struct CpuGrid {
  Index blocks[3];
  int threads;
  /// False for `Grid::over`, whose threads must not wait for each other.
  bool may_block;
  std::size_t shared_bytes;
  void (*run)(const void* work, BlockState& block);
  const void* work;
  /// For a captured launch, which keeps a copy of `work`.
  const void* (*copy)(const void* work);
  void (*destroy)(const void* work);
  /// The blocks of a cluster along each axis. They divide `blocks`.
  int cluster[3] = {1, 1, 1};
  /// Whether one thread does the work of the whole block, and so holds the locals of all.
  bool is_whole_block = false;

  int cluster_size() const { return cluster[0] * cluster[1] * cluster[2]; }

  /// The number of the block with this rank in cluster `number`. All three count with x fastest.
  Index block_number(Index number, int rank) const {
    Index block = 0;
    Index step = 1;
    for (int axis = 0; axis < 3; step *= blocks[axis++]) {
      const Index clusters = blocks[axis] / cluster[axis];
      block += (number % clusters * cluster[axis] + rank % cluster[axis]) * step;
      number /= clusters;
      rank /= cluster[axis];
    }
    return block;
  }
};

/// The running thread's number, and the threads of its block.
struct Seat {
  int thread;
  int threads;
};
Seat seat();

/// The compute capability that the CPU last took for its own.
int imitated_sm();

/// Waits until every thread of the block has arrived or ended.
void block_barrier();

inline constexpr int max_cluster_blocks = 8;

/// The cluster of the running block.
struct ClusterState {
  int rank;
  int shape[3];
  /// Each block's shared memory.
  unsigned char* shared[max_cluster_blocks];
  std::size_t shared_bytes;
};
const ClusterState& cluster();

/// The halves of a barrier for all threads of the cluster. One that has ended counts as arrived.
void cluster_arrive(bool releases);
void cluster_wait();

/// What the lanes of a warp gave to one exchange. It stays valid until this lane's next exchange.
struct WarpExchange {
  static constexpr std::size_t lane_bytes = 64;
  alignas(lane_bytes) unsigned char values[32][lane_bytes];
  /// A bit for each lane that took part.
  std::uint32_t lanes;
};

/// Waits until every lane of the warp has given a value or ended.
const WarpExchange& warp_exchange(const void* value, std::size_t bytes);

/// Says that this thread may be waiting for memory to change, so that others get their turn.
void poll();

}  // namespace tegel::hooks
