// The matrix product for Hopper, and each step that leads to it. They also run on the CPU, and under `tegel check`.
#include <cstdio>
#include <cstdlib>

#include "matmul_steps.hpp"

int main(int argc, char** argv) {
  Queue q;
  if (!has_mma_async(q)) {
    std::printf("%s has no mma_async in this build; going on with the CPU\n", q.device().name.c_str());
    q = Queue("cpu");
  }
  const Index m = argc > 1 ? clamp(std::atoi(argv[1]), 1, 20000) : 200;  // the checker is quicker with fewer rows
  const Index n = 264;
  const Index k = 328;
  std::vector<bf16> left(m * k);
  std::vector<bf16> right(k * n);
  for (Index i = 0; i < m * k; ++i) left[i] = i * i % 7 - 2;
  for (Index i = 0; i < k * n; ++i) right[i] = i % 11 - 5;
  const auto a = q.upload(left, m, k);
  const auto b = q.upload(right, k, n);

  // Sums of small integers are exact, and so only the last rounding counts.
  std::vector<bf16> expected(m * n);
  for (Index i = 0; i < m * n; ++i) {
    double sum = 0;
    for (Index p = 0; p < k; ++p) sum += static_cast<double>(left[i / n * k + p] * right[p * n + i % n]);
    expected[i] = sum;
  }
  for (int step = 1; step <= matmul_steps; ++step) {
    const auto c = q.upload(std::vector<bf16>(m * n, 0.5), m, n);
    launch_matmul_step(q, step, a, b, c);
    const bool is_right = q.download(c) == expected;
    std::printf("step %d is %s\n", step, is_right ? "right" : "wrong");
    if (!is_right) return 1;
  }
}
