// Row and plane ops on more than 2^32 elements. Only the elements at the far end differ from the rest.
#include "support/data.hpp"

namespace tegel::test {
namespace {

class HugeRows : public ::testing::Test {
 protected:
  static constexpr Index side = 65600;
  static constexpr Index size = side * side;

  void SetUp() override {
    if (q.device().kind != DeviceKind::cuda || q.device().memory_bytes < 6 * size) GTEST_SKIP() << "needs a large GPU";
    in = q.allocate<bf16>(size);
    out = q.allocate<bf16>(size);
    ops::fill(q, in, 1);
    ops::fill(q, out, -1);
    q.upload(std::vector<bf16>{21}, view(in.data() + size - 2, 1));
  }

  float at(Index i) { return q.download(view(out.data() + i, 1))[0]; }

  Queue q;
  Buffer<bf16> in;
  Buffer<bf16> out;
};

TEST_F(HugeRows, SoftmaxOfOneRowAndOfMany) {
  for (const Index length : {size, side, Index{4}}) {
    ops::softmax(q, view(in.data(), size / length, length), view(out.data(), size / length, length));
    const double sum = std::exp(20.0) + static_cast<double>(length - 1);
    EXPECT_NEAR(double{at(size - 1)} * sum, 1, 0x1p-8);
    EXPECT_NEAR(double{at(size - 2)} * sum / std::exp(20.0), 1, 0x1p-8);
    EXPECT_NEAR(double{at(0)} * (length == size ? sum : static_cast<double>(length)), 1, 0x1p-8);
  }
}

TEST_F(HugeRows, TransposeAndPool) {
  ops::transpose(q, view(in.data(), side, side), view(out.data(), side, side));
  EXPECT_EQ(at(size - side - 1), 21);
  EXPECT_EQ(at(size - 2), 1);
  ops::pool2d(q, view(in.data(), side, side), view(out.data(), side, side),
              {.size = {1, 2}, .padding = {{0, 0}, {1, 0}}, .kind = ops::PoolKind::sum});
  EXPECT_EQ(at(size - 1), 22);
  EXPECT_EQ(at(size - 3), 2);
}

}  // namespace
}  // namespace tegel::test
