#pragma once

#include <cstring>

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// The CPU has one kind of memory, so any address can play either part. Only the checker tells them apart.
#ifdef TEGEL_CHECKED
using hooks::checker::is_global;
using hooks::checker::is_shared;
#else
TEGEL_FN bool is_shared(const void* /*address*/) { return true; }
TEGEL_FN bool is_global(const void* /*address*/) { return true; }
#endif

/// Refuses what would fault on a GPU, so that the CPU's tests cover the choice of access widths.
template <int Bytes>
TEGEL_FN void demand_aligned([[maybe_unused]] const void* memory) {
  if constexpr (cpu_runs_real_threads) {
    demand(reinterpret_cast<std::uintptr_t>(memory) % Bytes == 0, "an access of ", Bytes, " bytes is misaligned");
  }
}

/// One access of 1, 2, 4, 8 or 16 bytes, to memory that is aligned to as many.
template <int Bytes>
TEGEL_FN void load_aligned(void* value, const void* memory) {
  demand_aligned<Bytes>(memory);
  std::memcpy(value, memory, Bytes);
}

template <int Bytes>
TEGEL_FN void store_aligned(void* memory, const void* value) {
  demand_aligned<Bytes>(memory);
  std::memcpy(memory, value, Bytes);
}

inline constexpr bool has_async_copy = true;

/// Starts a copy of 4, 8 or 16 aligned bytes. Where `valid_bytes` is 0, and not all of them, nothing is read and zeros
/// are written.
template <int Bytes>
TEGEL_FN void copy_async(void* shared, const void* global, int valid_bytes = Bytes) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16, "as on a GPU, copy_async takes 4, 8 or 16 bytes");
  demand_aligned<Bytes>(shared);
  demand_aligned<Bytes>(global);
  if constexpr (is_checked) return hooks::checker::copy_async(shared, global, Bytes, valid_bytes);
  valid_bytes > 0 ? std::memcpy(shared, global, Bytes) : std::memset(shared, 0, Bytes);
}

/// Closes a group of the copies that this thread has started.
TEGEL_FN void commit_copies() { TEGEL_TELL_CHECKER(commit_copies()); }

/// Waits until at most `Pending` of this thread's newest groups are unfinished.
template <int Pending>
TEGEL_FN void wait_copies() {
  TEGEL_TELL_CHECKER(wait_copies(Pending));
}

}  // namespace TEGEL_NAMESPACE::detail::arch
