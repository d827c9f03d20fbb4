#pragma once

#include <utility>

#include "tegel/arch/cuda/grid_part.hpp"

#ifdef TEGEL_BOUNDS_CHECKS
#include "tegel/arch/bounds.hpp"
#endif

// The one __global__ function. Both of nvcc's passes see this file.
namespace TEGEL_NAMESPACE::detail::arch {

/// The calling thread's place, in a block of `Threads` along x, or of any shape if that is 0.
template <int Threads>
__device__ __forceinline__ Place place_in(Index first_y, Index first_z, Xyz<Index> grid, Fault* fault) {
  const Xyz<Index> block{blockIdx.x, first_y + blockIdx.y, first_z + blockIdx.z};
  if constexpr (Threads > 0) {
    __builtin_assume(threadIdx.x < Threads);
    return place_of({static_cast<int>(threadIdx.x), 0, 0}, block, {Threads, 1, 1}, grid, fault);
  } else {
    Place place = place_of(
        {static_cast<int>(threadIdx.x), static_cast<int>(threadIdx.y), static_cast<int>(threadIdx.z)}, block,
        {static_cast<int>(blockDim.x), static_cast<int>(blockDim.y), static_cast<int>(blockDim.z)}, grid, fault);
    place.global.x = static_cast<Index>(std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x);  // one instruction
    return place;
  }
}

/// The same, in a kernel that was launched with <<<>>>.
template <int Threads>
__device__ __forceinline__ Place current_place() {
  return place_in<Threads>(0, 0, {gridDim.x, gridDim.y, gridDim.z}, nullptr);
}

// These are __device__ alone, so that a kernel may be too, and so that a kernel that lacks TEGEL_FN is an error.
template <auto F, class... Arguments>
__device__ __forceinline__ void call_on_gpu(Function<F>, const Arguments&... arguments) {
  F(arguments...);
}

template <class Object, class... Arguments>
__device__ __forceinline__ void call_on_gpu(const Object& object, const Arguments&... arguments) {
  object(arguments...);
}

template <class Call, Index... I>
__device__ __forceinline__ void run_on_gpu(const Call& call, const Place& place, std::integer_sequence<Index, I...>) {
  extern __shared__ __align__(arena_alignment) unsigned char tegel_arena[];
  unsigned char* arena = tegel_arena;
#ifdef __CUDA_ARCH__
  // From sm_90 on, this address comes from a slow special register, which ptxas would read again in each round of a
  // loop.
  if constexpr (Call::has_stages && Call::threads % 32 == 0 && Call::threads > 0) {
    const unsigned address = __shfl_sync(~0U, static_cast<unsigned>(__cvta_generic_to_shared(arena)), 0);
    __builtin_assume(address % arena_alignment == 0);
    arena = static_cast<unsigned char*>(__cvta_shared_to_generic(address));
  }
#endif
#if defined(TEGEL_BOUNDS_CHECKS) && defined(__CUDA_ARCH__)
  note_launch(place, call.argument(Const<I>{}, arena)...);
#endif
  call_on_gpu(call.kernel, call.scope(place), call.argument(Const<I>{}, arena)...);
}

/// A launch's `min_blocks`, lowered to what a multiprocessor holds: ptxas warns of more, and then ignores it.
template <int MaxThreads, int MinBlocks>
inline constexpr int blocks_that_fit = [] {
  const int threads = sm == 75 ? 1024 : (sm == 80 || sm == 90 || sm == 100 ? 2048 : 1536);
  return MaxThreads * MinBlocks > threads ? threads / (MaxThreads > 0 ? MaxThreads : 1) : MinBlocks;
}();

template <class Call, int MaxThreads, int MinBlocks, bool Dependent>
__global__ void __launch_bounds__(MaxThreads, (blocks_that_fit<MaxThreads, MinBlocks>))
    entry(const __grid_constant__ GridPart part, const __grid_constant__ Call call) {
#ifdef TEGEL_NOTE_SHARED  // for `tegel run --resources`, since ptxas cannot know the arena's size
  asm volatile("// tegel: %0 static bytes, %1 dynamic" ::"n"(Call::static_shared_bytes),
               "n"(Call::dynamic_shared_count));
#endif
#if __CUDA_ARCH__ >= 900
  if constexpr (Dependent) asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
  __builtin_assume(part.fault != nullptr);  // so that `fail` needs no printf
  Place place = place_in<Call::threads>(part.first_y, part.first_z, part.blocks, part.fault);
  place.shares_registers = blocks_that_fit<MaxThreads, MinBlocks> > 1;
  if constexpr (Call::may_be_exact) {
    if ((place.global.x >= part.end_x) | (blockIdx.y * blockDim.y + threadIdx.y >= part.end_y)) return;
  }
  run_on_gpu(call, place, typename Call::Indices{});
}

}  // namespace TEGEL_NAMESPACE::detail::arch
