#pragma once

#include <cstring>

#include "tegel/arch/mma.hpp"
#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/scope.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/kernel/tile_order.hpp"
#include "tegel/layout/batches.hpp"
#include "tegel/numeric/math.hpp"
#include "tegel/plan/divisor.hpp"
#include "tegel/plan/kernel_id.hpp"
#include "tegel/plan/untyped.hpp"
#include "tegel/runtime/launch/options.hpp"
#include "tegel/tensor/rearrange.hpp"
#include "tegel/tensor/slice.hpp"
#include "tegel/tensor/view.hpp"

// What an op's kernels use beside the names of `tegel`. docs/writing-ops.md describes them.
namespace TEGEL_NAMESPACE::ops::kit {

using tegel::detail::address_of, tegel::detail::element_as, tegel::detail::load_run, tegel::detail::store_run;
using tegel::detail::banded_tile, tegel::detail::arch::load_matrices, tegel::detail::arch::prefetch;
using tegel::detail::Divisor, tegel::detail::Array, tegel::detail::Batches, tegel::detail::Real, tegel::detail::Untyped;
using tegel::detail::Dtype, tegel::detail::dtype_of, tegel::detail::KernelId, tegel::detail::KernelTemplate,
    tegel::detail::NoState;
using tegel::detail::HeldRun, tegel::detail::Computed, tegel::detail::Floating, tegel::detail::Fp8, tegel::detail::Half;

/// Whether this is the checker's build.
inline constexpr bool is_checked = tegel::detail::arch::is_checked;

/// Whether `load_matrices` may be called. OpenCL lacks it.
inline constexpr bool has_load_matrices = tegel::detail::arch::has_mma<tegel::detail::arch::MmaInput::f16>;

/// The calling thread's number, in a block-level kernel that runs with real threads, as one for `Target::gpu` does.
template <int Threads>
TEGEL_FN unsigned thread_number(const Block<Threads>& blk) {
  return tegel::detail::thread_of(blk).number();
}

/// That thread itself, also in a role.
using tegel::detail::thread_of;

/// The most elements of these two sizes that one access can move.
TEGEL_FN constexpr int run_length(int bytes, int other_bytes) {
  return 16 % bytes != 0 || 16 % other_bytes != 0 ? 1 : 16 / (bytes > other_bytes ? bytes : other_bytes);
}

/// Starts a thread's own copy of an aligned run from global to shared memory. `commit_copies` and `wait_copies` end it.
template <int Count, class T>
TEGEL_FN void copy_run_async(T* to, const T* from) {
  if constexpr (tegel::detail::arch::copies_async<T, Count>) {
    tegel::detail::arch::copy_async<Count * sizeof(T)>(to, from);
  } else {
    store_run(to, load_run<T, Count>(from));
  }
}

/// The same, but a run that is not `present` is not read, and gives zeros.
template <int Count, class T>
TEGEL_FN void copy_run_async(T* to, const T* from, bool present) {
  constexpr int bytes = Count * sizeof(T);
  if constexpr (tegel::detail::arch::copies_async<T, Count>) {
    tegel::detail::arch::copy_async<bytes>(to, from, present ? bytes : 0);
  } else {
    store_run(to, present ? load_run<T, Count>(from) : Array<T, Count>{});
  }
}

/// A CPU's stores that pass its caches by, which spares reading what they replace. Other threads may see them late,
/// until this object ends.
struct StreamingStores {
  /// The size of an output from which they are quicker, since it would not stay in the caches anyway.
  static constexpr Index least_bytes = 16 << 20;

  StreamingStores() = default;
  StreamingStores(const StreamingStores&) = delete;
  StreamingStores& operator=(const StreamingStores&) = delete;
  TEGEL_FN ~StreamingStores() { tegel::detail::arch::fence_streams(); }

  TEGEL_FN void copy(void* to, const void* from, Index bytes) const {
    auto* const target = static_cast<unsigned char*>(to);
    const auto* const source = static_cast<const unsigned char*>(from);
    Index done = tegel::min(static_cast<Index>(-reinterpret_cast<std::uintptr_t>(to) % 64), bytes);
    if (done > 0) std::memcpy(target, source, done);
    for (; done + 64 <= bytes; done += 64) tegel::detail::arch::stream_line(target + done, source + done);
    if (done < bytes) std::memcpy(target + done, source + done, bytes - done);
  }
};

/// `exp` for x <= 0, in the quickest way that each device has. Below 2^-126 it may give 0.
TEGEL_FN float exp_of_nonpositive(float x) { return tegel::detail::arch::exp_of_nonpositive(x); }

/// put(i, exp_of_nonpositive(get(i))) for each i below a `count` of at most `Most`. `Coarse` allows a relative
/// error of 3e-6.
template <int Most, bool Coarse = false, class Get, class Put>
TEGEL_FN void exps_of_nonpositive(int count, Get get, Put put) {
  tegel::detail::arch::exps_of_nonpositive<Most, Coarse>(count, get, put);
}

/// The greater of two numbers in one instruction. With a NaN it gives either.
template <class T>
TEGEL_FN T quick_max(T a, T b) {
  return tegel::detail::arch::sm != 0 ? tegel::max(a, b) : (b > a ? b : a);
}

}  // namespace TEGEL_NAMESPACE::ops::kit

namespace TEGEL_NAMESPACE::ops::detail {
using namespace kit;
}
