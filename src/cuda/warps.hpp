#pragma once

#include <array>

#define TEGEL_SETS_BUILT_INS
#include <tegel/cuda/kernel.hpp>

// The threads of a block of plain CUDA, and the meetings of a warp's lanes.
namespace tegel::plain {

struct BlockState;
struct Warp;

struct Lane {
  BlockState* block;
  Warp* warp;
  int number;
  uint3 index;
  /// The barriers that it has passed, its calls of printf since the last, and its polls.
  unsigned barriers, prints, polls;

  /// Its meeting. Those that converge have the address of their call as their value.
  Meeting kind;
  unsigned mask;
  std::uint64_t value;
  Lanes result;

  unsigned bit() const { return 1U << number % 32; }
};

/// Each set has a bit for each lane.
struct Warp {
  Lane* lanes;
  unsigned live, waiting, at_barrier;
  /// Those that ended with no `return`.
  unsigned ran_to_end;
};

/// Zeroed memory is one on which no block has started.
struct BlockState {
  int remaining;
  /// For three barriers in turn, so that one can be cleared while another is read.
  std::array<int, 3> votes;
  std::array<Warp, 32> warps;
  std::array<Lane, 1024> lanes;
};

/// The running thread; null in host code.
inline constinit thread_local Lane* running_lane = nullptr;

/// Both come before a thread goes on; the first only as it starts. The other built-in variables must have been set.
Lane& start_lane(BlockState& block, int number);
inline void resume(Lane& lane) {
  running_lane = &lane;
  api::threadIdx = lane.index;
}

void end_lane(Lane& lane);

/// Lanes that wait to converge go on without those that spin.
void give_up_converging(Warp& warp);

}  // namespace tegel::plain
