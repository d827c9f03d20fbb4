#pragma once

#include "tegel/arch/opencl/builtins.hpp"
#include "tegel/base/hopper_hooks.hpp"

// A kernel that reaches one of these compiles, so that a program can choose it by the device; its launch is refused.
#define TEGEL_REFUSED(name, what)                                                          \
  template <auto..., class... Arguments>                                                   \
  TEGEL_FN void name(Arguments&&...) {                                                     \
    tegel_refuse(what ", which needs a Hopper GPU (sm_90) and CUDA, or the CPU back end"); \
  }

namespace TEGEL_NAMESPACE::detail::arch {

// Were they false, such a kernel could skip its work and seem to run.
inline constexpr bool has_tma = true;
inline constexpr bool has_wgmma = true;

TEGEL_REFUSED(run_roles, "a role for each warpgroup")
TEGEL_REFUSED(set_registers, "a role for each warpgroup")
TEGEL_REFUSED(group_barrier, "a warpgroup's barrier")
TEGEL_REFUSED(retire_barriers, "an mbarrier")
TEGEL_REFUSED(init_barrier, "an mbarrier")
TEGEL_REFUSED(publish_barriers, "an mbarrier")
TEGEL_REFUSED(arrive, "an mbarrier")
TEGEL_REFUSED(arrive_expecting, "an mbarrier")
TEGEL_REFUSED(arrive_in_block, "an mbarrier")
TEGEL_REFUSED(wait_barrier, "an mbarrier")
TEGEL_REFUSED(prefetch_descriptor, "TMA")
TEGEL_REFUSED(load_box, "TMA")
TEGEL_REFUSED(load_windows, "TMA")
TEGEL_REFUSED(store_box, "TMA")
TEGEL_REFUSED(commit_stores, "TMA")
TEGEL_REFUSED(wait_stores, "TMA")
TEGEL_REFUSED(fence_async, "TMA")
TEGEL_REFUSED(fence_async_global, "TMA")
TEGEL_REFUSED(store_matrices, "stmatrix")
TEGEL_REFUSED(begin_products, "wgmma")
TEGEL_REFUSED(commit_products, "wgmma")
TEGEL_REFUSED(wgmma, "wgmma")

TEGEL_FN int warpgroup_of(int thread) { return thread / 128; }
TEGEL_FN bool is_elected(int thread) { return thread == 0; }
TEGEL_FN void reconverge() {}

// Only loops that load by TMA call these.
TEGEL_FN bool is_elected_in_warp(int lane);
TEGEL_FN bool comes_last(unsigned* count, unsigned parties);

TEGEL_FN std::uint32_t opaque_zero() { return 0; }

struct MatrixDescriptor {};
TEGEL_FN MatrixDescriptor describe_matrix(const hooks::SharedMatrix& /*matrix*/) { return {}; }
TEGEL_FN MatrixDescriptor advanced(MatrixDescriptor matrix, int /*bytes*/) { return matrix; }

template <class T>
TEGEL_FN void pin(T& /*value*/) {}

template <int Pending>
TEGEL_FN bool wait_products() {
  commit_products();
  return true;
}

}  // namespace TEGEL_NAMESPACE::detail::arch

#undef TEGEL_REFUSED
