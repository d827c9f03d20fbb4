#include <numeric>

#include "numeric/on_device.hpp"

namespace numeric_test {
namespace {

using namespace tegel;

template <class T>
std::vector<T> counting(int size) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

// Thread i copies the vector at element i to a row of its own, starting i elements into the row.
template <class T, class U, int N>
TEGEL_FN void copy_unaligned(Thread t, Span<const T> in, Matrix<U> out) {
  const Index i = t.global.x;
  store_vector(out, {i, i}, load_vector<N, float>(in, i) + 1);
}

template <class T, class U, int N>
void check_unaligned() {
  constexpr int size = 37, threads = size - N + 1;
  Queue q;
  auto in = q.upload(counting<T>(size));
  auto out = q.upload(std::vector<U>(threads * size, U(0)), threads, size);
  launch<copy_unaligned<T, U, N>>(q, Grid::over(threads), in, out);
  const std::vector<U> result = q.download(out);
  for (int i = 0; i < threads; ++i) {
    for (int j = 0; j < size; ++j)
      ASSERT_EQ(exact(result[i * size + j]), j >= i && j < i + N ? j + 1 : 0) << i << ", " << j;
  }
}

TEST(VectorAccess, AnyAddressTouchesExactlyItsLanes) {
  check_unaligned<float, float, 4>();
  check_unaligned<float, f16, 3>();
  check_unaligned<bf16, double, 8>();
  check_unaligned<std::uint8_t, std::int8_t, 16>();
}

TEGEL_FN void double_aligned(Thread t, Span<const f16> in, Span<float> out) {
  const Index i = 8 * t.global.x;
  store_aligned(out, i, load_aligned<4, float>(in, i) * 2);
  store_aligned(out, i + 4, load_aligned<3>(in, i + 4));
}

TEST(VectorAccess, AlignedAccessConverts) {
  Queue q;
  auto in = q.upload(counting<f16>(16));
  auto out = q.upload(std::vector<float>(16, -1));
  launch<double_aligned>(q, Grid::over(2), in, out);
  EXPECT_EQ(q.download(out), (std::vector<float>{0, 2, 4, 6, 4, 5, 6, -1, 16, 18, 20, 22, 12, 13, 14, -1}));
}

TEGEL_FN void at_the_edges(Thread /*unused*/, Span<const int> in, Matrix<float> out) {
  store_vector(out, {0, 0}, load_vector<4, float>(in, 3, fill(0.5)));
  store_vector(out, {1, 0}, load_vector<4>(in, -2, clamped));
  store_vector(out, {2, 0}, load_vector<4>(in, 3, wrapped));
  store_vector(out, {3, 0}, load_vector<4>(in, 1, fill(9)));
  const auto v = load_vector<4>(in, 2, Mask<4>(true, false, true, false), fill(7));
  store_vector(out, {4, 0}, v, v != 4);
  store_clipped(out, {5, 2}, v);
  store_clipped(out, {6, -3}, v);
  store_clipped(out, {7, 0}, v);
}

TEST(VectorAccess, EdgesAndMasks) {
  Queue q;
  auto in = q.upload(counting<int>(5));
  auto out = q.upload(std::vector<float>(28, -1), 7, 4);
  launch<at_the_edges>(q, Grid::over(1), in, out);
  EXPECT_EQ(q.download(out), (std::vector<float>{3, 4, .5, .5, 0,  0, 0,  1,  3, 4, 0, 1,  1,  2,
                                                 3, 4, 2,  7,  -1, 7, -1, -1, 2, 7, 7, -1, -1, -1}));
}

// Four threads write different lanes of one element.
TEGEL_FN void write_lanes(Thread t, Span<Vec<int, 8>> v) {
  const Index i = t.global.x / 4;
  const int part = static_cast<int>(t.global.x % 4);
  if (part == 0) v(i).xy() = 1;
  if (part == 1) v(i).z = 2;
  if (part == 2) lanes<"s73">(v(i)) = Vec<int, 2>(3, 4);
  if (part == 3) v(i).hi().lo() = Vec<int, 2>(5, 6);
}

TEST(VectorAccess, ASwizzleStoreTouchesOnlyItsLanes) {
  Queue q;
  auto v = q.upload(std::vector<Vec<int, 8>>(1001, 9));
  launch<write_lanes>(q, Grid::over(4 * 1001), v);
  for (const auto& element : q.download(v)) ASSERT_TRUE(all(element == Vec<int, 8>(1, 1, 2, 4, 5, 6, 9, 3)));
}

TEST(VectorAccess, StridedAxis) {
  std::vector<int> cells = counting<int>(12);
  const auto columns = transposed(view(cells.data(), 4, 3));
  EXPECT_TRUE(all(load_vector<4>(columns, {1, 0}) == Vec<int, 4>(1, 4, 7, 10)));
  store_vector(columns, {2, 1}, Vec<int, 2>(-1, -2));
  EXPECT_EQ(cells, (std::vector<int>{0, 1, 2, 3, 4, -1, 6, 7, -2, 9, 10, 11}));
  EXPECT_THROW(load_aligned<2>(columns, {0, 0}), ArgumentError);
}

TEST(VectorAccess, AMisalignedElementIsRefused) {
  alignas(16) float cells[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_TRUE(all(load_aligned<4>(view(cells), 4) == Vec<float, 4>(4, 5, 6, 7)));
  EXPECT_THROW(store_aligned(view(cells), 2, Vec<float, 4>(0)), ArgumentError);
  try {
    load_aligned<4>(view(cells), 1);
    ADD_FAILURE() << "not refused";
  } catch (const ArgumentError& error) {
    EXPECT_STREQ(
        error.what(),
        "element (1) is aligned to 4 bytes, but a vector of 4 needs 16; load_vector and store_vector take any address");
  }
}

TEST(VectorAccess, ScalarizeUndoesVectorize) {
  alignas(16) int cells[3][8] = {};
  const auto fixed = scalarize(vectorize<4>(view(cells)));
  static_assert(std::is_same_v<decltype(fixed), const Tensor<int, RowMajor<3, 8>, 16>>);
  EXPECT_EQ(&fixed(2, 5), &cells[2][5]);

  const auto pairs = vectorize<2>(view(&cells[0][0], 3, 8));
  const auto corner = scalarize(tile<2, 3>(pairs, 1, 1));
  EXPECT_EQ(corner.shape(), Coord(1, 2));
  EXPECT_EQ(corner.stride(0), 8);
  EXPECT_EQ(&corner(0, 1), &cells[2][7]);
  EXPECT_THROW(scalarize(transposed(pairs)), ArgumentError);
}

}  // namespace
}  // namespace numeric_test
