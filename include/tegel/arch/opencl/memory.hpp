#pragma once

#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

// These choose between paths that only CUDA has, and the general path takes any address.
TEGEL_FN bool is_shared(const void* /*address*/) { return false; }
TEGEL_FN bool is_global(const void* /*address*/) { return false; }

/// A pointer to one of these tells the compiler the alignment.
template <int Bytes>
struct [[gnu::may_alias]] alignas(Bytes) Aligned {
  unsigned char bytes[Bytes];
};

template <int Bytes>
TEGEL_FN void load_aligned(void* value, const void* memory) {
  __builtin_memcpy(value, static_cast<const Aligned<Bytes>*>(memory), Bytes);
}

template <int Bytes>
TEGEL_FN void store_aligned(void* memory, const void* value) {
  __builtin_memcpy(static_cast<Aligned<Bytes>*>(memory), value, Bytes);
}

inline constexpr bool has_async_copy = false;

template <int Bytes>
TEGEL_FN void copy_async(void* shared, const void* global, int valid_bytes = Bytes);

TEGEL_FN void commit_copies() {}

template <int Pending>
TEGEL_FN void wait_copies() {}

}  // namespace TEGEL_NAMESPACE::detail::arch
