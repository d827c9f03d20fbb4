#pragma once

#include <ostream>

#include "pin.hpp"

namespace pin {

using Flat = Layout<Axis<4, 1>, Axis<3, 10>>;
using Nested = Layout<Layout<Axis<2, 1>, Axis<4, 8>>, Axis<4, 2>>;
using Mixed = Swizzled<Swizzle<3, 0, 4>, RowMajor<8, 16>>;

static_assert(Axis<4, 1>::static_extent == 4 && Axis<4, 1>::static_stride == 1);
static_assert(Axis(4, 10).extent == 4 && Axis(4, 10).stride == 10);
static_assert(
    same<decltype(Layout(Axis(Const<4>(), Const<1>()), Axis(3, Const<10>()))), Layout<Axis<4, 1>, Axis<dyn, 10>>>);
static_assert(same<Strided<4, dyn>, Layout<Axis<4, dyn>, Axis<dyn, dyn>>>);
static_assert(Strided<dyn, dyn>({4, 3}, {1, 10})(2, 1) == 12);
static_assert(RowMajor<4, 3>()(2, 1) == 7 && ColMajor<4, 3>()(2, 1) == 6 && Padded<4, 3, 1>()(2, 1) == 9);

static_assert(Flat::rank == 2 && !Flat::is_nested && Nested::is_nested);
static_assert(Flat::is_static && Flat::has_static_shape && Flat::has_static_capacity);
static_assert(Flat::static_extent(0) == 4 && Flat::static_stride(1) == 10 && Flat::capacity(1) == 3);
static_assert(Flat()(2, 1) == 12 && Flat()(Coord{2, 1}) == 12 && Flat()(6) == 12 && Nested()(3, 1) == 11);
static_assert(Flat().shape() == Coord{4, 3} && Flat().strides() == Coord{1, 10});
static_assert(Flat().extent(1) == 3 && Flat().stride(1) == 10 && Flat().size() == 12 && cosize(Flat()) == 24);
static_assert(to_coordinate(Flat(), 6) == Coord{2, 1} && to_index(Flat(), {2, 1}) == 6);
static_assert(coordinate_at(Flat(), 12) == Coord{2, 1});

static_assert(Mixed::swizzle_type::bits == 3 && Mixed::swizzle_type::base == 0 && Mixed::swizzle_type::shift == 4);
static_assert(same<Mixed::inner_type, RowMajor<8, 16>> && Mixed()(1, 0) == 17 && Swizzle<3, 0, 4>()(16) == 17);

inline void modes(Flat flat, Nested nested, std::ostream& stream) {
  has_rank<2>(nest(flat, flat), mode_of<0>(nested), permute<1, 0>(flat), Mixed(RowMajor<8, 16>()));
  has_rank<1>(mode_of<0, 1>(nested), group_modes<0, 2>(flat));
  has_rank<3>(flatten(nested));
  has_rank<2>(Layout<Strided<dyn, dyn>, Axis<dyn, 1>>({2, 3, 4}, {4, 16, 1}));
  stream << flat << to_string(nested);
  print(flat);
}

inline void algebra(ColMajor<4, 6> a, ColMajor<2, 2> b) {
  const auto tiler = by_mode<2, 3>();
  has_rank<1>(coalesce(a), drop_broadcast(a), complement(b, Const<8>()), right_inverse(a), left_inverse(a));
  has_rank<2>(compose(a, b), logical_divide(a, Const<2>()), zipped_divide(a, by_mode(Const<2>(), Const<3>())));
  has_rank<2>(logical_product(a, b), zipped_product(a, tiler), blocked_product(a, b), raked_product(a, b));
  has_rank<2>(tile_to_shape(b, Const<4>(), Const<4>()), recast<2, 4>(a));
  has_rank<3>(tiled_divide(a, tiler), tiled_product(a, tiler));
  has_rank<4>(flat_divide(a, tiler), flat_product(a, tiler));

  const Tensor<float, ColMajor<4, 6>> t;
  is_view<float, 1>(coalesce(t), group_modes<0, 2>(t));
  is_view<float, 2>(flatten(t), compose(t, b), logical_divide(t, Const<2>()), zipped_divide(t, tiler));
  is_view<float, 3>(tiled_divide(t, tiler));
  is_view<float, 4>(flat_divide(t, tiler));
}

}  // namespace pin
