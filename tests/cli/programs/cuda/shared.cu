// Static and dynamic shared memory, and barriers under CUDA's rules.
#include <cstdio>

extern __shared__ float dynamic[];

template <class T>
__device__ T* scratch() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

__global__ void sum_blocks(const float* in, float* out, int n) {
  const unsigned t = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + t;
  dynamic[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half >>= 1) {
    if (t < half) dynamic[t] += dynamic[t + half];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = scratch<float>()[0];
}

// The spare threads return before the barrier.
__global__ void reverse(float* values, int n) {
  __shared__ float staged[128], first;
  __shared__ struct { int count; } info;
  if (threadIdx.x >= n) return;
  const auto put = [=](int i) { staged[i] = values[i]; };
  put(threadIdx.x);
  if (threadIdx.x == 0) first = values[0], info.count = n;
  __syncthreads();
  values[threadIdx.x] = staged[info.count - 1 - threadIdx.x] + first;
}

template <int Tile>
__global__ void product(const float* a, const float* b, float* c, int n) {
  __shared__ float left[Tile][Tile];
  __shared__ float right[Tile][Tile];
  int row, col, step;
  float sum;
  row = blockIdx.y * Tile + threadIdx.y, col = blockIdx.x * Tile + threadIdx.x;
  sum = 0;
  for (step = 0; step < n; step += Tile) {
    left[threadIdx.y][threadIdx.x] = row < n && step + threadIdx.x < n ? a[row * n + step + threadIdx.x] : 0;
    right[threadIdx.y][threadIdx.x] = col < n && step + threadIdx.y < n ? b[(step + threadIdx.y) * n + col] : 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Tile; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  if (row < n && col < n) c[row * n + col] = sum;
}

__global__ void vote(int* out) {
  const int thirds = __syncthreads_count(threadIdx.x % 3 == 0);
  const int all = __syncthreads_and(threadIdx.x < 70), any = __syncthreads_or(threadIdx.x == 69);
  int rounds = 0;
  do ++rounds;
  while (__syncthreads_or(threadIdx.x > 10 * rounds));
  if (threadIdx.x == 5) out[0] = thirds, out[1] = all, out[2] = any, out[3] = rounds;
}

__global__ void large(float* out) {
  dynamic[20000 + threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = dynamic[20031 - threadIdx.x];
}

int main() {
  float *in, *out;
  int* votes;
  cudaMallocManaged(&in, 1000 * sizeof(float));
  cudaMallocManaged(&out, 1000 * sizeof(float));
  cudaMallocManaged(&votes, 4 * sizeof(int));
  for (int i = 0; i < 1000; ++i) in[i] = i % 13 + 1;
  sum_blocks<<<4, 256, 256 * sizeof(float)>>>(in, out, 1000);
  cudaDeviceSynchronize();
  printf("sums %g %g %g %g\n", out[0], out[1], out[2], out[3]);
  product<8><<<dim3(3, 3), dim3(8, 8)>>>(in, in + 400, out, 19);
  reverse<<<1, 128>>>(in, 45);
  vote<<<1, 70>>>(votes);
  cudaDeviceSynchronize();
  printf("product %g %g %g\nreversed %g %g\n", out[0], out[200], out[360], in[0], in[44]);
  printf("votes %d %d %d %d\n", votes[0], votes[1], votes[2], votes[3]);
  cudaFuncSetAttribute(large, cudaFuncAttributeMaxDynamicSharedMemorySize, 90000);
  large<<<1, 32, 90000>>>(out);
  printf("large %d", cudaDeviceSynchronize());
  printf(" %g\n", out[1]);
}
