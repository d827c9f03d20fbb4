#include <thread>

#include "support/data.hpp"

namespace tegel::test {

namespace {

using Ints = std::vector<int>;

class Cuda : public ::testing::Test {
 protected:
  void SetUp() override {
    if (q.device().kind != DeviceKind::cuda) GTEST_SKIP() << "needs a GPU";
  }
  Queue q;
};

TEGEL_FN void increment(Thread t, Span<int> values) { ++values(t.global.x); }
TEGEL_FN void increment_behind(Thread t, int* values) { ++values[t.global.x]; }

TEST_F(Cuda, RefusesMemoryOfAnotherDevice) {
  Queue cpu("cpu");
  auto here = q.upload(Ints{1});
  auto there = cpu.upload(Ints{2});
  Ints plain{3};
  const Grid one = Grid::over(1);
  EXPECT_TRUE(throws<ArgumentError>([&] { q.launch<increment>(one, there); }, "on cpu", "runs on cuda:0"));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { q.launch<increment>(one, view(plain.data(), 1)); }, "CPU's memory", "cuda:0"));
  EXPECT_TRUE(throws<ArgumentError>([&] { cpu.launch<increment>(one, here); }, "on cuda:0", "runs on cpu"));
  EXPECT_TRUE(throws<ArgumentError>([&] { cpu.launch<increment>(one, here.view()); }, "on cuda:0", "runs on cpu"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::leaky_relu(q, cpu.allocate<float>(1), q.allocate<float>(1)); },
                                    "the input", "on cpu"));
  EXPECT_TRUE(throws<ArgumentError>([&] { cpu.download(here); }, "on cuda:0"));
  q.launch<increment>(one, here);
  cpu.launch<increment>(one, there);
  EXPECT_EQ(q.download(here)[0] + cpu.download(there)[0], 5);
}

TEST_F(Cuda, TrustsAKnownAddressOnlyOnItsGpuAndWhileItIsKnown) {
  Ints plain(40);
  const auto is_refused = [&](int at) {
    return throws<ArgumentError>([&] { q.occupancy<increment>(Grid::over(1), view(&plain[at], 1)); }, "CPU's memory");
  };
  {
    detail::cuda::KnownAddresses known(0);
    for (int at = 1; at < 40; ++at) known.add(&plain[at]);
    EXPECT_FALSE(is_refused(1));
    EXPECT_TRUE(is_refused(0));
    EXPECT_TRUE(is_refused(39));
    detail::cuda::KnownAddresses elsewhere(1);
    elsewhere.add(&plain[0]);
    EXPECT_TRUE(is_refused(0));
  }
  EXPECT_TRUE(is_refused(1));
}

TEST_F(Cuda, StaysUsableWhenMemoryRunsOut) {
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { q.allocate<char>(q.device().memory_bytes); }, "too few are free"));
  EXPECT_EQ(q.download(q.upload(Ints{4})), Ints{4});
}

TEST_F(Cuda, WorksOnTheCallersStreamAndInItsCapture) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  float* memory = nullptr;
  ASSERT_EQ(cudaMalloc(&memory, 18 * sizeof(float)), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  {
    Queue adopted = Queue::adopt(stream);
    EXPECT_EQ(adopted.cuda_stream(), stream);
    EXPECT_TRUE(throws<Error>([&] { adopted.wait(); }, "captured"));
    ops::fill(adopted, view(memory, 9), 2);
    // Rows of three floats are misaligned, so this also allocates scratch memory.
    ops::matmul(adopted, view(memory, 3, 3), view(memory, 3, 3), view(memory + 9, 3, 3));
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&ready, graph), cudaSuccess);
  for (int round = 0; round < 2; ++round) ASSERT_EQ(cudaGraphLaunch(ready, stream), cudaSuccess);
  EXPECT_EQ(Queue::adopt(stream).download(view(memory + 9, 9)), std::vector<float>(9, 12));
  cudaGraphExecDestroy(ready);
  cudaGraphDestroy(graph);
  cudaFree(memory);
  cudaStreamDestroy(stream);
}

TEST_F(Cuda, AdoptsTheDefaultStream) {
  Queue adopted = Queue::adopt(nullptr);
  auto values = adopted.upload(Ints{1});
  adopted.launch<increment>(Grid::over(1), values);
  EXPECT_EQ(adopted.download(values), Ints{2});
}

TEST_F(Cuda, WorksFromAThreadThatHasNoContext) {
  auto values = q.upload(Ints{1});
  std::thread([&] { q.launch<increment>(Grid::over(1), values.view()); }).join();
  std::thread([&] { Queue::adopt(q.cuda_stream()).launch<increment>(Grid::over(1), values.view()); }).join();
  std::thread([] {
    // As for any GPU but 0, whose context the thread would otherwise keep.
    { const detail::cuda::OnDevice here(detail::cuda::Gpu::get(0).context, 1); }
    CUcontext left = nullptr;
    detail::cuda::driver().cuCtxGetCurrent(&left);
    EXPECT_EQ(left, nullptr);
  }).join();
  EXPECT_EQ(q.download(values), Ints{3});
}

TEGEL_FN void scale_slowly(Thread /*t*/, Span<int> value, int factor) {
  const int before = atomic_load(value(0));
  for (int i = 0; i < 20'000; ++i) atomic_load(value(0));
  value(0) = before * factor + 1;
}

__global__ void scale_on_users_stream(Span<int> value) { scale_slowly(Thread::current(), value, 2); }

TEST_F(Cuda, IsOrderedWithThePerThreadDefaultStream) {
  detail::cuda::has_per_thread_default = true;
  Queue ordered;
  detail::cuda::has_per_thread_default = false;
  auto value = ordered.upload(Ints{1});
  ordered.wait();
  for (int round = 0; round < 2; ++round) {
    scale_on_users_stream<<<1, 1, 0, cudaStreamPerThread>>>(value);
    ordered.launch<scale_slowly>(Grid::over(1), value, 10);
  }
  scale_on_users_stream<<<1, 1, 0, cudaStreamPerThread>>>(value);
  EXPECT_EQ(ordered.download(value), Ints{1263});
}

TEST_F(Cuda, TakesAllMemoryFromTheCallersAllocator) {
  struct Arena {
    Buffer<char> memory;
    int given = 0;
    int returned = 0;
  } arena{q.allocate<char>(512)};
  const auto allocate = [](void* context, std::size_t bytes, int /*gpu*/, CUstream_st* /*stream*/) -> void* {
    Arena& from = *static_cast<Arena*>(context);
    return bytes > 256 ? nullptr : from.memory.data() + 256 * from.given++;
  };
  const auto release = [](void* context, void* /*memory*/) { ++static_cast<Arena*>(context)->returned; };
  Queue adopted(detail::Trusted{}, q.cuda_stream(), {allocate, release, &arena});
  EXPECT_EQ(adopted.allocate<char>(3).data(), arena.memory.data());
  EXPECT_EQ(adopted.scratch<char>(detail::Trusted{}, 3).data(), arena.memory.data() + 256);
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { adopted.allocate<char>(257); }));
  EXPECT_EQ(arena.returned, 2);
}

TEGEL_FN void always_fail(Thread t) { require(t, false, "as planned"); }

TEST_F(Cuda, AnyStreamsFaultCanBeTakenOnce) {
  Queue::adopt(nullptr).launch<always_fail>(Grid::over(1 << 20));
  std::string message;
  while (message.empty()) message = detail::cuda::faults->take(0);
  EXPECT_NE(message.find("as planned"), std::string::npos);
  EXPECT_NO_THROW(Queue::adopt(nullptr).wait());
}

TEST_F(Cuda, LaunchesAKernelThatWasLoadedAtRunTime) {
  const std::string ptx =
      detail::text(".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry count(.param .align 8 .b8 part[",
                   sizeof(detail::arch::GridPart),
                   "], .param .u64 call) { .reg .u64 at; ld.param.u64 at, [call]; red.add.u32 [at], 1; ret; }");
  detail::cuda::Entry entry(detail::cuda::kernel_in(detail::cuda::load_library(ptx.c_str()), "count"), false);
  const auto& gpu = static_cast<const detail::cuda::StreamBackend&>(q.backend(detail::Trusted{}));
  const detail::arch::Geometry grid{{3, 1, 1}, {33, 1, 1}, {}, {1, 1, 1}};
  auto count = q.upload(Ints{0});
  int* const call = count.data();
  entry.launch(gpu, grid, q.device().limits.shared_bytes, &call);
  EXPECT_EQ(q.download(count), Ints{99});
  EXPECT_EQ(entry.occupancy(gpu, grid, q.device().limits.shared_bytes).blocks_per_unit, 1);
}

TEST_F(Cuda, TuneRestoresTheCallersMemoryBehindAPointer) {
  int* memory = nullptr;
  ASSERT_EQ(cudaMalloc(&memory, sizeof(int)), cudaSuccess);
  q.upload(Ints{1}, view(memory, 1));
  const auto run = [&](int) { q.launch<increment_behind>(Grid::over(1), memory); };
  tune(q, "", run, 1, 2);
  EXPECT_EQ(q.download(view(memory, 1)), Ints{2});
  cudaFree(memory);
}

struct FreshProbe : detail::WgmmaProbe {};

TEST_F(Cuda, RefusesFilesThatDifferInMmaAsync) {
  if (q.device().sm != 90) GTEST_SKIP() << "needs a Hopper GPU";
  static const bool own = has_mma_async(q);
  const detail::AskingFile other{[](const Queue&) { return !own; }};
  EXPECT_TRUE(throws<DeviceError>([&] { has_mma_async<FreshProbe>(q); }, "sm_90a", "same GPUs"));
  detail::AskingFile::last = other.next;
}

/// Keeps about a hundred values alive, which 1024 threads have no registers for.
TEGEL_FN void hungry(Thread t, Span<float> values) {
  Registers<float, 100> kept;
  unroll<100>([&](auto i) { kept(i) = values(i); });
  for (Index round = 0; round < values.size(); ++round) {
    unroll<100>([&](auto i) { kept(i) = kept(i) * kept((i + 1) % 100) + 1; });
  }
  if (t.global.x < 0 || values(0) < 0) unroll<100>([&](auto i) { values(i) = kept(i); });
}

TEST_F(Cuda, NamesRegistersAsTheLimitAndLaunchBoundsLiftIt) {
  auto values = q.upload(std::vector<float>(100));
  const Grid full{.blocks = 1, .threads = 1024};
  EXPECT_TRUE(throws<LimitError>([&] { q.launch<hungry>(full, values); }, "1024 threads", "registers", "max_threads"));
  constexpr LaunchOptions bounded{.max_threads = 1024};
  EXPECT_LE((q.occupancy<hungry, bounded>(full, values).registers), 64);
  q.launch<hungry, bounded>(full, values);
  EXPECT_NO_THROW(q.wait());
}

}  // namespace
}  // namespace tegel::test
