// Values from the formats' specifications. tests/bundle compares whole matrices.
#include "support/data.hpp"

namespace tegel::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

TEST(BlockScaled, Mxfp4RoundsToEvenAndSaturates) {
  std::vector<float> x{0.25F, 0.75F, 1.25F, 1.75F, 2.5F, 3.5F, 5, 7.9F, -0.26F, -6};
  x.resize(96);
  for (float& value : x) value *= 8;
  x[64] = NAN;
  Queue q;
  const auto values = q.allocate<std::uint8_t>(1, 48), scales = q.allocate<std::uint8_t>(1, 3);
  const ops::BlockScaled<ops::BlockFormat::mxfp4> packed{values, scales};
  const auto matrix = q.upload(x, 1, 96);
  ops::quantize(q, matrix, packed);
  EXPECT_EQ(q.download(scales), (Bytes{130, 0, 255}));
  EXPECT_EQ(q.download(slice(values, 0, Range(0, 5))), (Bytes{0x20, 0x42, 0x64, 0x76, 0xF9}));
  ops::dequantize(q, packed, matrix);
  x = q.download(matrix);
  EXPECT_EQ(std::vector(x.begin(), x.begin() + 10), (std::vector<float>{0, 8, 8, 16, 16, 32, 32, 48, -4, -48}));
  EXPECT_TRUE(x[32] == 0 && std::isnan(x[95]));
}

TEST(BlockScaled, Mxfp4RoundsOnlyOnce) {
  std::vector<float> x{std::nextafter(2.5F, 3.0F), std::nextafter(3.5F, 3.0F), std::nextafter(5.0F, 6.0F), 6};
  x.resize(32);
  Queue q;
  const auto values = q.allocate<std::uint8_t>(1, 16), scales = q.allocate<std::uint8_t>(1, 1);
  ops::quantize(q, q.upload(x, 1, 32), ops::BlockScaled<ops::BlockFormat::mxfp4>{values, scales});
  EXPECT_EQ(q.download(slice(values, 0, Range(0, 2))), (Bytes{0x55, 0x77}));
}

TEST(BlockScaled, AProductOfTwoFormatsWithSwizzledScales) {
  constexpr Index m = 131, n = 5, k = 96;
  const float sizes[] = {6, 0.5, -1, 1.5, 2, -3, 4, 0};
  std::vector<float> a(m * k), b(n * k);
  for (Index i = 0; i < m * k; ++i) a[i] = sizes[(i + i / k) % 8] * static_cast<float>(1 + i / 16 % 7) / 4;
  for (Index i = 0; i < n * k; ++i) b[i] = static_cast<float>((i % 15 - 7) << i / 32 % 3);
  std::vector<double> expected(m * n);
  for (Index i = 0; i < m * n * k; ++i) expected[i / k] += a[i / k / n * k + i % k] * b[i / k % n * k + i % k];
  Queue q;
  const auto left = q.allocate<std::uint8_t>(m, k / 2), left_scales = q.allocate<std::uint8_t>(256, 8);
  const auto right = q.allocate<std::uint8_t>(n, k), right_scales = q.allocate<std::uint8_t>(n, 3);
  const ops::BlockScaled<ops::BlockFormat::nvfp4> nv{left, left_scales, true, 4};
  const ops::BlockScaled<ops::BlockFormat::mxfp8> mx{right, right_scales};
  ops::quantize(q, q.upload(a, m, k), nv);
  ops::quantize(q, q.upload(b, n, k), mx);
  // Row 33 and block 5: the second tile, line 1, and there the second four.
  EXPECT_EQ(static_cast<float>(bit_cast<e4m3>(q.download(left_scales)[512 + 16 + 4 + 1])), 1 + (33 * 6 + 5) % 7);
  const auto c = poisoned<float>(q, m, n);
  ops::block_scaled_matmul(q, nv, transposed(mx), c);
  EXPECT_TRUE(near(q.download(c), expected, 0));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] {
        ops::dequantize(q, decltype(nv){left, left_scales}, q.allocate<float>(m, k));
      },
      "need 786 bytes"));
}

}  // namespace
}  // namespace tegel::test
