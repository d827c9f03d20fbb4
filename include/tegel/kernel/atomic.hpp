#pragma once

#include "tegel/arch/atomic.hpp"
#include "tegel/kernel/combine.hpp"
#include "tegel/numeric/math.hpp"

// Atomic operations on an element in global or shared memory: `atomic_add(counts(bin), 1)`. The element has 2, 4 or 8
// bytes. Those that change it return its old value.
namespace TEGEL_NAMESPACE {
namespace detail {

template <class T>
struct AtomicWord {
  static_assert(std::is_trivially_copyable_v<T> && (sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8) &&
                    alignof(T) == sizeof(T),
                "an atomic needs an element of 2, 4 or 8 bytes, aligned to its size");
  using type = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
};

template <class T>
using AtomicBits = typename AtomicWord<T>::type;

template <class T>
TEGEL_FN AtomicBits<T>* bits_at(T& target) {
  static_assert(!std::is_const_v<T>, "cannot write to a tensor of const elements");
  return reinterpret_cast<AtomicBits<T>*>(&target);
}

}  // namespace detail

/// Orders this thread's earlier and later accesses, as seen through atomics from anywhere on the device. It is
/// sequentially consistent.
TEGEL_FN void atomic_fence() { detail::arch::sequential_fence(); }

template <class T>
TEGEL_FN T atomic_load(const T& source, MemoryOrder order = MemoryOrder::relaxed) {
  detail::arch::poll();
  return bit_cast<T>(detail::arch::atomic_load(reinterpret_cast<const detail::AtomicBits<T>*>(&source), order));
}

template <class T>
TEGEL_FN void atomic_store(T& target, std::type_identity_t<T> value, MemoryOrder order = MemoryOrder::relaxed) {
  detail::arch::atomic_store(detail::bits_at(target), bit_cast<detail::AtomicBits<T>>(value), order);
}

/// Stores `desired` if the element has the bits of `expected`. Returns the old value either way.
template <class T>
TEGEL_FN T atomic_compare_exchange(T& target, std::type_identity_t<T> expected, std::type_identity_t<T> desired,
                                   MemoryOrder order = MemoryOrder::relaxed) {
  using Bits = detail::AtomicBits<T>;
  const Bits old = detail::arch::atomic_compare_exchange(detail::bits_at(target), bit_cast<Bits>(expected),
                                                         bit_cast<Bits>(desired), order);
  if (old != bit_cast<Bits>(expected)) detail::arch::poll();
  return bit_cast<T>(old);
}

/// Replaces the element by `change(element)`. `change` may be called more than once.
template <class T, class Change>
TEGEL_FN T atomic_update(T& target, Change change, MemoryOrder order = MemoryOrder::relaxed) {
  using Bits = detail::AtomicBits<T>;
  Bits* const bits = detail::bits_at(target);
  for (Bits seen = detail::arch::atomic_load(bits, MemoryOrder::relaxed);;) {
    const Bits wanted = bit_cast<Bits>(static_cast<T>(change(bit_cast<T>(seen))));
    const Bits old = detail::arch::atomic_compare_exchange(bits, seen, wanted, order);
    if (old == seen) {
      if (old == wanted) detail::arch::poll();
      return bit_cast<T>(old);
    }
    seen = old;
  }
}

namespace detail {

/// `op(element, operand)` by the device's own instruction where it has one.
template <arch::Update How, class T, class Op>
TEGEL_FN T atomic_apply(T& target, T operand, MemoryOrder order, Op op) {
  if constexpr (arch::has_atomic<How, T>) {
    const T old = arch::atomic_update<How>(reinterpret_cast<T*>(bits_at(target)), operand, order);
    // An update that changes nothing is how locks and flags are often polled. A GPU is faster where `old` is not used.
    if constexpr (arch::sm == 0) {
      if (How == arch::Update::add ? operand == T{} : op(old, operand) == old) arch::poll();
    } else if (How == arch::Update::exchange || operand == T{}) {
      arch::poll();
    }
    return old;
  } else {
    return atomic_update(
        target, [&](T old) { return op(old, operand); }, order);
  }
}

}  // namespace detail

template <class T>
TEGEL_FN T atomic_exchange(T& target, std::type_identity_t<T> value, MemoryOrder order = MemoryOrder::relaxed) {
  using Bits = detail::AtomicBits<T>;
  return bit_cast<T>(detail::atomic_apply<detail::arch::Update::exchange>(
      *detail::bits_at(target), bit_cast<Bits>(value), order, [](Bits, Bits b) { return b; }));
}

template <class T>
TEGEL_FN T atomic_add(T& target, std::type_identity_t<T> value, MemoryOrder order = MemoryOrder::relaxed) {
  return detail::atomic_apply<detail::arch::Update::add>(target, value, order, plus{});
}

template <class T>
TEGEL_FN T atomic_min(T& target, std::type_identity_t<T> value, MemoryOrder order = MemoryOrder::relaxed) {
  return detail::atomic_apply<detail::arch::Update::min>(target, value, order, minimum{});
}

template <class T>
TEGEL_FN T atomic_max(T& target, std::type_identity_t<T> value, MemoryOrder order = MemoryOrder::relaxed) {
  return detail::atomic_apply<detail::arch::Update::max>(target, value, order, maximum{});
}

template <class T>
TEGEL_FN T atomic_and(T& target, std::type_identity_t<T> value, MemoryOrder order = MemoryOrder::relaxed) {
  return detail::atomic_apply<detail::arch::Update::bit_and>(target, value, order, [](T a, T b) -> T { return a & b; });
}

template <class T>
TEGEL_FN T atomic_or(T& target, std::type_identity_t<T> value, MemoryOrder order = MemoryOrder::relaxed) {
  return detail::atomic_apply<detail::arch::Update::bit_or>(target, value, order, [](T a, T b) -> T { return a | b; });
}

template <class T>
TEGEL_FN T atomic_xor(T& target, std::type_identity_t<T> value, MemoryOrder order = MemoryOrder::relaxed) {
  return detail::atomic_apply<detail::arch::Update::bit_xor>(target, value, order, [](T a, T b) -> T { return a ^ b; });
}

}  // namespace TEGEL_NAMESPACE
