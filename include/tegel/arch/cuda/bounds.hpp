#pragma once

#include "tegel/arch/cuda/stop.hpp"
#include "tegel/arch/place.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// What a failed bounds check needs to know of its launch. A tensor cannot reach its thread, so this lies in shared
/// memory. Every thread writes the same to it before it runs the kernel, which saves a barrier.
struct LaunchNote {
  static constexpr int most = 16;
  /// Tells a note from what an earlier launch left, as a `__global__` function of the user's own would find it.
  std::uint64_t stamp;
  Fault* fault;
  Xyz<Index> block;
  struct {
    const volatile void* data;
    Index size;
  } tensors[most];
};

__device__ __forceinline__ volatile LaunchNote& launch_note() {
  __shared__ LaunchNote note;
  return note;
}

__device__ __forceinline__ std::uint64_t launch_stamp() { return launch_number() ^ 0x7465676c6e6f7465U; }

template <class... Arguments>
__device__ __forceinline__ void note_launch(const Place& place, const Arguments&... arguments) {
  volatile LaunchNote& note = launch_note();
  note.stamp = launch_stamp();
  note.fault = place.fault;
  note.block.x = place.block.x;
  note.block.y = place.block.y;
  note.block.z = place.block.z;
  int count = 0;
  [[maybe_unused]] const auto add = [&](const auto& argument) {
    if (count == LaunchNote::most) return;
    if constexpr (requires { argument.view().data(); }) {
      note.tensors[count].data = argument.data();
      note.tensors[count++].size = argument.size();
    } else {
      note.tensors[count++].size = -1;
    }
  };
  (add(arguments), ...);
  while (count < LaunchNote::most) note.tensors[count++].size = -1;
}

TEGEL_FN Culprit culprit_of(const void* data, Index size) {
  Culprit culprit{0, true, {threadIdx.x, threadIdx.y, threadIdx.z}, {blockIdx.x, blockIdx.y, blockIdx.z}};
  const volatile LaunchNote& note = launch_note();
  if (note.stamp != launch_stamp()) return culprit;
  culprit.fault = note.fault;
  culprit.block = {note.block.x, note.block.y, note.block.z};
  for (int i = LaunchNote::most; i > 0; --i) {
    if (note.tensors[i - 1].size == size && note.tensors[i - 1].data == data) culprit.argument = i;
  }
  return culprit;
}

}  // namespace TEGEL_NAMESPACE::detail::arch
