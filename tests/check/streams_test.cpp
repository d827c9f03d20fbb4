#include "stream/streams.hpp"
#include "tegel/testing.hpp"

namespace tegel::test {
namespace {

TEST(CheckedScatter, ReportsCollisionsThatUniqueRulesOut) {
  Queue q;
  const auto ones = filled(q, 300, 1);
  const auto target = filled(q, 300, 0);
  auto indices = counting<int>(300);
  EXPECT_TRUE(runs_clean([&] { scatter(q, ones, Stored<int>(q, indices), target, unique_indices); }));
  // One thread of the scatter holds both of these, and their values are equal.
  indices[256] = 0;
  const CheckReport report = run_checked([&] { scatter(q, ones, Stored<int>(q, indices), target, unique_indices); });
  ASSERT_EQ(report.errors(), 1) << to_string(report);
  EXPECT_EQ(report.findings[0].kind, "race");
  EXPECT_NE(report.findings[0].message.find("target(0)"), std::string::npos) << to_string(report);
}

struct Positive {
  TEGEL_FN bool operator()(int x) const { return x > 0; }
};

TEST(CheckedStreams, AreCleanOverSeveralBlocks) {
  Queue q;
  constexpr Index size = 33'001;
  const Stored<int> in(q, random_integers(size, 0, size));
  const auto out = q.allocate<int>(size);
  const auto few = q.allocate<int>(9);
  EXPECT_TRUE(runs_clean([&] {
    scan(q, in, out);
    gather(q, view(in.data(), size), in, out);
    scatter(q, in, in, out, combine(plus{}));
    scatter(q, view(in.data(), 1500), view(in.data(), 1500), out, deterministic(plus{}));
    reduce(q, in, view(few.data(), 1));
    reduce(q, view(in.data(), 1000, 9), few, along(0));
    reduce(q, view(in.data() + size - Index{9} * 255, 9, 255), few, along(1));
    for (const Dims& shape : {Dims(1, 3667, 3), Dims(43, 7, 5), Dims(19, 5, 36), Dims(3, 3, 67), Dims(131, 7, 1)}) {
      const auto lines = view(in.data() + size - shape[0] * shape[1] * shape[2], shape);
      scan(q, lines, view(out.data(), shape), along(1));
      reduce(q, lines, view(out.data(), shape[0], shape[2]), along(1));
    }
    compact(q, in, out, view(few.data(), 1), Positive{});
    histogram(q, in, few, 0, size);
  }));
}

TEST(CheckedStreams, LookBackInAnyOrder) {
  Queue q;
  constexpr Index size = 70'001;
  const Stored<int> in(q, random_integers(size, 0, 9));
  const auto out = q.allocate<int>(size);
  const auto count = q.allocate<int>(1);
  const auto work = [&] {
    scan(q, in, out);
    compact(q, in, out, count, Positive{});
  };
  const CheckReport report = run_checked(work, {.schedules = 12});
  EXPECT_GT(report.blocks, 8);
  EXPECT_TRUE(report.findings.empty()) << to_string(report);
}

}  // namespace
}  // namespace tegel::test
