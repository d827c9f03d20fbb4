#include "kernel.hpp"

namespace tegel::test {

TEST(Mixed, QueuesAndTensorsPassBetweenCompilers) {
  Queue q;
  const auto buffer = q.upload(std::vector<float>{-5, 1});
  const Span<float> values = buffer;
  run_by_nvcc(q, values);
  EXPECT_EQ(q.download(values), (std::vector<float>{-2, 2}));

  if (q.device().kind != DeviceKind::cuda) return;
  EXPECT_TRUE(throws<DeviceError>([&] { q.launch<increment>(Grid::over(2), values); }, "increment", "with nvcc"));
  EXPECT_TRUE(throws<DeviceError>([&] { ops::leaky_relu(q, values, values, 0.5); }, "with nvcc"));
}

}  // namespace tegel::test
