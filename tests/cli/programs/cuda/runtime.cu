// Streams, events, kinds of memory, errors, printf and assert.
#include <assert.h>
#include <stdio.h>

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

__global__ void rows(char* base, size_t pitch) {
  reinterpret_cast<int*>(base + blockIdx.x * pitch)[threadIdx.x] *= blockIdx.x + 2;
}

__global__ void speak(float x) {
  printf("%s: thread %d has %.2f\n", __func__, threadIdx.x, x * threadIdx.x);
  printf("again %d\n", threadIdx.x);
}

__global__ void insist(int n) { assert(threadIdx.x != n); }

void say(const char* what, cudaError_t error) {
  printf("%s: %s, %s\n", what, cudaGetErrorName(error), cudaGetErrorString(error));
}

int main(int argc, char**) {
  int *pinned, *device, *other;
  cudaMallocHost(&pinned, 128 * sizeof(int));
  cudaMalloc(&device, 128 * sizeof(int));
  for (int i = 0; i < 128; ++i) pinned[i] = i;
  cudaStream_t streams[2];
  cudaEvent_t start, middle, end;
  cudaStreamCreate(&streams[0]);
  cudaStreamCreateWithFlags(&streams[1], cudaStreamNonBlocking);
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  cudaEventCreateWithFlags(&middle, cudaEventDisableTiming);
  cudaEventRecord(start);
  for (int s = 0; s < 2; ++s) {
    cudaMemcpyAsync(device + 64 * s, pinned + 64 * s, 64 * sizeof(int), cudaMemcpyHostToDevice, streams[s]);
    add<<<2, 32, 0, streams[s]>>>(device + 64 * s, 100 * (s + 1));
  }
  cudaEventRecord(middle, streams[1]);
  cudaStreamWaitEvent(streams[0], middle);
  add<<<1, 128, 0, streams[0]>>>(device, 1000);
  cudaMallocAsync(&other, 128 * sizeof(int), 0);
  cudaMemcpyAsync(other, device, 128 * sizeof(int), cudaMemcpyDeviceToDevice);
  cudaMemcpyAsync(pinned, other, 128 * sizeof(int), cudaMemcpyDeviceToHost);
  cudaFreeAsync(other, 0);
  cudaEventRecord(end);
  cudaEventSynchronize(end);
  float milliseconds = -1;
  cudaEventElapsedTime(&milliseconds, start, end);
  printf("streams %d %d %d\n", pinned[1], pinned[127], milliseconds >= 0);

  add<<<1, 4>>>(pinned, 5);
  cudaLaunchHostFunc(
      0, [](void* data) { printf("host function %d\n", *static_cast<int*>(data)); }, pinned);
  cudaStreamSynchronize(0);

  int table[3][5], *pitched;
  size_t pitch;
  for (int i = 0; i < 15; ++i) table[i / 5][i % 5] = i;
  cudaMallocPitch(&pitched, &pitch, sizeof table[0], 3);
  cudaMemcpy2D(pitched, pitch, table, sizeof table[0], sizeof table[0], 3, cudaMemcpyHostToDevice);
  rows<<<3, 5>>>(reinterpret_cast<char*>(pitched), pitch);
  cudaMemcpy2D(table, sizeof table[0], pitched, pitch, sizeof table[0], 3, cudaMemcpyDeviceToHost);
  printf("pitched %d %d\n", table[1][0], table[2][4]);

  cudaDeviceProp properties;
  cudaPointerAttributes attributes;
  cudaGetDeviceProperties(&properties, 0);
  cudaPointerGetAttributes(&attributes, device + 5);
  printf("device %d %d %zu %d\n", properties.warpSize, properties.maxThreadsPerBlock, properties.sharedMemPerBlock,
         attributes.type);

  add<<<1, 2048>>>(device, 0);
  say("wait", cudaDeviceSynchronize());
  say("peek", cudaPeekAtLastError());
  say("too many threads", cudaGetLastError());
  say("cleared", cudaGetLastError());
  add<<<0, 32>>>(device, 0);
  say("no blocks", cudaGetLastError());
  add<<<1, 32, 50000>>>(device, 0);
  say("too much shared memory", cudaGetLastError());
  say("too much memory", cudaMalloc(&other, size_t{1} << 50));
  say("no timing", cudaEventElapsedTime(&milliseconds, start, middle));
  say("no such device", cudaSetDevice(99));
  cudaGetLastError();

  speak<<<1, 2>>>(1.5F);
  printf("launched\n");
  cudaDeviceSynchronize();
  insist<<<1, 4>>>(argc > 1 ? 2 : 9);
  say("assertion", cudaDeviceSynchronize());
  say("later", cudaFree(device));
}
