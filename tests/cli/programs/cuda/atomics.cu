// Atomics, locks and fences, and the device's own variables.
#include <stdio.h>

__constant__ int weights[4];
__constant__ float gain = 0.5F;
__device__ unsigned finished = 0;
__device__ int bins[8], lock, guarded;
__managed__ int total;

struct Results {
  int add, sub, low, high, bits[3];
  unsigned up, down;
  unsigned long long wide;
  float single;
  double precise;
};

__device__ void add_by_exchanges(double* target, double amount) {
  auto* const word = reinterpret_cast<unsigned long long*>(target);
  for (unsigned long long seen = *word, guess = ~seen; seen != guess;) {
    guess = seen;
    seen = atomicCAS(word, guess, __double_as_longlong(__longlong_as_double(guess) + amount));
  }
}

__global__ void update(Results* r) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&r->add, weights[i % 4]);
  atomicSub(&r->sub, 2);
  atomicMin(&r->low, 17 - i);
  atomicMax(&r->high, i * 7 % 101);
  atomicOr(&r->bits[0], 1 << i % 20);
  atomicAnd(&r->bits[1], ~(1 << i % 9));
  atomicXor(&r->bits[2], i);
  atomicInc(&r->up, 40);
  atomicDec(&r->down, 40);
  atomicAdd(&r->wide, 1ULL << 33);
  atomicAdd(&r->single, gain);
  add_by_exchanges(&r->precise, 0.25);
  __shared__ int own[8];
  if (threadIdx.x < 8) own[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd_block(&own[i * i % 8], 1);
  __syncthreads();
  if (threadIdx.x < 8) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__global__ void locked() {
  if (threadIdx.x != 0) return;
  while (atomicCAS(&lock, 0, 1) != 0) __nanosleep(20);
  __threadfence();
  guarded += blockIdx.x;
  __threadfence();
  atomicExch(&lock, 0);
}

// The block that ends last adds up the others' results.
__global__ void last_block(volatile int* partial) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = blockIdx.x * 3;
    __threadfence();
    is_last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(&total, partial[threadIdx.x]);
  if (is_last && threadIdx.x == 0) finished = 0;
}

// Each block waits for the one before it.
__global__ void chain(int* sums, volatile int* ready) {
  int before = 0;
  if (blockIdx.x > 0) {
    while (ready[blockIdx.x - 1] == 0) {
    }
    __threadfence();
    before = sums[blockIdx.x - 1];
  }
  sums[blockIdx.x] = before + blockIdx.x;
  __threadfence();
  ready[blockIdx.x] = 1;
}

int main() {
  const int given[] = {1, 10, 100, 1000};
  cudaMemcpyToSymbol(weights, given, sizeof given);
  Results r{};
  r.bits[1] = -1;
  Results* on_device;
  int* room;
  cudaMalloc(&on_device, sizeof r);
  cudaMalloc(&room, 64 * sizeof(int));
  cudaMemcpy(on_device, &r, sizeof r, cudaMemcpyHostToDevice);
  update<<<5, 67>>>(on_device);
  locked<<<12, 32>>>();
  last_block<<<9, 32>>>(room);
  cudaMemset(room, 0, 64 * sizeof(int));
  chain<<<20, 1>>>(room, room + 32);
  cudaMemcpy(&r, on_device, sizeof r, cudaMemcpyDeviceToHost);
  printf("%d %d %d %d %x %x %x %u %u %llu %g %g\n", r.add, r.sub, r.low, r.high, r.bits[0], r.bits[1], r.bits[2], r.up,
         r.down, r.wide, r.single, r.precise);
  int counts[2], sum, last;
  void* address;
  cudaMemcpyFromSymbol(counts, bins, sizeof counts, 3 * sizeof(int));
  cudaGetSymbolAddress(&address, guarded);
  cudaMemcpy(&sum, address, sizeof sum, cudaMemcpyDefault);
  cudaMemcpy(&last, room + 19, sizeof last, cudaMemcpyDeviceToHost);
  printf("bins %d %d\nlocked %d\nlast block %d\nchain %d\n", counts[0], counts[1], sum, total, last);
}
