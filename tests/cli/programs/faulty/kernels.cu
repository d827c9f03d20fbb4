#include <assert.h>

__device__ int table[8];

__global__ void no_guard(const float* in, float* out) {
  out[threadIdx.x] = in[0];  // expect: out-of-bounds: at byte 400 of the buffer of out, which has 400
}

__global__ void no_barrier(float* out) {
  __shared__ float tile[4][8];
  tile[threadIdx.y][threadIdx.x] = threadIdx.x;  // expect: race: thread 1 writes tile[0][1] while thread 0 reads it
  out[threadIdx.y * 8 + threadIdx.x] = tile[threadIdx.y][(threadIdx.x + 1) % 8];
}

__global__ void past_shared(const float* in) {
  __shared__ float cells[32];
  cells[threadIdx.x + 1] = in[threadIdx.x];  // expect: out-of-bounds: index 32 is outside the extent 32 of cells
}

__global__ void too_little_dynamic(float* out) {
  extern __shared__ float cells[];
  cells[threadIdx.x] = 1;  // expect: out-of-bounds: of cells, which has 32
}

__global__ void unwritten_shared(float* out) {
  __shared__ float total;
  if (threadIdx.x == 0) out[0] = total;  // expect: uninitialized: reads total
}

__global__ void barrier_in_branch(float* out) {
  if (threadIdx.x < 16) __syncthreads();  // expect: barrier-divergence: threads 16 to 63 are missing
  out[threadIdx.x] = 1;
}

__global__ void other_round(float* out) {
  for (int round = 0; round < 2; ++round) {
    if (round != threadIdx.x % 2) continue;
    __syncthreads();  // expect: barrier-divergence: another round
  }
}

__global__ void full_mask_in_branch(float* out) {
  float x = 1;
  if (threadIdx.x < 20) x = __shfl_sync(0xffffffff, x, 0);  // expect: barrier-divergence: names threads 20 to 31
  out[threadIdx.x] = x;
}

__global__ void outside_own_mask() {
  __syncwarp(0xffff);  // expect: barrier-divergence: thread 16 makes this call, but its mask leaves it out
}

__global__ void sum_of_returned(float* out) {
  if (threadIdx.x >= 20) return;
  float x = 1;
  for (int d = 16; d > 0; d /= 2) x += __shfl_down_sync(0xffffffff, x, d);  // expect: uninitialized: has returned
  if (threadIdx.x == 0) out[0] = x;
}

__global__ void unset_sums(const float* in, float* out) {
  float sums[4];
  for (int k = 0; k < 4; ++k) sums[k] += in[k];  // expect: uninitialized: of sums
  out[threadIdx.x] = sums[0];
}

__global__ void unset_flag(const float* in, float* out) {
  bool found;
  if (in[0] > 5) found = true;
  if (found) out[0] = 1;  // expect: uninitialized: of found
}

__global__ void unset_lane(float4* out) {
  float4 v;
  v.x = v.y = v.z = 1;
  out[0] = v;  // expect: uninitialized: of which byte 12
}

__global__ void wraps(float* out, int pitch) {
  const int row = threadIdx.x;
  out[row] = row * pitch;  // expect: overflow: does not fit in a signed integer of 32 bits
}

__global__ void host_pointer(const float* taps, float* out) {
  out[0] = taps[0];  // expect: host-access: through taps
}

__global__ void variables_address(int* values) {
  values[0] = 1;  // expect: host-access: cudaGetSymbolAddress
}

__global__ void by_reference(const int& count, float* out) {
  out[0] = count;  // expect: host-access: reads host memory
}

__global__ void counts(int* count) {
  *count += 1;  // expect: race: count[0]
}

__global__ void reads_too_early(int* count) {
  atomicAdd(count, 1);
  if (threadIdx.x == 1) count[1] = *count;  // expect: race: reads count[0] while thread 0 atomically writes it
}

__global__ void unfenced(int* data, int* flag) {
  if (blockIdx.x == 0) data[0] = 1, atomicExch(flag, 1);
  if (blockIdx.x == 1) {
    while (atomicAdd(flag, 0) == 0) continue;
    data[1] = data[0];  // expect: race: __threadfence
  }
}

__global__ void misaligned(const float* in, float* out) {
  out[0] = reinterpret_cast<const float4*>(in + 1)->x;  // expect: misaligned: in[1]
}

__global__ void insists() {
  assert(threadIdx.x < 3);  // expect: crash: fails the assertion `threadIdx.x < 3`
}

__global__ void waits_for_ever(volatile int* flag) {
  while (*flag != 7) continue;  // expect: deadlock: flag[0]
}

int main() {
  float *in, *out, taps[3] = {};
  int* numbers;
  cudaMalloc(&in, 400);
  cudaMalloc(&out, 400);
  cudaMalloc(&numbers, 16);
  cudaMemset(in, 0, 400);
  cudaMemset(numbers, 0, 16);
  no_guard<<<1, 128>>>(in, out);
  no_barrier<<<1, dim3(8, 4)>>>(out);
  past_shared<<<1, 32>>>(in);
  too_little_dynamic<<<1, 32, 32>>>(out);
  unwritten_shared<<<1, 32>>>(out);
  barrier_in_branch<<<1, 64>>>(out);
  other_round<<<1, 64>>>(out);
  full_mask_in_branch<<<1, 32>>>(out);
  outside_own_mask<<<1, 32>>>();
  sum_of_returned<<<1, 32>>>(out);
  unset_sums<<<1, 4>>>(in, out);
  unset_flag<<<1, 1>>>(in, out);
  unset_lane<<<1, 1>>>(reinterpret_cast<float4*>(out));
  host_pointer<<<1, 1>>>(taps, out);
  variables_address<<<1, 1>>>(table);
  by_reference<<<1, 1>>>(3, out);
  counts<<<2, 1>>>(numbers);
  reads_too_early<<<1, 2>>>(numbers);
  unfenced<<<2, 1>>>(numbers, numbers + 2);
  misaligned<<<1, 1>>>(in, out);
  wraps<<<1, 3>>>(out, 1 << 30);
  insists<<<1, 4>>>();
  cudaDeviceReset();
  waits_for_ever<<<1, 1>>>(numbers);
}
