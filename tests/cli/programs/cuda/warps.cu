// Shuffles, votes and matches, with whole and partial masks.
#include <stdio.h>

constexpr unsigned everyone = 0xffffffffU;

__global__ void intrinsics(long long* out) {
  const int t = threadIdx.x, lane = t % warpSize;
  long long* const mine = out + t * 16;
  mine[0] = __shfl_sync(everyone, t * 3, 37, 8);
  mine[1] = __shfl_up_sync(everyone, t, 3, 16);
  mine[2] = __shfl_down_sync(everyone, 0.5 * t, 5) * 2;
  mine[3] = __shfl_xor_sync(everyone, t, 12, 8);
  mine[4] = __ballot_sync(everyone, t % 5 == 0);
  mine[5] = __any_sync(everyone, t == 40) + 2 * __all_sync(everyone, t < 40);
  mine[6] = __match_any_sync(everyone, t / 7);
  int agree;
  mine[7] = __match_all_sync(everyone, t / 48, &agree);
  mine[8] = agree + 2 * __reduce_add_sync(everyone, t) + __reduce_max_sync(everyone, -t);

  const unsigned odd = __ballot_sync(everyone, lane % 2);
  if (lane % 2 == 1) {
    mine[9] = __shfl_xor_sync(odd, t, 2);
  } else {
    mine[9] = __reduce_min_sync(~odd, 100 - t);
  }
  mine[10] = __shfl_xor_sync(0xffU << lane / 8 * 8, t, 1);

  int value;
  if (lane == 0) value = t + 11;
  mine[11] = __shfl_sync(everyone, value, 0);

  __shared__ int cells[64];
  cells[t] = t;
  __syncwarp();
  mine[12] = cells[t ^ 31];
  __syncwarp();
  if (lane < 16) {
    cells[t] = 2 * t;
    __syncwarp(0xffff);
    mine[13] = cells[t ^ 15];
  } else {
    mine[13] = 0;
  }
  mine[14] = __popc(__activemask()) > 0;
  mine[15] = __shfl_down_sync(everyone, 1LL << 40 | t, 1) >> 3;
}

// The last lanes have returned, and what is read of them is left out.
__global__ void differences(const int* in, int* out, int n) {
  const int i = threadIdx.x;
  if (i >= n) return;
  const int next = __shfl_down_sync(everyone, in[i], 1);
  out[i] = i + 1 < n ? next - in[i] : -1;
}

// One lane of those that come along takes places for everyone.
__global__ void keep_even(const int* in, int* out, int* count) {
  if (in[threadIdx.x] % 2 != 0) return;
  const unsigned active = __activemask();
  const int leader = __ffs(active) - 1, lane = threadIdx.x % 32;
  int first = 0;
  if (lane == leader) first = atomicAdd(count, __popc(active));
  out[__shfl_sync(active, first, leader) + __popc(active & ((1U << lane) - 1))] = in[threadIdx.x];
}

int main() {
  long long* out;
  int* numbers;
  cudaMallocManaged(&out, 64 * 16 * sizeof *out);
  cudaMallocManaged(&numbers, 301 * sizeof *numbers);
  for (int i = 0; i < 301; ++i) numbers[i] = i < 100 ? i * i + 1 : 0;
  intrinsics<<<1, 64>>>(out);
  differences<<<1, 32>>>(numbers, numbers + 100, 21);
  keep_even<<<1, 100>>>(numbers, numbers + 200, numbers + 300);
  cudaDeviceSynchronize();
  for (int column = 0; column < 16; ++column) {
    unsigned long long digest = 0;
    for (int t = 0; t < 64; ++t) digest = digest * 31 + out[t * 16 + column];
    printf("%d: %lld %lld %llx\n", column, out[5 * 16 + column], out[58 * 16 + column], digest);
  }
  int kept = 0;
  for (int i = 0; i < numbers[300]; ++i) kept += numbers[200 + i];
  printf("differences %d %d\nkept %d %d\n", numbers[119], numbers[120], numbers[300], kept);
}
