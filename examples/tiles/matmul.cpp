// A matrix product for any sizes and strides. `tegel run matmul.cpp -- 4096` also times that size.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

template <class T>
TEGEL_FN void matmul(Block<256> blk, Tiled<const T, 128, 64> a, Tiled<const T, 64, 256> b, Matrix<T> c) {
  Fragment<float, 128, 256, 256> sums{};
  for (const auto [x, y] : pipelined(blk, a.row(blk.index.y), b.col(blk.index.x))) mma(blk, x, y, sums);
  copy(blk, sums, tile<128, 256>(c, blk.index));
}

template <class T, class A, class B>
void multiply(Queue& q, const A& a, const B& b, Matrix<T> c) {
  launch<matmul<T>>(q, Grid::tiles<128, 256>(c.shape()), a, b, c);
}

/// Small integers, whose sums are exact in a float.
std::vector<bf16> sample(Index count, std::uint64_t seed) {
  std::vector<bf16> values(count);
  for (Index i = 0; i < count; ++i) values[i] = floor(Philox{seed}.uniform(i) * 7) - 3;
  return values;
}

bool is_right(Queue& q, Index m, Index n, Index k) {
  const std::vector<bf16> a = sample(m * k, 1), b = sample(k * n, 2);
  std::vector<bf16> expected(m * n);
  for (Index i = 0; i < m * n; ++i) {
    double sum = 0;
    for (Index p = 0; p < k; ++p) sum += static_cast<double>(a[i / n * k + p]) * static_cast<double>(b[p * n + i % n]);
    expected[i] = sum;
  }
  auto c = q.allocate<bf16>(m, n);
  multiply<bf16>(q, q.upload(a, m, k), q.upload(b, k, n), c);
  const Comparison result = compare(q, c, expected);
  print(result);
  return static_cast<bool>(result);
}

void show_speed(Queue& q, Index n) {
  auto a = q.upload(sample(n * n, 1), n, n);
  auto c = q.allocate<bf16>(n, n);
  const auto work = [&] { multiply<bf16>(q, a, a, c); };
  work();
  print(2e-9 * std::pow(n, 3) / q.time(work), "TFLOP/s");
}

int main(int count, char** arguments) {
  Queue q;
  if (count > 1) show_speed(q, std::stol(arguments[1]));
  return is_right(q, 131, 40, 328) && is_right(q, 37, 259, 77) ? 0 : 1;
}
