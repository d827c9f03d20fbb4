#include <algorithm>

#include "support/data.hpp"

namespace tegel::test {
namespace {

using Planes = Tensor<float, RowMajor<dyn, dyn, dyn>>;

/// Runs Body::run(blk, x, put) on whole numbers, and compares each fragment that it puts with right[k](x, row, col).
template <class F, class Body>
struct OnFragment {
  TEGEL_FN void operator()(Block<F::threads> blk, Matrix<const float> in, Planes out) const {
    int next = 0;
    Body::run(blk, load<F>(blk, in), [&](const auto& result) { copy(blk, result, slice(out, next++)); });
  }

  template <class... Right>
  static void expect(Right... right) {
    std::vector<float> values = noise<float>(F::rows * F::cols, 5);
    for (float& value : values) value = std::round(value * 6);
    const auto x = [&](Index i, Index j) -> double { return values[i * F::cols + j]; };
    std::vector<double> expected;
    const auto add = [&](auto one) {
      for (Index i = 0; i < F::rows * F::cols; ++i)
        expected.push_back(static_cast<double>(one(x, i / F::cols, i % F::cols)));
    };
    (add(right), ...);
    Queue q;
    auto out = poisoned<float>(q, Index{sizeof...(Right)}, F::rows, F::cols);
    q.launch(Grid{}, OnFragment{}, q.upload(values, F::rows, F::cols), out);
    EXPECT_TRUE(near(q.download(out), expected, 1e-5)) << F::rows << " x " << F::cols;
  }
};

#define RIGHT(...) \
  []([[maybe_unused]] auto x, [[maybe_unused]] Index i, [[maybe_unused]] Index j) { return __VA_ARGS__; }

struct Math {
  template <class B, class F, class Put>
  TEGEL_FN static void run(B blk, const F& f, Put put) {
    put(-f);
    put(exp(f / 8));
    put(max(f, -f) + max(f, 0.5) + clamp(f, -1, 2));
    put(select(f > 0.0F && !(f == 3), f, sqrt(abs(f))));
    put(convert<bf16>(f * 43 + 0.5F));
    put(convert<int>(f) % 4 + (convert<int>(f) << 1) + convert<int>(f < 0));
    put(select(col_index(blk, f) <= row_index(blk, f) + 1, f, 9));
    put(row_index(blk, f) * 100 + col_index(blk, f));
    put(fma(f, rsqrt(PerRow<float, F>{4}), PerCol<float, F>{3}));
  }
};

template <class F>
void expect_math() {
  OnFragment<F, Math>::expect(RIGHT(-x(i, j)), RIGHT(std::exp(x(i, j) / 8)),
                              RIGHT(std::fabs(x(i, j)) + std::max(x(i, j), 0.5) + std::clamp(x(i, j), -1.0, 2.0)),
                              RIGHT(x(i, j) > 0 && x(i, j) != 3 ? x(i, j) : std::sqrt(std::fabs(x(i, j)))),
                              RIGHT(bf16(x(i, j) * 43 + 0.5)),
                              RIGHT(std::fmod(x(i, j), 4) + 2 * x(i, j) + (x(i, j) < 0)),
                              RIGHT(j <= i + 1 ? x(i, j) : 9), RIGHT(100 * i + j), RIGHT(x(i, j) / 2 + 3));
}

TEST(FragmentValues, HaveAVectorsMath) {
  expect_math<Fragment<float, 32, 16, 64>>();
  expect_math<Fragment<float, 5, 37, 96>>();
}

struct AlongRows {
  template <class B, class F, class Put>
  TEGEL_FN static void run(B blk, const F& f, Put put) {
    const auto zero = convert<Index>(f) * 0;
    put(scan_rows(blk, f));
    put(scan_rows(blk, f, [](float first, float /*later*/) { return first; }));
    put(zero + argmax_rows(blk, f));
    put(zero + argmin_rows(blk, f));
    put(f - reduce_rows(blk, f) + reduce_cols(blk, f, maximum{}));
    put(transposed(scan_rows(blk, transposed(f))));
  }
};

template <class F>
void expect_along_rows() {
  const auto sum = [](Index count, auto term) {
    double total = 0;
    for (Index k = 0; k < count; ++k) total += term(k);
    return total;
  };
  const auto first_best = [](Index count, auto score) {
    Index best = 0;
    for (Index k = 0; k < count; ++k) best = score(k) > score(best) ? k : best;
    return best;
  };
  OnFragment<F, AlongRows>::expect(
      [&](auto x, Index i, Index j) { return sum(j + 1, [&](Index k) { return x(i, k); }); }, RIGHT(x(i, 0)),
      [&](auto x, Index i, Index /*j*/) { return first_best(F::cols, [&](Index k) { return x(i, k); }); },
      [&](auto x, Index i, Index /*j*/) { return first_best(F::cols, [&](Index k) { return -x(i, k); }); },
      [&](auto x, Index i, Index j) {
        return x(i, j) - sum(F::cols, [&](Index k) { return x(i, k); }) +
               x(first_best(F::rows, [&](Index k) { return x(k, j); }), j);
      },
      [&](auto x, Index i, Index j) { return sum(i + 1, [&](Index k) { return x(k, j); }); });
}

TEST(FragmentValues, ScanAndSearchTheirRowsWithNoSharedMemoryInSight) {
  expect_along_rows<Fragment<float, 32, 24, 64>>();
  expect_along_rows<Fragment<float, 1, 1001, 128>>();
  expect_along_rows<Fragment<float, 13, 50, 192, Spread<2, 4, 2, 2>>>();
}

struct Squares {
  template <class B, class F, class Put>
  TEGEL_FN static void run(B blk, const F& f, Put put) {
    const auto h = convert<f16>(f);
    put(f - 2 * transposed(f));
    put(f + transposed(reduce_rows(blk, f, maximum{})));
    Fragment<int, F::rows, F::cols, F::threads, Spread<1, 2, 1, 1>> other;
    copy(blk, f, other);
    put(other);
    put(mma(blk, h, h));
    put(mma(blk, transposed(h), h));
    F sums = f;
    mma(blk, sums, transposed(f), sums);
    put(sums);
  }
};

template <class F>
void expect_squares() {
  const auto dot = [](auto term) {
    double total = 0;
    for (Index k = 0; k < F::rows; ++k) total += term(k);
    return total;
  };
  OnFragment<F, Squares>::expect(
      RIGHT(x(i, j) - 2 * x(j, i)),
      [](auto x, Index i, Index j) {
        double most = x(j, 0);
        for (Index k = 0; k < F::cols; ++k) most = std::max(most, x(j, k));
        return x(i, j) + most;
      },
      RIGHT(x(i, j)), [&](auto x, Index i, Index j) { return dot([&](Index k) { return x(i, k) * x(k, j); }); },
      [&](auto x, Index i, Index j) { return dot([&](Index k) { return x(k, i) * x(k, j); }); },
      [&](auto x, Index i, Index j) { return x(i, j) + dot([&](Index k) { return x(i, k) * x(j, k); }); });
}

TEST(FragmentValues, MeetAndMultiplyWhateverTheirSpreads) {
  expect_squares<Fragment<float, 64, 64, 128>>();
  expect_squares<Fragment<float, 21, 21, 64>>();
}

#undef RIGHT

TEGEL_FN void move_rows(Block<64> blk, Matrix<const f16> table, Span<const int> chosen, Matrix<float> rows,
                        Matrix<float> totals, Matrix<float> sum) {
  const auto picked = gather_rows<24, float>(blk, table, tile<6>(chosen, blk.index.y), blk.index.x);
  copy(blk, picked, tile<6, 24>(rows, blk.index));
  atomic_add_rows(blk, picked + 1, totals, tile<6>(chosen, blk.index.y), blk.index.x);
  atomic_add(blk, picked, tile<6, 24>(sum, 0, blk.index.x));
}

TEST(FragmentValues, AreGatheredAndAddedByRows) {
  const std::vector<int> chosen{4, 0, -1, 4, 5, 2, 4, 1 << 30, 2};
  for (const Index width : {31, 40}) {
    std::vector<double> picked(9 * width), added(5 * width), folded(5 * width);
    for (Index i = 0; i < 9 * width; ++i) {
      const Index row = chosen[i / width];
      if (row < 0 || row >= 5) continue;
      picked[i] = static_cast<double>(row * width + i % width);
      added[row * width + i % width] += picked[i] + 1;
      if (i / width % 6 < 5) folded[i % (6 * width)] += picked[i];
    }
    Queue q;
    auto rows = poisoned<float>(q, 9, width);
    auto totals = q.upload(std::vector<float>(5 * width), 5, width);
    auto sum = q.upload(std::vector<float>(5 * width), 5, width);
    q.launch<move_rows>(Grid::tiles<6, 24>(rows.shape()), q.upload(counting<f16>(5 * width), 5, width),
                        q.upload(chosen), rows, totals, sum);
    EXPECT_TRUE(near(q.download(rows), picked, 0));
    EXPECT_TRUE(near(q.download(totals), added, 0));
    EXPECT_TRUE(near(q.download(sum), folded, 0));
  }
}

/// Each row goes to the row of `totals` that its largest element names.
TEGEL_FN void route_rows(Block<64> blk, Matrix<const float> in, Matrix<float> picked, Matrix<float> totals,
                         Span<float> row_sums, Span<float> col_sums) {
  const auto x = load(blk, tile<21, 7>(in, blk.index.x, 0), fill(0));
  const auto where = argmax_rows(blk, x);
  copy(blk, gather_rows<40>(blk, in, where), tile<21, 40>(picked, blk.index.x, 0));
  atomic_add_rows(blk, x, totals, where);
  atomic_add(blk, reduce_rows(blk, x), tile<21>(row_sums, 0));
  atomic_add(blk, reduce_cols(blk, x), tile<7>(col_sums, 0));
}

TEST(FragmentValues, ValuesForLinesServeAsIndicesAndAreAdded) {
  constexpr Index rows = 47, cols = 5;
  std::vector<float> in(rows * cols);
  for (Index i = 0; i < rows * cols; ++i) in[i] = static_cast<float>(1 + i * i % 23);
  std::vector<double> picked(rows * cols), totals(cols * cols), row_sums(19), col_sums(cols);
  for (Index i = 0; i < rows; ++i) {
    const float* const row = &in[i * cols];
    const Index where = std::max_element(row, row + cols) - row;
    for (Index j = 0; j < cols; ++j) {
      picked[i * cols + j] = in[where * cols + j];
      totals[where * cols + j] += row[j];
      if (i % 21 < 19) row_sums[i % 21] += row[j];
      col_sums[j] += row[j];
    }
  }
  Queue q;
  auto got_picked = poisoned<float>(q, rows, cols);
  auto got_totals = q.upload(std::vector<float>(cols * cols), cols, cols);
  auto got_rows = q.upload(std::vector<float>(19));
  auto got_cols = q.upload(std::vector<float>(cols));
  q.launch<route_rows>(Grid{.blocks = 3}, q.upload(in, rows, cols), got_picked, got_totals, got_rows, got_cols);
  EXPECT_TRUE(near(q.download(got_picked), picked, 0));
  EXPECT_TRUE(near(q.download(got_totals), totals, 0));
  EXPECT_TRUE(near(q.download(got_rows), row_sums, 0));
  EXPECT_TRUE(near(q.download(got_cols), col_sums, 0));
}

TEGEL_FN void sum_of_squares(Block<64> blk, Matrix<const f16> in, Span<float> out) {
  const float total = block_reduce(blk, in, 1, plus{}, [](float x) { return x * x; });
  once(blk, [&] { out(0) = total; });
}

TEST(FragmentValues, ABlockReducesAFunctionOfATensor) {
  Queue q;
  auto out = q.allocate<float>(1);
  q.launch<sum_of_squares>(Grid{}, q.upload(counting<f16>(7 * 43), 7, 43), out);
  EXPECT_EQ(q.download(out)[0], 1 + 300 * 301 * 601 / 6);
}

}  // namespace
}  // namespace tegel::test
