#include <stdio.h>

__device__ int counter;

__global__ void produce(int* x) { x[threadIdx.x] = 1; }

__global__ void consume(const int* x, int* y) {
  y[threadIdx.x] = x[threadIdx.x];  // expect: race: reads x[0] while the launch at host.cu:33 may still write it
}

__global__ void dangling(int* x) {
  x[0] = 1;  // expect: use-after-free: freed at
}

__global__ void unwritten(const int* x, int* y) {
  y[0] = x[0];  // expect: uninitialized: x[0]
}

int main() {
  int host[64] = {}, *device, *other, *managed, *pinned, *fresh;
  cudaMalloc(&device, sizeof host);
  cudaMalloc(&other, sizeof host);
  cudaMalloc(&fresh, sizeof host);
  cudaMallocManaged(&managed, sizeof host);
  cudaMallocHost(&pinned, sizeof host);
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);

  // A copy keeps unwritten memory unwritten.
  cudaMemcpy(other, fresh, sizeof host, cudaMemcpyDeviceToDevice);
  unwritten<<<1, 1>>>(other, fresh);
  produce<<<1, 64, 0, first>>>(device);
  consume<<<1, 64, 0, second>>>(device, other);
  cudaDeviceSynchronize();

  produce<<<1, 64>>>(managed);
  printf("%d\n", managed[5]);  // expect: race: host code reads byte 20
  cudaMemcpyAsync(pinned, device, sizeof host, cudaMemcpyDeviceToHost, first);
  printf("%d\n", pinned[0]);                                          // expect: race: the cudaMemcpyAsync at
  printf("%d\n", device[0]);                                          // expect: host-access: use cudaMemcpy
  counter = 0;                                                        // expect: host-access: writes counter
  cudaMemcpy(device, host, 4 * sizeof host, cudaMemcpyHostToDevice);  // expect: out-of-bounds: uses 1024 bytes
  cudaMemcpy(host, device, sizeof host, cudaMemcpyHostToDevice);      // expect: host-access: direction
  cudaFree(other);
  cudaFree(other);  // expect: use-after-free: cudaFree
  dangling<<<1, 1>>>(other);
  produce<<<1, 2000>>>(device);  // expect: refused-launch: its blocks have 2000 threads
}
