// Tensor cores, on small integers so that every sum is exact.
#include <mma.h>
#include <stdio.h>

using namespace nvcuda;

template <int M, int N, int K, class Use, class Layout, class In, class Out>
__global__ void product(const In* a, const In* b, Out* c) {
  wmma::fragment<wmma::matrix_a, M, N, K, Use, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, M, N, K, Use, Layout> right;
  wmma::fragment<wmma::accumulator, M, N, K, Out> sums, old;
  const int row = threadIdx.x / 32 * M, col = blockIdx.x * N;
  wmma::fill_fragment(sums, Out(0));
  for (int k = 0; k < 64; k += K) {
    wmma::load_matrix_sync(left, a + row * 64 + k, 64);
    wmma::load_matrix_sync(right, b + (std::is_same_v<Layout, wmma::row_major> ? k * 64 + col : col * 64 + k), 64);
    wmma::mma_sync(sums, left, right, sums);
  }
  wmma::load_matrix_sync(old, c + row * 64 + col, 64, wmma::mem_row_major);
  for (int i = 0; i < sums.num_elements; ++i) sums.x[i] = sums.x[i] + old.x[i] * Out(2);
  wmma::store_matrix_sync(c + row * 64 + col, sums, 64, wmma::mem_row_major);
}

template <int M, int N, int K, class Use, class Layout, class In, class Out>
void run(const char* name) {
  In *a, *b;
  Out* c;
  cudaMallocManaged(&a, 4096 * sizeof(In));
  cudaMallocManaged(&b, 4096 * sizeof(In));
  cudaMallocManaged(&c, 4096 * sizeof(Out));
  for (int i = 0; i < 4096; ++i) a[i] = In(float(i % 7 - 3)), b[i] = In(float(i % 5 - 1)), c[i] = Out(float(i % 3));
  product<M, N, K, Use, Layout><<<64 / N, 64 / M * 32>>>(a, b, c);
  cudaDeviceSynchronize();
  unsigned digest = 0;
  for (int i = 0; i < 4096; ++i) digest = digest * 31 + int(float(c[i]));
  printf("%s %g %x\n", name, float(c[777]), digest);
}

int main() {
  run<16, 16, 16, half, wmma::row_major, half, float>("half");
  run<32, 8, 16, half, wmma::col_major, half, half>("tall");
  run<8, 32, 16, __nv_bfloat16, wmma::col_major, __nv_bfloat16, float>("bfloat16");
  run<16, 16, 8, wmma::precision::tf32, wmma::row_major, float, float>("tf32");
  run<16, 16, 16, signed char, wmma::col_major, signed char, int>("int8");
}
