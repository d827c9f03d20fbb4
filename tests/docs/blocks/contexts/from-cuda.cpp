#include "verify.hpp"

constexpr int rows = 3;
constexpr int cols = 601;

namespace by_threads {
#include "one_kernel_ported.inc"
void start(Queue& q, Matrix<const float> in, Span<float> sums) {
#include "one_kernel_ported_statements.inc"
}
}  // namespace by_threads

namespace by_blocks {
#include "one_kernel_ported_2.inc"
void start(Queue& q, Matrix<const float> in, Span<float> sums) {
#include "one_kernel_ported_2_statements.inc"
}
}  // namespace by_blocks

int main() {
  Queue q;
  const std::vector<float> values = sample(rows * cols);
  std::vector<double> expected(rows);
  for (int i = 0; i < rows * cols; ++i) expected[i / cols] += values[i];
  const auto in = q.upload(values, rows, cols);
  for (const auto start : {by_threads::start, by_blocks::start}) {
    const auto sums = q.allocate<float>(rows);
    start(q, in, sums);
    expect(q, sums, expected);
  }
}
