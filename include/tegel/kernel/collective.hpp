#pragma once

#include "tegel/kernel/scope.hpp"
#include "tegel/layout/coord.hpp"

/// Starts a collective that does not wait. In a checked build it says that all of the scope's threads must make this
/// call, with these same arguments.
#ifndef TEGEL_CHECKED
#define TEGEL_COLLECTIVE(name, scope, ...) void()
#else
#define TEGEL_COLLECTIVE(name, scope, ...) ::tegel::detail::join_collective(name, scope, __VA_ARGS__)

namespace TEGEL_NAMESPACE::detail {

/// Of a count, a shape or a tensor. Whatever else a collective takes, such as a fragment, is each thread's own.
template <class X>
hooks::checker::Fingerprint fingerprint_of([[maybe_unused]] const X& x) {
  if constexpr (Integer<X>) {
    return {nullptr, static_cast<std::uint64_t>(x)};
  } else if constexpr (coord_rank<X> != 0) {
    std::uint64_t extents = 0;
    for (int axis = 0; axis < coord_rank<X>; ++axis) extents = extents * 0x9e3779b97f4a7c15U + x[axis];
    return {nullptr, extents};
  } else if constexpr (requires { x.data(), x.shape(); }) {
    return {x.data(), fingerprint_of(x.shape()).rest};
  } else {
    return {};
  }
}

template <class S, class... Arguments>
void join_collective(const char* name, const S& scope, const Arguments&... arguments) {
  const Thread t = thread_of(scope);
  const hooks::checker::Fingerprint all[] = {fingerprint_of(arguments)...};
  hooks::checker::join_collective(name, t.number(), t.count(), all, sizeof...(arguments));
}

}  // namespace TEGEL_NAMESPACE::detail
#endif
