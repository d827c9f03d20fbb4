// A solution to puzzle 37.
#include <cstdio>
#include <vector>

__global__ void sum(const float* in, int n, float* total) {
  __shared__ float cells[64];
  const int i = threadIdx.x;
  const int first = blockIdx.x * 64;
  cells[i] = first + i < n ? in[first + i] : 0;
  __syncthreads();
  if (i >= 32) return;
  for (int half = 32; half > 0; half /= 2) {
    if (i < half) cells[i] += cells[i + half];
    __syncwarp();
  }
  if (i == 0) atomicAdd(total, cells[0]);
}

int main() {
  const int n = 150;
  std::vector<float> values(n);
  for (int i = 0; i < n; ++i) values[i] = static_cast<float>(i);
  float* in = nullptr;
  float* total = nullptr;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&total, sizeof(float));
  cudaMemcpy(in, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemset(total, 0, sizeof(float));
  sum<<<(n + 63) / 64, 64>>>(in, n, total);
  float found = 0;
  cudaMemcpy(&found, total, sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(total);
  const int expected = n * (n - 1) / 2;
  std::printf("expected %d, found %g\n", expected, static_cast<double>(found));
  return found == static_cast<float>(expected) ? 0 : 10;  // 10 tells `tegel puzzle` that the output is wrong
}
