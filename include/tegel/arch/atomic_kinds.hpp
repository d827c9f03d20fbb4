#pragma once

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE {

/// What an atomic operation orders besides itself, across the whole device, as in C++.
enum class MemoryOrder { relaxed, acquire, release, acq_rel };

namespace detail::arch {

enum class Update { add, min, max, bit_and, bit_or, bit_xor, exchange };

TEGEL_FN constexpr bool acquires(MemoryOrder order) {
  return order == MemoryOrder::acquire || order == MemoryOrder::acq_rel;
}

TEGEL_FN constexpr bool releases(MemoryOrder order) {
  return order == MemoryOrder::release || order == MemoryOrder::acq_rel;
}

}  // namespace detail::arch
}  // namespace TEGEL_NAMESPACE
