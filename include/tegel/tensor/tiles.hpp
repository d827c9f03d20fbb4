#pragma once

#include "tegel/tensor/slice.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// A box of the tiles of a tensor of type V, in row-major order. Made by `tiles`.
template <class V, Index... Size>
class Tiles {
 public:
  /// Steps from tile to tile without dividing.
  class Iterator {
   public:
    TEGEL_FN constexpr Iterator(const Tiles& all, Index number) : all_(all), at_(all.first_), number_(number) {}

    TEGEL_FN constexpr auto operator*() const { return all_.at(at_); }

    /// The tile's index on each axis, as `tile` takes them.
    TEGEL_FN constexpr Coord<V::rank> index() const { return at_; }

    TEGEL_FN constexpr Iterator& operator++() {
      bool carry = true;
      unroll<V::rank>([&](auto step) {
        const Index axis = V::rank - 1 - step;
        if (carry) carry = ++at_[axis] == all_.first_[axis] + all_.counts_[axis];
        if (carry) at_[axis] = all_.first_[axis];
      });
      ++number_;
      return *this;
    }

    TEGEL_FN constexpr bool operator==(const Iterator& other) const { return number_ == other.number_; }

   private:
    Tiles all_;
    Coord<V::rank> at_;
    Index number_;
  };

  TEGEL_FN constexpr Tiles(const V& source, const Coord<V::rank>& first, const Coord<V::rank>& counts)
      : source_(source), first_(first), counts_(counts) {}

  TEGEL_FN constexpr Index size() const {
    return with_indices<V::rank>([&](auto... axis) { return (Index{1} * ... * counts_[axis]); });
  }

  TEGEL_FN constexpr auto operator[](Index number) const {
    arch::demand(0 <= number && number < size(), "there is no tile ", number, " among ", size());
    Coord<V::rank> index = first_;
    unroll<V::rank - 1>([&](auto step) {
      const Index axis = V::rank - 1 - step;
      index[axis] += number % counts_[axis];
      number /= counts_[axis];
    });
    index[0] += number;
    return at(index);
  }

  /// Tile `number` when they repeat without end, as the stages of a pipeline do.
  TEGEL_FN constexpr auto cyclic(Index number) const {
    return (*this)[size() == 0 ? 0 : Wrap::move_inside(number, size())];
  }

  TEGEL_FN constexpr Iterator begin() const { return Iterator(*this, 0); }
  TEGEL_FN constexpr Iterator end() const { return Iterator(*this, size()); }

 private:
  TEGEL_FN constexpr auto at(const Coord<V::rank>& index) const {
    return with_indices<V::rank>([&](auto... axis) { return tile<Size...>(source_, index[axis]...); });
  }

  V source_;
  Coord<V::rank> first_;
  Coord<V::rank> counts_;
};

}  // namespace detail

/// The tiles of `source`, to loop over or index. For each axis give a tile's index, or `whole` for all tiles; axes left
/// out at the end are whole. `tiles<64, 32>(a, row)` is one row of tiles.
template <Index... Size, Viewable V, class... Picks>
TEGEL_FN constexpr auto tiles(V&& source, Picks... picks) {
  using View = detail::ViewOf<V>;
  static_assert(sizeof...(Size) == View::rank && sizeof...(Picks) <= View::rank && View::rank > 0,
                "tiles takes one size, and at most one index or whole, for each axis");
  static_assert(((detail::Integer<Picks> || std::is_same_v<Picks, detail::Whole>)&&...),
                "tiles takes indices and whole");
  const View t = source.view();
  Coord<View::rank> first;
  Coord<View::rank> counts;
  unroll<View::rank>([&]<Index A>(Const<A>) {
    const auto pick = detail::nth_pick<A>(picks...);
    first[A] = static_cast<Index>(detail::first_picked(pick));
    counts[A] =
        detail::Integer<std::remove_const_t<decltype(pick)>> ? 1 : ceil_div(t.extent(A), detail::nth<Size...>(A));
  });
  return detail::Tiles<View, Size...>(t, first, counts);
}

}  // namespace TEGEL_NAMESPACE
