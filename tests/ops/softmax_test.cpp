#include "ops/fitted.hpp"
#include "ops/lines.hpp"

namespace tegel::test {
namespace {

constexpr float inf = std::numeric_limits<float>::infinity();

void log_softmax_of(std::vector<double>& line) {
  double most = line[0];
  double sum = 0;
  for (const double x : line) most = std::fmax(most, x);
  for (const double x : line) sum += std::exp(x - most);
  for (double& x : line) x = x - most - std::log(sum);
}

void softmax_of(std::vector<double>& line) {
  log_softmax_of(line);
  for (double& x : line) x = std::exp(x);
}

template <class Out, class T>
void expect_softmax(Queue& q, const LineShape& s, const std::vector<T>& values, double relative) {
  const auto op = [&](const AnyTensor<T>& in, const AnyTensor<Out>& out) { ops::softmax(q, in, out, 1); };
  expect_lines<Out>(q, s, values, op, softmax_of, relative, 0);
}

void expect_log_softmax(Queue& q, const LineShape& s, const std::vector<float>& values) {
  const auto op = [&](const AnyTensor<float>& in, const AnyTensor<float>& out) { ops::log_softmax(q, in, out, 1); };
  expect_lines<float>(q, s, values, op, log_softmax_of, 2e-7, 3e-6);
}

TEST(Softmax, MatchesFloat64AlongRows) {
  Queue q;
  for (const LineShape& s : row_shapes) {
    expect_softmax<float>(q, s, drifting<float>(s.size(), 10, 500), 5e-6);
    expect_softmax<bf16>(q, s, drifting<bf16>(s.size(), 10), 0x1.01p-8);
    expect_log_softmax(q, s, drifting<float>(s.size(), 100));
  }
}

TEST(Softmax, MatchesFloat64AlongInnerAxes) {
  Queue q;
  for (const LineShape& s : std::vector<LineShape>{{3, 5, 7},
                                                   {3, 2, 601},
                                                   {1, 7, 131},
                                                   {2, 33, 600},
                                                   {1, 1000, 37},
                                                   {2, 3000, 2},
                                                   {1, 9001, 19},
                                                   {3, 9001, 3}}) {
    expect_softmax<float>(q, s, drifting<float>(s.size(), 10), 5e-6);
    expect_softmax<bf16>(q, s, drifting<bf16>(s.size(), 10), 0x1.01p-8);
    expect_log_softmax(q, s, drifting<float>(s.size(), 100));
  }
}

TEST(Softmax, FoldsShortLinesOfNarrowSlabs) {
  Queue q;
  if (ops::kit::machine_of(q).is_cpu) GTEST_SKIP() << "this is a kernel of a GPU";
  const auto op = [&](const AnyTensor<float>& in, const AnyTensor<float>& out) {
    run_fitted<ops::detail::ShortLines<float, float, float, 0, 4, 2>>(q, [&](ops::kit::Plan& plan) {
      ops::detail::plan_softmax(plan, "softmax", ops::detail::LineKind::softmax, in, out, 1);
    });
  };
  for (const LineShape& s : {LineShape{37, 3, 33, 1, 2}, LineShape{3, 4, 131}})
    expect_lines<float>(q, s, drifting<float>(s.size(), 10), op, softmax_of, 5e-6, 0);
}

TEST(Softmax, StreamsWhatTheCachesCannotHold) {
  if (detail::arch::cpu_runs_real_threads) GTEST_SKIP() << "this is a path of the CPU";
  Queue q;
  const LineShape s{2800, 3001, 1, 1, 3};
  expect_softmax<bf16>(q, s, drifting<bf16>(s.size(), 10), 0x1.01p-8);
}

TEST(Softmax, KeepsTheDigitsOfDoublesAndWidensHalves) {
  Queue q;
  for (const LineShape& s : std::vector<LineShape>{{3, 2051, 1, 1, 1}, {1, 20000}}) {
    expect_softmax<double>(q, s, drifting<double>(s.size(), 10), 1e-13);
    expect_softmax<float>(q, s, drifting<f16>(s.size(), 10), 5e-6);
  }
}

// With real threads, the CPU takes the paths of the GPU that it stands in for.
TEST(Softmax, NeedsNoClusters) {
  const char* const before = std::getenv("TEGEL_ARCH");
  const std::string kept = before != nullptr ? before : "";
  for (const char* arch : {"sm_75", "sm_80"}) {
    setenv("TEGEL_ARCH", arch, 1);
    Queue q("cpu");
    EXPECT_EQ(q.max_cluster_blocks(), 1);
    for (const LineShape& s : std::vector<LineShape>{{3, 11001}, {2, 50257}, {2, 1000, 37}}) {
      expect_softmax<float>(q, s, drifting<float>(s.size(), 10), 5e-6);
    }
  }
  setenv("TEGEL_ARCH", kept.c_str(), 1);
}

TEST(Softmax, TreatsInfinitiesAndNanAsPyTorchDoes) {
  Queue q;
  auto out = poisoned<float>(q, 3);
  ops::softmax(q, q.upload(std::vector<float>{-inf, -inf, 0}), out);
  EXPECT_EQ(q.download(out), (std::vector<float>{0, 0, 1}));

  // Rows of -inf alone; of -inf but for the last element; with a NaN among -inf; with +inf; of the lowest number.
  for (const Index length : {2, 37, 700, 20000, 140000}) {
    std::vector<float> values(5 * length, -inf);
    values[2 * length - 1] = 3;
    values[2 * length] = std::nanf("");
    values[3 * length - 1] = 3;
    std::fill(values.begin() + 3 * length, values.end(), std::numeric_limits<float>::lowest());
    values[3 * length + length / 2] = inf;
    expect_softmax<float>(q, {5, length}, values, 1e-6);
    expect_log_softmax(q, {5, length}, values);
    expect_softmax<bf16>(q, {4, length}, std::vector<bf16>(values.begin(), values.end() - length), 0);
  }
}

TEST(Softmax, WorksInPlaceOnAnyStrides) {
  Queue q;
  for (const Index length : {50, 5000}) {
    const std::vector<float> values = noise<float>(6 * length, 2);
    const auto both = q.upload(values);
    const auto backwards = view(both.data() + 2 * length - 1, Dims{3, length}, Dims{2 * length, -2});
    ops::softmax(q, backwards, backwards);
    std::vector<double> expected(values.begin(), values.end());
    for (Index row = 0; row < 3; ++row) {
      std::vector<double> line(length);
      for (Index i = 0; i < length; ++i) line[i] = expected[2 * (row * length + i) + 1];
      softmax_of(line);
      for (Index i = 0; i < length; ++i) expected[2 * (row * length + i) + 1] = line[i];
    }
    EXPECT_TRUE(near(q.download(both), expected, 1e-6 * 3 / static_cast<double>(length)));
  }
}

TEST(Softmax, RefusesBadAxesShapesAndOverlap) {
  Queue q;
  const auto in = q.upload(counting<float>(6), 2, 3);
  const auto out = q.upload(counting<float>(6), 3, 2);
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::softmax(q, in, in, 2); }, "no axis 2 at rank 2", "-2 to 1"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::log_softmax(q, in, in, -3); }, "log_softmax", "no axis -3"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::softmax(q, in, out); }, "shape (3, 2)", "(2, 3)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { ops::softmax(q, view(in.data(), 4), view(in.data() + 1, 4)); }, "overlaps"));
  ops::softmax(q, view(in.data(), 4, 0), view(out.data(), 4, 0));
  EXPECT_EQ(q.download(in), counting<float>(6));
  EXPECT_EQ(q.download(out), counting<float>(6));
}

}  // namespace
}  // namespace tegel::test
