#pragma once

#include "tegel/cuda/groups.hpp"

namespace cooperative_groups {

#define TEGEL_OPERATOR(name, result)                            \
  template <class Value>                                        \
  struct name {                                                 \
    Value operator()(Value a, Value b) const { return result; } \
  };
TEGEL_OPERATOR(plus, a + b)
TEGEL_OPERATOR(less, b < a ? b : a)
TEGEL_OPERATOR(greater, a < b ? b : a)
TEGEL_OPERATOR(bit_and, (a & b))
TEGEL_OPERATOR(bit_or, a | b)
TEGEL_OPERATOR(bit_xor, a ^ b)
#undef TEGEL_OPERATOR

template <class Value, class Combine = plus<Value>>
Value inclusive_scan(const coalesced_group& group, Value value, Combine combine = {}) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    const Value other = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = combine(value, other);
  }
  return value;
}

template <class Value, class Combine = plus<Value>>
Value exclusive_scan(const coalesced_group& group, Value value, Combine combine = {}) {
  const Value before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() > 0 ? before : Value{};
}

template <class Value, class Combine>
Value reduce(const coalesced_group& group, Value value, Combine combine) {
  const unsigned size = group.size();
  if ((size & (size - 1)) != 0) return group.shfl(inclusive_scan(group, value, combine), size - 1);
  for (unsigned bits = size / 2; bits > 0; bits /= 2)
    value = combine(value, group.shfl(value, group.thread_rank() ^ bits));
  return value;
}

}  // namespace cooperative_groups
