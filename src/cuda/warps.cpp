#include <algorithm>
#include <bit>

#include "inside.hpp"

namespace tegel::plain {

constinit thread_local uint3 api::threadIdx{}, api::blockIdx{};
constinit thread_local dim3 api::blockDim, api::gridDim;

namespace {

template <class F>
void for_each_lane(const Warp& warp, unsigned lanes, F f) {
  for (; lanes != 0; lanes &= lanes - 1) f(warp.lanes[std::countr_zero(lanes)]);
}

/// The waiting lanes that make the same call as this one.
unsigned partners_of(const Lane& lane) {
  const Warp& warp = *lane.warp;
  unsigned partners = 0;
  for_each_lane(warp, warp.waiting & lane.mask, [&](const Lane& other) {
    const bool is_same = other.kind == lane.kind && ((other.mask ^ lane.mask) & warp.live) == 0 &&
                         (lane.kind != Meeting::convergence || other.value == lane.value);
    if (is_same) partners |= other.bit();
  });
  return partners;
}

void open_meeting(const Lane& leader, unsigned lanes) {
  Warp& warp = *leader.warp;
  const unsigned missing = leader.mask & ~lanes & (warp.live | warp.ran_to_end);
  if (missing != 0 && leader.kind != Meeting::convergence) engine().report_divergence(leader, missing);
  if (leader.kind == Meeting::barrier) engine().order(warp, lanes);
  Lanes result{{}, lanes};
  for_each_lane(warp, lanes, [&](const Lane& lane) { result.values[lane.number % 32] = lane.value; });
  warp.waiting &= ~lanes;
  for_each_lane(warp, lanes, [&](Lane& lane) {
    lane.result = result;
    if (&lane != running_lane) engine().wake(lane);
  });
}

void open_if_complete(const Lane& lane) {
  const unsigned needed = lane.mask & lane.warp->live;
  if ((lane.warp->waiting & lane.bit()) == 0 || (needed & ~lane.warp->waiting) != 0) return;
  if (partners_of(lane) == needed) open_meeting(lane, needed);
}

/// Once no lane can run, a meeting takes place with those that have come.
void open_if_stuck(Warp& warp) {
  const auto is_stuck = [&] { return warp.waiting != 0 && (warp.waiting | warp.at_barrier) == warp.live; };
  if (is_stuck()) give_up_converging(warp);
  if (!is_stuck()) return;
  const Lane& first = warp.lanes[std::countr_zero(warp.waiting)];
  open_meeting(first, partners_of(first));
}

const Lanes& join(Meeting kind, unsigned mask, std::uint64_t value) {
  Lane& lane = *running_lane;
  Warp& warp = *lane.warp;
  lane.kind = kind;
  lane.mask = mask;
  lane.value = value;
  if ((mask & lane.bit()) == 0) {
    engine().report_divergence(lane, 0);
    lane.mask = lane.bit();
  }
  warp.waiting |= lane.bit();
  open_if_complete(lane);
  open_if_stuck(warp);
  if ((warp.waiting & lane.bit()) != 0) engine().sleep();
  return lane.result;
}

}  // namespace

Lane& start_lane(BlockState& block, int number) {
  const dim3 size = api::blockDim;
  if (block.remaining == 0) {
    block.remaining = static_cast<int>(size.x * size.y * size.z);
    block.votes = {};
    for (int first = 0; first < block.remaining; first += 32) {
      block.warps[first / 32] = {&block.lanes[first], ~0U >> std::max(first + 32 - block.remaining, 0), 0, 0, 0};
    }
  }
  Lane& lane = block.lanes[number];
  lane.block = &block;
  lane.warp = &block.warps[number / 32];
  lane.number = number;
  const auto place = static_cast<unsigned>(number);
  lane.index =
      place < size.x ? uint3{place, 0, 0} : uint3{place % size.x, place / size.x % size.y, place / size.x / size.y};
  lane.barriers = lane.prints = lane.polls = 0;
  resume(lane);
  return lane;
}

void end_lane(Lane& lane) {
  Warp& warp = *lane.warp;
  --lane.block->remaining;
  warp.live &= ~lane.bit();
  warp.waiting &= warp.live;
  running_lane = nullptr;
  for_each_lane(warp, warp.waiting, open_if_complete);
  open_if_stuck(warp);
}

void give_up_converging(Warp& warp) {
  for_each_lane(warp, warp.waiting, [&](const Lane& lane) {
    if (lane.kind == Meeting::convergence && (warp.waiting & lane.bit()) != 0) open_meeting(lane, partners_of(lane));
  });
}

int barrier(bool vote) {
  const Inside inside(TEGEL_PC);
  Lane& lane = *running_lane;
  if (engine().leaves_out_barrier()) return static_cast<int>(vote);
  int& votes = lane.block->votes[lane.barriers % 3];
  votes += static_cast<int>(vote);
  lane.block->votes[++lane.barriers % 3] = 0;
  lane.prints = 0;
  lane.warp->at_barrier |= lane.bit();
  open_if_stuck(*lane.warp);
  engine().barrier();
  // The first lane to go on speaks for all that came to this barrier.
  for_each_lane(*lane.warp, lane.warp->at_barrier, [&](const Lane& other) {
    if (other.barriers == lane.barriers) lane.warp->at_barrier &= ~other.bit();
  });
  return votes;
}

const Lanes& meet(Meeting kind, unsigned mask, std::uint64_t value) {
  const Inside inside(TEGEL_PC);
  if (kind == Meeting::barrier && engine().leaves_out_barrier()) return running_lane->result;
  return join(kind, mask, value);
}

std::uint64_t shuffle(unsigned mask, std::uint64_t value, int source) {
  const Inside inside(TEGEL_PC);
  const Lanes& lanes = join(Meeting::shuffle, mask, value);
  if ((lanes.present >> source & 1) != 0) return lanes.values[source];
  const bool exists = running_lane->number / 32 * 32U + source < api::blockDim.x * api::blockDim.y * api::blockDim.z;
  return engine().absent_value(source, exists && (mask >> source & 1) != 0);
}

unsigned converged_lanes() {
  const Inside inside(TEGEL_PC);
  return join(Meeting::convergence, ~0U, TEGEL_PC).present;
}

void multiply_in_warp(int m, int n, int k, const double* left, const double* right, double* sums, const int* places) {
  const Inside inside(TEGEL_PC);
  const double* const factors[] = {left, right};
  const Lanes lanes = join(Meeting::gather, ~0U, reinterpret_cast<std::uintptr_t>(factors));
  const auto element = [&](int side, int place) {
    const auto* const theirs = reinterpret_cast<const double* const*>(lanes.values[place % 32]);
    return theirs != nullptr ? theirs[side][place / 32] : 0;
  };
  for (int i = 0; i < m * n / 32; ++i) {
    for (int step = 0; step < k; ++step)
      sums[i] += element(0, places[i] / n * k + step) * element(1, step * n + places[i] % n);
  }
  // The factors must outlast the others' reads.
  join(Meeting::gather, lanes.present, 0);
}

void poll() {
  if (running_lane != nullptr) engine().give_way();
}

}  // namespace tegel::plain
