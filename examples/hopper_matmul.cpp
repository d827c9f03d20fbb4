// A matrix product for Hopper. One thread feeds a pipeline by TMA, two warpgroups multiply what lands, and the two
// blocks of a cluster share each tile of b. It also runs on the CPU, and under `tegel check`.
#include <cstdio>

#include "hopper_matmul.hpp"

int main() {
  Queue q;
  if (!has_mma_async(q)) {
    std::printf("%s has no mma_async in this build; going on with the CPU\n", q.device().name.c_str());
    q = Queue("cpu");
  }
  const Index m = 200;
  const Index n = 264;
  const Index k = 328;
  std::vector<bf16> left(m * k);
  std::vector<bf16> right(k * n);
  for (Index i = 0; i < m * k; ++i) left[i] = i * i % 7 - 2;
  for (Index i = 0; i < k * n; ++i) right[i] = i % 11 - 5;
  const auto a = q.upload(left, m, k);
  const auto b = q.upload(right, k, n);
  const auto c = q.allocate<bf16>(m, n);
  launch_hopper_matmul(q, a, b, c);

  // Sums of small integers are exact, and so only the last rounding counts.
  const std::vector<bf16> found = q.download(c);
  Index wrong = 0;
  for (Index i = 0; i < m * n; ++i) {
    double sum = 0;
    for (Index p = 0; p < k; ++p) sum += static_cast<double>(left[i / n * k + p] * right[p * n + i % n]);
    wrong += found[i] != bf16(sum) ? 1 : 0;
  }
  std::printf("%lld of %lld sums are wrong\n", static_cast<long long>(wrong), static_cast<long long>(m * n));
  return wrong == 0 ? 0 : 1;
}
