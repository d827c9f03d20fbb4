#pragma once

#include "tegel/arch/cuda/memory.hpp"
#include "tegel/arch/cuda/stop.hpp"

// PTX that only sm_80 and later have, only sm_90 and later, and only sm_90a.
#if __CUDA_ARCH__ >= 800
#define TEGEL_SM80(...) asm volatile(__VA_ARGS__)
#else
#define TEGEL_SM80(...) void()
#endif
#if __CUDA_ARCH__ >= 900
#define TEGEL_SM90(...) asm volatile(__VA_ARGS__)
#else
#define TEGEL_SM90(...) void()
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define TEGEL_SM90A(...) asm volatile(__VA_ARGS__)
#else
#define TEGEL_SM90A(...) void()
#endif

namespace TEGEL_NAMESPACE::detail::arch {

inline constexpr bool has_tma = sm >= 90;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool has_wgmma = true;
#else
inline constexpr bool has_wgmma = false;
#endif

TEGEL_FN int warpgroup_of(int thread) { return __shfl_sync(~0U, thread / 128, 0); }

// After `elect`, ptxas knows that one lane runs, and keeps TMA's operands in uniform registers.
TEGEL_FN bool is_elected_in_warp(int lane) {
  unsigned elected = lane == 0;
  TEGEL_SM90("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}
TEGEL_FN bool is_elected(int thread) { return __shfl_sync(~0U, thread / 32, 0) == 0 && is_elected_in_warp(thread); }
TEGEL_FN void reconverge() { __syncwarp(); }

template <int From, int To>
TEGEL_FN void set_registers() {
  if constexpr (To < From) TEGEL_SM90A("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(To));
  if constexpr (To > From) TEGEL_SM90A("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(To));
}

template <class Role>
TEGEL_FN void run_roles(int count, const Role& role);

TEGEL_FN void group_barrier(int id, int threads) {
  const unsigned start = cycles();
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
  end_if_left_waiting(start);
}

TEGEL_FN void fence_async() { TEGEL_SM90("fence.proxy.async.shared::cta;" ::: "memory"); }

TEGEL_FN void fence_async_global() { TEGEL_SM90("fence.proxy.async.global;" ::: "memory"); }

TEGEL_FN void init_barrier(std::uint64_t* barrier, int arrivals) {
  TEGEL_SM80("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}

// PTX lets only a valid mbarrier be invalidated, and no valid one be set up again. One that a block leaves behind ends
// with it.
TEGEL_FN void retire_barriers(std::uint64_t* first, int count, int pitch, std::uint64_t& stamp) {
  const std::uint64_t mine = block_stamp();
  if (stamp == mine) {
    for (int i = 0; i < count; ++i) {
      TEGEL_SM80("mbarrier.inval.shared::cta.b64 [%0];" ::"r"(shared_address(first + i * pitch)) : "memory");
    }
  }
  stamp = mine;
}

TEGEL_FN void publish_barriers() {
  TEGEL_SM90("fence.mbarrier_init.release.cluster;" ::: "memory");
  fence_async();
}

TEGEL_FN void arrive(std::uint64_t* barrier, int arrivals) {
  TEGEL_SM90("mbarrier.arrive.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}

TEGEL_FN void arrive_once(std::uint64_t* barrier) {
  TEGEL_SM80("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(barrier)) : "memory");
}

TEGEL_FN void arrive_after_copies(std::uint64_t* barrier) {
  TEGEL_SM80("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(shared_address(barrier)) : "memory");
  arrive_once(barrier);
}

TEGEL_FN void arrive_expecting(std::uint64_t* barrier, int bytes) {
  TEGEL_SM90("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
             : "memory");
}

// Its release reaches only the caller's block. One for the cluster would wait for all the thread's stores, and a
// thread that has only read needs none.
TEGEL_FN void arrive_in_block(std::uint64_t* barrier, int rank, int arrivals) {
  TEGEL_SM90(
      "{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
      " mbarrier.arrive.shared::cluster.b64 _, [there], %2; }" ::"r"(shared_address(barrier)),
      "r"(rank), "r"(arrivals)
      : "memory");
}

#if __CUDA_ARCH__ >= 900
#define TEGEL_WAIT "try_wait"
#else
#define TEGEL_WAIT "test_wait"
#endif

TEGEL_FN bool try_wait(std::uint64_t* barrier, int parity) {
  unsigned ended = 1;
  TEGEL_SM80("{ .reg .pred p; mbarrier." TEGEL_WAIT ".parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
             : "=r"(ended)
             : "r"(shared_address(barrier)), "r"(parity)
             : "memory");
  return ended != 0;
}

template <bool Multiplies = false>
TEGEL_FN void wait_barrier(std::uint64_t* barrier, int parity) {
  if (__builtin_expect(try_wait(barrier, parity), true)) return;
  for (unsigned start = cycles(); !try_wait(barrier, parity);) {
    if (cycles() - start < linger_cycles / 4) continue;
    end_if_launch_stopped<Multiplies>();
    start = cycles();
  }
}

TEGEL_FN bool comes_last(unsigned* count, unsigned parties) {
  unsigned old = 0;
  asm volatile("atom.acq_rel.cta.shared.inc.u32 %0, [%1], %2;"
               : "=r"(old)
               : "r"(shared_address(count)), "r"(parties - 1)
               : "memory");
  return old == parties - 1;
}

TEGEL_FN void prefetch_descriptor(const TensorDescriptor* map) {
  if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) TEGEL_SM90("prefetch.tensormap [%0];" ::"l"(map));
}

// Every form has the same operands, of which it names those that it needs.
#define TEGEL_BOX(text, ...)                                                                                      \
  TEGEL_SM90(text ::"l"(map), "r"(shared_address(shared)), "r"(origin[0]), "r"(origin[1]), "r"(origin[2 % Rank]), \
             "r"(origin[3 % Rank]), "r"(origin[4 % Rank]), __VA_ARGS__                                            \
             : "memory")
#define TEGEL_EACH_RANK(form)                            \
  if constexpr (Rank == 2) form("2d", "%2, %3");         \
  if constexpr (Rank == 3) form("3d", "%2, %3, %4");     \
  if constexpr (Rank == 4) form("4d", "%2, %3, %4, %5"); \
  if constexpr (Rank == 5) form("5d", "%2, %3, %4, %5, %6")
#define TEGEL_LOAD(rank, at)                                                                                    \
  TEGEL_BOX("cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%0, {" at \
            "}], [%7];",                                                                                        \
            "r"(shared_address(barrier)))
#define TEGEL_MULTICAST(rank, at)                                                      \
  TEGEL_BOX("cp.async.bulk.tensor." rank                                               \
            ".shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster " \
            "[%1], [%0, {" at "}], [%7], %8;",                                         \
            "r"(shared_address(barrier)), "h"(static_cast<std::uint16_t>((1 << Blocks) - 1)))
#define TEGEL_STORE(rank, at) \
  TEGEL_BOX("cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group [%0, {" at "}], [%1];", "n"(0))
#define TEGEL_ADD(rank, at) \
  TEGEL_BOX("cp.reduce.async.bulk.tensor." rank ".global.shared::cta.add.bulk_group [%0, {" at "}], [%1];", "n"(0))

template <int Blocks, int Rank>
TEGEL_FN void load_box(const TensorDescriptor* map, const int (&origin)[Rank], void* shared, std::uint64_t* barrier) {
  if constexpr (Blocks == 1) {
    TEGEL_EACH_RANK(TEGEL_LOAD);
  } else {
    TEGEL_EACH_RANK(TEGEL_MULTICAST);
  }
}

TEGEL_FN void load_windows(const TensorDescriptor* map, const int (&origin)[4], const int (&tap)[2], void* shared,
                           std::uint64_t* barrier) {
  [[maybe_unused]] constexpr int Rank = 4;
  TEGEL_BOX(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
      "[%1], [%0, {%2, %3, %4, %5}], [%7], {%8, %9};",
      "r"(shared_address(barrier)), "h"(static_cast<std::uint16_t>(tap[1])), "h"(static_cast<std::uint16_t>(tap[0])));
}

template <bool Adds, int Rank>
TEGEL_FN void store_box(const TensorDescriptor* map, const int (&origin)[Rank], const void* shared) {
  if constexpr (Adds) {
    TEGEL_EACH_RANK(TEGEL_ADD);
  } else {
    TEGEL_EACH_RANK(TEGEL_STORE);
  }
}

#undef TEGEL_WAIT
#undef TEGEL_ADD
#undef TEGEL_STORE
#undef TEGEL_MULTICAST
#undef TEGEL_LOAD
#undef TEGEL_EACH_RANK
#undef TEGEL_BOX

TEGEL_FN void commit_stores() { TEGEL_SM90("cp.async.bulk.commit_group;" ::: "memory"); }

template <int Pending>
TEGEL_FN void wait_stores() {
  TEGEL_SM90("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

TEGEL_FN void store_matrices(void* row, const std::uint32_t (&words)[4], int /*lane*/) {
  TEGEL_SM90("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
             "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
             : "memory");
}

}  // namespace TEGEL_NAMESPACE::detail::arch
