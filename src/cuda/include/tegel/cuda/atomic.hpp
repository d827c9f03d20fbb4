#pragma once

#include "tegel/cuda/kernel.hpp"

namespace tegel::plain {

template <class Value>
using AtomicWord = std::conditional_t<sizeof(Value) == 2, std::uint16_t,
                                      std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>>;

/// Replaces the element by change(element), and returns the old one.
template <class Value, class Change>
Value update_atomically(Value* target, Change change) {
  auto* const word = reinterpret_cast<AtomicWord<Value>*>(target);
  for (auto seen = __atomic_load_n(word, __ATOMIC_RELAXED);;) {
    const auto wanted = same_bits<AtomicWord<Value>>(static_cast<Value>(change(same_bits<Value>(seen))));
    if (!__atomic_compare_exchange_n(word, &seen, wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) continue;
    if (wanted == seen) poll();
    return same_bits<Value>(seen);
  }
}

template <class Value>
Value add_atomically(Value* target, Value amount) {
  if constexpr (std::is_integral_v<Value>) {
    if (amount == 0) poll();
    return __atomic_fetch_add(target, amount, __ATOMIC_RELAXED);
  } else if constexpr (std::is_same_v<Value, float2>) {
    return {add_atomically(&target->x, amount.x), add_atomically(&target->y, amount.y)};
  } else if constexpr (std::is_same_v<Value, float4>) {
    return {add_atomically(&target->x, amount.x), add_atomically(&target->y, amount.y),
            add_atomically(&target->z, amount.z), add_atomically(&target->w, amount.w)};
  } else {
    return update_atomically(target, [&](Value old) { return old + amount; });
  }
}

template <class Value>
Value exchange_atomically(Value* target, Value value) {
  const auto given = same_bits<AtomicWord<Value>>(value);
  const auto old = __atomic_exchange_n(reinterpret_cast<AtomicWord<Value>*>(target), given, __ATOMIC_RELAXED);
  if (old == given) poll();
  return same_bits<Value>(old);
}

}  // namespace tegel::plain

// The scopes `_block` and `_system` count as the device's.
#define TEGEL_ATOMIC_IN_SCOPE(name, ...)                         \
  template <class Value>                                         \
  Value name(Value* target, std::type_identity_t<Value> value) { \
    using namespace tegel::plain;                                \
    return __VA_ARGS__;                                          \
  }
#define TEGEL_ATOMIC(name, ...)            \
  TEGEL_ATOMIC_IN_SCOPE(name, __VA_ARGS__) \
  TEGEL_ATOMIC_IN_SCOPE(name##_block, __VA_ARGS__) TEGEL_ATOMIC_IN_SCOPE(name##_system, __VA_ARGS__)
#define TEGEL_UPDATE(name, result) TEGEL_ATOMIC(name, update_atomically(target, [value](Value old) { return result; }))
TEGEL_ATOMIC(atomicAdd, add_atomically(target, value))
TEGEL_ATOMIC(atomicSub, __atomic_fetch_sub(target, value, __ATOMIC_RELAXED))
TEGEL_ATOMIC(atomicExch, exchange_atomically(target, value))
TEGEL_UPDATE(atomicMin, value < old ? value : old)
TEGEL_UPDATE(atomicMax, value > old ? value : old)
TEGEL_UPDATE(atomicInc, old >= value ? 0 : old + 1)
TEGEL_UPDATE(atomicDec, old == 0 || old > value ? value : old - 1)
TEGEL_UPDATE(atomicAnd, (old & value))
TEGEL_UPDATE(atomicOr, old | value)
TEGEL_UPDATE(atomicXor, old ^ value)
#undef TEGEL_UPDATE
#undef TEGEL_ATOMIC
#undef TEGEL_ATOMIC_IN_SCOPE

template <class Value>
Value atomicCAS(Value* target, std::type_identity_t<Value> expected, std::type_identity_t<Value> desired) {
  const bool is_stored =
      __atomic_compare_exchange_n(target, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  if (!is_stored || expected == desired) tegel::plain::poll();
  return expected;
}
#define atomicCAS_block atomicCAS
#define atomicCAS_system atomicCAS

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned /*nanoseconds*/) { tegel::plain::poll(); }
[[noreturn]] inline void __trap() { tegel::plain::trap(); }

// Loads and stores with a hint for the caches.
#define TEGEL_LOAD(name)            \
  template <class Value>            \
  Value name(const Value* source) { \
    return *source;                 \
  }
#define TEGEL_STORE(name)                                       \
  template <class Value>                                        \
  void name(Value* target, std::type_identity_t<Value> value) { \
    *target = value;                                            \
  }
TEGEL_LOAD(__ldg)
TEGEL_LOAD(__ldca)
TEGEL_LOAD(__ldcg)
TEGEL_LOAD(__ldcs)
TEGEL_LOAD(__ldcv)
TEGEL_LOAD(__ldlu)
TEGEL_STORE(__stcg)
TEGEL_STORE(__stcs)
TEGEL_STORE(__stwb)
TEGEL_STORE(__stwt)
#undef TEGEL_LOAD
#undef TEGEL_STORE
