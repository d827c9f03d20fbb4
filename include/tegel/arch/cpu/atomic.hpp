#pragma once

#include "tegel/arch/atomic_kinds.hpp"
#include "tegel/base/scheduler_hooks.hpp"

// `Bits` is an unsigned integer of 2, 4 or 8 bytes. Operations that change memory return its old value.
namespace TEGEL_NAMESPACE::detail::arch {

/// All such fences take place in one order, so it also keeps a store before a later load.
TEGEL_FN void sequential_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

/// Says that the thread may be waiting for another to change memory.
TEGEL_FN void poll() { hooks::poll(); }

TEGEL_FN constexpr int load_order(MemoryOrder order) { return acquires(order) ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED; }
TEGEL_FN constexpr int store_order(MemoryOrder order) { return releases(order) ? __ATOMIC_RELEASE : __ATOMIC_RELAXED; }
TEGEL_FN constexpr int update_order(MemoryOrder order) {
  if (order == MemoryOrder::acq_rel) return __ATOMIC_ACQ_REL;
  return acquires(order) ? load_order(order) : store_order(order);
}

template <class Bits>
TEGEL_FN Bits atomic_load(const Bits* target, MemoryOrder order) {
  return __atomic_load_n(target, load_order(order));
}

template <class Bits>
TEGEL_FN void atomic_store(Bits* target, Bits bits, MemoryOrder order) {
  __atomic_store_n(target, bits, store_order(order));
}

template <class Bits>
TEGEL_FN Bits atomic_compare_exchange(Bits* target, Bits expected, Bits desired, MemoryOrder order) {
  __atomic_compare_exchange_n(target, &expected, desired, false, update_order(order), load_order(order));
  return expected;
}

/// Whether `atomic_update` takes this update of a T. Others are made of compare-exchanges.
template <Update How, class T>
inline constexpr bool has_atomic = (std::is_integral_v<T> && How != Update::min && How != Update::max);

template <Update How, class T>
TEGEL_FN T atomic_update(T* target, T operand, MemoryOrder order) {
  if constexpr (How == Update::add) operand = __atomic_fetch_add(target, operand, update_order(order));
  if constexpr (How == Update::bit_and) operand = __atomic_fetch_and(target, operand, update_order(order));
  if constexpr (How == Update::bit_or) operand = __atomic_fetch_or(target, operand, update_order(order));
  if constexpr (How == Update::bit_xor) operand = __atomic_fetch_xor(target, operand, update_order(order));
  if constexpr (How == Update::exchange) operand = __atomic_exchange_n(target, operand, update_order(order));
  return operand;
}

}  // namespace TEGEL_NAMESPACE::detail::arch
