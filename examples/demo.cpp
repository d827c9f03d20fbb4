// `make demo`: three kernels and a ready operation, each run, verified and timed on the best device present.
#include <tegel/tegel.hpp>

using namespace tegel;

// Thread-level, with exactly one thread for each element.
TEGEL_FN void leaky_relu(Thread t, Span<const float> in, Span<float> out) {
  const float x = in(t.global.x);
  out(t.global.x) = x > 0 ? x : 0.25F * x;
}

// Block-level: each block sums one row.
TEGEL_FN void row_sums(Block<256> blk, Matrix<const float> in, Span<float> out) {
  const float sum = block_reduce(blk, slice(in, blk.index.x), 0.0F);
  once(blk, [&] { out(blk.index.x) = sum; });
}

// Block-level, on tensor cores where there are any. Tiles know their edges, so every size is right.
TEGEL_FN void matmul(Block<128> blk, Matrix<const bf16> a, Matrix<const bf16> b, Matrix<float> c,
                     SharedTensor<bf16, Padded<128, 64, 8>> a_tile, SharedTensor<bf16, Padded<64, 128, 8>> b_tile) {
  Fragment<float, 128, 128, 128, Spread<2, 8, 1, 2>> sums{};
  for (Index k = 0; k < ceil_div(a.extent(1), 64); ++k) {
    copy(blk, tile<128, 64>(a, blk.index.y, k), a_tile, fill(0));
    copy(blk, tile<64, 128>(b, k, blk.index.x), b_tile, fill(0));
    blk.barrier();
    mma(blk, a_tile, b_tile, sums);
    blk.barrier();
  }
  copy(blk, sums, tile<128, 128>(c, blk.index.y, blk.index.x));
}

/// Element i of the input: a small integer, so that every result below is exact.
float input(Index i) { return static_cast<float>((i * 7919 >> 3) % 17 - 8); }

/// Times `run`, compares every `step`th element of `out` with `expected`, and prints a line.
template <class Out, class Run, class Expected>
bool show(Queue& q, const char* name, Index work, const char* unit, const Out& out, Index step, Run run,
          Expected expected) {
  ops::fill(q, out, -12345.5F);
  double best = q.time(run);
  for (int repeat = 0; repeat < 5; ++repeat) best = min(best, q.time(run));
  const std::vector<float> found = q.download(out);
  bool right = true;
  for (Index i = 0; i < out.size(); i += step) right &= found[i] == expected(i);
  std::printf("%-32s %9.3f ms %10.1f %-8s %s\n", name, best, static_cast<double>(work) / best / 1e6, unit,
              right ? "verified" : "WRONG");
  return right;
}

int main(int argc, char** argv) {
  Queue q;
  const Index usual = q.device().kind == DeviceKind::cuda ? 4000 : 1000;
  const Index n = argc > 1 ? clamp(std::atoi(argv[1]), 1, 20000) : usual;  // the checker wants a small size
  std::printf("Tegel on %s (%s), with %lld x %lld matrices\n", q.device().name.c_str(), q.device().id.c_str(),
              static_cast<long long>(n), static_cast<long long>(n));
  std::vector<float> values(n * n);
  for (Index i = 0; i < n * n; ++i) values[i] = input(i);
  const auto in = q.upload(values, n, n);
  const auto halves = q.upload(std::vector<bf16>(values.begin(), values.end()), n, n);
  auto out = q.allocate<float>(n, n);
  auto sums = q.allocate<float>(n);

  const auto relu_at = [](Index i) { return input(i) > 0 ? input(i) : input(i) / 4; };
  const auto sum_at = [&](Index row) {
    float sum = 0;
    for (Index j = 0; j < n; ++j) sum += input(row * n + j);
    return sum;
  };
  const auto product_at = [&](Index i) {
    float sum = 0;
    for (Index k = 0; k < n; ++k) sum += input(i / n * n + k) * input(k * n + i % n);
    return sum;
  };

  const auto run_relu = [&] {
    q.launch<leaky_relu>(Grid::over(n * n), view(in.data(), n * n), view(out.data(), n * n));
  };
  const auto run_sums = [&] { q.launch<row_sums>(Grid{.blocks = n}, in, sums); };
  const auto run_matmul = [&] {
    q.launch<matmul>(Grid{.blocks = {ceil_div(n, 128), ceil_div(n, 128)}}, halves, halves, out);
  };
  const auto run_op = [&] { ops::matmul(q, in, in, out); };

  bool right = show(q, "leaky ReLU, thread-level", 8 * n * n, "GB/s", out, 1, run_relu, relu_at);
  right &= show(q, "row sums, block-level", 4 * n * n, "GB/s", sums, 1, run_sums, sum_at);
  right &= show(q, "bf16 matmul, block-level", 2 * n * n * n, "GFLOP/s", out, 997, run_matmul, product_at);
  right &= show(q, "f32 matmul, ops::matmul", 2 * n * n * n, "GFLOP/s", out, 997, run_op, product_at);
  std::printf("The source is examples/demo.cpp. To run your own: make && build/bin/tegel run FILE\n");
  return right ? 0 : 1;
}
