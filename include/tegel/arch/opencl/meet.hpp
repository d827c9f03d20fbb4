#pragma once

#include "tegel/arch/opencl/builtins.hpp"

// The two bodies that the kernel compiler can give to `tegel_meet`.
//
// OpenCL needs every thread of a block at the same barrier, and promises no progress to a thread that spins. Tegel lets
// one warp meet alone, a thread end early, and a thread wait for another. A kernel that may do any of that runs in
// rounds: each thread goes on to its next meeting, all pass the same two barriers, and those whose meeting is complete
// go on again.
#define TEGEL_KEPT extern "C" __attribute__((device, used)) inline

namespace TEGEL_NAMESPACE::detail::arch::cl {

TEGEL_KEPT std::uint64_t tegel_meet_natively(Meeting meeting, std::uint64_t word, int source) {
  if (meeting == Meeting::block) barrier(all_memory);
  if (meeting == Meeting::warp) sub_group_barrier(all_memory);
  if (meeting == Meeting::shuffle) return sub_group_shuffle(word, source);
  if (meeting == Meeting::ballot) return sub_group_ballot(static_cast<int>(word)).x;
  return 0;
}

/// A flag holds the number of the last round in which a thread raised it, so that nobody has to lower it.
struct Board {
  std::uint64_t words[hooks::opencl::max_threads];
  volatile unsigned some_are_alive;
  volatile unsigned some_are_short_of_the_barrier;
  volatile unsigned some_poll_in_warp[hooks::opencl::max_threads / 32];
};

TEGEL_DEVICE_ONLY inline Board& board() {
  __attribute__((shared)) static Board instance;
  return instance;
}

TEGEL_DEVICE_ONLY inline unsigned thread_number() {
  return static_cast<unsigned>(local_id(0) + local_size(0) * (local_id(1) + local_size(1) * local_id(2)));
}

TEGEL_KEPT void tegel_begin_rounds() {
  const unsigned me = thread_number();
  if (me % 32 == 0) board().some_poll_in_warp[me / 32] = 0;
  if (me == 0) board().some_are_alive = 0;
  if (me == 0) board().some_are_short_of_the_barrier = 0;
  barrier(all_memory);
}

/// The first half of a round; they count from 1. Returns whether any thread of the block has not ended.
TEGEL_KEPT bool tegel_arrive(unsigned round, Meeting meeting, std::uint64_t word) {
  const unsigned me = thread_number();
  board().words[me] = word;
  if (meeting != Meeting::end) board().some_are_alive = round;
  if (meeting != Meeting::end && meeting != Meeting::block) board().some_are_short_of_the_barrier = round;
  if (meeting == Meeting::poll) board().some_poll_in_warp[me / 32] = round;
  barrier(all_memory);
  return board().some_are_alive == round;
}

/// The second half. Returns whether the thread's meeting is complete, and then leaves what it brought in `result`.
TEGEL_KEPT bool tegel_depart(unsigned round, Meeting meeting, int source, std::uint64_t* result) {
  const unsigned first = thread_number() / 32 * 32;
  bool complete = meeting != Meeting::end;
  if (meeting == Meeting::block) {
    complete = board().some_are_short_of_the_barrier != round;
  } else if (meeting != Meeting::poll) {
    complete &= board().some_poll_in_warp[first / 32] != round;
  }
  std::uint64_t word = board().words[first + source];
  if (meeting == Meeting::ballot) {
    const auto lanes = static_cast<unsigned>(local_size(0) * local_size(1) * local_size(2)) - first;
    word = 0;
    for (unsigned lane = 0; lane < 32 && lane < lanes; ++lane) word |= (board().words[first + lane] & 1) << lane;
  }
  *result = word;
  barrier(all_memory);
  return complete;
}

}  // namespace TEGEL_NAMESPACE::detail::arch::cl

#undef TEGEL_KEPT
