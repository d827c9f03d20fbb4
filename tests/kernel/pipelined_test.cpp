#include "support/data.hpp"

namespace tegel::test {
namespace {

template <class T>
std::vector<T> small_integers(Index count, std::uint64_t seed) {
  std::vector<T> values;
  for (const float x : noise<float>(count, seed)) values.push_back(static_cast<T>(static_cast<int>(x * 5)));
  return values;
}

template <class A, class B>
std::vector<double> product_of(const std::vector<A>& a, const std::vector<B>& b, Index m, Index n, Index k) {
  std::vector<double> c(m * n);
  for (Index i = 0; i < m * n; ++i) {
    for (Index p = 0; p < k; ++p) c[i] += static_cast<double>(a[i / n * k + p]) * static_cast<double>(b[p * n + i % n]);
  }
  return c;
}

template <class T>
std::vector<T> turned(const std::vector<T>& values, Index rows, Index cols) {
  std::vector<T> result(values.size());
  for (Index i = 0; i < rows * cols; ++i) result[i % cols * rows + i / cols] = values[i];
  return result;
}

/// An operand that is `Turned` is stored as its transpose.
template <class T, class Sums, Index Depth, bool ATurned, bool BTurned>
struct StreamedProduct {
  using A = std::conditional_t<ATurned, Tiled<T, Depth, Sums::rows>, Tiled<T, Sums::rows, Depth>>;
  using B = std::conditional_t<BTurned, Tiled<T, Sums::cols, Depth>, Tiled<T, Depth, Sums::cols>>;

  template <bool Turned, class V>
  TEGEL_FN static auto upright(const V& t) {
    if constexpr (Turned) {
      return transposed(t);
    } else {
      return t;
    }
  }

  template <bool AsRow, class X>
  TEGEL_FN static auto line(const X& input, Index number) {
    if constexpr (AsRow) {
      return input.row(number);
    } else {
      return input.col(number);
    }
  }

  TEGEL_FN void operator()(Block<Sums::threads> blk, A a, B b, Matrix<typename Sums::value_type> c) const {
    Sums sums{};
    for (const auto [x, y] : pipelined(blk, line<!ATurned>(a, blk.index.y), line<BTurned>(b, blk.index.x)))
      mma(blk, upright<ATurned>(x), upright<BTurned>(y), sums);
    copy(blk, sums, tile<Sums::rows, Sums::cols>(c, blk.index));
  }
};

/// On sizes that TMA takes, with more steps than stages; on sizes that it does not; and on an empty k.
template <class T, class Sums, Index Depth, bool ATurned = false, bool BTurned = false, int Stages = 4>
void expect_streamed_product() {
  for (const Coord<3> size : {Coord<3>(Sums::rows + 16, 48, 5 * Depth + 16),
                              Coord<3>(19, Sums::cols + 3, 4 * Depth + 1), Coord<3>(3, 5, 0)}) {
    const Index m = size[0], n = size[1], k = size[2];
    const std::vector<T> a = small_integers<T>(m * k, 1), b = small_integers<T>(k * n, 2);
    Queue q;
    auto c = q.upload(std::vector<typename Sums::value_type>(m * n, -1), m, n);
    q.launch<LaunchOptions{.stages = Stages}>(Grid::tiles<Sums::rows, Sums::cols>(c.shape()),
                                              StreamedProduct<T, Sums, Depth, ATurned, BTurned>{},
                                              ATurned ? q.upload(turned(a, m, k), k, m) : q.upload(a, m, k),
                                              BTurned ? q.upload(turned(b, k, n), n, k) : q.upload(b, k, n), c);
    EXPECT_TRUE(near(q.download(c), product_of(a, b, m, n, k), 0)) << m << " x " << n << " x " << k;
  }
}

TEST(Pipelined, HalvesInEveryOrder) {
  expect_streamed_product<bf16, Fragment<float, 128, 128, 256>, 32>();
  expect_streamed_product<f16, Fragment<float, 64, 96, 128>, 16, true, false, 2>();
  expect_streamed_product<f16, Fragment<float, 128, 32, 128>, 128, false, true, 1>();
}

TEST(Pipelined, BlocksThatWgmmaCannotServe) {
  expect_streamed_product<bf16, Fragment<float, 32, 24, 64>, 32, false, true, 8>();
  expect_streamed_product<float, Fragment<float, 10, 12, 32>, 20, false, false, 3>();
}

TEST(Pipelined, Bytes) {
  expect_streamed_product<e4m3, Fragment<float, 64, 48, 128>, 64, false, true>();
  expect_streamed_product<e5m2, Fragment<float, 32, 32, 64>, 32>();
  expect_streamed_product<std::int8_t, Fragment<int, 32, 32, 64>, 64, false, true>();
}

/// Adds up the tiles of a range, each times its number, and leaves the loop at tile `last`. Then it does so again.
TEGEL_FN void weigh_tiles(Block<64> blk, Tiled<const int, 8, 16, 3> in, Matrix<int> out, Coord<3> range, Index last) {
  Fragment<int, 8, 16, 64> sums{};
  for (int round = 0; round < 2; ++round) {
    for (const auto [number, part] : pipelined(blk, Range(range[0], range[1], range[2]), in.col(1, 0))) {
      sums += load(blk, part) * number;
      if (number == last) break;
    }
  }
  copy(blk, sums, tile<8, 16>(out, 0, 0));
}

TEST(Pipelined, TakesRangesAndAnyStridesAndCanBeLeftEarly) {
  Queue q;
  const auto data = q.upload(counting<int>(2 * 77 * 24), 2, 77, 24);
  const auto expect = [&](Index step, Coord<3> range, Index last) {
    std::vector<double> expected(8 * 12);
    for (Index k = range[0]; range[2] > 0 ? k < range[1] : k > range[1]; k += range[2]) {
      for (Index i = 0; i < 8 * 12; ++i) {
        const Index row = 8 * k + i / 12;
        if (k >= 0 && row < 77) expected[i] += static_cast<double>(2 * k * ((77 + row) * 24 + i % 12 * step));
      }
      if (k == last) break;
    }
    auto out = q.allocate<int>(8, 12);
    q.launch<weigh_tiles>(Grid{}, slice(data, whole, whole, Range(0, 12 * step, step)), out, range, last);
    EXPECT_TRUE(near(q.download(out), expected, 0)) << "stride " << step << ", from " << range[0] << " to " << last;
  };
  for (const Index step : {1, 2}) {
    expect(step, {0, 10, 1}, 99);
    expect(step, {11, -3, -2}, 99);
    expect(step, {4, 2, 1}, 99);
    expect(step, {0, 10, 1}, 2);
    expect(step, {0, 10, 1}, 8);
  }
}

/// (q k^T) v over pages of k and v, with q in registers for the whole loop.
TEGEL_FN void chain(Block<128> blk, Matrix<const f16> q, Tiled<const f16, 32, 32> k, Tiled<const f16, 32, 32> v,
                    Span<const int> pages, Matrix<float> out) {
  const auto queries = load(blk, tile<64, 32>(q, 0, 0), fill(0));
  const auto paged = [=](Index i) { return Coord{pages(i), 0}; };
  Fragment<float, 64, 32, 128> sums{};
  for (const auto [keys, values] : pipelined(blk, k.sequence(pages.size(), paged), v.sequence(pages.size(), paged)))
    mma(blk, convert<f16>(mma(blk, queries, transposed(keys))), values, sums);
  copy(blk, sums, tile<64, 32>(out, 0, 0));
}

TEST(Pipelined, AFragmentServesEveryStepOfPagesInAnyOrder) {
  const std::vector<f16> a = small_integers<f16>(50 * 32, 1), k = small_integers<f16>(200 * 32, 2),
                         v = small_integers<f16>(200 * 32, 3);
  Queue q;
  auto out = poisoned<float>(q, 50, 32);
  q.launch<chain>(Grid{}, q.upload(a, 50, 32), q.upload(k, 200, 32), q.upload(v, 200, 32),
                  q.upload({3, 6, 0, -1, 5, 1, 1 << 30, 4, 2}), out);
  EXPECT_TRUE(near(q.download(out), product_of(product_of(a, turned(k, 200, 32), 50, 200, 32), v, 50, 32, 200), 0));
}

TEGEL_FN void add_runs_of_rows(Block<128> blk, Tiled<const int, 8, 8> in, Matrix<const int> runs, Matrix<int> out) {
  const auto where = [=](Index k) { return TileRows<2>{{runs(k, 0), 1}, runs(k, 1)}; };
  Fragment<int, 8, 8, 128> sums{};
  for (const auto x : pipelined(blk, in.sequence(runs.extent(0), where))) sums += load(blk, x);
  copy(blk, sums, tile<8, 8>(out, 0, 0));
}

TEST(Pipelined, TilesStartAtAnyRowAndEndEarly) {
  const std::vector<int> runs{3, 8, 0, 5, 17, 100, 9, 0, -2, 8, 21, 8, 1, 1, 5, -3};
  for (const int cols : {16, 13}) {
    std::vector<double> expected(64);
    for (std::size_t k = 0; k < runs.size(); k += 2) {
      for (int i = 0; runs[k] >= 0 && i < min(min(runs[k + 1], 8), 21 - runs[k]); ++i) {
        for (int j = 8; j < cols; ++j) expected[i * 8 + j - 8] += (runs[k] + i) * cols + j;
      }
    }
    Queue q;
    auto out = q.allocate<int>(8, 8);
    q.launch<add_runs_of_rows>(Grid{}, q.upload(counting<int>(Index{21} * cols), 21, cols), q.upload(runs, 8, 2), out);
    EXPECT_TRUE(near(q.download(out), expected, 0)) << cols << " columns";
  }
}

TEGEL_FN void note_blocks(Block<32> blk, Tiled<const int, 256, 4> /*in*/, Matrix<int> visits) {
  once(blk, [&] { atomic_add(visits(blk.index.y, blk.index.x), 1); });
}

TEST(Pipelined, TheOrderOfBlocksCoversTheGrid) {
  Queue q;
  auto visits = q.upload(std::vector<int>(19 * 7), 19, 7);
  q.launch<note_blocks>(Grid::tiles<256, 4>({19 * 256, 7 * 4}), visits, visits);
  EXPECT_EQ(q.download(visits), std::vector<int>(19 * 7, 1));
}

TEGEL_FN void pair_up(Block<32> blk, Tiled<const int, 4, 4> a, Tiled<const int, 4, 4> b, bool twice) {
  for ([[maybe_unused]] const auto step : pipelined(blk, a.row(0), twice ? a.row(1) : b.row(0))) {
  }
}

TEGEL_FN void too_large(Block<32> /*blk*/, Tiled<const float, 256, 256> /*a*/) {}

TEST(Pipelined, RefusesWhatCannotWork) {
  Queue q;
  const auto x = q.upload(counting<int>(64), 8, 8);
  const auto run = [&](Matrix<const int> b, bool twice) { q.launch<pair_up>(Grid{}, x, b, twice), q.wait(); };
  EXPECT_TRUE(throws<KernelError>([&] { run(x, true); }, "a second Tiled"));
  EXPECT_TRUE(throws<KernelError>([&] { run(reshape(x, 4, 16), false); }, "numbers of tiles: 2 4"));
  EXPECT_TRUE(
      throws<LimitError>([&] { q.launch<too_large>(Grid{}, q.allocate<float>(4, 4)); }, "bytes of shared memory"));
}

}  // namespace
}  // namespace tegel::test
