// What tensors and `launch` cost, against the same kernels in plain CUDA.
#include <chrono>

#include "leaky_relu.hpp"

namespace tegel::bench {
namespace {

__global__ void raw_leaky_relu(const float* in, float* out, Index count, float alpha) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float x = in[i];
  out[i] = x > 0 ? x : alpha * x;
}

Result elementwise_twin() {
  constexpr Index count = Index{1} << 28;
  Queue q("cuda");
  const auto in = random_buffer<float>(q, 1, count);
  auto out = poisoned<float>(q, count);
  auto peer_out = q.allocate<float>(count);
  Result result = compare(
      q, 8 * count, [&] { q.launch<leaky_relu>(Grid::over(count), in, out, slope); },
      [&] { raw_leaky_relu<<<count / 256, 256, 0, q.cuda_stream()>>>(in.data(), peer_out.data(), count, slope); });
  result.error = leaky_relu_error(q.download(out));
  return result;
}

constexpr int side = 16;

TEGEL_FN void tiled(Thread t, Matrix<const float> a, Matrix<const float> b, Matrix<float> c,
                    Shared<float, side, side> a_tile, Shared<float, side, side> b_tile) {
  float sum = 0;
  for (Index first = 0; first < a.extent(1); first += side) {
    a_tile(t.local.y, t.local.x) = a.load({t.global.y, first + t.local.x}, fill(0));
    b_tile(t.local.y, t.local.x) = b.load({first + t.local.y, t.global.x}, fill(0));
    t.barrier();
    for (int p = 0; p < side; ++p) sum += a_tile(t.local.y, p) * b_tile(p, t.local.x);
    t.barrier();
  }
  c.store({t.global.y, t.global.x}, sum);
}

__global__ void raw_tiled(const float* a, const float* b, float* c, Index m, Index n, Index k) {
  __shared__ float a_tile[side][side];
  __shared__ float b_tile[side][side];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const Index row = Index{blockIdx.y} * blockDim.y + y;
  const Index col = Index{blockIdx.x} * blockDim.x + x;
  float sum = 0;
  for (Index first = 0; first < k; first += side) {
    a_tile[y][x] = row < m && first + x < k ? a[row * k + first + x] : 0;
    b_tile[y][x] = first + y < k && col < n ? b[(first + y) * n + col] : 0;
    __syncthreads();
    for (int p = 0; p < side; ++p) sum += a_tile[y][p] * b_tile[p][x];
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = sum;
}

Result matmul_twin() {
  constexpr Index n = 2048;
  Queue q("cuda");
  const auto a = random_buffer<float>(q, 1, n, n);
  const auto b = random_buffer<float>(q, 2, n, n);
  auto c = poisoned<float>(q, n, n);
  auto peer_c = q.allocate<float>(n, n);
  Result result = compare(
      q, 12 * n * n,
      [&] {
        q.launch<tiled>(Grid{.blocks = {n / side, n / side}, .threads = {side, side}}, a, b, c);
      },
      [&] {
        raw_tiled<<<dim3(n / side, n / side), dim3(side, side), 0, q.cuda_stream()>>>(a.data(), b.data(), peer_c.data(),
                                                                                      n, n, n);
      });
  result.error = product_error<float>(q.download(c), n, n, n);
  return result;
}

/// The host's time for one launch. Views cost more than buffers, since CUDA is asked where they lie.
Result launch_cost() {
  constexpr int launches = 500;
  Queue q("cuda");
  const auto in = random_buffer<float>(q, 1, 32);
  auto out = poisoned<float>(q, 32);
  auto peer_out = q.allocate<float>(32);
  const auto timed = [&](auto f) {
    return [&q, f] {
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < launches; ++i) f();
      const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
      q.wait();
      return time.count() / launches;
    };
  };
  Result result =
      alternate(51, timed([&] { q.launch<leaky_relu>(Grid::over(32), in.view(), out.view(), slope); }),
                timed([&] { raw_leaky_relu<<<1, 32, 0, q.cuda_stream()>>>(in.data(), peer_out.data(), 32, slope); }));
  result.error = leaky_relu_error(q.download(out));
  return result;
}

const Add add{{"twin_elementwise", "leaky ReLU, a thread for each of 2^28", "the same on raw pointers", "cuda", 0, 1e-7,
               elementwise_twin},
              {"twin_matmul", "16 x 16 shared tiles, 2048^3", "the same on raw pointers", "cuda", 0, 1e-5, matmul_twin},
              {"launch", "host time of a launch with two views", "<<<>>>", "cuda", 0, 1e-7, launch_cost}};

}  // namespace
}  // namespace tegel::bench
