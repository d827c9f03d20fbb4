#pragma once

#include <sstream>

#include "pin.hpp"

namespace pin {

static_assert(same<Index, std::int64_t> && max_rank == 8);
static_assert(Const<3>::value == 3 && Index{Const<3>{}} == 3);
static_assert(static_value<Const<3>> == 3 && static_value<int> == dyn && dyn < 0);
static_assert(ceil_div(7, 2) == 4 && round_up(7, 4) == 8);
static_assert(Coord{1, 2} + Coord{3, 4} == Coord<2>(4, 6) && Coord{1, 2}[1] == 2);

inline void integers(Index n, Coord<2> at, Dims dims) {
  const Const<6> six;
  const Const<4> four;
  is<Const<10>>(six + four);
  is<Const<2>>(six - four, six % four, ceil_div(six, four));
  is<Const<24>>(six * four);
  is<Const<1>>(six / four);
  is<Const<-6>>(-six);
  is<Index>(ceil_div(n, 2), round_up(n, 2), at[0] = n, dims[0] = n, *dims.begin());
  is<Index*>(at.data());
  is<Dims>(Dims(), Dims(2, 3), Dims(at), Dims(std::vector<int>{2, 3}));
  dims.push_back(n);
  is<int>(dims.size());
  is<bool>(dims == Dims{2, 3}, dims.begin() == dims.end());
  is<std::string>(to_string(at), to_string(dims));
}

using Input = Matrix<const float>;
static_assert(same<Span<int>, Tensor<int, RowMajor<dyn>, 1>> && same<Input, Tensor<const float, RowMajor<dyn, dyn>>>);
static_assert(same<Input::element_type, const float> && same<Input::value_type, float>);
static_assert(same<Input::layout_type, RowMajor<dyn, dyn>> && Input::rank == 2 && Input::static_alignment == 4);
static_assert(std::is_trivially_copyable_v<Input> && sizeof(Tensor<float, RowMajor<4, 4>>) == sizeof(float*));
static_assert(std::is_convertible_v<Tensor<float, RowMajor<4, 4>, 16>, Input>);
static_assert(std::is_convertible_v<Input, Tensor<const float, Strided<dyn, dyn>>>);
static_assert(!std::is_convertible_v<Input, Tensor<const float, RowMajor<4, 4>>>);
static_assert(std::is_constructible_v<Tensor<const float, RowMajor<4, 4>>, Input>);
static_assert(Viewable<Input> && Viewable<Registers<float, 4>&> && !Viewable<float>);
static_assert(TensorLike<Input> && TensorLike<AnyTensor<int>> && TensorLike<Buffer<int>> && !TensorLike<float>);

inline void tensor_members(Matrix<float> t, std::ostream& stream) {
  t(1, 2) = t(Coord{1, 2});
  is<float>(t.load({1, 2}, fill(0)), t.load({1, 2}, clamped), t.load({1, 2}, wrapped));
  t.store({1, 2}, 3.0F);
  is<bool>(t.contains({1, 2}));
  is<float*>(t.data());
  is<RowMajor<dyn, dyn>>(t.layout());
  is<Coord<2>>(t.shape(), t.strides());
  is<Index>(t.extent(0), t.stride(0), t.size(), t.capacity(0));
  is<int>(t.alignment());
  t = Matrix<float>(t.data(), t.layout()).view();
  stream << t << to_string(t);
  print(t);
}

inline void wrapping(float* pointer, std::uint64_t address, std::vector<float>& values, float (&array)[2][3], Index n) {
  is<Span<float>>(view(pointer, n), view(values));
  is<Matrix<float>>(view(pointer, n, n), view(pointer, Coord{n, n}), view(values, n, n), view(values, Coord{n, n}));
  is<Input>(view<const float>(address, n, n), view<const float>(static_cast<void*>(pointer), n, n));
  is<Tensor<float, RowMajor<dyn, 4>>>(view(pointer, n, Const<4>{}));
  is<Tensor<float, ColMajor<dyn, dyn>>>(view(pointer, ColMajor<dyn, dyn>(n, n)));
  is<Tensor<float, RowMajor<2, 3>>>(view(array));
  is<AnyTensor<float>>(view(pointer, std::vector<Index>{n, n}), view(pointer, Dims{n, n}, Dims{n, 1}));
}

inline void any_rank(Matrix<float> matrix) {
  const AnyTensor t = matrix;
  static_assert(same<AnyTensor<const int>::element_type, const int> && same<AnyTensor<const int>::value_type, int>);
  const AnyLayout layout = t.layout();
  is<AnyLayout>(AnyLayout(Dims{2, 3}), AnyLayout({2, 3}, {3, 1}), AnyLayout(matrix.layout()));
  is<AnyTensor<float>>(transposed(t), AnyTensor<float>(t.data(), layout));
  is<int>(t.rank(), layout.rank());
  is<Dims>(t.shape(), t.strides(), layout.shape(), layout.strides());
  is<Index>(t.extent(0), t.stride(0), t.size(), layout.extent(0), layout.stride(0), layout.size());
  static_assert(std::is_convertible_v<AnyTensor<float>, AnyTensor<const float>>);
  matrix = Matrix<float>(t);
}

inline void views(Matrix<float> t, Xyz<Index> block, Index n) {
  static_assert(decltype(tile<8, 4>(t, n, n))::capacity(0) == 8);
  is_view<float, 2>(tile<8, 4>(t, n, n), tile<8, 4>(t, block), interior(tile<8, 4>(t, n, n)));
  is_view<float, 2>(transposed(t), flip<1>(t), permute<1, 0>(t), split<0>(t, 2, n));
  is_view<float, 2>(distribute<RowMajor<4, 8>>(t, 0), distribute(t, RowMajor<dyn, dyn>(n, n), 0));
  is_view<float, 1>(slice(t, n), slice(t, whole, n), slice(t, Range(0, n), n), slice(t, n, Range(0, n, 2)));
  is_view<float, 3>(reshape(t, n, n, n), reshape(t, Coord{n, n, n}));
  is_view<float, 3>(broadcast(t, n, n, n), broadcast(t, Coord{n, n, n}));
  is_view<Vec<float, 4>, 2>(vectorize<4>(t));
  is_view<float, 2>(scalarize(vectorize<4>(t)));
  is_view<int, 2>(recast<int>(t));
  is<bool>(is_interior(tile<8, 4>(t, n, n)));
  static_assert(Range(1, 9, 2).begin == 1 && Range(1, 9, 2).end == 9 && Range(1, 9, 2).step == 2);
  static_assert(Range(1, 9).step == 1);

  const auto all = tiles<8, 4>(t);
  is_view<float, 2>(all[n], all.cyclic(n), *all.begin(), tiles<8, 4>(t, n)[0], tiles<8, 4>(t, whole, n)[0]);
  is<Index>(all.size());
  for (auto at = all.begin(); at != all.end(); ++at) is<Coord<2>>(at.index());
}

inline void windows(Matrix<float> t) {
  using Box = Window<Matrix<float>, 3, 5>;
  static_assert(same<Box::element_type, float> && same<Box::value_type, float>);
  static_assert(Box::rank == 2 && Box::capacity(1) == 5);
  const Box box = window<3, 5>(t, -1, -1);
  is<Window<Matrix<float>, dyn, dyn>>(window(t, Coord{-1, -1}, Coord{3, 5}));
  box(1, 1) = box.load({0, 0}, clamped);
  box.store({0, 0}, 1.0F);
  is<bool>(box.contains({0, 0}), is_interior(box));
  is<Coord<2>>(box.shape());
  is<Index>(box.extent(0), box.size());
  is_view<float, 2>(interior(box));
}

inline void small_tensors(Tensor<const float, RowMajor<2, 4>> t) {
  using Small = Registers<float, 2, 4>;
  static_assert(same<Small::value_type, float> && same<Small::layout_type, RowMajor<2, 4>>);
  static_assert(Small::rank == 2 && Small::extent(1) == 4 && Small::size() == 8 && Small::static_alignment == 32);
  Small r{};
  r(0, 1) = *r.data();
  is_view<float, 2>(r.view());
  assign(r, 0);
  assign(r, t);
  is<Small>(r + t, r - t, r * 2, 2 / r);
  r += t;
  r -= t;
  r *= 2;
  r /= 2;
}

inline void vector_access(Input in, Span<float> out, Mask<4> mask) {
  const Vec<float, 4> v = load_vector<4>(in, {0, 1});
  is<Vec<float, 4>>(load_vector<4>(out, 1, clamped), load_vector<4>(out, 1, mask, fill(0)), load_aligned<4>(out, 0));
  is<Vec<double, 4>>(load_vector<4, double>(out, 1), load_aligned<4, double>(out, 0));
  store_vector(out, 1, v);
  store_vector(out, 1, v, mask);
  store_clipped(out, 1, v);
  store_aligned(out, 0, v);
}

/// What a conversion may ask of a std::mdspan, which not every standard library has.
struct Mdspan {
  using element_type = float;
  using data_handle_type = float*;
  using reference = float&;
  using index_type = int;
  using extents_type = int;
  struct mapping_type {
    explicit mapping_type(extents_type extents);
    int operator()(int index) const;
    int stride(std::size_t axis) const;
  };

  Mdspan(float* data, mapping_type mapping);
  static constexpr std::size_t rank() { return 1; }
  static constexpr std::size_t static_extent(std::size_t /*axis*/) { return 4; }
  static constexpr bool is_always_strided() { return true; }
  int extent(std::size_t axis) const;
  int stride(std::size_t axis) const;
  float* data_handle() const;
  mapping_type mapping() const;
};

inline void mdspans(Span<float> t) { is<Tensor<float, Strided<4>>>(from_mdspan(to_mdspan<Mdspan>(t))); }

}  // namespace pin
