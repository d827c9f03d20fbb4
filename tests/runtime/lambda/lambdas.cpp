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
  square_and_scale(q, q.upload(counting<float>(4, 1), 2, 2), c, 2);
  EXPECT_EQ(q.download(c), (std::vector<float>{14, 20, 30, 44}));
}

}  // namespace tegel::test
