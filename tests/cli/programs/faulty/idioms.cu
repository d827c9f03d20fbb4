// Right code as textbooks and libraries have it.
#include <cuda_fp16.h>
#include <math_functions.h>

/// All threads fence, and then one of them tells the last block.
__global__ void last_block_sums(int* counts, int* out) {
  __shared__ bool is_last;
  atomicAdd(counts, 1);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(counts + 1, 1) == gridDim.x - 1;
  __syncthreads();
  if (is_last) out[threadIdx.x] = counts[0];
}

__global__ void waits_ten_milliseconds(int kilohertz) {
  for (const clock_t start = clock(); clock() - start < 10 * kilohertz;) continue;
}

__global__ void rare_math() {
  // From Python's statistics.NormalDist.
  assert(fabs(normcdfinv(0.975) - 1.9599639845400536) < 1e-14 && fabs(normcdfinv(1e-20) + 9.262340089798405) < 1e-13);
  assert(fabs(erfinv(-0.25) + 0.2253120550121781) < 1e-15 && fabs(erf(erfinv(0.9)) - 0.9) < 1e-15);
  assert(erfinvf(0) == 0 && erfinvf(-1) == -INFINITY && isnan(erfinvf(2)));
  half count = CUDART_ONE_FP16;
  assert(float(count++) == 1 && float(count) == 2 && float(__hadd_sat(count, count)) == 1);
}

int main() {
  int *memory, kilohertz;
  cudaMallocManaged(&memory, 72 * sizeof(int));
  cudaMemset2DAsync(memory, 4 * sizeof(int), 0, 2 * sizeof(int), 1);
  last_block_sums<<<5, 70>>>(memory, memory + 2);
  cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0);
  waits_ten_milliseconds<<<1, 1>>>(kilohertz);
  rare_math<<<1, 1>>>();
  cudaThreadSynchronize();
  return memory[71] != 350;
}
