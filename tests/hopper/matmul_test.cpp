#include "hopper.hpp"
#include "support/forced_tiling.hpp"

// Hopper's matmul kernel. The plain CPU build has none, and takes the other path to the same results.
namespace tegel::test {
namespace {

using HopperMatmul = Hopper;

/// Batches of row-major matrices; one that is held `by_columns` is stored as its transpose.
template <class T>
struct Problem {
  Index batches, m, n, k;
  bool a_by_columns = false;
  bool b_by_columns = false;
  bool c_by_columns = false;
  std::vector<T> a = noise<T>(batches * m * k, 1);
  std::vector<T> b = noise<T>(k * n, 2);

  double left(Index batch, Index i, Index p) const {
    return static_cast<double>(a[batch * m * k + (a_by_columns ? p * m + i : i * k + p)]);
  }
  double right(Index p, Index j) const { return static_cast<double>(b[b_by_columns ? j * k + p : p * n + j]); }

  template <class Sum = double>
  std::vector<Sum> product() const {
    std::vector<Sum> c(batches * m * n);
    for (Index i = 0; i < batches * m; ++i) {
      for (Index p = 0; p < k; ++p) {
        const auto factor = static_cast<Sum>(left(i / m, i % m, p));
        for (Index j = 0; j < n; ++j) c[i * n + j] = std::fma(factor, static_cast<Sum>(right(p, j)), c[i * n + j]);
      }
    }
    return c;
  }

  /// Calls multiply(a, b, c), and returns c.
  template <class Out, class F>
  std::vector<Out> run(Queue& q, F multiply) const {
    const auto a_buffer = q.upload(a);
    const auto b_buffer = q.upload(b);
    const auto c = poisoned<Out>(q, batches, m, n);
    const AnyTensor<const T> x =
        view(a_buffer.data(), {batches, m, k}, {m * k, a_by_columns ? 1 : k, a_by_columns ? m : 1});
    const AnyTensor<const T> y = view(b_buffer.data(), {k, n}, {b_by_columns ? 1 : n, b_by_columns ? k : 1});
    const AnyTensor<Out> z = view(c.data(), {batches, m, n}, {m * n, c_by_columns ? 1 : n, c_by_columns ? m : 1});
    multiply(x, y, z);
    return q.download(z);
  }
};

struct AddPlace {
  TEGEL_FN float operator()(float sum, Index batch, Index row, Index col) const {
    return sum + static_cast<float>(3 * batch + row % 5 - col % 3);
  }
};

template <class T>
std::vector<double> product_with_places(const Problem<T>& problem) {
  std::vector<double> c = problem.product();
  for (Index i = 0; i < std::ssize(c); ++i) {
    c[i] += static_cast<double>(AddPlace{}(0, i / problem.n / problem.m, i / problem.n % problem.m, i % problem.n));
  }
  return c;
}

using ByRows = Layout<Axis<dyn, dyn>, Axis<dyn, 1>>;

// Few rows, few tiles, a long k, and then sizes for which a GPU takes each of the larger tilings.
TEST_F(HopperMatmul, HalvesOfEveryShape) {
  std::vector<Coord<4>> sizes{{1, 1, 1, 1}, {2, 13, 203, 75}, {1, 16, 72, 4104}, {3, 17, 9, 131}, {1, 70, 136, 4099}};
  if (q.device().kind != DeviceKind::cpu) {
    sizes.insert(sizes.end(), {{1, 1300, 1400, 192}, {1, 1531, 1535, 520}, {1, 2040, 2048, 136}});
  }
  for (const Coord<4>& size : sizes) {
    const Problem<bf16> problem{size[0], size[1], size[2], size[3]};
    const auto found = problem.run<float>(q, [&](const auto& a, const auto& b, const auto& c) {
      using Batched = Layout<Axis<dyn, dyn>, Axis<dyn, dyn>, Axis<dyn, 1>>;
      ops::matmul(q, Tensor<const bf16, Batched>(a), Tensor<const bf16, ByRows>(b), c, AddPlace{});
    });
    EXPECT_TRUE(near(found, product_with_places(problem), 2e-4 + 2e-7 * static_cast<double>(size[3])))
        << to_string(size);
  }
}

TEST(HopperMatmulChoice, LeavesOutManySmallLaunchesAndUncountableTiles) {
  const auto suits = [](const AnyLayout& a, const AnyLayout& b, const AnyLayout& c, bool are_halves) {
    return ops::detail::suits_warpgroups(132, a, b, c, are_halves);
  };
  const auto packed = [](Index side) {
    return AnyLayout({50, 8, side, side}, {8 * side * side, side * side, side, 1});
  };
  const auto heads_inside = [](Index side) {
    return AnyLayout({50, 8, side, side}, {8 * side * side, side, 8 * side, 1});
  };
  EXPECT_TRUE(suits(packed(64), packed(64), packed(64), true));
  EXPECT_FALSE(suits(heads_inside(64), packed(64), packed(64), true));
  EXPECT_TRUE(suits(heads_inside(64), packed(64), packed(64), false));
  EXPECT_TRUE(suits(heads_inside(1024), packed(1024), packed(1024), true));
  const AnyLayout one({1, 1}, {1, 1});
  EXPECT_FALSE(suits(one, one, AnyLayout({1 << 16, 1 << 16, 1, 1}, {1 << 16, 1, 1, 1}), true));
}

#if defined(__CUDACC__) || defined(TEGEL_REAL_THREADS)
template <int Tiles, bool ARows, bool BRows, class T, class Out, bool InCluster = false>
void expect_tiling(Queue& q, Coord<4> size, Index parts, double tolerance, bool c_by_columns = false) {
  if (!ops::kit::machine_of<true>(q).has_mma_async) return;
  const Problem<T> problem{size[0], size[1], size[2], size[3], !ARows, !BRows, c_by_columns};
  const auto found = problem.template run<Out>(q, [&](const auto& a, const auto& b, const auto& c) {
    multiply_with<Tiles, ARows, BRows, InCluster>(q, a, b, c, parts, AddPlace{});
  });
  EXPECT_TRUE(near(found, product_with_places(problem), tolerance)) << to_string(size) << " in " << parts << " parts";
}

// Where n is odd TMA cannot store c, and where a line is odd the operand is repacked.
TEST_F(HopperMatmul, PairedTilesOnRaggedSizes) {
  expect_tiling<WarpgroupTiles::wide, true, true, bf16, float>(q, {2, 264, 520, 328}, 1, 2e-4);
  expect_tiling<WarpgroupTiles::wide, true, true, bf16, float>(q, {1, 131, 259, 67}, 1, 2e-4);
  expect_tiling<WarpgroupTiles::medium, true, true, bf16, float>(q, {1, 264, 392, 392}, 1, 2e-4);
  expect_tiling<WarpgroupTiles::wide, false, false, f16, f16>(q, {1, 136, 264, 72}, 1, 0x1p-7);
  for (const bool c_by_columns : {false, true}) {
    expect_tiling<WarpgroupTiles::wide, false, false, f16, f16>(q, {1, 133, 261, 72}, 1, 0x1p-7, c_by_columns);
  }
}

TEST_F(HopperMatmul, SingleTilesWithKInParts) {
  for (const Index parts : {1, 3}) {
    expect_tiling<WarpgroupTiles::narrow, true, false, f16, float>(q, {2, 17, 132, 711}, parts, 4e-4);
    expect_tiling<WarpgroupTiles::low, true, true, bf16, float>(q, {1, 67, 131, 711}, parts, 4e-4, true);
  }
  expect_tiling<WarpgroupTiles::low, true, true, bf16, float>(q, {1, 3, 5, 1221}, 19, 4e-4);
}

// With an odd number of steps, the last stage is half empty. Of seven blocks, three have no rows to add up.
TEST_F(HopperMatmul, SplitsInACluster) {
  constexpr int tiles = tiling_number({.rows = 64, .cols = 32, .resident = 2, .steps = 2});
  for (const bool c_by_columns : {false, true}) {
    expect_tiling<tiles, true, false, bf16, float, true>(q, {2, 67, 35, 1347}, 3, 4e-4, c_by_columns);
  }
  expect_tiling<tiles, true, false, bf16, float, true>(q, {1, 61, 5, 900}, 7, 4e-4);
}

TEST_F(HopperMatmul, ThreeWarpgroupsStoreDownTheColumns) {
  constexpr int tiles = tiling_number({.rows = 192, .cols = 112, .stores_down = true});
  expect_tiling<tiles, false, true, f16, f16>(q, {2, 200, 117, 72}, 1, 0x1p-7, true);
}
#endif

template <class T>
void expect_fp8(Queue& q, const Problem<T>& problem) {
  const auto found =
      problem.template run<float>(q, [&](const auto& a, const auto& b, const auto& c) { ops::matmul(q, a, b, c); });
  // A GPU keeps about 14 bits of each 128 terms' sum.
  EXPECT_TRUE(near(found, problem.product(), 2e-3 * std::sqrt(problem.k)));
}

TEST_F(HopperMatmul, Fp8InAnyOrder) {
  expect_fp8(q, Problem<e4m3>{2, 257, 130, 291, true, false});
  expect_fp8(q, Problem<e4m3>{1, 9, 40, 4096, false, true});
  expect_fp8(q, Problem<e4m3>{1, 9, 40, 0, false, true});
}

TEST_F(HopperMatmul, Fp8WithScales) {
  for (const Coord<3> size : {Coord{131, 260, 300}, Coord{5, 140, 1100}}) {
    const auto [m, n, k] = std::tuple(size[0], size[1], size[2]);
    const Problem<e4m3> problem{1, m, n, k, false, true};
    const auto a = q.upload(problem.a, m, k), b = q.upload(problem.b, n, k);
    // How many rows of a, columns of b and values of k share a scale.
    for (const Coord<3> block : {Coord{9999, 9999, 9999}, Coord{1, 1, 9999}, Coord{1, 128, 128}, Coord{128, 1, 128}}) {
      const Index depth = ceil_div(k, block[2]);
      const auto down = noise<float>(ceil_div(m, block[0]) * depth, 3),
                 across = noise<float>(ceil_div(n, block[1]) * depth, 4);
      std::vector<double> expected(m * n);
      for (Index i = 0; i < m * n; ++i) {
        for (Index p = 0; p < k; ++p) {
          const float scale =
              down[i / n / block[0] * depth + p / block[2]] * across[i % n / block[1] * depth + p / block[2]];
          expected[i] += problem.left(0, i / n, p) * problem.right(p, i % n) * double{scale};
        }
      }
      const auto c = poisoned<float>(q, m, n);
      const auto b_scales = q.upload(across, ceil_div(n, block[1]), depth);
      ops::scaled_matmul(q, a, q.upload(down, ceil_div(m, block[0]), depth), transposed(b), transposed(b_scales), c);
      EXPECT_TRUE(near(q.download(c), expected, 2e-3 * std::sqrt(k))) << to_string(size) << to_string(block);
    }
    const auto wrong = q.allocate<float>(2, 2), c = q.allocate<float>(m, n);
    EXPECT_TRUE(throws<ArgumentError>([&] { ops::scaled_matmul(q, a, wrong, transposed(b), wrong, c); },
                                      "a's scales have shape (2, 2)"));
  }
}

TEST_F(HopperMatmul, Tf32InAnyOrderRoundsItsOperands) {
  const bool by_tma = ops::kit::machine_of<true>(q).has_mma_async;
  for (int order = 0; order < 4; ++order) {
    Problem<float> problem{1, order == 0 ? 7 : 140, 132, 76, order % 2 == 1, order / 2 == 1};
    problem.a[0] = 1 + 0x1p-11F;
    problem.a[1] = 1 + 0x3p-11F;
    const auto found = problem.run<float>(
        q, [&](const auto& a, const auto& b, const auto& c) { ops::matmul<Precision::tf32>(q, a, b, c); });
    for (std::vector<float>* side : {&problem.a, &problem.b}) {
      for (float& value : *side) {
        const auto bits = bit_cast<std::uint32_t>(value);
        value = bit_cast<float>((bits + 0xfff + (by_tma ? bits >> 13 & 1 : 1)) & ~0x1fffU);
      }
    }
    EXPECT_TRUE(near(found, problem.product(), 2e-5)) << order;
  }
}

TEST_F(HopperMatmul, ARaggedOutputLeavesItsNeighboursAlone) {
  const auto a = q.upload(std::vector<e4m3>(Index{3} * 16, 1), 3, 16);
  const auto c = q.upload(std::vector<float>(12, -1), 3, 4);
  ops::matmul(q, a, transposed(a), slice(c, whole, Range(0, 3)));
  EXPECT_TRUE(near(q.download(c), {16, 16, 16, -1, 16, 16, 16, -1, 16, 16, 16, -1}, 0));
}

template <Precision P = Precision::split>
std::vector<float> split_product(Queue& q, const Problem<float>& problem) {
  return problem.run<float>(q, [&](const auto& a, const auto& b, const auto& c) {
    ops::matmul<P>(q, Tensor<const float, ByRows>(view(a.data(), {problem.m, problem.k})),
                   Tensor<const float, ByRows>(b), c);
  });
}

/// The root mean square of the errors, each over the size of its row's and its column's values.
double scaled_error(const std::vector<float>& found, const Problem<float>& problem) {
  const std::vector<double> expected = problem.product();
  Problem<float> sizes = problem;
  for (std::vector<float>* side : {&sizes.a, &sizes.b}) {
    for (float& value : *side) value = std::fabs(value);
  }
  const std::vector<double> scale = sizes.product();
  double sum = 0;
  for (std::size_t i = 0; i < found.size(); ++i)
    sum += std::pow((static_cast<double>(found[i]) - expected[i]) / scale[i], 2);
  return std::sqrt(sum / static_cast<double>(found.size()));
}

TEST_F(HopperMatmul, SplitFloatsAreAsAccurateAsMultiplyAdds) {
  Problem<float> problem{1, 131, 67, 1031};
  for (const bool wide_range : {false, true}) {
    if (wide_range) {
      // Each k has its own size, from 2^-118 to 2^100, which the other operand undoes.
      const auto exponent = [](Index k) { return static_cast<int>(k % 219) - 118; };
      for (Index i = 0; i < std::ssize(problem.a); ++i)
        problem.a[i] = std::ldexp(problem.a[i], exponent(i % problem.k));
      for (Index i = 0; i < std::ssize(problem.b); ++i)
        problem.b[i] = std::ldexp(problem.b[i], -10 - exponent(i / problem.n));
    }
    EXPECT_LE(scaled_error(split_product(q, problem), problem), scaled_error(problem.product<float>(), problem));
    // Errors of 2^-17 in each of a thousand products partly cancel. Those of tf32 would leave 2^-16.
    EXPECT_LE(scaled_error(split_product<Precision::bf16x3>(q, problem), problem), 0x1p-21);
  }
}

TEST_F(HopperMatmul, TwoPlanesKeepInfinities) {
  const float inf = std::numeric_limits<float>::infinity();
  Problem<float> problem{1, 5, 5, 1};
  problem.a = {inf, -inf, 3, -0x1p100F, 0};
  problem.b = {0.5F, -0x1p-9F, 0, inf, 257};
  const std::vector<float> found = split_product<Precision::bf16x3>(q, problem), expected = problem.product<float>();
  for (std::size_t i = 0; i < found.size(); ++i)
    EXPECT_TRUE(found[i] == expected[i] || (std::isnan(found[i]) && std::isnan(expected[i]))) << i << ": " << found[i];
}

TEST_F(HopperMatmul, SplitFloatsKeepInfinitiesAndTheEndsOfTheRange) {
  const float inf = std::numeric_limits<float>::infinity();
  const float most = std::numeric_limits<float>::max();
  Problem<float> problem{1, 6, 5, 1};
  problem.a = {inf, -inf, std::nanf(""), most, 0x1.234p-139F, 0};
  problem.b = {0.5F, -0x1p-9F, 0, inf, 0x1p120F};
  const std::vector<float> found = split_product(q, problem);
  const std::vector<float> expected = problem.product<float>();
  for (std::size_t i = 0; i < found.size(); ++i) {
    // The products of a subnormal are left open where they are subnormal too, or meet an infinity.
    if (i / 5 == 4 && i % 5 != 4) continue;
    if (i == 19) {
      EXPECT_FALSE(std::isfinite(found[i])) << "a product that overflows";
      continue;
    }
    EXPECT_TRUE(found[i] == expected[i] || (std::isnan(found[i]) && std::isnan(expected[i]))) << i << ": " << found[i];
  }
}

}  // namespace
}  // namespace tegel::test
