// An old idiom, which a GPU still gets right and CUDA no longer promises.
#include <stdio.h>

__global__ void sum(int* out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = threadIdx.x * threadIdx.x;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  volatile int* const v = cells;
  for (int half = 32; half > 0; half /= 2) v[threadIdx.x] += v[threadIdx.x + half];  // expect: race
  if (threadIdx.x == 0) *out = v[0];
}

int main() {
  int *out, total;
  cudaMalloc(&out, sizeof total);
  sum<<<1, 64>>>(out);
  cudaMemcpy(&total, out, sizeof total, cudaMemcpyDeviceToHost);
  printf("%d\n", total);
}
