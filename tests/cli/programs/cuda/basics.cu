// Launches in their many spellings, templates, and two-dimensional grids.
#include <cuda_runtime.h>

#include <iostream>
#include <numeric>
#include <vector>

#include "device_launch_parameters.h"

#define N 1003
#define CHECK(call)                                                                            \
  do {                                                                                         \
    const cudaError_t status = (call);                                                         \
    if (status != cudaSuccess) printf("%s: %s\n", #call, cudaGetErrorString(status)), exit(1); \
  } while (0)
// clang-format off
#define LAUNCH(kernel, count, ...) kernel<<<((count) + 127) >> 7, 128>>>(__VA_ARGS__)
// clang-format on

template <class T>
struct Pair {
  T first, second;
  __host__ __device__ Pair(T a, T b) : first{a}, second(b) {}
  __host__ __device__ T sum() const { return first + second; }
};

namespace kernels {

template <class T, int Factor = 2>
__global__ void __launch_bounds__(256, 1) scale(const T* __restrict__ in, T* __restrict__ out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[i] = in[i] * Factor;
}

template <class Op>
__global__ void apply(int* values, int n, Op op) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) values[i] = op(values[i]);
}

}  // namespace kernels

template <class P>
static __global__ void add_pair(int values[], P pair, const int* optional = NULL) {
  values[threadIdx.x] += pair.sum() + (optional != NULL ? *optional : 0);
}

template <class... Terms>
__global__ void add_all(int* values, Terms... terms) {
  values[0] += (terms + ...);
}

extern "C" __global__ void transpose(const int* in, int* out, int rows, int cols) {
  __shared__ int tile[16][17];
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x < cols && y < rows) tile[threadIdx.y][threadIdx.x] = in[y * cols + x];
  __syncthreads();
  x = blockIdx.y * 16 + threadIdx.x;
  y = blockIdx.x * 16 + threadIdx.y;
  if (x < rows && y < cols) out[y * rows + x] = tile[threadIdx.x][threadIdx.y];
}

__device__ __noinline__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
__global__ void factorials(int* out) { out[threadIdx.x] = factorial(threadIdx.x); }
__global__ void nothing() {}

void show(const char* name, const int* values) {
  std::vector<int> host(N);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(host.data(), values, N * sizeof(int), cudaMemcpyDeviceToHost));
  long long weighted = 0;
  for (int i = 0; i < N; ++i) weighted += 1LL * host[i] * (i % 7 + 1);
  std::cout << name << ' ' << weighted << '\n';
}

int main() {
  std::vector<int> host(N);
  std::iota(host.begin(), host.end(), -100);
  int *a, *b;
  CHECK(cudaMalloc(&a, N * sizeof(int)));
  CHECK(cudaMalloc((void**)&b, N * sizeof(int)));
  CHECK(cudaMemcpy(a, host.data(), N * sizeof(int), cudaMemcpyHostToDevice));

  LAUNCH(kernels::scale, N, a, b, N);
  show("deduced", b);
  ::kernels::scale<int, (7 > 3) + 4><<<4, 256, sizeof(Pair<int>)>>>(a, b, N);
  show("given", b);
  add_pair<Pair<int>><<<1, static_cast<unsigned>(33)>>>(b, {1, 2});
  if (N > 0)
    add_pair<<<1, 5>>>(b, Pair<int>(3, 4), a);
  else
    nothing<<<1, 1>>>();
  add_all<<<1, 1>>>(b, 1, 20, 300);
  show("pairs", b);
  const int shift = 9;
  kernels::apply<<<3, 64>>>(b, N, [=] __device__(int x) { return x + shift; });
  show("lambda", b);

  dim3 blockDim(16, 16), gridDim(4, 2);
  transpose<<<gridDim, blockDim>>>(a, b, 17, 59);
  show("transposed", b);
  void (*table[])(int*) = {factorials};
  table[0]<<<1, 9>>>(b);
  (*table[0])<<<1, 11>>>(b);
  show("pointer", b);
  CHECK(cudaFree(a));
  CHECK(cudaFree(b));
}
