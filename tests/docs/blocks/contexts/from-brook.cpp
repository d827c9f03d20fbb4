#include "verify.hpp"

int main() {
  const int rows = 7, cols = 13;
  const std::vector<float> values = sample(rows * cols);
  Queue q;
  const auto grid = q.upload(values, rows, cols);
  const auto next = q.allocate<float>(rows, cols);
  const auto worst = q.allocate<float>(1);
#include "one_kernel_ported.inc"

  const auto at = [&](int i, int j) -> double { return values[clamp(i, 0, rows - 1) * cols + clamp(j, 0, cols - 1)]; };
  std::vector<double> expected;
  double largest = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) {
      expected.push_back(0.2 * (at(i, j) + at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1)));
      largest = max(largest, abs(expected.back() - at(i, j)));
    }
  }
  expect(q, next, expected);
  expect(q, worst, {largest});
}
