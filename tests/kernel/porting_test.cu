#include "support/data.hpp"

// Tegel inside CUDA code that already exists, and such code inside Tegel.
namespace tegel::test {
namespace {

class Porting : public ::testing::Test {
 protected:
  void SetUp() override {
    if (q.device().kind != DeviceKind::cuda) GTEST_SKIP() << "needs a GPU";
  }
  Queue q;
};

__global__ void row_sums(const float* in, float* out, int rows, int cols) {
  __shared__ float staged[4][33];
  const Thread t = Thread::current();
  const auto cells = slice(view(staged), whole, Range(Const<0>{}, Const<32>{}));
  copy(t, tile<4, 32>(view(in, rows, cols), t.block.x, 0), cells, fill(0));
  __syncthreads();
  const float sum = warp_reduce(t, staged[threadIdx.y][threadIdx.x]);
  if (t.lane() == 0) view(out, rows).store(t.block.x * 4 + t.warp(), sum);
}

TEST_F(Porting, ThreadsAndTensorsWorkInAGlobalFunction) {
  const auto in = q.upload(counting<float>(7 * 21));
  auto out = poisoned<float>(q, 7);
  row_sums<<<2, dim3(32, 4), 0, q.cuda_stream()>>>(in.data(), out.data(), 7, 21);
  const auto found = q.download(out);
  for (int row = 0; row < 7; ++row) EXPECT_EQ(found[row], 210 + 441 * row);
}

__global__ void square(Matrix<const f16> a, Matrix<float> c) {
  __shared__ f16 staged[32][32];
  const auto blk = Block<64>::current();
  copy(blk, a, view(staged));
  blk.barrier();
  Fragment<float, 32, 32, 64> sums{};
  mma(blk, view(staged), view(staged), sums);
  copy(blk, sums, c);
}

TEST_F(Porting, BlocksWorkOverSharedArrays) {
  std::vector<f16> a(1024);
  for (int i = 0; i < 1024; ++i) a[i] = i % 11;
  auto c = poisoned<float>(q, 32, 32);
  const auto a_buffer = q.upload(a, 32, 32);
  square<<<1, dim3(16, 4), 0, q.cuda_stream()>>>(a_buffer, c);
  std::vector<double> expected(1024);
  for (int i = 0; i < 1024 * 32; ++i)
    expected[i / 32] += (i / 1024 * 32 + i % 32) % 11 * ((i % 32 * 32 + i / 32 % 32) % 11);
  EXPECT_TRUE(near(q.download(c), expected, 0));
}

__device__ int existing_helper(unsigned x) { return __popc(x) + static_cast<int>(blockDim.x); }
__device__ void count_bits(Thread t, Span<int> out) { out(t.global.x) = existing_helper(t.local.x); }
constexpr LaunchOptions cuda_only{.max_threads = 64, .min_blocks = 4, .target = Target::gpu};

TEST_F(Porting, ACudaOnlyKernelCallsDeviceHelpers) {
  auto out = q.allocate<int>(4);
  q.launch<count_bits, cuda_only>(Grid{.blocks = 1, .threads = 4}, out);
  EXPECT_EQ(q.download(out), (std::vector{4, 5, 5, 6}));
  Queue cpu("cpu");
  EXPECT_TRUE(throws<DeviceError>([&] { cpu.launch<count_bits, cuda_only>(Grid::over(4), cpu.allocate<int>(4)); },
                                  "count_bits", "cannot run on cpu"));
}

}  // namespace
}  // namespace tegel::test
