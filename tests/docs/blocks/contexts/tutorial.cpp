#include "verify.hpp"

constexpr int rows = 35;
constexpr int cols = 70;

namespace with_bugs {
#include "threads_that_work_together.inc"
}

namespace by_threads {
#include "the_checker.inc"
void start(Queue& q, Matrix<const float> in, Matrix<float> out) {
#include "threads_that_work_together_2.inc"
}
}  // namespace by_threads

namespace by_blocks {
#include "a_kernel_for_a_whole_block.inc"
void start(Queue& q, Matrix<const float> in, Matrix<float> out) {
#include "a_kernel_for_a_whole_block_statements.inc"
}
}  // namespace by_blocks

#include "a_tiled_matrix_product.inc"
#include "the_same_with_the_loop_left_to_the_library.inc"

int main() {
  Queue q;
  const std::vector<float> values = sample(rows * cols);
  std::vector<double> turned(rows * cols);
  for (int i = 0; i < rows * cols; ++i) turned[i % cols * rows + i / cols] = values[i];
  const auto in = q.upload(values, rows, cols);
  for (const auto start : {by_threads::start, by_blocks::start}) {
    const auto out = q.allocate<float>(cols, rows);
    start(q, in, out);
    expect(q, out, turned);
  }

  const auto a = q.upload(sample<bf16>(rows * rows), rows, rows);
  const auto b = q.upload(sample<bf16>(rows * cols), rows, cols);
  const auto c = q.allocate<float>(rows, cols);
#include "a_tiled_matrix_product_statements.inc"
  std::vector<double> sums(rows * cols);
  for (int i = 0; i < rows * cols; ++i) {
    float sum = 0;
    for (int k = 0; k < rows; ++k) sum += values[i / cols * rows + k] * values[k * cols + i % cols];
    sums[i] = max(sum, 0.0F);
  }
  expect(q, c, sums);
  const auto again = q.allocate<float>(rows, cols);
  q.launch<streamed>(Grid::tiles<64, 64>(c.shape()), a, b, again);
  expect(q, again, sums);
}
