#pragma once

#include <utility>

#include "tegel/arch/opencl/meet.hpp"

// The one kernel function, and how the host finds its SPIR-V. Both passes see this file.
#ifndef TEGEL_OPENCL_DEVICE
// What the kernel compiler made of the first pass. The label is local to this file.
__asm__(".pushsection .rodata\ntegel_opencl_kernels:\n.incbin \"tegel_opencl_kernels.bin\"\n.popsection");
#endif
extern "C" __attribute__((visibility("hidden"))) const char tegel_opencl_kernels[];

namespace TEGEL_NAMESPACE::detail::arch::cl {

template <auto F, class... Arguments>
TEGEL_DEVICE_ONLY void call_kernel(Function<F>, const Arguments&... arguments) {
  F(arguments...);
}

template <class Object, class... Arguments>
TEGEL_DEVICE_ONLY void call_kernel(const Object& object, const Arguments&... arguments) {
  object(arguments...);
}

template <class Call, Index... I>
TEGEL_DEVICE_ONLY void run(const Call& call, const Place& place, [[maybe_unused]] unsigned char* arena,
                           std::integer_sequence<Index, I...>) {
  call_kernel(call.kernel, call.scope(place), call.argument(Const<I>{}, arena)...);
}

/// For `Grid::over`, threads end at once from `end_x` and `end_y` on.
template <class Call>
__attribute__((global)) void entry(const Call* __restrict call, hooks::opencl::Journal* /*journal*/,
                                   [[maybe_unused]] Index end_x, [[maybe_unused]] Index end_y) {
  const Place place = current_place<Call::threads>();
  if constexpr (Call::may_be_exact) {
    // Given these as one `|`, Intel's driver for the CPU drops a guard that follows in the kernel.
    if (place.global.x >= end_x) return;
    if (place.global.y >= end_y) return;
  }
  run(*call, place, tegel_arena(), typename Call::Indices{});
}

/// The name of a call's kernel among `tegel_opencl_kernels`. Asking for it makes the first pass compile the kernel.
template <class Call>
__attribute__((host)) const char* name_of_entry() {
#ifdef TEGEL_OPENCL_DEVICE
  return reinterpret_cast<const char*>(&entry<Call>);
#else
  return __builtin_get_device_side_mangled_name(entry<Call>);
#endif
}

}  // namespace TEGEL_NAMESPACE::detail::arch::cl
