#include "support/data.hpp"

namespace tegel::test {

// nvcc allows a TEGEL_LAMBDA only in a function that it can name, which a test's body is not.
void add(Queue& q, Span<float> values, float amount) {
  const auto kernel = [amount] TEGEL_LAMBDA(Thread t, Span<float> cells) { cells(t.global.x) += amount; };
  launch(q, Grid::over(values.size()), kernel, values);
}

void square_and_scale(Queue& q, Matrix<const float> a, Matrix<float> c, float scale) {
  ops::matmul(q, a, a, c, [scale] TEGEL_LAMBDA(float sum) { return scale * sum; });
}

void leak(Queue& q, Span<const float> in, Span<float> out, float alpha) {
  map(
      q, out, [=] TEGEL_LAMBDA(float x) { return x > 0 ? x : alpha * x; }, in);
}

TEST(Lambda, IsAStreamFunctionAlsoInAGraph) {
  for (Queue q : {Queue(), Queue("cpu")}) {
    auto values = q.upload(counting<float>(4, -2));
    auto sums = poisoned<float>(q, 4);
    const Graph graph = q.capture([&] {
      leak(q, values, values, 0.5F);
      scan(q, values, sums);
    });
    graph.replay();
    graph.replay();
    EXPECT_EQ(q.download(sums), (std::vector<float>{-0.5F, -0.75F, -0.75F, 0.25F}));
  }
}

TEST(Lambda, IsAKernelAlsoInAGraph) {
  for (Queue q : {Queue(), Queue("cpu")}) {
    auto values = q.upload(counting<float>(3));
    const Graph graph = q.capture([&] { add(q, values, 10); });
    add(q, values, 100);
    graph.replay();
    EXPECT_EQ(q.download(values), counting<float>(3, 110));
  }
}

TEST(Lambda, IsAnEpilogue) {
  Queue q;
  auto c = poisoned<float>(q, 2, 2);
  const auto a = q.upload(counting<float>(4, 1), 2, 2);
  square_and_scale(q, a, c, 2);
  EXPECT_EQ(q.download(c), (std::vector<float>{14, 20, 30, 44}));
}

}  // namespace tegel::test
