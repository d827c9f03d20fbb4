#include "support/data.hpp"

namespace tegel::test {
namespace {

using Ints = std::vector<int>;

static_assert(std::is_trivially_copyable_v<Matrix<float>> && sizeof(Tensor<float, RowMajor<1, 4>>) == sizeof(void*));
static_assert(std::is_same_v<decltype(Matrix<float>()(0, 0)), float&>);
static_assert(std::is_convertible_v<Tensor<float, RowMajor<2, 3>>, Matrix<const float>>);
static_assert(std::is_convertible_v<Matrix<float>, Tensor<float, Strided<dyn, dyn>>>);
static_assert(!std::is_convertible_v<Tensor<float, Strided<dyn, dyn>>, Matrix<float>>);
static_assert(!std::is_convertible_v<Span<float>, Tensor<float, RowMajor<dyn>, 16>>);
static_assert(!std::is_constructible_v<Span<float>, Span<const float>>);

TEST(View, WrapsPointersAddressesAndArrays) {
  int cells[2][3] = {{0, 1, 2}, {3, 4, 5}};
  static_assert(std::is_same_v<decltype(view(cells)), Tensor<int, RowMajor<2, 3>>>);
  static_assert(std::is_same_v<decltype(view(cells[0], 2, Const<3>{})), Tensor<int, RowMajor<dyn, 3>>>);
  EXPECT_EQ(view(cells)(1, 2), 5);
  EXPECT_EQ(view<const int>(reinterpret_cast<std::uintptr_t>(cells), 3, 2)(2, 0), 4);
  EXPECT_EQ(elements(view(cells[0], ColMajor<dyn, dyn>(3, 2))), (Ints{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(elements(view(&cells[1][2], Strided<dyn>(3, -2))), (Ints{5, 3, 1}));
  EXPECT_TRUE(throws<ArgumentError>([] { view<float>(std::uintptr_t{0}, 4); }, "null"));
  EXPECT_TRUE(throws<ArgumentError>([] { view<float>(std::uintptr_t{4098}, 4); }, "aligned to 2 bytes", "needs 4"));
  EXPECT_EQ(view<float>(std::uintptr_t{0}, 0).size(), 0);
}

TEST(Tensor, ConvertsOnlyWhereTheLayoutFits) {
  alignas(16) static float cells[64 * 32];
  const auto strided = [](Coord<2> shape, Coord<2> strides) { return view(cells, Strided<dyn, dyn>(shape, strides)); };
  EXPECT_TRUE(throws<ArgumentError>(
      [&] {
        Matrix<float>(strided({64, 32}, {1, 64}));
      },
      "axis 0 has stride 1", "needs stride 32"));
  EXPECT_EQ(Matrix<float>(strided({32, 1}, {1, 1})).extent(0), 32);
  using Aligned = Tensor<float, RowMajor<dyn, dyn>, 16>;
  EXPECT_EQ(Aligned(view(cells, 3, 8)).size(), 24);
  EXPECT_TRUE(throws<ArgumentError>([] { Aligned(view(cells + 2, 3, 8)); }, "aligned to 8 bytes", "needs 16"));
  EXPECT_TRUE(throws<ArgumentError>([] { Aligned(view(cells, 3, 6)); }, "axis 0", "24 bytes", "16"));
}

TEST(Tensor, LoadsAndStoresAtAnyCoordinate) {
  Ints cells = counting<int>(6, 1);
  const auto t = view(cells.data(), 2, 3);
  EXPECT_EQ(t.load({1, 3}, fill(-1)), -1);
  EXPECT_EQ(t.load({-1, 1}, fill(-1)), -1);
  EXPECT_EQ(t.load({-4, 9}, clamped), 3);
  EXPECT_EQ(t.load({-3, 7}, wrapped), 5);
  EXPECT_EQ(view(cells.data(), 0).load(5, wrapped), 0);
  t.store({0, 3}, 9);
  t.store({1, 1}, 8);
  EXPECT_EQ(cells, (Ints{1, 2, 3, 4, 8, 6}));
}

TEST(Tensor, DerivesItsAlignment) {
  alignas(256) static f16 cells[512];
  const auto row = view(cells, 1, 3);
  EXPECT_EQ(row.alignment(), 256);
  EXPECT_EQ(slice(row, whole, Range(1, 3)).alignment(), 2);
  EXPECT_EQ(view(cells, 2, 12).alignment(), 8);
  const Tensor<f16, RowMajor<4, 64>, 128> aligned(cells, {});
  static_assert(decltype(tile<2, 16>(aligned, 1, 1))::static_alignment == 32);
  static_assert(decltype(slice(aligned, 1))::static_alignment == 128);
  static_assert(decltype(slice(aligned, whole, Range(Const<4>{}, 9)))::static_alignment == 8);
  static_assert(decltype(slice(aligned, whole, Range(4, 9)))::static_alignment == 2);
}

TEST(AnyTensor, TakesAnyRankAndConvertsBack) {
  Ints cells = counting<int>(24);
  const AnyTensor<const int> any = view(cells.data(), std::vector<std::size_t>{2, 3, 4});
  EXPECT_EQ(any.strides(), Dims(12, 4, 1));
  EXPECT_EQ(any.extent(-1), 4);
  EXPECT_EQ((Tensor<const int, RowMajor<dyn, 3, dyn>>(any)(1, 1, 1)), 17);
  EXPECT_TRUE(throws<ArgumentError>([&] { static_cast<void>(Matrix<const int>(any)); }, "rank 3", "needs rank 2"));
  EXPECT_EQ(AnyTensor(transposed(view(cells.data(), 4, 6))).strides(), Dims(1, 6));
  EXPECT_EQ(view(cells.data(), Ints{}).size(), 1);
  EXPECT_EQ(transposed(view(cells.data(), {2, 3, 4})).strides(), Dims(12, 1, 4));
  EXPECT_EQ(view<int>(static_cast<void*>(cells.data()), 6, 4)(1, 1), 5);
}

TEST(Registers, AreCopiedWithTheirElements) {
  Registers<int, 2, 3> first{};
  first(1, 2) = 7;
  Registers<int, 2, 3> second = first;
  slice(second, 0)(1) = 4;
  EXPECT_EQ(elements(first.view()), (Ints{0, 0, 0, 0, 0, 7}));
  EXPECT_EQ(elements(second.view()), (Ints{0, 4, 0, 0, 0, 7}));
  static_assert(sizeof first == 6 * sizeof(int));
}

}  // namespace
}  // namespace tegel::test
