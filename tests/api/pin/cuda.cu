// What only nvcc sees. Only add to it: see CMakeLists.txt.
#define TEGEL_CUDA_ONLY
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "pin.hpp"

namespace pin {

template <class Ours, class Theirs>
constexpr bool are_twins = std::is_convertible_v<Ours, Theirs>&& std::is_convertible_v<Theirs, Ours>;
static_assert(are_twins<Vec<float, 4>, float4> && are_twins<Vec<int, 2>, int2> && are_twins<Vec<f16, 2>, __half2>);
static_assert(are_twins<f16, __half> && are_twins<bf16, __nv_bfloat16> && are_twins<e4m3, __nv_fp8_e4m3>);

__global__ void existing_kernel() {
  is<Thread>(Thread::current());
  is<Block<128>>(Block<128>::current());
}

inline void existing_stream(cudaStream_t stream) { is<cudaStream_t>(Queue::adopt(stream).cuda_stream()); }

}  // namespace pin
