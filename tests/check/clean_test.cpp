// Correct kernels that a cruder checker would blame.
#include <cstring>
#include <tegel/testing.hpp>

#include "corpus/corpus.hpp"

namespace tegel::corpus {
namespace {

template <class Work>
testing::AssertionResult has_no_findings(Work work, const CheckOptions& options = {}) {
  const CheckReport report = run_checked(work, options);
  return testing::AssertionResult(report.launches > 0 && report.findings.empty()) << to_string(report);
}

TEGEL_FN void locked_sum(Thread t, Span<int> lock, Span<int> total) {
  while (atomic_compare_exchange(lock(0), 0, 1, MemoryOrder::acquire) != 0) continue;
  total(0) += t.local.x;
  atomic_store(lock(0), 0, MemoryOrder::release);
}

TEST(Clean, ALock) {
  Queue q;
  const auto total = zeros(q, 1);
  EXPECT_TRUE(has_no_findings([&] { q.launch<locked_sum>(grid(50, 100), zeros(q, 1), total); }));
  EXPECT_TRUE(matches(q, total, std::vector{50 * 4950}));
}

/// One thread waits and releases for its whole block. With `step` 1, each block waits for a later one.
TEGEL_FN void look_back(Thread t, Span<int> flags, Matrix<int> sums, int step) {
  const Index other = t.block.x + step;
  if (flags.contains(other)) {
    while (t.local.x == 0 && atomic_load(flags(other), MemoryOrder::acquire) == 0) continue;
    t.barrier();
    sums(t.block.x, t.local.x) += sums(other, 63 - t.local.x);
  }
  t.barrier();
  if (t.local.x == 5) atomic_store(flags(t.block.x), 1, MemoryOrder::release);
}

TEST(Clean, AChainOfBlocksInEitherDirection) {
  for (const auto& [blocks, step] : {std::pair{300, -1}, std::pair{32, 1}}) {
    Queue q;
    const auto sums = q.upload(std::vector<int>(blocks * 64, 1), blocks, 64);
    const auto launch = [&, blocks = blocks, step = step] {
      q.launch<look_back>(grid(blocks, 64), zeros(q, blocks), sums, step);
    };
    EXPECT_TRUE(has_no_findings(launch));
    EXPECT_TRUE(matches(q, slice(sums, step < 0 ? blocks - 1 : 0), std::vector<int>(64, blocks)));
  }
}

TEGEL_FN void lanes_apart(Thread t, Span<Vec<float, 4>> v) {
  if (t.local.x == 0) v(0).x = 1;
  if (t.local.x == 1) v(0).z = 3;
  if (t.local.x == 2) v(1).xy() = Vec<float, 2>(5, 6);
  if (t.local.x == 3) lanes<"wz">(v(1)) = Vec<float, 2>(8, 7);
  if (t.local.x == 4) lanes<"yw">(v(0)) = Vec<float, 2>(2, 4);
  t.barrier();
  if (t.local.x < 2) v(2 + t.local.x) = v(t.local.x);
}

TEST(Clean, LanesWrittenApartAndReadWhole) {
  Queue q;
  const auto v = q.allocate<Vec<float, 4>>(4);
  EXPECT_TRUE(has_no_findings([&] { q.launch<lanes_apart>(grid(1, 5), v); }));
  EXPECT_TRUE(matches(q, scalarize(slice(v, Range(2, 4))), std::vector{1, 2, 3, 4, 5, 6, 7, 8}));
}

struct Padded {
  char tag;
  float value;
};

TEGEL_FN void padding(Thread /*t*/, Span<Padded> structs, Span<Vec<float, 3>> triples) {
  structs(0).tag = 1;
  structs(0).value = 2;
  structs(1) = structs(0);
  triples(0).x = triples(0).y = triples(0).z = 1;
  triples(1) = triples(0);
}

TEST(Clean, Padding) {
  Queue q;
  EXPECT_TRUE(
      has_no_findings([&] { q.launch<padding>(grid(1, 1), q.allocate<Padded>(2), q.allocate<Vec<float, 3>>(2)); }));
}

TEGEL_FN void copy_bytes(Thread t, Span<const unsigned char> in, Span<unsigned char> out) {
  out(t.global.x) = in(t.global.x);
}

TEST(Clean, MemoryThatHostCodeWrote) {
  Queue q("cpu");
  // Each value of a byte meets each place in a word, and the last byte stands alone in its word.
  for (int last = 0; last < 256; ++last) {
    std::vector<unsigned char> bytes(5, last);
    std::vector<unsigned char> copied(5);
    const auto in = q.allocate<unsigned char>(5);
    std::memcpy(in.data(), bytes.data(), bytes.size());
    ASSERT_TRUE(has_no_findings([&] { q.launch<copy_bytes>(Grid::over(5), in, view(copied.data(), 5)); }));
    ASSERT_EQ(copied, bytes);
  }
}

TEGEL_FN void rereads(Thread t, Span<const float> in, Span<float> out) {
  float sum = 0;
  for (int i = 0; i < 1'500'000; ++i) sum += in(1);
  out(t.global.x) = sum;
}

TEGEL_FN void falling_maximum(Thread /*t*/, Span<const int> in, Span<int> most) {
  for (Index i = in.size() - 1; i >= 0; --i) atomic_or(most(0), in(i) > 0 ? 1 : 0);
}

TEST(Clean, LongLoopsThatChangeNothing) {
  Queue q;
  EXPECT_TRUE(has_no_findings([&] { q.launch<rereads>(grid(2, 1), ramp(q, 2), ramp(q, 2)); }));
  EXPECT_TRUE(has_no_findings([&] { q.launch<falling_maximum>(grid(1, 1), ramp<int>(q, 1'200'000), zeros(q, 1)); }));
}

TEGEL_FN void scaled(Block<32> blk, Matrix<float> data, Shared<float, 8, 8> staged) {
  Fragment<float, 8, 8, 32> values{};
  copy(blk, tile<8, 8>(data, 0, 0), staged, fill(0));
  blk.barrier();
  const float sum = block_reduce(blk, staged, 0.0F);
  copy(blk, staged, values);
  for_each(blk, values, [&](float& value, int, int) {
    Registers<float, 2> own{};
    own(1) = value / sum;
    value = own(1);
  });
  copy(blk, values, tile<8, 8>(data, 0, 0));
  print(blk, "scaled by", sum);
}

TEST(Clean, UniformCodeAndCapturedLaunches) {
  Queue q;
  const auto data = q.upload(std::vector<float>(35, 2), 5, 7);
  const Graph graph = q.capture([&] { q.launch<scaled>(Grid{.blocks = 1}, data); });
  EXPECT_TRUE(has_no_findings([&] { graph.replay(); }));
  EXPECT_TRUE(matches(q, data, std::vector<double>(35, 1.0 / 35), {.relative = 1e-6}));
}

}  // namespace
}  // namespace tegel::corpus
