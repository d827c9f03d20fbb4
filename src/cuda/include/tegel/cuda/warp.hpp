#pragma once

#include "tegel/cuda/kernel.hpp"

// Barriers, and the intrinsics of a warp.
namespace tegel::plain {

inline int thread_number() {
  return api::threadIdx.x + api::blockDim.x * (api::threadIdx.y + api::blockDim.y * api::threadIdx.z);
}
inline int lane_number() { return thread_number() % 32; }

template <class Value>
std::uint64_t to_word(const Value& value) {
  static_assert(sizeof(Value) <= 8);
  std::uint64_t word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  return word;
}

template <class Value>
Value shuffle_value(unsigned mask, Value value, int source) {
  for (std::size_t done = 0; done < sizeof value; done += 8) {
    const std::size_t bytes = sizeof value - done < 8 ? sizeof value - done : 8;
    std::uint64_t word = 0;
    __builtin_memcpy(&word, reinterpret_cast<char*>(&value) + done, bytes);
    word = shuffle(mask, word, source);
    __builtin_memcpy(reinterpret_cast<char*>(&value) + done, &word, bytes);
  }
  return value;
}

/// The lanes whose value `fits`.
template <class Test>
unsigned lanes_where(const Lanes& lanes, Test fits) {
  unsigned found = 0;
  for (int lane = 0; lane < 32; ++lane)
    found |= unsigned{(lanes.present >> lane & 1) != 0 && fits(lanes.values[lane])} << lane;
  return found;
}

template <class Value, class Combine>
Value reduce_lanes(unsigned mask, Value value, Combine combine) {
  const Lanes& lanes = meet(Meeting::gather, mask, static_cast<unsigned>(value));
  for (unsigned others = lanes.present & ~(1U << lane_number()); others != 0; others &= others - 1) {
    value = combine(value, static_cast<Value>(lanes.values[__builtin_ctz(others)]));
  }
  return value;
}

/// As CUDA's overloads do, it widens what is narrower than an int.
template <class Value>
using Shuffled = std::conditional_t<std::is_integral_v<Value> && sizeof(Value) < 4, int, Value>;

}  // namespace tegel::plain

inline void __syncthreads() { tegel::plain::barrier(false); }
inline int __syncthreads_count(int vote) { return tegel::plain::barrier(vote != 0); }
inline int __syncthreads_or(int vote) { return tegel::plain::barrier(vote != 0) != 0; }
inline int __syncthreads_and(int vote) { return tegel::plain::barrier(vote == 0) == 0; }
inline void __syncwarp(unsigned mask = ~0U) { tegel::plain::meet(tegel::plain::Meeting::barrier, mask, 0); }
[[gnu::always_inline]] inline unsigned __activemask() { return tegel::plain::converged_lanes(); }

template <class Value>
tegel::plain::Shuffled<Value> __shfl_sync(unsigned mask, Value value, int source, int width = 32) {
  return tegel::plain::shuffle_value(mask, value, (tegel::plain::lane_number() & -width) + (source & (width - 1)));
}

template <class Value>
tegel::plain::Shuffled<Value> __shfl_up_sync(unsigned mask, Value value, unsigned distance, int width = 32) {
  const int lane = tegel::plain::lane_number(), step = distance & 31;
  return tegel::plain::shuffle_value(mask, value, lane % width >= step ? lane - step : lane);
}

template <class Value>
tegel::plain::Shuffled<Value> __shfl_down_sync(unsigned mask, Value value, unsigned distance, int width = 32) {
  const int lane = tegel::plain::lane_number(), step = distance & 31;
  return tegel::plain::shuffle_value(mask, value, lane % width + step < width ? lane + step : lane);
}

template <class Value>
tegel::plain::Shuffled<Value> __shfl_xor_sync(unsigned mask, Value value, int bits, int width = 32) {
  const int lane = tegel::plain::lane_number(), source = lane ^ (bits & 31);
  return tegel::plain::shuffle_value(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  using namespace tegel::plain;
  return lanes_where(meet(Meeting::vote, mask, vote != 0), [](std::uint64_t given) { return given != 0; });
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }
inline int __uni_sync(unsigned mask, int vote) {
  const unsigned votes = __ballot_sync(mask, vote);
  return __all_sync(mask, (votes != 0) == (vote != 0));
}

template <class Value>
unsigned __match_any_sync(unsigned mask, Value value) {
  using namespace tegel::plain;
  const std::uint64_t own = to_word(value);
  return lanes_where(meet(Meeting::gather, mask, own), [own](std::uint64_t given) { return given == own; });
}

template <class Value>
unsigned __match_all_sync(unsigned mask, Value value, int* all_agree) {
  using namespace tegel::plain;
  const std::uint64_t own = to_word(value);
  *all_agree = lanes_where(meet(Meeting::gather, mask, own), [own](std::uint64_t given) { return given != own; }) == 0;
  return *all_agree != 0 ? mask : 0;
}

#define TEGEL_REDUCTION(name, Value, result)                                                          \
  inline Value __reduce_##name##_sync(unsigned mask, Value value) {                                   \
    return tegel::plain::reduce_lanes(mask, value, [](Value a, Value b) -> Value { return result; }); \
  }
TEGEL_REDUCTION(add, int, 0U + a + b)
TEGEL_REDUCTION(add, unsigned, a + b)
TEGEL_REDUCTION(min, int, b < a ? b : a)
TEGEL_REDUCTION(min, unsigned, b < a ? b : a)
TEGEL_REDUCTION(max, int, b > a ? b : a)
TEGEL_REDUCTION(max, unsigned, b > a ? b : a)
TEGEL_REDUCTION(and, unsigned, (a & b))
TEGEL_REDUCTION(or, unsigned, a | b)
TEGEL_REDUCTION(xor, unsigned, a ^ b)
#undef TEGEL_REDUCTION
