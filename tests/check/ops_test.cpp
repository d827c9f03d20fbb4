// Each op's GPU kernels are clean, and the loss of any of their barriers is found. The sizes reach every barrier.
#include "corpus/corpus.hpp"
#include "mutation.hpp"

namespace tegel::corpus {
namespace {

template <class T>
void multiply(Queue& q, int m, int n, int k) {
  const auto c = q.allocate<float>(m, n);
  ops::matmul(q, ones<T>(q, m, k), ones<T>(q, k, n), c);
}

TEST(Ops, Matmul) {
  Queue q;
  // The last wait is for copies of zeros, which nothing reads.
  expect_clean_and_tight(
      3, [&] { multiply<float>(q, 65, 64, 75); }, 1);
  expect_clean_and_tight(
      3, [&] { multiply<bf16>(q, 65, 64, 299); }, 1);
}

TEST(Ops, Elementwise) {
  Queue q;
  expect_clean_and_tight(0, [&] {
    const auto data = q.allocate<float>(33, 67);
    ops::fill(q, data, 1);
    ops::leaky_relu(q, data, data);
    ops::copy(q, data, q.allocate<float>(33, 67));
  });
}

TEST(Ops, Transpose) {
  Queue q;
  expect_clean_and_tight(2, [&] {
    ops::transpose(q, ramp(q, 132, 72), q.allocate<float>(72, 132));
    ops::transpose(q, ramp(q, 131, 73), q.allocate<float>(73, 131));
  });
}

TEST(Ops, Pooling) {
  Queue q;
  expect_clean_and_tight(1, [&] {
    ops::pool1d(q, ramp(q, 1500), q.allocate<float>(1500), {.size = 3, .padding = 1});
    ops::pool1d(q, ramp(q, 3, 9), q.allocate<float>(3, 7), {.size = 3});
  });
  const ops::Pool2d pool{.size = 2, .stride = 2};
  EXPECT_TRUE(runs_clean([&] { ops::pool2d(q, ramp(q, 2, 21, 70), q.allocate<float>(2, 10, 35), pool); }));
}

TEST(Ops, Convolution) {
  Queue q;
  expect_clean_and_tight(3, [&] {
    ops::conv2d(q, ones(q, 2, 19, 68), ones(q, 1, 2, 3, 3), q.allocate<float>(1, 19, 68), {.padding = 1});
    ops::conv1d(q, ones(q, 2, 700), ones(q, 5), q.allocate<float>(2, 696));
  });
}

TEST(Ops, SoftmaxAndNorms) {
  Queue q;
  expect_clean_and_tight(5, [&] {
    // By part of a warp, by a block, by a cluster, and in two passes.
    for (const auto& [rows, cols] : {std::pair{5, 37}, std::pair{2, 1999}, std::pair{1, 20001}}) {
      const auto data = ramp(q, rows, cols);
      ops::softmax(q, data, data);
      ops::layer_norm(q, data, data);
      ops::rms_norm(q, data, data);
    }
    const auto wide = ramp(q, 5, 74);
    const auto gapped = slice(wide, whole, Range(0, 74, 2));
    ops::layer_norm(q, gapped, gapped);
    ops::log_softmax(q, ramp(q, 15001, 32), q.allocate<float>(15001, 32), 0);
  });
}

}  // namespace
}  // namespace tegel::corpus
