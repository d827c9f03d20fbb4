#pragma once

#include "tegel/arch/target.hpp"

/// The callback `f` of `for_each` or `once`, or a role, about to be called. The checker learns where each call begins
/// and ends.
#ifndef TEGEL_CHECKED
#define TEGEL_IN_TURN(f) f
#define TEGEL_IN_ROLE(f) f
#else
#define TEGEL_IN_TURN(f) \
  ::tegel::detail::arch::InTurn<decltype(f)> { f }
#define TEGEL_IN_ROLE(f) \
  ::tegel::detail::arch::InTurn<decltype((f))> { f, true }

namespace TEGEL_NAMESPACE::detail::arch {

template <class F>
struct InTurn {
  F& f;
  bool is_role = false;

  // A frame of its own sets the callback's locals apart from the kernel's.
  template <class... Arguments>
  [[gnu::noinline]] void operator()(Arguments&&... arguments) const {
    const hooks::checker::Lent lent[] = {{&f, sizeof f}, {&arguments, sizeof arguments}...};
    hooks::checker::Turn turn{__builtin_dwarf_cfa(), lent, 1 + sizeof...(arguments), is_role, nullptr};
    hooks::checker::begin_turn(turn);
    f(static_cast<Arguments&&>(arguments)...);
    hooks::checker::end_turn(turn);
  }
};

}  // namespace TEGEL_NAMESPACE::detail::arch
#endif
