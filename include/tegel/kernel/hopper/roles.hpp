#pragma once

#include "tegel/arch/turn.hpp"
#include "tegel/kernel/hopper/team.hpp"

// Warp specialisation: a block's warpgroups run different code side by side.
namespace TEGEL_NAMESPACE {
namespace detail {

template <int Count, int Registers, bool IsSolo, class F>
struct Role {
  static_assert(Count > 0, "a role needs at least one warpgroup");
  static_assert(Registers == 0 || (Registers % 8 == 0 && Registers >= 24 && Registers <= 256),
                "a role's registers must be a multiple of 8 from 24 to 256, or 0 to keep those of the launch");
  static constexpr int count = Count;
  static constexpr int registers = Registers;
  static constexpr bool is_solo = IsSolo;
  F f;
};

/// The registers that each thread starts with, when one block has a multiprocessor to itself.
template <int Threads>
inline constexpr int launch_registers = Threads <= 256 ? 256 : 65536 / Threads / 8 * 8;

template <int Threads, int First, class R, class... Rest>
TEGEL_FN void play_role(const Thread& t, int warpgroup, bool moves_registers, const R& role, const Rest&... rest) {
  if constexpr (sizeof...(Rest) > 0) {
    if (warpgroup >= First + R::count)
      return play_role<Threads, First + R::count>(t, warpgroup, moves_registers, rest...);
  }
  // Up to 256 threads have all the registers that they can name.
  if constexpr (R::registers > 0 && Threads > 256) {
    TEGEL_TELL_CHECKER(move_registers());
    if (moves_registers) arch::set_registers<launch_registers<Threads>, R::registers>();
  }
  if constexpr (R::is_solo) {
    run_solo(t, warpgroup, TEGEL_IN_ROLE(role.f));
  } else {
    TEGEL_IN_ROLE(role.f)(Warpgroup(Trusted{}, t, t.number() % Warpgroup::threads, warpgroup, warpgroup - First));
  }
}

}  // namespace detail

/// A role for `Count` warpgroups, each of which calls f(Warpgroup) with `Registers` registers a thread.
template <int Count, int Registers = 0, class F>
TEGEL_FN auto warpgroups(F f) {
  return detail::Role<Count, Registers, false, F>{f};
}

/// A role for one warpgroup, of which one thread calls f(Solo).
template <int Registers = 0, class F>
TEGEL_FN auto solo(F f) {
  return detail::Role<1, Registers, true, F>{f};
}

/// Gives the block's warpgroups their roles, in order. Roles share the kernel's locals on the CPU, and so must not
/// write them. No barrier comes before or after. Registers move once, and only in a launch with `min_blocks = 1`.
template <int Threads, class... Roles>
TEGEL_FN void by_roles(const Block<Threads>& blk, const Roles&... roles) {
  static_assert((0 + ... + Roles::count) * Warpgroup::threads == Threads,
                "by_roles needs a Block of 128 threads for each warpgroup of its roles; a solo takes one warpgroup");
  constexpr int given = detail::launch_registers<Threads>;
  static_assert((0 + ... + (Roles::count * ((Roles::registers > 0 ? Roles::registers : given) - given))) <= 0,
                "the roles ask for more registers than the block has; with 384 threads, 40 + 2 x 232 fit");
  const Thread t = detail::thread_of(blk);
  if constexpr (detail::runs_alone<Block<Threads>>) {
    detail::arch::run_roles(Threads / Warpgroup::threads,
                            [&](int warpgroup) { detail::play_role<Threads, 0>(t, warpgroup, false, roles...); });
  } else {
    // A block that shares its multiprocessor lacks the registers, and would wait for them forever. And ptxas cannot
    // call a bounds check from roles whose registers differ.
    const bool moves_registers = !detail::arch::checks_bounds && !detail::ScopeAccess::shares_registers(blk);
    detail::play_role<Threads, 0>(t, detail::arch::warpgroup_of(t.number()), moves_registers, roles...);
  }
}

}  // namespace TEGEL_NAMESPACE
