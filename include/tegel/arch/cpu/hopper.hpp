#pragma once

#include "tegel/arch/cpu/cluster.hpp"
#include "tegel/arch/cpu/memory.hpp"
#include "tegel/arch/cpu/sync.hpp"
#include "tegel/base/hopper_hooks.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

inline constexpr bool has_tma = true;
inline constexpr bool has_wgmma = true;

/// The warpgroup of a block's thread, in a way that tells a compiler that the whole warp agrees.
TEGEL_FN int warpgroup_of(int thread) { return thread / 128; }

/// True in one thread of a warpgroup or of a warp, all of which call it. Once that one is done, they all `reconverge`.
TEGEL_FN bool is_elected(int thread) { return thread == 0; }
TEGEL_FN bool is_elected_in_warp(int lane) { return lane == 0; }
TEGEL_FN void reconverge() {}

/// Changes the registers of each thread of the calling warpgroup, from what its launch gave it.
template <int From, int To>
TEGEL_FN void set_registers() {}

/// Calls role(0), ..., role(count - 1) side by side, where one thread runs the block.
template <class Role>
TEGEL_FN void run_roles(int count, const Role& role) {
  hooks::run_roles(
      count, [](const void* context, int number) { (*static_cast<const Role*>(context))(number); }, &role);
}

TEGEL_FN void group_barrier(int id, int threads) { scheduler::group_barrier(id, threads); }

/// Comes before `count` barriers, `pitch` words apart, are set up. It invalidates them if `stamp` shows that this block
/// has set them up before.
TEGEL_FN void retire_barriers(std::uint64_t* /*first*/, int /*count*/, int /*pitch*/, std::uint64_t& /*stamp*/) {}

/// Once a barrier of the block or the cluster has followed, threads and TMA may use it.
TEGEL_FN void init_barrier(std::uint64_t* barrier, int arrivals) { scheduler::init_barrier(barrier, arrivals); }
TEGEL_FN void publish_barriers() {}
TEGEL_FN void arrive(std::uint64_t* barrier, int arrivals) { scheduler::arrive(barrier, arrivals, 0); }
TEGEL_FN void arrive_expecting(std::uint64_t* barrier, int bytes) { scheduler::arrive(barrier, 1, bytes); }
TEGEL_FN void arrive_in_block(std::uint64_t* barrier, int rank, int arrivals) {
  scheduler::arrive(in_block(barrier, rank), arrivals, 0);
}
template <bool Multiplies = false>
TEGEL_FN void wait_barrier(std::uint64_t* barrier, int parity) {
  scheduler::wait_barrier(barrier, parity);
}

/// Whether the caller is the last of a round's `parties`, which are counted in shared memory from 0. It releases and
/// acquires within the block.
TEGEL_FN bool comes_last(unsigned* count, unsigned parties) {
  return (__atomic_fetch_add(count, 1, __ATOMIC_ACQ_REL) + 1) % parties == 0;
}

template <int Rank>
TEGEL_FN hooks::Box box_of(const TensorDescriptor* map, const int (&origin)[Rank], const void* shared) {
  hooks::Box box{&map->plain, {}, static_cast<unsigned char*>(const_cast<void*>(shared))};
  for (int axis = 0; axis < Rank; ++axis) box.origin[axis] = origin[axis];
  return box;
}

/// Loads the box at `origin`, innermost axis first, into the first `Blocks` blocks of the cluster, or with 1 into the
/// caller's. Each block's own barrier counts the bytes.
template <int Blocks, int Rank>
TEGEL_FN void load_box(const TensorDescriptor* map, const int (&origin)[Rank], void* shared, std::uint64_t* barrier) {
  if constexpr (Blocks == 1) return scheduler::load_box(box_of(map, origin, shared), barrier);
  for (int rank = 0; rank < Blocks; ++rank) {
    scheduler::load_box(box_of(map, origin, in_block(shared, rank)), in_block(barrier, rank));
  }
}

/// The same for one tap of the windows whose corners start at `origin`.
TEGEL_FN void load_windows(const TensorDescriptor* map, const int (&origin)[4], const int (&tap)[2], void* shared,
                           std::uint64_t* barrier) {
  hooks::Box box = box_of(map, origin, shared);
  box.tap[0] = tap[0];
  box.tap[1] = tap[1];
  scheduler::load_box(box, barrier);
}

TEGEL_FN void prefetch_descriptor(const TensorDescriptor* /*map*/) {}

/// With `Adds`, the box holds floats, each of which is added atomically.
template <bool Adds, int Rank>
TEGEL_FN void store_box(const TensorDescriptor* map, const int (&origin)[Rank], const void* shared) {
  hooks::Box box = box_of(map, origin, shared);
  box.adds = Adds;
  scheduler::store_box(box);
}

/// Closes a group of this thread's stores; waits until all but the newest `Pending` have read their shared memory.
TEGEL_FN void commit_stores() { TEGEL_TELL_CHECKER(commit_stores()); }
template <int Pending>
TEGEL_FN void wait_stores() {
  TEGEL_TELL_CHECKER(wait_stores(Pending));
}

TEGEL_FN void fence_async() { TEGEL_TELL_CHECKER(fence_async()); }

/// Lets the block's later loads by TMA see the writes to global memory that the caller could see.
TEGEL_FN void fence_async_global() { TEGEL_TELL_CHECKER(fence_async_global()); }

/// The reverse of `load_matrices<false>`.
TEGEL_FN void store_matrices(void* row, const std::uint32_t (&words)[4], int lane) {
  demand_aligned<16>(row);
  const hooks::WarpExchange& warp = exchange(words);
  std::uint32_t mine[4];
  for (int part = 0; part < 4; ++part) {
    std::uint32_t theirs[4] = {};
    take(warp, lane % 8 * 4 + part, theirs);
    mine[part] = theirs[lane / 8];
  }
  store_aligned<16>(row, mine);
}

using MatrixDescriptor = hooks::SharedMatrix;

TEGEL_FN MatrixDescriptor describe_matrix(const hooks::SharedMatrix& matrix) { return matrix; }

TEGEL_FN MatrixDescriptor advanced(MatrixDescriptor matrix, int bytes) {
  matrix.start = static_cast<const char*>(matrix.start) + bytes;
  return matrix;
}

/// Keeps a compiler from moving any use of a register across this point.
template <class T>
TEGEL_FN void pin(T& /*value*/) {}

/// A zero that a compiler cannot see through. The whole warp asks for it.
TEGEL_FN std::uint32_t opaque_zero() { return 0; }

/// Around a group of products. The wait is for all but the newest `Pending` groups, and says whether it took place.
TEGEL_FN void begin_products() {}
TEGEL_FN void commit_products() { TEGEL_TELL_CHECKER(commit_products()); }
template <int Pending>
TEGEL_FN bool wait_products() {
  if constexpr (is_checked) return hooks::checker::wait_products(Pending);
  return true;
}

/// One wgmma with 32 bytes of k. A thread holds 2 rows of the sums, as in `mma`; one that runs its block holds all.
template <hooks::MatrixElement Element, bool ATransposed, bool BTransposed, int Rows, int Held>
TEGEL_FN void wgmma(const MatrixDescriptor& a, const MatrixDescriptor& b, float (&sums)[Rows][Held], bool accumulates,
                    int thread) {
  scheduler::multiply_in_warpgroup({Element, Rows == 2 ? 4 * Held : Held, accumulates, a, b, nullptr},
                                   Rows == 2 ? thread : -1, sums[0]);
}

/// The same with a in registers: the four words of `mma`, or eight for each of 64 rows.
template <hooks::MatrixElement Element, bool BTransposed, int Words, int Rows, int Held>
TEGEL_FN void wgmma(const std::uint32_t (&a)[Words], const MatrixDescriptor& b, float (&sums)[Rows][Held],
                    bool accumulates, int thread) {
  if constexpr (Rows == 2) {
    const hooks::WarpExchange& warp = exchange(a);
    std::uint32_t rows[2][8];
    for (int part = 0; part < 4; ++part) {
      std::uint32_t theirs[4] = {};
      take(warp, thread % 32 / 4 * 4 + part, theirs);
      for (int word = 0; word < 4; ++word) rows[word % 2][word / 2 * 4 + part] = theirs[word];
    }
    scheduler::multiply_in_warpgroup({Element, 4 * Held, accumulates, {}, b, rows}, thread, sums[0]);
  } else {
    scheduler::multiply_in_warpgroup({Element, Held, accumulates, {}, b, a}, -1, sums[0]);
  }
}

}  // namespace TEGEL_NAMESPACE::detail::arch
