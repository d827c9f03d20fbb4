#include <cmath>

#include "verify.hpp"

#include "one_kernel_ported.inc"

int main() {
  std::vector<Vec<std::uint8_t, 4>> colours;
  std::vector<double> expected(256);
  for (int i = 0; i < 2501; ++i) {
    const int red = i % 256, green = i * 7 % 256, blue = i * 13 % 256;
    colours.emplace_back(red, green, blue, 255);
    ++expected[std::lrint((red + 2 * green + blue) / 4.0)];
  }
  Queue q;
  const auto pixels = q.upload(colours);
  const auto counts = q.upload(std::vector<int>(256));
#include "one_kernel_ported_statements.inc"
  expect(q, counts, expected);
}
