#include <array>

#include "support/data.hpp"

#ifdef __CUDACC__
#include <cuda/std/mdspan>
#endif

namespace tegel::test {
namespace {

using Ints = std::vector<int>;

/// As much of a 2-D std::mdspan as a conversion uses, for standard libraries that have none. Its second extent is 3.
template <bool RowMajorOnly>
struct Span2 {
  using element_type = int;
  using index_type = std::int16_t;
  using data_handle_type = int*;
  using reference = int&;

  struct extents_type {
    std::array<index_type, 2> values;
    extents_type(index_type rows, index_type cols) : values{rows, cols} {}
  };

  struct mapping_type {
    extents_type extents;
    std::array<index_type, 2> steps{3, 1};
    explicit mapping_type(const extents_type& shape) requires(RowMajorOnly) : extents(shape) {}
    mapping_type(const extents_type& shape, const std::array<index_type, 2>& given) : extents(shape), steps(given) {}
    index_type stride(std::size_t axis) const { return steps[axis]; }
    std::array<index_type, 2> strides() const { return steps; }
    int operator()(int i, int j) const { return i * steps[0] + j * steps[1]; }
  };

  Span2(int* data, const mapping_type& mapping) : data_(data), mapping_(mapping) {}
  TEGEL_FN static constexpr std::size_t rank() { return 2; }
  TEGEL_FN static constexpr bool is_always_strided() { return true; }
  TEGEL_FN static constexpr std::size_t static_extent(std::size_t axis) { return axis == 1 ? 3 : ~std::size_t{0}; }
  index_type extent(std::size_t axis) const { return mapping_.extents.values[axis]; }
  index_type stride(std::size_t axis) const { return mapping_.stride(axis); }
  int* data_handle() const { return data_; }
  const mapping_type& mapping() const { return mapping_; }

 private:
  int* data_;
  mapping_type mapping_;
};

template <class Packed, class AnyStrides>
void expect_conversions() {
  Ints cells = counting<int>(6);
  const auto columns = transposed(view(cells.data(), 3, 2));
  const auto span = to_mdspan<AnyStrides>(columns);
  EXPECT_EQ(span.data_handle()[span.mapping()(1, 2)], 5);
  const auto back = from_mdspan(span);
  static_assert(std::is_same_v<typename decltype(back)::layout_type, Strided<dyn, 3>>);
  EXPECT_EQ(elements(back), (Ints{0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(elements(Matrix<int>(from_mdspan(to_mdspan<Packed>(view(cells.data(), 2, 3))))), cells);
  EXPECT_TRUE(throws<ArgumentError>([&] { to_mdspan<Packed>(columns); }, "strides are (1, 2)", "needs (3, 1)"));
  EXPECT_TRUE(throws<ArgumentError>([&] { to_mdspan<Packed>(view(cells.data(), 3, 2)); }, "needs extent 3"));
  EXPECT_TRUE(throws<ArgumentError>([&] { to_mdspan<AnyStrides>(flip<0>(columns)); }, "positive strides"));
  EXPECT_TRUE(throws<ArgumentError>([&] { to_mdspan<Packed>(view(cells.data(), 20000, 3)); }, "of 16 bits"));
}

TEST(Mdspan, ConvertsBothWaysOrRefuses) { expect_conversions<Span2<true>, Span2<false>>(); }

#ifdef __CUDACC__
using Extents = cuda::std::extents<std::int16_t, cuda::std::dynamic_extent, 3>;
using Stepped = cuda::std::mdspan<int, Extents, cuda::std::layout_stride>;

TEGEL_FN void through_mdspan(Thread t, Matrix<int> cells) { from_mdspan(to_mdspan<Stepped>(cells))(1, t.local.x) = 9; }

TEST(Mdspan, TakesThatOfLibcudacxx) {
  expect_conversions<cuda::std::mdspan<int, Extents>, Stepped>();
  Queue q;
  auto cells = q.upload(Ints(6), 2, 3);
  q.launch<through_mdspan>(Grid{.blocks = 1, .threads = 3}, cells);
  EXPECT_EQ(q.download(cells), (Ints{0, 0, 0, 9, 9, 9}));
}
#endif

}  // namespace
}  // namespace tegel::test
