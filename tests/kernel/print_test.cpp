#include "support/data.hpp"

namespace tegel::test {
namespace {

template <class F>
std::string output_of(Queue& q, F f) {
  ::testing::internal::CaptureStdout();
  f();
  q.wait();
  return ::testing::internal::GetCapturedStdout();
}

TEGEL_FN void greet(Thread t, Span<const bf16> values) {
  if (t.local.x != 2) return;
  print("100% %s", t.local, values(1), -(Index{1} << 40), ~std::uint64_t{0}, 0.25, true, 'c', Vec<int, 2>(3, -4),
        values.shape(), std::int8_t{-5});
  print(warp_size, 1000001.0F, 0.1F, 1 + 1e-9);
}

TEGEL_FN void greet_block(Block<64> blk) { print(blk, "block", blk.index.x); }

TEST(Print, FormatsEachTypeByItself) {
  Queue q;
  const auto values = q.upload(std::vector<bf16>{1, 2.5F});
  EXPECT_EQ(output_of(q, [&] { q.launch<greet>(Grid::over(4), values); }),
            "100% %s (2, 0, 0) 2.5 -1099511627776 18446744073709551615 0.25 true c (3, -4) (2) -5\n"
            "32 1000001 0.1 1.000000001\n");
  EXPECT_EQ(output_of(q, [&] { q.launch<greet_block>(Grid{.blocks = 1}); }), "block 0\n");
}

constexpr int requirement_line = __LINE__ + 3;
TEGEL_FN void checked_store(Thread t, Span<const int> targets, Span<int> out) {
  const int target = targets(t.global.x);
  require(t, target < out.size(), "target", target, "is past 100% of", out.size(), 1.5F);
  t.barrier();
  out(target) = 1;
}

TEST(Require, EndsTheThreadAndThrowsAtTheNextWait) {
  Queue q;
  auto targets = counting<int>(128);
  targets[69] = 128;
  auto memory = q.upload(std::vector<int>(129));
  const auto out = slice(memory, Range(0, 128));
  q.launch<checked_store>(Grid{.blocks = 2, .threads = 64}, q.upload(targets), out);
  EXPECT_TRUE(throws<KernelError>([&] { q.download(out); }, "print_test.cpp:" + std::to_string(requirement_line) + ": ",
                                  "thread (5,0,0) of block (1,0,0): target 128 is past 100% of 128 1.5"));
  EXPECT_EQ(q.download(memory)[128], 0);
  q.launch<checked_store>(Grid{.blocks = 2, .threads = 64}, q.upload(counting<int>(128)), out);
  EXPECT_EQ(q.download(out), std::vector<int>(128, 1));
}

TEGEL_FN void refuse_block(Block<64> blk) { require(blk, blk.index.y != 2); }

TEST(RequireDeathTest, IsPrintedIfNobodyWaits) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto launch_and_exit = [] {
    Queue().launch<refuse_block>(Grid{.blocks = {1, 3}});
    std::exit(0);
  };
  EXPECT_EXIT(launch_and_exit(), ::testing::ExitedWithCode(1), R"(failed in block \(0,2,0\))");
}

TEST(Require, BelongsToItsQueue) {
  Queue faulty;
  Queue sound;
  faulty.launch<refuse_block>(Grid{.blocks = {1, 3}});
  sound.launch<refuse_block>(Grid{.blocks = {1, 2}});
  EXPECT_NO_THROW(sound.wait());
  EXPECT_TRUE(throws<KernelError>([&] { faulty.wait(); }, "failed in block (0,2,0)"));
}

}  // namespace
}  // namespace tegel::test
