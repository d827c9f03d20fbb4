#include "verify.hpp"

#include "one_kernel_ported.inc"

int main() {
  Queue q;
  const std::vector<float> values = sample(301);
  const auto a = q.upload(values);
  const auto result = q.allocate<float>(301);
#include "one_kernel_ported_statements.inc"
  std::vector<double> expected(301);
  for (int i = 0; i < 301; ++i) expected[i] = values[i] - (i > 0 ? values[i - 1] : 0);
  expect(q, result, expected);
}
