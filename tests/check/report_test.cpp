#include <tegel/testing.hpp>
#include <thread>

#include "corpus/corpus.hpp"
#include "patterns/patterns.hpp"

namespace tegel::corpus {
namespace {

/// The text of the one finding that the work must give.
template <class Work>
std::string only_finding(Work work, const CheckOptions& options = {}) {
  const CheckReport report = run_checked(work, options);
  EXPECT_EQ(report.findings.size(), 1U) << to_string(report);
  return to_string(report);
}

#define EXPECT_HOLDS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

TEGEL_FN void write_at(Thread /*t*/, Span<int> out, Index at) { out.data()[at] = 7; }

TEST(Safety, ARawStoreNeverLands) {
  Queue q;
  std::vector<int> host(64);
  EXPECT_HOLDS(only_finding([&] { q.launch<write_at>(grid(1, 1), view(host.data(), 32), 32); }),
               "writes 4 bytes at byte 128 of out, which has 128");
  EXPECT_EQ(host, std::vector<int>(64));
  for (const Index at : {Index{-1}, Index{10'000}, Index{1} << 43, Index{1} << 60}) {
    EXPECT_HOLDS(only_finding([&] { q.launch<write_at>(grid(1, 1), zeros(q, 4), at); }), "[out-of-bounds]");
  }
  static const int constant = 1;
  EXPECT_HOLDS(only_finding([&] { q.launch<write_at>(grid(1, 1), view(const_cast<int*>(&constant), 1), 0); }),
               "at an address that the kernel may not use");
}

TEGEL_FN void count_down(Thread t, Span<unsigned> out) {
  unsigned sum = 0;
  for (unsigned i = t.local.x + 1; i != 0; i += 2) sum += i;
  out(0) = sum;
}

TEGEL_FN void wait_plainly(Thread t, Span<int> flag, bool as_volatile) {
  while (as_volatile ? *static_cast<volatile int*>(flag.data()) == 0 : flag(0) == 0) continue;
  t.barrier();
}

TEST(Safety, LoopsWithoutAtomicsEnd) {
  Queue q;
  const CheckOptions brief{.steps = 5'000'000};
  EXPECT_HOLDS(only_finding([&] { q.launch<count_down>(grid(1, 1), q.allocate<unsigned>(1)); }, brief), "[deadlock]");
  EXPECT_HOLDS(only_finding([&] { q.launch<wait_plainly>(grid(99, 2), zeros(q, 1), false); }, brief), "its budget");
  EXPECT_HOLDS(only_finding([&] { q.launch<wait_plainly>(grid(9, 2), zeros(q, 1), true); }), "waits for flag(0)");
}

TEST(Report, CoversHostCode) {
  Queue q;
  const Span<float> gone = view(ramp(q, 4).data(), 4);
  EXPECT_HOLDS(only_finding([&] { q.download(gone); }), "download uses the buffer allocated at");
  EXPECT_HOLDS(only_finding([&] { ramp(q, 4)(4) = 1; }), "index (4) is outside the shape (4)");
}

TEGEL_FN void read_swizzle(Thread /*t*/, Span<Vec<float, 4>> v) {
  const Vec<float, 2> pair = v(0).zw();
  v(1).xy() = pair;
}

TEST(Report, CountsASwizzleThatIsRead) {
  Queue q;
  EXPECT_HOLDS(only_finding([&] { q.launch<read_swizzle>(grid(1, 1), q.allocate<Vec<float, 4>>(2)); }),
               "reads v(0), which was never written");
}

struct Unnamed {
  template <class... Tensors>
  TEGEL_FN void operator()(Thread t, Tensors... tensors) const {
    ((tensors(t.global.x) = 1), ...);
  }
};

TEST(Report, FoldsRepeatsAndFallsBackOnPositions) {
  Queue q;
  const CheckReport report = run_checked([&] {
    for (int i = 0; i < 3; ++i) q.launch(grid(5, 4), Unnamed{}, ramp(q, 20), ramp(q, 10));
  });
  ASSERT_EQ(report.findings.size(), 1U);
  const Finding& finding = report.findings[0];
  EXPECT_EQ(finding.message, "element (10) of argument 2 is outside its extent (10)");
  EXPECT_EQ(finding.count, 30);
  EXPECT_EQ(finding.coordinate, std::vector<Index>{10});
  EXPECT_EQ(finding.parties[0].thread, (std::array<Index, 3>{2, 0, 0}));
  EXPECT_EQ(finding.parties[0].block, (std::array<Index, 3>{2, 0, 0}));
}

TEGEL_FN void increment(Thread t, Span<int> data) { data(t.global.x) += 1; }

TEST(Report, SaysWhenItIsASample) {
  Queue q;
  const auto data = zeros(q, 6400);
  const CheckReport report = run_checked([&] { q.launch<increment>(grid(100, 64), data); }, {.sample = 7});
  EXPECT_EQ(report.checked_blocks, 7);
  EXPECT_HOLDS(to_string(report), "a sample: 7 of 100 blocks");
  EXPECT_TRUE(matches(q, data, std::vector<int>(6400, 1)));
  // The last block is always part of it.
  const auto most = q.allocate<int>(6400);
  q.upload(std::vector<int>(6399), view(most.data(), 6399));
  EXPECT_HOLDS(only_finding([&] { q.launch<increment>(grid(100, 64), most); }, {.sample = 2}), "data(6399)");
}

TEST(Report, ShadowIsAtMostSixteenTimesTheMemory) {
  Queue q;
  const CheckReport report = run_checked([&] { q.launch<increment>(Grid::over(1 << 18), zeros(q, 1 << 18)); });
  EXPECT_EQ(report.accesses, 2 << 18);
  EXPECT_GT(report.shadow_bytes, 1 << 20);
  EXPECT_LE(report.shadow_bytes, 16 << 20);
}

TEST(ReportDeathTest, AProgramWithErrorsFails) {
  const auto program = [] {
    Queue q;
    q.launch<increment>(grid(1, 5), zeros(q, 4));
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(program(), testing::ExitedWithCode(1), "data.4. is outside.*tegel: 1 error");
}

TEST(Report, KeepsHostThreadsApart) {
  Index errors[2] = {-1, -1};
  const auto work = [&](int i) {
    errors[i] = run_checked([&] {
                  Queue q;
                  for (int round = 0; round < 50; ++round) q.launch<increment>(grid(1, 4 + i), zeros(q, 4));
                }).errors();
  };
  std::thread other(work, 1);
  work(0);
  other.join();
  EXPECT_EQ(errors[0], 0);
  EXPECT_EQ(errors[1], 1);
}

TEST(Assertions, FailWithTheReport) {
  Queue q;
  EXPECT_TRUE(runs_clean([&] { q.launch<increment>(grid(1, 4), zeros(q, 4)); }));
  EXPECT_FALSE(runs_clean([] {}));
  const testing::AssertionResult result = runs_clean([&] { q.launch<increment>(grid(1, 5), zeros(q, 4)); });
  EXPECT_FALSE(result);
  EXPECT_HOLDS(result.message(), "data(4) is outside its extent (4)");
}

TEST(Assertions, NameTheFirstDifferences) {
  Queue q;
  const auto found = ramp(q, 2, 3);
  const float nan = __builtin_nanf("");
  EXPECT_TRUE(matches(q, found, ramp<int>(q, 2, 3)));
  EXPECT_TRUE(matches(q, q.upload(std::vector{nan}), std::vector{nan}));
  EXPECT_FALSE(matches(q, ramp(q, 1), std::vector{__builtin_inff()}, {.relative = 1}));
  EXPECT_EQ(compare(q, found, std::vector<float>{0, 1, 2, 3.5, 4.125, nan}, {.absolute = 0.25}).text,
            "2 of 6 elements differ:\n  at (1, 0): found 3, expected 3.5\n  at (1, 2): found 5, expected nan");
  EXPECT_EQ(compare(q, found, ramp(q, 3, 2)).text, "the shape is (2, 3), but (3, 2) was expected");
  testing::internal::CaptureStdout();
  print(compare(q, q.upload({bf16(1)}), std::vector{1.001}));
  print(compare(q, found, found));
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "1 of 1 elements differ:\n  at (0): found 1, expected 1.0009999999999999\nall elements agree\n");
}

TEST(Profile, GivesWhatAGpuMeasures) {
  Queue q;
  for (const patterns::Pattern& pattern : patterns::all) {
    const CheckReport report = run_checked([&] { launch_pattern(q, pattern); }, {.profile = true});
    Index requests = 0;
    Index cost = 0;
    for (const LineProfile& line : report.profile) {
      if (line.is_shared != pattern.is_shared || (line.operation == "store") != pattern.stores) continue;
      requests += line.requests;
      cost += line.cost;
    }
    EXPECT_EQ(report.errors(), 0) << to_string(report);
    EXPECT_EQ(requests, 1) << pattern.name;
    EXPECT_EQ(cost, pattern.cost) << pattern.name;
  }
}

TEGEL_FN void add_vectors(Thread t, Span<const Vec<float, 4>> a, Span<Vec<float, 4>> b) {
  b(t.global.x) = a(t.global.x) + b(t.global.x);
}

TEST(Profile, TakesAVectorsLanesTogether) {
  Queue q;
  const auto a = ramp(q, 256);
  const auto b = ramp(q, 256);
  const auto launch = [&] { q.launch<add_vectors>(grid(1, 64), vectorize<4>(a), vectorize<4>(b)); };
  const CheckReport report = run_checked(launch, {.profile = true});
  EXPECT_EQ(report.profile.size(), 3U);
  for (const LineProfile& line : report.profile) {
    EXPECT_EQ(line.requests, 2);
    EXPECT_EQ(line.cost, 32);
    EXPECT_EQ(line.ideal, 32);
  }
}

TEGEL_FN void accelerate(Thread t, Span<Vec<float, 3>> speeds) { speeds(t.global.x) += 1; }

TEST(Profile, MovesAThreeVectorWhole) {
  Queue q;
  const auto speeds = q.upload(std::vector<Vec<float, 3>>(32));
  const CheckReport report = run_checked([&] { q.launch<accelerate>(grid(1, 32), speeds); }, {.profile = true});
  ASSERT_EQ(report.profile.size(), 2U);
  for (const LineProfile& line : report.profile) EXPECT_EQ(line.requests, 1) << line.operation;
}

struct Operands {
  Span<const float> near, far;
};

TEGEL_FN void add_members(Thread t, Operands in, Span<float> out) {
  out(t.local.x) = in.near(t.local.x) + in.far(8 * t.local.x);
}

TEST(Profile, NamesTheTensorsInAStructByTheirBuffers) {
  Queue q;
  const auto near = q.upload(std::vector<float>(32));
  const auto far = q.upload(std::vector<float>(256));
  const std::string at = "report_test.cpp:";
  constexpr int first = __LINE__ - 3;
  const auto out = ramp(q, 32);
  const auto launch = [&] { q.launch<add_members>(grid(1, 32), Operands{near, far}, out); };
  const CheckReport report = run_checked(launch, {.profile = true});
  ASSERT_EQ(report.profile.size(), 3U);
  for (const LineProfile& line : report.profile) {
    if (line.tensor == "out") continue;
    EXPECT_TRUE(line.tensor.ends_with(at + std::to_string(line.cost == 4 ? first : first + 1))) << line.tensor;
  }
}

TEGEL_FN void add_totals(Thread t, Span<float> x) {
  const float mine = x(t.global.x);
  x(t.global.x) = warp_reduce(t, mine) + block_reduce(t, mine) + static_cast<float>(warp_ballot(t, mine > 3));
}

TEST(Profile, LeavesOutWhatLanesHandEachOther) {
  Queue q;
  const auto x = ramp(q, 64);
  const CheckReport report = run_checked([&] { q.launch<add_totals>(grid(1, 64), x); }, {.profile = true});
  EXPECT_EQ(report.profile.size(), 2U);
  for (const LineProfile& line : report.profile) EXPECT_EQ(line.requests, 2);
}

}  // namespace
}  // namespace tegel::corpus
