#pragma once

#include <type_traits>

#include "tegel/base/macros.hpp"

namespace TEGEL_NAMESPACE {

/// std::swap for kernels, where nvcc refuses the standard one. Having two template parameters makes it lose to that
/// one, and not be ambiguous, where a call finds both.
template <class A, class B>
TEGEL_FN constexpr void swap(A& a, B& b) noexcept
    requires(std::is_same_v<A, B>&& std::is_trivially_copyable_v<A>&& std::is_copy_assignable_v<A>) {
  const auto first = a;
  a = b;
  b = first;
}

}  // namespace TEGEL_NAMESPACE
