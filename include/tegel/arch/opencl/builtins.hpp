#pragma once

#include "tegel/arch/opencl/protocol.hpp"
#include "tegel/arch/place.hpp"

#define TEGEL_DEVICE_ONLY __attribute__((device))

/// Calls that the kernel compiler replaces, once it has inlined them into their kernel.
extern "C" {
/// Waits as `meeting` says. A shuffle returns the `word` of lane `source`, and a ballot a bit for each word but 0.
TEGEL_DEVICE_ONLY std::uint64_t tegel_meet(tegel::hooks::opencl::Meeting meeting, std::uint64_t word, int source);
/// Ends the calling thread.
[[noreturn]] TEGEL_DEVICE_ONLY void tegel_exit();
/// The kernel's parameters of these names.
TEGEL_DEVICE_ONLY tegel::hooks::opencl::Journal* tegel_journal();
TEGEL_DEVICE_ONLY unsigned char* tegel_arena();
/// Makes every launch of the kernel throw, with a string literal that names what it needs.
TEGEL_DEVICE_ONLY void tegel_refuse(const char* need);
}

// OpenCL C's built-in functions, by their mangled names.
namespace TEGEL_NAMESPACE::detail::arch::cl {

using hooks::opencl::Meeting;

inline constexpr unsigned all_memory = 3;  // CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE

[[gnu::const]] TEGEL_DEVICE_ONLY std::size_t local_id(unsigned axis) __asm__("_Z12get_local_idj");
[[gnu::const]] TEGEL_DEVICE_ONLY std::size_t local_size(unsigned axis) __asm__("_Z14get_local_sizej");
[[gnu::const]] TEGEL_DEVICE_ONLY std::size_t group_id(unsigned axis) __asm__("_Z12get_group_idj");
[[gnu::const]] TEGEL_DEVICE_ONLY std::size_t group_count(unsigned axis) __asm__("_Z14get_num_groupsj");
TEGEL_DEVICE_ONLY void barrier(unsigned memory) __asm__("_Z7barrierj");

using Votes = unsigned __attribute__((ext_vector_type(4)));
TEGEL_DEVICE_ONLY void sub_group_barrier(unsigned memory) __asm__("_Z17sub_group_barrierj");
TEGEL_DEVICE_ONLY std::uint64_t sub_group_shuffle(std::uint64_t word, unsigned lane) __asm__("_Z17sub_group_shufflemj");
TEGEL_DEVICE_ONLY Votes sub_group_ballot(int vote) __asm__("_Z16sub_group_balloti");

template <class T, class Get>
TEGEL_DEVICE_ONLY Xyz<T> along_axes(Get get) {
  return {static_cast<T>(get(0)), static_cast<T>(get(1)), static_cast<T>(get(2))};
}

/// The calling thread's place, in a block of `Threads` along x, or of any shape if that is 0.
template <int Threads>
TEGEL_DEVICE_ONLY Place current_place() {
  const auto block = along_axes<Index>([](unsigned axis) { return group_id(axis); });
  const auto grid = along_axes<Index>([](unsigned axis) { return group_count(axis); });
  const auto local = along_axes<int>([](unsigned axis) { return Threads > 0 && axis > 0 ? 0 : local_id(axis); });
  const auto size = along_axes<int>([](unsigned axis) { return local_size(axis); });
  return place_of(local, block, Threads > 0 ? Xyz<int>{Threads, 1, 1} : size, grid, nullptr);
}

}  // namespace TEGEL_NAMESPACE::detail::arch::cl
