// Cooperative groups within a block.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <stdio.h>

namespace cg = cooperative_groups;

__device__ int sum_over(cg::thread_group group, int* cells, int value) {
  for (int half = group.size() / 2; half > 0; half /= 2) {
    cells[group.thread_rank()] = value;
    group.sync();
    if (group.thread_rank() < half) value += cells[group.thread_rank() + half];
    group.sync();
  }
  return value;
}

__global__ void groups(int* out) {
  __shared__ int cells[64];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  const auto eight = cg::tiled_partition<8>(warp);
  const int t = block.thread_rank();
  int* const mine = out + cg::this_grid().thread_rank() * 12;
  mine[0] = sum_over(block, cells, t);
  cg::sync(block);
  mine[1] = sum_over(cg::tiled_partition(block, 16), cells + t / 16 * 16, t);
  mine[2] = cg::reduce(warp, t, cg::plus<int>());
  mine[3] = cg::reduce(eight, t * 5 % 11, cg::greater<int>());
  mine[4] = cg::inclusive_scan(eight, t) + 1000 * cg::exclusive_scan(warp, 1);
  mine[5] = eight.shfl(t, 3) + 100 * eight.shfl_down(t, 2) + 10000 * eight.shfl_up(t, 1);
  mine[6] = eight.shfl_xor(t, 5);
  mine[7] = eight.ballot(t % 3 == 0) + 256 * eight.any(t == 9) + 512 * eight.all(t > 7);
  mine[8] = eight.meta_group_rank() + 10 * eight.meta_group_size() + 100 * warp.meta_group_rank();
  const cg::coalesced_group part = cg::labeled_partition(warp, t % 3);
  mine[9] = part.size() + 100 * part.thread_rank();
  mine[10] = cg::reduce(part, t, cg::plus<int>());
  mine[11] = block.group_index().x + 10 * block.thread_index().y;
}

int main() {
  int* out;
  cudaMallocManaged(&out, 128 * 12 * sizeof(int));
  groups<<<2, dim3(16, 4)>>>(out);
  cudaDeviceSynchronize();
  for (int column = 0; column < 12; ++column) {
    unsigned digest = 0;
    for (int t = 0; t < 128; ++t) digest = digest * 31 + out[t * 12 + column];
    printf("%d: %d %d %x\n", column, out[column], out[107 * 12 + column], digest);
  }
}
